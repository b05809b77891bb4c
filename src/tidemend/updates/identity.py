"""Which archived source each of the catalog's continues. Their order never decides."""

from collections.abc import Callable, Sequence

from tidemend.catalog.entries import Station
from tidemend.records.archived import ArchivedSource

Test = Callable[[str, ArchivedSource], bool]  # of a lasting name in the catalog, and a source in the archive


def continued(station: Station, archived: Sequence[ArchivedSource], has_same_values: Test) -> dict[str, ArchivedSource]:
    """By lasting name, for each source and driver. One that continues none gets a new, empty one.

    The name decides, else the path or the service's id, and else files that repeat the archived values.
    """
    feeds = station.feeds
    is_driver = {name: name not in station.source_names for name in feeds}
    found: dict[str, ArchivedSource] = {}

    def has_same_name(name: str, source: ArchivedSource) -> bool:
        return source.name == name

    def has_same_origin(name: str, source: ArchivedSource) -> bool:
        return bool(source.origin) and source.origin == feeds[name].origin

    def is_read_alike(name: str, source: ArchivedSource) -> bool:
        return has_same_origin(name, source) and source.way_of_reading == feeds[name].way_of_reading

    tests: list[Test] = [
        lambda name, source: has_same_name(name, source) and bool(feeds[name].name or is_read_alike(name, source)),
        is_read_alike,  # one file may hold several sensors
        has_same_name,
        has_same_origin,
        has_same_values,
    ]
    for test in tests:
        free = [source for source in archived if not any(source is taken for taken in found.values())]
        candidates = [(name, source) for name in feeds if name not in found for source in free]
        pairs = [(name, source) for name, source in candidates if source.is_driver == is_driver[name]]
        pairs = [pair for pair in pairs if test(*pair)]
        for name, source in pairs:
            claims = [other for other, rival in pairs if other == name or rival is source]
            if len(claims) == 1:
                found[name] = source
    return {name: found.get(name) or ArchivedSource(name=name, is_driver=is_driver[name]) for name in feeds}
