"""The first stage of a wave run. The others are the functions of `waves/selection.py` and `waves/study.py`."""

from dataclasses import dataclass
from pathlib import Path

from tidemend.catalog.entries import WaveRun
from tidemend.quality.verdicts import Verdict, enforce
from tidemend.sources.files import digest
from tidemend.sources.tank.wave_run import read_wave_run
from tidemend.updates.provenance import WAVE_METHOD_VERSION, Provenance
from tidemend.waves.windows import Windows, least_steps


@dataclass(frozen=True)
class ValidatedSea:
    windows: Windows
    verdicts: tuple[Verdict, ...]


def wave_provenance(run_id: str, settings: WaveRun, files: list[Path]) -> Provenance:
    return Provenance(
        inputs={run_id: [(path.name, digest(path)) for path in files]},
        settings={run_id: settings.departures()},
        method_version=WAVE_METHOD_VERSION,
    )


def ingest_and_validate(settings: WaveRun, files: list[Path]) -> ValidatedSea:
    from tidemend.quality.gate import judge_waves  # late, so that only workers load it

    sea = read_wave_run(settings, files)
    verdicts = judge_waves(sea.seconds, sea.elevation, sea.probes, least_rows=least_steps(settings))
    enforce(verdicts)
    return ValidatedSea(Windows(sea, settings), tuple(verdicts))
