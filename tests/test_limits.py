"""Every stated limit refuses, in a process that may take 4 GB."""

import gzip
import io
import resource
import zipfile

import openpyxl
import pytest
from support import cli

from tidemend.catalog import yaml_files
from tidemend.sources import files

ROW = b"2020-01-01 00:00,1.5\n"
ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(files.MOST_BYTES + 1)


def packed(block, times):
    return lambda path: path.write_bytes(gzip.compress(block) * times)


def workbook(corner="B2"):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active[corner] = 1, 2
    book.save(saved)
    return saved


def inflating(path):
    with (
        zipfile.ZipFile(workbook()) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in source.namelist():
            with book.open(name, "w") as member:
                member.write(source.read(name))
                for _ in range(51 * name.endswith("sheet1.xml")):
                    member.write(b" " * 10**7)


CASES = {
    "large.csv": (sparse, "over 1 GB"),
    "large.csv.gz": (packed(ROW * 500_000, 100), "over 1 GB"),
    "lines.csv.gz": (packed(b"1\n" * 10**6, 16), "over 15,000,000 lines"),
    "one_row.csv.gz": (packed(b"1," * 10**6, 150), "line of over 20,000 bytes"),
    "wide.csv.gz": (packed(b"1," * 9000 + b"\n", 5000), "over 1,000 columns"),
    "inflating.xlsx": (inflating, "unpacks to over 500 MB"),
    "far_cell.xlsx": (lambda path: path.write_bytes(workbook("CV900000").getvalue()), "over 2 GB of memory"),
    "large.yaml": (lambda path: path.write_text("#" * (yaml_files.MOST_BYTES + 1)), "over 2 MB"),
    "aliases.yaml": (lambda path: path.write_text(ALIASES), "over 1,000,000 values"),
    "itself.yaml": (lambda path: path.write_text("stations: &a {b: *a}"), "over 1,000,000 values"),
    "brackets.yaml": (lambda path: path.write_text("[" * 3000 + "]" * 3000), "nested over 30 deep"),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_limit_is_refused_with_its_size(tmp_path, name):
    write, message = CASES[name]
    write(tmp_path / name)
    arguments = ("run", "--catalog", name) if name.endswith(".yaml") else ("inspect", name, "--units", "m")
    done = cli(*arguments, cwd=tmp_path, preexec_fn=cap_memory)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert message in done.stderr
