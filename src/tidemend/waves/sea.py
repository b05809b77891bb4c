"""From what the probes recorded in the tank to a full-scale sea on the forecast's time step."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
from scipy.signal import resample_poly

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.waves.theory import sea_state

_MOST_VARIANCE_LOST = 0.02
_PASS_BAND = 0.9  # of the Nyquist frequency
_LEAST_ROWS = 32  # for a spectrum
_MOST_RESAMPLING_FACTOR = 5000  # bounds the filter's length
_ROUND_STEPS_S = (2, 1, 0.5, 0.4, 0.25, 0.2, 0.1, 0.05, 0.04, 0.025, 0.02, 0.01)  # they divide the usual history
_STEP_MARGIN = 0.95


@dataclass(frozen=True)
class Sea:
    """Evenly sampled elevations, in metres and seconds: as read at model scale, or after `to_full_scale`."""

    probes: tuple[str, ...]
    elevation: Array  # time × probe
    step_s: float
    start_s: float = 0.0
    depth: float | None = None
    ramp_s: float | None = None  # given if the record starts with the tank at rest
    positions: Array | None = None  # along the tank

    @property
    def seconds(self) -> Array:
        return self.start_s + np.arange(len(self.elevation)) * self.step_s


def start_up_s(tank: Sea, positions: Array) -> float:
    """The ramp, and the time that the slowest waves then take to reach the farthest probe."""
    if tank.ramp_s is None:
        return 0.0
    slowest, _ = sea_state(tank.elevation, tank.step_s).group_velocities(tank.depth)
    return tank.ramp_s + float(positions.max()) / slowest


def to_full_scale(tank: Sea, positions: Array, *, scale: float, step_s: float, drop_s: float) -> Sea:
    """Froude scaling: lengths by the scale, and times by its root. `drop_s` is at model scale."""
    dropped = int(np.ceil(drop_s / tank.step_s))
    if len(tank.elevation) - dropped < _LEAST_ROWS:
        raise TidemendError(
            f"the run lasts {tank.seconds[-1] - tank.start_s:.1f} s, and its start-up takes {drop_s:.1f} s of that"
        )
    elevation, own_step = tank.elevation[dropped:] * scale, tank.step_s * scale**0.5
    start = (tank.start_s + dropped * tank.step_s) * scale**0.5
    depth = tank.depth and tank.depth * scale
    return Sea(tank.probes, resample(elevation, own_step, step_s), step_s, start, depth, None, positions * scale)


def resample(elevation: Array, from_s: float, to_s: float) -> Array:
    """Time × probe on another step, through a filter so that short waves do not alias. What was lost stays lost."""
    ratio = Fraction(from_s / to_s).limit_denominator(_MOST_RESAMPLING_FACTOR)
    if ratio == 1:
        return elevation
    if ratio < 1:
        _refuse_to_lose_waves(elevation, from_s, to_s)
    bridged = pd.DataFrame(elevation).interpolate(limit_direction="both").fillna(0).to_numpy()
    result = resample_poly(bridged, ratio.numerator, ratio.denominator, axis=0, padtype="antireflect")
    result = result[: int((len(elevation) - 1) * ratio) + 1]
    nearest = np.round(np.arange(len(result)) / float(ratio)).astype(int)
    return np.where(np.isnan(elevation[nearest]), np.nan, result)


def _refuse_to_lose_waves(elevation: Array, from_s: float, to_s: float) -> None:
    state = sea_state(elevation, from_s)
    share_above = 1 - np.cumsum(state.density.sum(axis=1)) / max(state.density.sum(), 1e-300)
    lost = float(np.interp(_PASS_BAND / (2 * to_s), state.frequency_hz, share_above))
    if lost > _MOST_VARIANCE_LOST:
        needed_hz = state.frequency_hz[np.argmax(share_above <= _MOST_VARIANCE_LOST)]
        enough = max(from_s, _STEP_MARGIN * _PASS_BAND / (2 * needed_hz))
        suggested = max((step for step in _ROUND_STEPS_S if step <= enough), default=enough)
        raise TidemendError(
            f"a step of {to_s:g} s would lose {lost:.1%} of the variance, and {_MOST_VARIANCE_LOST:.0%} is the limit. "
            f"Set `step_s: {suggested:g}`"
        )
