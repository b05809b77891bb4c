"""The steps for one station: ingest, harmonize, validate, route, train, fill, check, publish, report.

A Dask task costs tenths of a second, so stages that always follow each other share one. The arrays stay on the workers.
"""

from tidemend.flows.run import Run, Turn
from tidemend.flows.training import train
from tidemend.quality.network.witness import Witness
from tidemend.records.findings import FindingKind
from tidemend.runtime.progress import tell
from tidemend.stages.network import Neighbourhood
from tidemend.stages.station import Routed, Validated
from tidemend.store.publishing import Current, Job
from tidemend.store.readings import Ingest
from tidemend.store.versions import Entry
from tidemend.tasks.check import check
from tidemend.tasks.fill import fill
from tidemend.tasks.harmonize import harmonize
from tidemend.tasks.ingest import ingest
from tidemend.tasks.publish import publish
from tidemend.tasks.report import report
from tidemend.tasks.route import route
from tidemend.tasks.stage import stage
from tidemend.tasks.train import hold_out
from tidemend.tasks.validate import validate, validate_in_network
from tidemend.updates.decision import Request
from tidemend.updates.published import Trained


def process_station(run: Run, entry: Entry) -> Turn:
    tell(entry.id, "fetching", 0)
    files = run.first_pass.network.neighbourhood(entry.id)
    job = run.job(entry, files.provenance)
    if isinstance(job, Current):
        return Turn(published=False, warnings=(*job.warnings, *files.unchanged_warnings))

    tell(entry.id, "ingesting, harmonizing and validating", 0.05)
    prepared = run.first_pass.prepare(files)  # by ingest_harmonize_validate
    if prepared.files != files:
        job = run.job(entry, prepared.files.provenance)
    if isinstance(job, Current):  # the same neighbour is still broken
        return Turn(published=False, warnings=(*job.warnings, *prepared.files.unchanged_warnings))

    tell(entry.id, "validating against neighbours, and routing gaps", 0.15)
    routed = run.cluster.submit(
        validate_route, job, prepared.validated, prepared.witnesses, run.request, prepared.files
    )

    retrained = None
    if routed.part(Routed.needs_training).result():
        retrained = train(run.cluster, entry.id, run.cluster.submit(hold_out, routed), version=job.version)

    tell(entry.id, "filling, checking and publishing", 0.9)
    return run.cluster.run(fill_check_publish_report, job, routed, retrained)


@stage("ingest, harmonize, validate", "{wanted.inputs.id}")
def ingest_harmonize_validate(wanted: Ingest) -> Validated:
    ingested = ingest(wanted)
    harmonized = harmonize(ingested)
    return validate(ingested, harmonized)


@stage("validate in network, route", "{job.entry.id}")
def validate_route(
    job: Job, validated: Validated, witnesses: list[Witness], request: Request, files: Neighbourhood
) -> Routed:
    occasion = job.occasion(request, files)
    return route(validate_in_network(validated, witnesses, occasion), occasion)


@stage("fill, check, publish, report", "{job.entry.id}")
def fill_check_publish_report(job: Job, routed: Routed, retrained: Trained | None) -> Turn:
    fills = fill(routed, retrained)
    result = check(routed, fills)
    publish(job, result)
    report(job.entry)
    on_inputs = tuple(finding.evidence for finding in result.findings if finding.kind == FindingKind.INPUT)
    return Turn(published=True, warnings=on_inputs)
