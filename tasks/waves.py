"""The stages of a wave run."""

from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from tidemend.catalog.entries import WaveRun
from tidemend.stages.waves import ValidatedSea, ingest_and_validate
from tidemend.store.publishing import Job
from tidemend.store.wave_run import wave_groups
from tidemend.tasks.stage import stage
from tidemend.waves import selection, study
from tidemend.waves.forecaster import Forecaster
from tidemend.waves.gaussian import GaussianWaves
from tidemend.waves.nonlinear import CorrectedGaussian
from tidemend.waves.selection import Candidate
from tidemend.waves.windows import Windows

if TYPE_CHECKING:
    from tidemend.waves.networks import WaveNetwork


@stage("ingest, validate", "{run_id}")
def ingest_validate(run_id: str, settings: WaveRun, files: list[Path]) -> ValidatedSea:
    return ingest_and_validate(settings, files)


@stage("train", "{run_id} {name}")
def train_network(run_id: str, name: str, windows: Windows) -> "WaveNetwork":
    from tidemend.waves import networks  # darts takes seconds to import

    return networks.train_network(name, windows)


@stage("train", "{run_id} gaussian")
def fit_linear(run_id: str, windows: Windows) -> GaussianWaves:
    return selection.fit_linear(windows)


@stage("train", "{run_id} nonlinear correction")
def add_correction(run_id: str, linear: GaussianWaves, windows: Windows) -> Forecaster:
    return selection.add_correction(linear, windows)


@stage("train", "{run_id} gaussian on the whole run")
def refit(run_id: str, linear: GaussianWaves, windows: Windows) -> CorrectedGaussian:
    return selection.refit(windows, linear.noise)


@stage("calibrate, trim", "{label}")
def judge(label: str, base: Forecaster, network: "WaveNetwork | None", windows: Windows) -> Candidate:
    return selection.judge(base, network, windows)


@stage("study", "{label}, inputs lost for {window_s} s")
def study_lost_inputs(label: str, candidate: Candidate, windows: Windows, window_s: int) -> xr.Dataset:
    return study.lost_inputs(candidate, windows, window_s)


@stage("study", "{label}, failing probes")
def study_failing_probes(label: str, candidate: Candidate, windows: Windows) -> xr.Dataset:
    return study.failing_probes(candidate, windows)


@stage("publish", "{job.entry.id}")
def publish(
    job: Job,
    title: str,
    sea: ValidatedSea,
    candidates: list[Candidate],
    refitted: CorrectedGaussian,
    studies: list[xr.Dataset],
) -> None:
    served = selection.to_serve(candidates, refitted)
    networks = [candidate.forecaster.network for candidate in candidates if candidate.forecaster.network]
    job.publish(
        wave_groups(title, sea.windows.sea, served, networks, study.assemble(studies, sea.windows), sea.verdicts)
    )
