"""From what the probes recorded in the tank to a full-scale sea on the forecast's time step."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import pandas as pd
from scipy.signal import resample_poly

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.waves.theory import sea_state

MOST_VARIANCE_LOST = 0.02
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

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.elevation, pd.Index(self.seconds, name="time"), list(self.probes))

    def after(self, start_up_s: float) -> "Sea":
        dropped = int(np.ceil(start_up_s / self.step_s))
        if len(self.elevation) - dropped < _LEAST_ROWS:
            lasts = self.seconds[-1] - self.start_s
            raise TidemendError(f"the run lasts {lasts:.1f} s, and its start-up takes {start_up_s:.1f} s of that")
        start_s = self.start_s + dropped * self.step_s
        return replace(self, elevation=self.elevation[dropped:], start_s=start_s, ramp_s=None)

    def scaled(self, scale: float) -> "Sea":
        """Froude scaling: lengths by the scale, and times by its root."""
        return replace(
            self,
            elevation=self.elevation * scale,
            step_s=self.step_s * scale**0.5,
            start_s=self.start_s * scale**0.5,
            depth=self.depth and self.depth * scale,
            ramp_s=self.ramp_s and self.ramp_s * scale**0.5,
            positions=None if self.positions is None else self.positions * scale,
        )


def evenly_sampled(probes: tuple[str, ...], seconds: Array, elevation: Array, name: str) -> Sea:
    """From rows in any order, of a table that errors call `name`. Rows that are absent are lost samples."""
    order = np.argsort(seconds, kind="stable")
    elapsed = seconds[order] - seconds[order[0]]
    spacing = np.diff(elapsed)
    if not len(spacing) or not spacing.min() > 0:
        raise TidemendError(f"{name} has a single row, or times that repeat or are missing")
    index = np.r_[0, np.cumsum(np.round(spacing / np.median(spacing)))].astype(int)
    step = elapsed[-1] / index[-1]
    if np.abs(elapsed - index * step).max() > 0.3 * step or index[-1] > 10 * len(index):
        raise TidemendError(f"{name} is not evenly sampled")
    even = np.full((index[-1] + 1, len(probes)), np.nan)
    even[index] = elevation[order]
    return Sea(probes, even, float(step), float(seconds[order[0]]))


def start_up_s(tank: Sea, positions: Array) -> float:
    """The ramp, and the time that the slowest waves then take to reach the farthest probe."""
    if tank.ramp_s is None:
        return 0.0
    slowest, _ = sea_state(tank.elevation, tank.step_s).group_velocities(tank.depth)
    return tank.ramp_s + float(positions.max()) / slowest


def to_full_scale(tank: Sea, positions: Array, *, scale: float, step_s: float, drop_s: float) -> Sea:
    """A run as it is trained on. `drop_s` is at model scale, and `step_s` at full scale."""
    sea = replace(tank, positions=positions).after(drop_s).scaled(scale)
    if _ratio(sea.step_s, step_s) < 1:
        _refuse_to_lose_waves(sea.elevation, sea.step_s, step_s)
    return replace(sea, elevation=resample(sea.elevation, sea.step_s, step_s), step_s=step_s)


def _ratio(from_s: float, to_s: float) -> Fraction:
    return Fraction(from_s / to_s).limit_denominator(_MOST_RESAMPLING_FACTOR)


def resample(elevation: Array, from_s: float, to_s: float) -> Array:
    """Time × probe on another step, through a filter so that short waves do not alias. What was lost stays lost."""
    ratio = _ratio(from_s, to_s)
    if ratio == 1:
        return elevation
    bridged = pd.DataFrame(elevation).interpolate(limit_direction="both").fillna(0).to_numpy()
    result = resample_poly(bridged, ratio.numerator, ratio.denominator, axis=0, padtype="antireflect")
    result = result[: int((len(elevation) - 1) * ratio) + 1]
    nearest = np.round(np.arange(len(result)) / float(ratio)).astype(int)
    return np.where(np.isnan(elevation[nearest]), np.nan, result)


def variance_lost(elevation: Array, from_s: float, to_s: float) -> float:
    """The share that is in waves too short for the longer step."""
    state = sea_state(elevation, from_s)
    return float(np.interp(_PASS_BAND / (2 * to_s), state.frequency_hz, state.share_above))


def _refuse_to_lose_waves(elevation: Array, from_s: float, to_s: float) -> None:
    lost = variance_lost(elevation, from_s, to_s)
    if lost > MOST_VARIANCE_LOST:
        state = sea_state(elevation, from_s)
        needed_hz = state.frequency_hz[np.argmax(state.share_above <= MOST_VARIANCE_LOST)]
        enough = max(from_s, _STEP_MARGIN * _PASS_BAND / (2 * needed_hz))
        suggested = max((step for step in _ROUND_STEPS_S if step <= enough), default=enough)
        raise TidemendError(
            f"a step of {to_s:g} s would lose {lost:.1%} of the variance, and {MOST_VARIANCE_LOST:.0%} is the limit. "
            f"Set `step_s: {suggested:g}`"
        )
