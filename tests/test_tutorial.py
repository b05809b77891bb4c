"""The tutorial's commands, as they are written, give what it shows."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import cli, command, table

pytestmark = pytest.mark.slow


def test_the_tutorial(tmp_path, monkeypatch, api):
    monkeypatch.chdir(tmp_path)
    text, printed = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(), ""
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    for kind, block in blocks:
        if kind == "text":
            assert block in printed
        for program, *arguments in map(shlex.split, block.splitlines() if kind == "sh" else ()):
            if program == "cp":
                shutil.copy(*arguments)
            elif arguments[0] == "run":  # it needs a process of its own
                cli(*arguments, check=True)
            else:
                printed = command(*arguments)
    assert [kind for kind, _ in blocks].count("text") == 2
    hourly = table(Path("pier_hourly.csv").read_text())
    assert set(hourly["flag"]) == {1, 8} and hourly["time"].iloc[-1].startswith("2025-05-15")
    assert hourly["residual"].diff().abs().max() < 0.1
