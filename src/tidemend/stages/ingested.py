"""What the stages start from: a station's rows from the archive."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tidemend.catalog.entries import Station
from tidemend.harmonize.corrections import accepted, is_dated_ahead
from tidemend.harmonize.station import place
from tidemend.records.archived import Delivery, Extent, State, as_readings, counted, only_archived
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.harmonized import accepts
from tidemend.records.hours import to_hours
from tidemend.sources.station import Ingested, assemble
from tidemend.updates.revisions import revision_findings


def from_rows(
    station_id: str,
    station: Station,
    held: Mapping[str, Delivery],
    kept_elsewhere: Mapping[str, Sequence[Extent]] | None = None,
) -> Ingested:
    """A reading that came before its time is never used.

    Args:
        held: The rows in use of each source and driver.
        kept_elsewhere: By source, the rows that have left the files and are not among those.
    """
    usable, notes, revisions = dict(held), [], []
    for number, name in enumerate(station.source_names, 1):
        tables = {}
        for series, rows in held[name].tables.items():
            readings = replace(as_readings(rows), source=number)
            is_ahead = is_dated_ahead(readings, to_hours(rows["arrived"]), station.numbered_corrections)
            is_in_files = rows["state"] == State.IN_FILES
            if len(ahead := rows["time"][is_ahead & is_in_files]):
                notes.append(f"{name}: left out {counted(ahead)}, which came over a day before their time")
            if not is_ahead.all():
                tables[series] = rows[~is_ahead]
            is_accepted = accepts(accepted(station.numbered_corrections, readings.hours, number), FindingKind.REVISION)
            revisions += revision_findings(name, rows[~is_accepted & ~is_ahead])
        kept = list(kept_elsewhere[name]) if kept_elsewhere else []
        if len(times := only_archived(tables)):
            kept.append(Extent.of(times))
        if kept:
            notes.append(f"{name}: the archive gives {Extent.of_all(kept).text()} that the files no longer hold")
        usable[name] = replace(held[name], tables=tables)
    ingested = assemble(station_id, station, usable)
    return replace(ingested, findings=(*map(Finding.on_input, notes), *revisions))


def offsets(station: Station, held: Mapping[str, Delivery]) -> dict[str, float]:
    """The metres that an entry adds to each source's first series, by its lasting name."""
    ingested = from_rows("", station, held)
    added = place(ingested.station, ingested.series)[-1].offsets
    pairs = list(zip(ingested.series, added, strict=True))
    return {station.source_names[readings.source - 1]: offset for readings, offset in reversed(pairs)}
