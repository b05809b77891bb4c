"""Read the files of any source or driver into one shape, that of the archive."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tidemend.catalog.entries import StationSettings
from tidemend.catalog.feeds import Driver, Placement, Served, Source, TableSource, UhslcSource
from tidemend.errors import TidemendError
from tidemend.records.archived import Delivery, Description, Hashes, as_rows, overlap
from tidemend.records.drivers import DriverReadings
from tidemend.records.hours import to_hours
from tidemend.records.readings import Readings
from tidemend.sources.drivers.files import merged, read_driver
from tidemend.sources.excerpts import KnownFile, Span, Survey, spans_of
from tidemend.sources.files import InputFile, NoReadings, read_file
from tidemend.sources.formats import read_levels
from tidemend.sources.found import FoundFiles
from tidemend.sources.growth import Ending, added_rows, ending_of
from tidemend.sources.merging import FileRows, merge
from tidemend.sources.services.months import read_month
from tidemend.sources.uhslc.formats import read_parts, series_of

KnownFiles = dict[str, KnownFile]  # by path
_PROVISIONAL = ", provisional"


@dataclass(frozen=True)
class _File:
    """What one file gave."""

    hashed: tuple[str, str]  # its name, and the SHA-256 of the very bytes that were read
    parts: list[Any] = field(default_factory=list)  # of the kind that its source's reader gives
    head: str = ""
    failure: TidemendError | None = None
    ending: Ending | None = None
    added: FileRows | None = None  # if it has only grown. Its `parts` are then its excerpt followed by these


def deliver(
    feed: Source | Driver, found: FoundFiles, station: StationSettings, known: KnownFiles
) -> tuple[Delivery, KnownFiles]:
    """All that can be read. A file that cannot is named as the delivery's problem.

    Args:
        known: The files of the last delivery that was used. The delivery then has only the spans that have changed.

    Returns:
        The delivery, and what is known of its files for the next one.
    """
    if not found.paths:
        return Delivery(problem=found.problem), {}
    hashes = dict(zip(map(str, found.paths), found.hashes, strict=True))
    parsed: dict[str, _File] = {}

    def parse(paths: Iterable[str]) -> None:
        parsed.update({path: _read(Path(path), hashes[path], feed, station) for path in paths if path not in parsed})

    unchanged = {path: known[path] for path in hashes if path in known and known[path].digest == hashes[path][1]}
    unchanged = {path: file for path, file in unchanged.items() if file.excerpts}
    changed = (path for path in hashes if path not in unchanged)
    grown = {path: file for path in changed if (file := _read_added(Path(path), known.get(path), feed))}
    standing = unchanged | {path: known[path] for path in grown}  # their old rows are as they were
    parse(path for path in hashes if path not in standing)
    if standing:
        spans = [span for path, file in known.items() if path not in standing for span in file.spans]
        spans += [span for file in parsed.values() for span in spans_of(file.parts)]
        spans += spans_of([file.added for file in grown.values() if file.added])
        parse(_overlapping(standing, spans))
        if any(file.failure for file in parsed.values()):
            parse(list(standing)[-1:])  # it shows what a mere header looks like
        with suppress(TidemendError):  # all the files then decide, and word the message
            delivery, now_known = _joined(feed, hashes, grown | parsed, standing)
            if not delivery.problem:
                return _within(delivery, spans), now_known
    parse(hashes)
    try:
        return _joined(feed, hashes, parsed, {})
    except TidemendError as error:
        return Delivery(problem=str(error)), {}


def series_key(name: str) -> str:
    """What a series of levels is archived under. Only UHSLC gives several, by version and tier."""
    if name.startswith("UHSLC "):
        return name
    return "level" + _PROVISIONAL * name.endswith(_PROVISIONAL)


def _read(path: Path, hashed: tuple[str, str], feed: Source | Driver, station: StationSettings) -> _File:
    file = None
    try:
        file = read_file(path)
        parts = _parts(file, feed, station)
        ending = ending_of(file, parts[0]) if isinstance(feed, TableSource) else None
        return _File((file.name, file.digest), parts, file.head, ending=ending)
    except TidemendError as error:
        return _File(hashed, head=file.head if file else "", failure=error)


def _read_added(path: Path, known: KnownFile | None, feed: Source | Driver) -> _File | None:
    """None unless the file has only grown, by lines that can be read without the others."""
    if not (known and known.ending and known.excerpts and isinstance(feed, TableSource)):
        return None
    try:
        file = read_file(path)
    except TidemendError:
        return None
    if not (growth := added_rows(file, known.ending, feed)):
        return None
    (added, ending), before = growth, known.excerpts[0].as_part()
    assert isinstance(before, FileRows)
    return _File((file.name, file.digest), [before.followed_by(added)], file.head, ending=ending, added=added)


def _parts(file: InputFile, feed: Source | Driver, station: StationSettings) -> list[Any]:
    if isinstance(feed, TableSource):
        return [read_levels(file, feed)]
    if isinstance(feed, UhslcSource):
        return read_parts(file, feed.where)
    if isinstance(feed, Served):
        return [read_month(file)]
    return read_driver(file, feed, station)


def _overlapping(known: KnownFiles, spans: Sequence[Span]) -> list[str]:
    paths = [path for path, file in known.items() for _ in file.spans]
    first, last = np.reshape([span for file in known.values() for span in file.spans], (-1, 2)).T
    return [paths[place] for place in np.flatnonzero(overlap(first, last, spans))]


def _within(delivery: Delivery, spans: Sequence[Span]) -> Delivery:
    tables = {}
    for series, rows in delivery.tables.items():
        hours = to_hours(rows["time"])
        tables[series] = rows[overlap(hours, hours, spans)]
    return replace(delivery, tables=tables, spans=spans)


def _joined(
    feed: Source | Driver, hashes: Mapping[str, tuple[str, str]], parsed: Mapping[str, _File], known: KnownFiles
) -> tuple[Delivery, KnownFiles]:
    """The files as one. Excerpts stand for those that are not `parsed`."""
    spared = {path: file for path, file in known.items() if path not in parsed}
    files = [
        parsed.get(path) or _File(hashed, [excerpt.as_part() for excerpt in spared[path].excerpts])
        for path, hashed in hashes.items()
    ]
    taken, warnings, problem = _sorted_out(files)
    parts = [part for file in files for part in file.parts]
    if isinstance(feed, UhslcSource):  # its versions and tiers cover the same years, so no file could be spared
        return replace(_of_levels(series_of(parts), warnings), files=taken, problem=problem), {}
    if isinstance(feed, Placement):
        delivery = _of_levels([merge(parts, repeats=getattr(feed, "repeats", None))], warnings)
    else:
        delivery = _of_driver(merged(parts), warnings)
    delivery = replace(delivery, files=taken, problem=problem)
    if len(files) == 1 and not (known or files[0].ending):
        return delivery, {}
    survey = Survey.of(parts)
    if any(survey.may_have_strays(file.spans) for file in known.values()):
        raise TidemendError("excerpts cannot tell which readings are strays")
    anew = {
        path: survey.known_file(file.hashed[1], file.parts, file.ending)
        for path, file in parsed.items()
        if not file.failure
    }
    return delivery, spared | anew


def _of_levels(series: list[Readings], warnings: Sequence[str]) -> Delivery:
    series[0] = replace(series[0], warnings=(*series[0].warnings, *warnings))
    tables = {series_key(each.name): as_rows(each.hours, each.level, each.quality) for each in series}
    descriptions = {series_key(each.name): Description(**vars(each)) for each in series}
    return Delivery(tables=tables, descriptions=descriptions)


def _of_driver(driver: DriverReadings, warnings: Sequence[str]) -> Delivery:
    tables = {str(quantity): as_rows(series.index, series) for quantity, series in driver.series.items()}
    about = vars(driver) | {"warnings": (*driver.warnings, *warnings)}
    descriptions = {
        str(quantity): Description(**about | {"moved_hours": driver.moved_hours.get(quantity, 0.0)})
        for quantity in driver.series
    }
    return Delivery(tables=tables, descriptions=descriptions)


def _sorted_out(files: Sequence[_File]) -> tuple[Hashes, list[str], str]:
    """The files that were read or may be skipped, the warnings, and the problem. Raises if none could be read."""
    readable = [file for file in files if not file.failure]
    failed = [(file, file.failure) for file in files if file.failure]
    if not readable:
        raise failed[0][1]
    skipped, warnings, problem = [], [], ""
    for file, failure in failed:
        if isinstance(failure, NoReadings) or any(_is_only_header(file.head, other.head) for other in readable):
            skipped.append(file)
            has_others = file.head and isinstance(failure, NoReadings)
            warnings.append(f"skipped {failure}" if has_others else f"{file.hashed[0]} holds no readings yet")
        else:
            problem = problem or str(failure)
    return tuple(file.hashed for file in files if not file.failure or file in skipped), warnings, problem


def _is_only_header(head: str, whole: str) -> bool:
    """Whether a file's text ends with a line that a readable file has at the same place."""
    lines, others = (text.strip().splitlines() for text in (head, whole))
    return 0 < len(lines) < len(others) and others[len(lines) - 1].startswith(lines[-1])
