"""Read the files of any source or driver into one shape, that of the archive."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

from tidemend.catalog.entries import Driver, Source, StationSettings, TableSource, UhslcSource
from tidemend.errors import TidemendError
from tidemend.records.archived import Delivery, Description, as_rows
from tidemend.records.readings import Readings
from tidemend.sources.drivers.files import merged, read_driver
from tidemend.sources.files import InputFile, NoReadings, read_file
from tidemend.sources.formats import read_levels
from tidemend.sources.gathering import FoundFiles
from tidemend.sources.merging import merge
from tidemend.sources.uhslc.formats import read_parts, series_of

Part = TypeVar("Part")
_PROVISIONAL = ", provisional"


@dataclass
class _ReadFiles(Generic[Part]):
    """What a source's files gave, each by itself."""

    parts: list[Part] = field(default_factory=list)
    hashes: list[tuple[str, str]] = field(default_factory=list)  # of the very bytes that were read
    warnings: list[str] = field(default_factory=list)
    problem: str = ""


def deliver(feed: Source | Driver, found: FoundFiles, station: StationSettings) -> Delivery:
    """All that can be read. A file that cannot is named as the delivery's problem."""
    if not found.paths:
        return Delivery(problem=found.problem)
    try:
        if isinstance(feed, TableSource):
            rows = _read_each(found, lambda file: [read_levels(file, feed)])
            return _of_levels([merge(rows.parts, repeats=feed.repeats)], rows)
        if isinstance(feed, UhslcSource):
            parts = _read_each(found, partial(read_parts, where=feed.where))
            return _of_levels(series_of(parts.parts), parts)
        read = _read_each(found, partial(read_driver, driver=feed, station=station))
        driver = merged(read.parts)
    except TidemendError as error:
        return Delivery(problem=str(error))
    tables = {str(quantity): as_rows(series.index, series) for quantity, series in driver.series.items()}
    about = vars(driver) | {"warnings": (*driver.warnings, *read.warnings)}
    descriptions = {
        str(quantity): Description(**about | {"moved_hours": driver.moved_hours.get(quantity, 0.0)})
        for quantity in driver.series
    }
    return Delivery(tuple(read.hashes), tables, descriptions, read.problem)


def series_key(name: str) -> str:
    """What a series of levels is archived under. Only UHSLC gives several, by version and tier."""
    if name.startswith("UHSLC "):
        return name
    return "level" + _PROVISIONAL * name.endswith(_PROVISIONAL)


def _of_levels(series: list[Readings], read: _ReadFiles) -> Delivery:
    series[0] = replace(series[0], warnings=(*series[0].warnings, *read.warnings))
    tables = {series_key(each.name): as_rows(each.hours, each.level, each.quality) for each in series}
    descriptions = {series_key(each.name): Description(**vars(each)) for each in series}
    return Delivery(tuple(read.hashes), tables, descriptions, read.problem)


def _read_each(found: FoundFiles, parse: Callable[[InputFile], Iterable[Part]]) -> _ReadFiles[Part]:
    """Raises the first file's error if none can be read."""
    read = _ReadFiles[Part]()
    heads: list[str] = []
    failures: list[tuple[tuple[str, str], str, TidemendError]] = []
    for path, hashed in zip(found.paths, found.hashes, strict=True):
        file = None
        try:
            file = read_file(path)
            read.parts += parse(file)
        except TidemendError as error:
            failures.append((hashed, file.head if file else "", error))
        else:
            read.hashes.append((file.name, file.digest))
            heads.append(file.head)
    if not heads:
        raise failures[0][2]
    for hashed, head, failure in failures:
        if isinstance(failure, NoReadings) or any(_is_only_header(head, other) for other in heads):
            read.hashes.append(hashed)
            has_others = head and isinstance(failure, NoReadings)
            read.warnings.append(f"skipped {failure}" if has_others else f"{hashed[0]} holds no readings yet")
        else:
            read.problem = read.problem or str(failure)
    return read


def _is_only_header(head: str, whole: str) -> bool:
    """Whether a file's text ends with a line that a readable file has at the same place."""
    lines, others = (text.strip().splitlines() for text in (head, whole))
    return 0 < len(lines) < len(others) and others[len(lines) - 1].startswith(lines[-1])
