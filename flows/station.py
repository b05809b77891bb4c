"""The steps for one station."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

from tidemend.catalog import Catalog
from tidemend.errors import TidemendError
from tidemend.fill.model import TrainedNetwork
from tidemend.fill.trial import Lesson, Trial, lessons
from tidemend.flows.cluster import Cluster
from tidemend.flows.progress import tell
from tidemend.flows.run import Run
from tidemend.sources.station import StationInputs
from tidemend.sources.uhslc_archive import Archive
from tidemend.store.provenance import Provenance
from tidemend.store.versions import Entry
from tidemend.tasks.ingest import fetch
from tidemend.tasks.prepare import prepare
from tidemend.tasks.publish import finish
from tidemend.tasks.train import calibrate, plan, train


@dataclass(frozen=True)
class Fetched:
    own: StationInputs
    neighbours: list[StationInputs]
    warnings: list[str]

    @property
    def provenance(self) -> Provenance:
        # Of a neighbour, only what shapes its observations counts.
        settings = {
            other.id: other.station.model_dump(
                mode="json", exclude_unset=True, exclude={"fill", "neighbours", "max_age", "name"}
            )
            for other in self.neighbours
        }
        settings[self.own.id] = self.own.station.model_dump(mode="json", exclude_unset=True, exclude={"max_age"})
        return Provenance(
            inputs={inputs.id: list(inputs.hashes) for inputs in (self.own, *self.neighbours)}, settings=settings
        )


def fetch_with_neighbours(catalog: Catalog, base: Path, archive: Archive, station_id: str) -> Fetched:
    station = catalog.stations[station_id]
    own = fetch(station_id, station, base, archive)
    neighbours, warnings = [], list(own.warnings)
    for name in dict.fromkeys(station.neighbours) if station.fill.method != "none" else ():
        try:
            neighbours.append(fetch(name, catalog.stations[name], base, archive))
        except TidemendError as error:
            warnings.append(f"went on without the neighbour {name}: {error}")
    return Fetched(
        own, neighbours, list(dict.fromkeys(warnings + [text for other in neighbours for text in other.warnings]))
    )


def process_station(run: Run, entry: Entry) -> tuple[bool, list[str]]:
    """Whether a version was published, and today's warnings."""
    tell(entry.id, "fetching", 0)
    fetched = fetch_with_neighbours(run.catalog, run.base, run.archive, entry.id)
    job = run.job(entry, fetched.provenance)
    if job is None:
        return False, fetched.warnings
    tell(entry.id, "harmonizing and validating", 0.05)
    prepared = run.cluster.run(prepare, fetched.own, fetched.neighbours, fetched.warnings)
    tell(entry.id, "routing gaps", 0.15)
    planned = run.cluster.run(plan, job, prepared.record, prepared.station.fill, run.request)
    trained = planned.reused
    if planned.trial:
        networks = train_networks(run.cluster, entry.id, planned.trial)
        tell(entry.id, "calibrating on hidden gaps", 0.8)
        trained = run.cluster.run(calibrate, job, planned.trial, networks)
    tell(entry.id, "filling, checking and publishing", 0.9)
    run.cluster.run(finish, job, prepared, trained, run.request.span, planned.changes)
    return True, [finding.evidence for finding in prepared.findings if finding.kind == "input"]


def train_networks(cluster: Cluster, label: str, trial: Trial) -> list[TrainedNetwork]:
    """Each network is a Dask task, scenario 3's 24 hourly models among them."""
    waiting: deque = deque()
    networks: list[TrainedNetwork] = []

    def start(lesson: Lesson) -> None:
        hour = "" if lesson.hour is None else f", hour {lesson.hour:02}"
        waiting.append(cluster.submit(train, f"{label} scenario {lesson.scenario}{hour}", lesson))

    for lesson in sorted(
        lessons(trial), key=lambda lesson: -lesson.scenario
    ):  # the hourly models wait for scenario 3's first
        start(lesson)
    while waiting:
        tell(
            label,
            f"training LSTMs, {len(waiting)} to go",
            0.2 + 0.6 * len(networks) / (len(networks) + len(waiting) + 2),
        )
        network, following = waiting.popleft()()
        networks += [network] if network else []
        for lesson in following:
            start(lesson)
    return networks
