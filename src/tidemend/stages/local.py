"""A catalog's station taken through the first pass in this process, for work that needs no Prefect and no Dask."""

from collections.abc import Callable
from dataclasses import dataclass

from tidemend.quality.network.witness import Witness
from tidemend.sources.station import Ingested, StationInputs
from tidemend.stages.network import FromNeighbours, Neighbourhood, from_neighbours
from tidemend.stages.station import Validated, prepare


@dataclass(frozen=True)
class Prepared:
    files: Neighbourhood  # as they were read
    validated: Validated
    witnesses: tuple[Witness, ...]


def prepare_neighbourhood(files: Neighbourhood, ingest: Callable[[StationInputs], Ingested]) -> Prepared:
    """Ingest, harmonize and validate a station and its neighbours, each alone."""
    validated = prepare(ingest(files.own))
    found = from_neighbours(files.neighbours, lambda name: prepare(ingest(files.neighbours[name])))
    hashes = FromNeighbours({name: other.hashes() for name, other in found.by_id.items()}, found.lost)
    witnesses = tuple(other.as_witness() for other in found.by_id.values())
    return Prepared(files.as_read(validated.hashes(), hashes), validated, witnesses)
