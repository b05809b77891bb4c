"""A night with a new day at each of 600 stations of 30 years, on two cores.

    python benchmarks/whole_archive.py FOLDER [STATIONS]

Eight real records are lengthened to 30 years and published, and then copied under other ids. Six have neighbours. Each
has one file, which is written anew every night. It needs ../shared and 15 GB of disk. Run it again for another night.
"""

import hashlib
import os
import re
import shutil
import sys
from pathlib import Path

import numcodecs
import pandas as pd
from nights import DAY, run
from stations import real_record, table

from tidemend.products.recent import month_due
from tidemend.records.hours import to_hours
from tidemend.sources.remembering import notes_folder
from tidemend.store.archive import Archive
from tidemend.store.checksums import MANIFEST, manifest_of
from tidemend.store.silence import last_reading
from tidemend.store.versions import Entry
from tidemend.tides.fit import fit_tide
from tidemend.updates.settling import phase

COASTS = (
    ("westkapelle", "europlatform", "haringvliet10", "k13a"),
    ("vlissingen", "hoek_van_holland"),
    ("dakar",),
    ("fortaleza",),
)
HOURS = pd.date_range("1995-06-10", "2025-06-10", freq="h", name="time")
FIRST_END = HOURS[-1] - 60 * DAY
DAYS_TO_FIRST_TURN = 30  # from then on a ninetieth of the stations is checked in full on each night
STATIONS_PER_RETRAINING = 270  # in each night. The schedule retrains a long record after 270 days, on average
ORIGINAL = "copy000"  # every id begins with such a word


def lengthened(name: str) -> tuple[pd.Series, float]:
    """The record's own tide, and its residual with its gaps, repeated in whole years."""
    level, latitude = real_record(name)
    level = level.dropna()
    tide = fit_tide(to_hours(level.index), level.to_numpy(), latitude=latitude)
    years = pd.date_range(f"{level.index[-1].year - 8}-01-01", periods=8 * 8766, freq="h")
    residual = (level - tide.predict(to_hours(level.index))).reindex(years).to_numpy()
    repeated = residual[(to_hours(HOURS) - to_hours(years[:1])).astype(int) % len(years)]
    return pd.Series(tide.predict(to_hours(HOURS)) + repeated, HOURS, name="level").round(3).dropna(), latitude


def catalog(latitudes: dict[str, float], copies: int) -> dict:
    return {
        f"copy{copy:03}_{name}": {
            "latitude": latitudes[name],
            "sources": [table(f"{name}.csv")],
            "neighbours": [f"copy{copy:03}_{other}" for other in coast if other != name],
        }
        for copy in range(copies)
        for coast in COASTS
        for name in coast
    }


def renamed(content: bytes, word: str) -> bytes:
    """A file of a version, with another `word` in its ids. Those in arrays of text are compressed."""
    if content.startswith(b"{"):
        return content.replace(ORIGINAL.encode(), word.encode())
    try:
        plain = bytes(numcodecs.Blosc().decode(content))
    except RuntimeError:
        return content
    changed = plain
    for encoding in ("utf-8", "utf-32-le"):
        changed = changed.replace(ORIGINAL.encode(encoding), word.encode(encoding))
    return content if changed == plain else numcodecs.Blosc().encode(changed)


def with_own_month(content: bytes, station: str, last_hour: int) -> bytes:
    """Each id has its own day for the monthly products. With the original's, they would all be due at once."""
    return re.sub(rb'(month\\":)\d+', rb"\g<1>%d" % month_due(last_hour, phase(station)), content)


def copy_station(original: Entry, words: list[str]) -> None:
    """Files that hold no id are linked, which saves room."""
    version, store = original.path(), original.store
    files = {str(path.relative_to(version)): path.read_bytes() for path in version.rglob("*") if path.is_file()}
    del files[MANIFEST]
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    with_ids = [name for name, content in files.items() if renamed(content, words[0]) != content]
    with_month = ["settled/.zattrs", ".zmetadata"]
    index, last_hour = Archive(store, original.id).index(), last_reading(original.attributes())
    for word in words:
        entry = Entry(store, "stations", original.id.replace(ORIGINAL, word))
        target = entry.folder / version.name
        shutil.copytree(version, target, copy_function=os.link)
        written = {name: renamed(files[name], word) for name in with_ids}
        written |= {name: with_own_month(renamed(files[name], word), entry.id, last_hour) for name in with_month}
        written[MANIFEST] = manifest_of(
            digests | {name: hashlib.sha256(new).hexdigest() for name, new in written.items()}
        )
        for name, content in written.items():
            (target / name).unlink()
            (target / name).write_bytes(content)
        entry.link.symlink_to(os.path.relpath(target, entry.link.parent))
        os.link(original.report, entry.report)
        shutil.copytree(notes_folder(store, original.id), notes_folder(store, entry.id))
        archive = Archive(store, entry.id)
        shutil.copytree(Archive(store, original.id).folder, archive.folder, copy_function=os.link)
        archive.commit(index.model_validate_json(renamed(index.model_dump_json().encode(), word)))


def main(folder: Path, count: int) -> None:
    records = {name: lengthened(name) for coast in COASTS for name in coast}
    latitudes, copies = {name: latitude for name, (_, latitude) in records.items()}, count // len(records)

    def write(days: int) -> None:
        for name, (level, _) in records.items():
            level[: FIRST_END + days * DAY].to_csv(folder / f"{name}.csv")
        (folder / "days").write_text(str(days))

    if not (folder / "store").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for days in (0, DAYS_TO_FIRST_TURN - 1):
            write(days)
            print(f"the originals with {days} more days: {run(folder, catalog(latitudes, 1))}", flush=True)
    if copies > 1 and not any((folder / "store" / "stations").glob("copy001_*")):
        for station in catalog(latitudes, 1):
            copy_station(Entry(folder / "store", "stations", station), [f"copy{n:03}" for n in range(1, copies)])
    days = int((folder / "days").read_text()) + 1
    write(days)
    stations = catalog(latitudes, copies)
    for station in list(stations)[len(records) * 2 :: STATIONS_PER_RETRAINING]:
        stations[station]["fill"] = {"seed": days}
    cost = run(folder, stations)
    changes = [Entry(folder / "store", "stations", station).attributes()["provenance"] for station in stations]
    in_full = sum("checked in full" in said for said in changes)
    print(f"a night at {len(stations)} stations, {in_full} of them checked in full: {cost} (budget 900 s, 4 GB)")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 600)
