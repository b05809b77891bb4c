"""One station's nine stages: ingest, the six of `stages/sequence.py`, publish and report."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tidemend.errors import ClusterFailed, TidemendError
from tidemend.flows.run import Handled, Run
from tidemend.quality.network.reference import Reference
from tidemend.records.findings import FindingKind
from tidemend.records.record import Record
from tidemend.report.pages import report
from tidemend.stages.executor import Call, Pending
from tidemend.stages.progress import tell
from tidemend.stages.sequence import in_network, second_pass
from tidemend.stages.station import Context, Result
from tidemend.store.differences import changed_hours, changed_products
from tidemend.store.ingesting import Archived
from tidemend.store.publishing import Current, Job
from tidemend.store.station import station_groups
from tidemend.store.versions import Entry
from tidemend.updates.provenance import Provenance, fingerprint
from tidemend.updates.settling import BESIDE_THE_CHECKS, UNSTEADY_HOURS, changed_settings

_NO_PART_IN_A_VERSION = {"max_age"}
_NO_PART_IN_OBSERVATIONS = {"neighbours", *BESIDE_THE_CHECKS}


def process_station(run: Run, entry: Entry) -> Handled:
    tell(entry.id, "fetching and ingesting", 0)
    own, neighbours, warnings = _ingest(run, entry.id)
    request = run.requests[entry.id]
    job = run.job(entry, _provenance(own, neighbours.values()), request)
    if isinstance(job, Current):
        return Handled(published=False, warnings=(*job.warnings, *warnings))

    tell(entry.id, "harmonizing and validating", 0.05)
    validated = run.validated(entry.id)
    witnesses = _witnesses(run, neighbours, warnings)
    load_context = partial(job.context, request, tuple(warnings), _changes_of(neighbours, job))
    finish = partial(_publish_and_report, run.executor.call, job)
    return second_pass(run.executor, entry.id, validated, witnesses, load_context, finish)


def guided_record(run: Run, station_id: str) -> tuple[Record, list[str]]:
    """What a station's fill would be given, and the warnings, for work that publishes nothing."""
    _, neighbours, warnings = _ingest(run, station_id)
    validated = run.validated(station_id)
    witnesses = _witnesses(run, neighbours, warnings)
    guided = run.executor.submit_several(in_network, run.executor.call, validated, witnesses, Context()).result()
    return guided.checked.record, [*warnings, *guided.warnings]


def publish(job: Job, result: Result) -> None:
    job.publish(station_groups(result, job.previous), result.changes)


def _publish_and_report(call: Call, job: Job, result: Result) -> Handled:
    call(job.entry.id, publish, job, result)
    call(job.entry.id, report, job.entry)
    on_inputs = [finding.evidence for finding in result.findings if finding.kind == FindingKind.INPUT]
    return Handled(published=True, warnings=tuple(on_inputs), changes=_changes_since(job.previous, job.entry.path()))


def _changes_since(old: Path | None, new: Path) -> tuple[str, ...]:
    return (*changed_hours(old, new, unsteady=UNSTEADY_HOURS), *changed_products(old, new)) if old else ()


def _ingest(run: Run, station_id: str) -> tuple[Archived, dict[str, Archived], list[str]]:
    """The station, its neighbours by id, and the warnings."""
    own = run.archived(station_id, is_its_turn=True)
    if own.problem:
        raise TidemendError(own.problem)
    neighbours, warnings = {}, list(own.warnings)
    candidates = run.map.candidates(station_id)
    errors = run.archive_ahead(candidates)
    for name in candidates:
        with _going_on_without(name, warnings):
            if name in errors:
                raise errors[name]
            neighbour = run.archived(name)
            if not neighbour.has_readings:
                raise TidemendError(neighbour.problem)
            if neighbour.problem:
                warnings.append(f"used the archived readings of the neighbour {name}: {neighbour.problem}")
            neighbours[name] = neighbour
    return own, neighbours, warnings


def _witnesses(run: Run, neighbours: Iterable[str], warnings: list[str]) -> list[Pending[Reference]]:
    """Of those that pass their gate. All are started before any is waited for."""
    started, passed = {}, []
    for name in neighbours:
        with _going_on_without(name, warnings):
            started[name] = run.witness(name)
    for name, witness in started.items():
        with _going_on_without(name, warnings):
            passed.append(witness.checked())
    return passed


@contextmanager
def _going_on_without(neighbour: str, warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except ClusterFailed:
        raise
    except (TidemendError, OSError) as error:
        warnings.append(f"went on without the neighbour {neighbour}: {error}")


def _provenance(own: Archived, neighbours: Collection[Archived]) -> Provenance:
    inputs, settings, archives = {}, {}, {}
    for each in (own, *neighbours):
        name = each.archive.id
        left_out = _NO_PART_IN_A_VERSION if each is own else _NO_PART_IN_OBSERVATIONS
        feeds = each.station.feeds if each is own else each.station.source_names
        sources = [each.sources[feed] for feed in feeds]
        inputs[name] = [file for source in sources for file in source.files]
        entry = each.station.departures()
        settings[name] = {key: entry[key] for key in entry if key not in left_out}
        archives[name] = fingerprint([[batch.seal for batch in source.in_use[-1:]] for source in sources])
    marks = {each.archive.id: each.mark() for each in (own, *neighbours)}
    return Provenance(inputs=inputs, settings=settings, archives=archives, marks=marks)


def _changes_of(neighbours: Mapping[str, Archived], job: Job) -> dict[str, float]:
    """The first hour at which each differs from what the published version saw of it."""
    if job.published is None:
        return {}
    settings, marks = job.published.settings, job.published.marks
    return {
        name: each.changed_since(
            None if changed_settings(settings.get(name, {}), job.provenance.settings[name]) else marks.get(name)
        )
        for name, each in neighbours.items()
    }
