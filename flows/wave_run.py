"""The steps for one wave run: ingest, validate, train, calibrate, study, publish, report."""

from operator import attrgetter

from tidemend.flows.run import Run, Turn
from tidemend.runtime.cluster import Remote
from tidemend.runtime.progress import tell
from tidemend.sources.tank.wave_run import wave_files
from tidemend.stages.waves import wave_provenance
from tidemend.store.publishing import Current
from tidemend.store.versions import Entry
from tidemend.tasks import waves
from tidemend.tasks.report import report
from tidemend.waves.masking import WINDOWS_S


def process_wave_run(run: Run, entry: Entry) -> Turn:
    settings, cluster = run.catalog.wave_runs[entry.id], run.cluster
    files = wave_files(settings, run.base)
    job = run.job(entry, wave_provenance(entry.id, settings, files))
    if isinstance(job, Current):
        return Turn(published=False, warnings=job.warnings)
    tell(entry.id, "reading and validating", 0.02)
    sea = cluster.submit(waves.ingest_validate, entry.id, settings, files).checked()
    windows = sea.part(attrgetter("windows"))

    linear = cluster.submit(waves.fit_linear, entry.id, windows)
    networks: dict[str, Remote] = {
        name: cluster.submit(waves.train_network, entry.id, name, windows)
        for name in settings.models
        if name != "gaussian"
    }
    base = cluster.submit(waves.add_correction, entry.id, linear, windows)
    refitted = cluster.submit(waves.refit, entry.id, linear, windows)  # only served, never studied

    candidates, studies = [], []
    for number, name in enumerate(settings.models):
        tell(entry.id, f"training and studying {name}", 0.05 + 0.75 * number / len(settings.models))
        label = f"{entry.id} {name}"
        candidate = cluster.submit(waves.judge, label, base, networks.get(name), windows).checked()
        candidates.append(candidate)
        studies += [cluster.submit(waves.study_lost_inputs, label, candidate, windows, lost) for lost in WINDOWS_S]
        studies.append(cluster.submit(waves.study_failing_probes, label, candidate, windows))
    tell(entry.id, "finishing the stress study", 0.8)
    cluster.run(waves.publish, job, settings.name or entry.id, sea, candidates, refitted, studies)
    cluster.run(report, entry)
    return Turn(published=True, warnings=job.warnings)
