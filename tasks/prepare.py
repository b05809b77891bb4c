"""Harmonize and validate a station and its neighbours."""

import time
from collections.abc import Sequence

from tidemend.catalog import Station
from tidemend.errors import TidemendError
from tidemend.findings import Finding
from tidemend.harmonize.station import Checked, Harmonized, check, harmonize
from tidemend.preparation import to_record
from tidemend.quality.gate import Verdict, gate_harmonized
from tidemend.readings import Readings
from tidemend.sources.station import StationInputs
from tidemend.store.station import Prepared
from tidemend.tasks.ingest import ingest
from tidemend.tasks.stage import stage


@stage("harmonize", "harmonize {station_id}")
def harmonize_station(station_id: str, station: Station, series: list[Readings]) -> Harmonized:
    return harmonize(station, series)


@stage("validate", "validate {station_id}")
def validate(
    station_id: str, station: Station, series: list[Readings], harmonized: Harmonized
) -> tuple[Checked, list[Verdict]]:
    checked = check(station, series, harmonized)
    return checked, gate_harmonized(harmonized.hours, harmonized.raw, checked.flag, now_hour=time.time() / 3600)


def _checked(inputs: StationInputs) -> tuple[Station, list[Readings], Checked, list[Verdict]]:
    station, series = ingest(inputs)
    return station, series, *validate(inputs.id, station, series, harmonize_station(inputs.id, station, series))


@stage("prepare", "prepare {inputs.id}")
def prepare(inputs: StationInputs, neighbours: Sequence[StationInputs], warnings: Sequence[str]) -> Prepared:
    """One Dask task for the three stages, so that the readings stay on one worker between them."""
    station, series, checked, verdicts = _checked(inputs)
    others, warnings = {}, list(warnings)
    for neighbour in neighbours:
        try:
            others[neighbour.id] = _checked(neighbour)[2]
        except TidemendError as error:
            warnings.append(f"went on without the neighbour {neighbour.id}: {error}")
    record = to_record(checked, others, latitude=station.latitude or 0.0)
    findings = [*checked.findings, *(Finding(kind="input", applied=True, evidence=text) for text in warnings)]
    return Prepared(inputs.id, station, series, checked, record, verdicts, findings)
