"""The stages for series that are given in Python."""

import time
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from tidemend.catalog.entries import SensorColumns, StationSettings
from tidemend.catalog.fields import explain
from tidemend.errors import TidemendError
from tidemend.harmonize.corrections import is_dated_ahead
from tidemend.quality.network.reference import Reference
from tidemend.records.hours import SECONDS_PER_HOUR
from tidemend.records.readings import Readings
from tidemend.sources.in_memory import read_driver_frame, read_sensors, read_series
from tidemend.sources.station import Ingested
from tidemend.stages.executor import Inline
from tidemend.stages.night import Start
from tidemend.stages.sequence import first_pass, second_pass
from tidemend.stages.station import Context, Result, Validated

_NAME = "series"


def reconstruct_series(series: object, neighbours: object, drivers: object, settings: Mapping[str, Any]) -> Result:
    """Run the stages on the arguments of `tidemend.reconstruct`, which are checked here."""
    sensors = read_sensors(_NAME, series)
    try:
        station = SensorColumns.model_validate({**settings, "columns": tuple(sensors)})
    except ValidationError as error:
        raise TidemendError(explain(error)) from None
    neighbours = {} if neighbours is None else neighbours
    if not isinstance(neighbours, Mapping):
        raise TidemendError(
            f"neighbours: expected series by name, such as {{'kribi': series}}, not {type(neighbours).__name__}"
        )
    readings = tuple(_without_future(each, station) for each in sensors.values() if each)
    given = () if drivers is None else (read_driver_frame(drivers),)
    validated = _first_pass(Ingested(_NAME, station, readings, given))
    witnesses = [_witness(str(name), other, station.latitude) for name, other in neighbours.items()]
    return second_pass(Inline(), _NAME, validated, witnesses, Context, lambda result: result)


def _first_pass(ingested: Ingested) -> Validated:
    return first_pass(Inline().call, ingested.id, Start(lambda _: ingested))


def _without_future(readings: Readings, station: StationSettings) -> Readings:
    """If all lie in the future, they are left for the gate to refuse."""
    is_ahead = is_dated_ahead(readings, time.time() / SECONDS_PER_HOUR, station.numbered_corrections)
    return readings if is_ahead.all() else readings.part(~is_ahead)


def _witness(name: str, series: object, latitude: float | None) -> Reference:
    """Whoever passes a neighbour is there to mend it, so one that fails is an error, where a run only warns."""
    label, station = f"neighbours[{name!r}]", StationSettings(latitude=latitude)
    readings = _without_future(read_series(label, series), station)
    try:
        return _first_pass(Ingested(name, station, (readings,))).as_witness()
    except TidemendError as error:
        raise TidemendError(f"{label}: {error}") from None
