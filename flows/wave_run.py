"""The steps for one wave run."""

from tidemend.flows.progress import tell
from tidemend.flows.run import Run
from tidemend.sources.files import digest
from tidemend.sources.wave_run import wave_files
from tidemend.store.provenance import Provenance
from tidemend.store.versions import Entry
from tidemend.tasks import waves
from tidemend.waves.masking import WINDOWS_S


def process_wave_run(run: Run, entry: Entry) -> tuple[bool, list[str]]:
    """Whether a version was published, and today's warnings."""
    settings, cluster = run.catalog.wave_runs[entry.id], run.cluster
    files = wave_files(settings, run.base)
    inputs = {entry.id: [(path.name, digest(path)) for path in files]}
    job = run.job(
        entry, Provenance(inputs=inputs, settings={entry.id: settings.model_dump(mode="json", exclude_unset=True)})
    )
    if job is None:
        return False, []
    tell(entry.id, "reading and validating", 0.02)
    windows, verdicts = cluster.run(waves.ingest_waves, entry.id, settings, files)

    tell(entry.id, "training", 0.05)
    fitting = cluster.submit(waves.fit_linear, entry.id, windows)
    training = {
        name: cluster.submit(waves.train_wave_network, entry.id, name, windows)
        for name in settings.models
        if name != "gaussian"
    }
    linear = fitting()
    correcting = cluster.submit(waves.add_correction, entry.id, linear, windows)
    refitting = cluster.submit(waves.refit, entry.id, windows, linear.noise)  # only served, never studied
    base = correcting()

    candidates, studying = [], []
    for number, name in enumerate(settings.models):
        tell(entry.id, f"training and studying {name}", 0.2 + 0.6 * number / len(settings.models))
        label = f"{entry.id} {name}"
        candidates.append(
            cluster.run(waves.judge, label, base, training[name]() if name in training else None, windows)
        )
        studying += [
            cluster.submit(waves.study_lost_inputs, label, candidates[-1], windows, seconds) for seconds in WINDOWS_S
        ]
        studying.append(cluster.submit(waves.study_failing_probes, label, candidates[-1], windows))
    tell(entry.id, "finishing the stress study", 0.8)
    parts = [part() for part in studying]
    cluster.run(waves.finish_waves, job, settings.name or entry.id, windows, candidates, refitting(), parts, verdicts)
    return True, []
