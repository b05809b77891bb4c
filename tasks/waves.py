"""The stages of a wave run."""

from pathlib import Path
from typing import Any

import xarray as xr

from tidemend.catalog import WaveRun
from tidemend.quality.gate import Verdict, gate_waves
from tidemend.sources.wave_run import read_wave_run
from tidemend.store.wave_run import wave_groups
from tidemend.tasks.publish import publish, report
from tidemend.tasks.stage import Job, stage
from tidemend.waves import selection, study
from tidemend.waves.forecaster import Forecaster
from tidemend.waves.gaussian import GaussianWaves
from tidemend.waves.nonlinear import CorrectedGaussian
from tidemend.waves.selection import Candidate
from tidemend.waves.windows import Windows, least_steps


@stage("ingest", "ingest and validate {run_id}")
def ingest_waves(run_id: str, settings: WaveRun, files: list[Path]) -> tuple[Windows, list[Verdict]]:
    sea = read_wave_run(settings, files)
    return Windows(sea, settings), gate_waves(sea.seconds, sea.elevation, sea.probes, least_rows=least_steps(settings))


@stage("train", "train {run_id} {name}")
def train_wave_network(run_id: str, name: str, windows: Windows) -> Any:
    from tidemend.waves.networks import train_network  # darts takes seconds to import

    return train_network(name, windows)


@stage("train", "train {run_id} gaussian")
def fit_linear(run_id: str, windows: Windows) -> GaussianWaves:
    return selection.fit_linear(windows)


@stage("train", "train {run_id} nonlinear correction")
def add_correction(run_id: str, linear: GaussianWaves, windows: Windows) -> Forecaster:
    return selection.add_correction(linear, windows)


@stage("train", "refit {run_id} gaussian on the whole run")
def refit(run_id: str, windows: Windows, noise: float) -> CorrectedGaussian:
    return selection.refit(windows, noise)


@stage("trim horizon", "calibrate and trim {label}")
def judge(label: str, base: Forecaster, network: Any, windows: Windows) -> Candidate:
    return selection.judge(base, network, windows)


@stage("stress study", "study {label}, inputs lost for {window_s} s")
def study_lost_inputs(label: str, candidate: Candidate, windows: Windows, window_s: int) -> xr.Dataset:
    return study.lost_inputs(candidate, windows, window_s)


@stage("stress study", "study {label}, failing probes")
def study_failing_probes(label: str, candidate: Candidate, windows: Windows) -> xr.Dataset:
    return study.failing_probes(candidate, windows)


@stage("finish", "finish {job.entry.id}")
def finish_waves(
    job: Job,
    title: str,
    windows: Windows,
    candidates: list[Candidate],
    refitted: CorrectedGaussian,
    parts: list[xr.Dataset],
    verdicts: list[Verdict],
) -> None:
    networks = [candidate.forecaster.network for candidate in candidates if candidate.forecaster.network]
    served = selection.to_serve(candidates, refitted)
    publish(job, wave_groups(title, windows.sea, served, networks, study.assemble(parts, windows), verdicts), ())
    report(job.entry)
