"""The steps for one wave run: ingest, validate, train, calibrate, study, publish, report."""

from operator import attrgetter
from typing import TYPE_CHECKING

import xarray as xr

from tidemend.flows.run import Handled, Run
from tidemend.report.pages import report
from tidemend.sources.tank.wave_run import wave_files
from tidemend.stages.progress import tell
from tidemend.stages.waves import ValidatedSea, ingest_and_validate, wave_provenance
from tidemend.store.publishing import Current, Job
from tidemend.store.versions import Entry
from tidemend.store.wave_run import wave_groups
from tidemend.updates.decision import Request
from tidemend.waves import selection, study
from tidemend.waves.masking import WINDOWS_S
from tidemend.waves.nonlinear import CorrectedGaussian
from tidemend.waves.windows import Windows

if TYPE_CHECKING:
    from tidemend.waves.networks import WaveNetwork


def process_wave_run(run: Run, entry: Entry, request: Request) -> Handled:
    settings, submit = run.catalog.wave_runs[entry.id], run.executor.submit
    files = wave_files(settings, run.base)
    job = run.job(entry, wave_provenance(entry.id, settings, files), request)
    if isinstance(job, Current):
        return Handled(published=False, warnings=job.warnings)
    tell(entry.id, "reading and validating", 0.02)
    sea = submit(entry.id, ingest_and_validate, settings, files).checked()
    windows = run.executor.compute(attrgetter("windows"), sea)

    linear = submit(entry.id, selection.fit_linear, windows)
    names: list[str] = [name for name in settings.models if name != "gaussian"]
    networks = {name: submit(f"{entry.id} {name}", train, name, windows) for name in names}
    base = submit(entry.id, selection.add_correction, linear, windows)
    noise = run.executor.compute(attrgetter("noise"), linear)
    refitted = submit(entry.id, selection.refit, windows, noise)  # only served, never studied

    candidates, studies = [], []
    for number, name in enumerate(settings.models):
        tell(entry.id, f"training and studying {name}", 0.05 + 0.75 * number / len(settings.models))
        label = f"{entry.id} {name}"
        candidate = submit(label, selection.judge, base, networks.get(name), windows).checked()
        candidates.append(candidate)
        for seconds in WINDOWS_S:
            studies.append(submit(f"{label}, {seconds} s", study.lost_inputs, candidate, windows, seconds))
        studies.append(submit(label, study.failing_probes, candidate, windows))
    tell(entry.id, "finishing the stress study", 0.8)
    title = settings.name or entry.id
    submit(entry.id, publish, job, title, sea, candidates, refitted, studies).result()
    submit(entry.id, report, entry).result()
    return Handled(published=True, warnings=job.warnings)


def train(name: str, windows: Windows) -> "WaveNetwork":
    from tidemend.waves import networks  # darts takes seconds to import

    return networks.train_network(name, windows)


def publish(
    job: Job,
    title: str,
    sea: ValidatedSea,
    candidates: list[selection.Candidate],
    refitted: CorrectedGaussian,
    studies: list[xr.Dataset],
) -> None:
    served = selection.to_serve(candidates, refitted)
    networks = [candidate.forecaster.network for candidate in candidates if candidate.forecaster.network]
    studied = study.assemble(studies, sea.windows)
    job.publish(wave_groups(title, sea.windows.sea, served, networks, studied, sea.verdicts))
