"""A catalog's station taken through the first pass in this process, for work that needs no Prefect and no Dask."""

from dataclasses import dataclass

from tidemend.quality.network.witness import Witness
from tidemend.sources.station import read_station
from tidemend.stages.network import Neighbourhood, from_neighbours
from tidemend.stages.station import Validated, prepare


@dataclass(frozen=True)
class Prepared:
    validated: Validated
    witnesses: tuple[Witness, ...]
    warnings: tuple[str, ...]


def prepare_neighbourhood(files: Neighbourhood) -> Prepared:
    """Ingest, harmonize and validate a station and its neighbours, each alone."""
    validated = prepare(read_station(files.own))
    found = from_neighbours(files.neighbours, lambda name: prepare(read_station(files.neighbours[name])).as_witness())
    return Prepared(validated, tuple(found.by_id.values()), (*files.warnings, *found.warnings))
