"""The stages for series that are given in Python."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from tidemend.catalog.entries import StationSettings
from tidemend.catalog.fields import explain
from tidemend.errors import TidemendError
from tidemend.quality.network.witness import Witness
from tidemend.sources.in_memory import DriverFrame, read_series
from tidemend.sources.station import Ingested
from tidemend.stages.station import Occasion, Result, prepare, run_stages

_NAME = "series"


def reconstruct_series(series: object, neighbours: object, drivers: object, settings: Mapping[str, Any]) -> Result:
    """Run the stages on the arguments of `tidemend.reconstruct`, which are checked here."""
    try:
        station = StationSettings.model_validate(settings)
    except ValidationError as error:
        raise TidemendError(explain(error)) from None
    neighbours = {} if neighbours is None else neighbours
    if not isinstance(neighbours, Mapping):
        raise TidemendError(
            f"neighbours: expected series by name, such as {{'kribi': series}}, not {type(neighbours).__name__}"
        )
    validated = prepare(Ingested(_NAME, station, (read_series(_NAME, series),)))
    witnesses = [_witness(str(name), other, station) for name, other in neighbours.items()]
    return run_stages(validated, witnesses, Occasion(drivers=[] if drivers is None else [DriverFrame(drivers)]))


def _witness(name: str, series: object, station: StationSettings) -> Witness:
    """Whoever passes a neighbour is there to mend it, so one that fails is an error, where a run only warns."""
    label = f"neighbours[{name!r}]"
    readings = read_series(label, series)
    try:
        return prepare(Ingested(name, StationSettings(latitude=station.latitude), (readings,))).as_witness()
    except TidemendError as error:
        raise TidemendError(f"{label}: {error}") from None
