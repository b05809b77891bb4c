"""Match a user's recording to a trained forecaster: its scale, its units, its probes and its sampling."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isclose
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidemend.catalog.fields import METRES_IN
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.waves.sea import MOST_VARIANCE_LOST, Sea, evenly_sampled, resample, variance_lost
from tidemend.waves.theory import GRAVITY, median_period_s, usual_height

if TYPE_CHECKING:
    from tidemend.waves.forecaster import Forecaster

_ALIKE = 2  # periods within this factor may be of one tank at one scale, and so may heights within its square
_ROWS_IN_A_WAVE = 4  # a tank is sampled at least so densely
_SAME_PLACE = 0.005  # of a wavelength, which is under 2° of phase
_ROUNDING = 0.01  # of a step that is worked out from printed times


@dataclass(frozen=True)
class Recording:
    """A user's recording at full scale, with a column for each of the forecaster's probes, and how it was read."""

    sea: Sea  # on the recording's own step
    scale: float
    units: str
    columns: dict[str, str]  # for each of the forecaster's probes that it has, the name there
    matched_by: str  # name or position
    warnings: list[str]

    @property
    def about(self) -> dict[str, float | str]:
        """How it was read, as attributes of a result."""
        return {"scale": self.scale, "input_units": self.units, "matched_by": self.matched_by}

    def history(self, row: int, step_s: float, steps: int) -> Array:
        """Step × probe, ending at a row. Later rows have no part in it, and steps before the first row are lost."""
        first = max(0, row - self.rows_in(2 * steps * step_s))  # the filter's far edge then lies outside the history
        latest_first = resample(self.sea.elevation[first : row + 1][::-1], self.sea.step_s, step_s)[:steps]
        return _padded(latest_first, steps)[::-1]

    def future(self, row: int, step_s: float, steps: int) -> Array:
        """Step × probe, from one step after a row."""
        rows = self.sea.elevation[row : row + self.rows_in(2 * steps * step_s)]
        return _padded(resample(rows, self.sea.step_s, step_s)[1 : steps + 1], steps)

    def rows_in(self, seconds: float) -> int:
        return round(seconds / self.sea.step_s)


def _padded(elevation: Array, steps: int) -> Array:
    return np.pad(elevation, ((0, steps - len(elevation)), (0, 0)), constant_values=np.nan)


def match(
    forecaster: "Forecaster",
    table: pd.DataFrame,
    *,
    scale: float | None,
    units: str | None,
    positions: Sequence[float] | Array | None,
) -> Recording:
    """The arguments are those of `Forecaster.predict`."""
    if scale is not None and not 0 < scale < np.inf:
        raise TidemendError("`scale` (--scale) must be over 0: it is 70 for a model at 1:70, and 1 for full scale")
    if units is not None and units not in METRES_IN:
        raise TidemendError(f"`units` must be one of {', '.join(METRES_IN)}")
    levels = table.drop(columns="time", errors="ignore")
    probes, seconds, elevation = tuple(map(str, levels.columns)), _seconds(table), _elevation(levels)
    if seconds is None:
        tank = Sea(probes, elevation, forecaster.step_s)
        _check_without_times(forecaster, tank, scale, units)
        scale, units = 1.0, units or "m"
    else:
        tank = evenly_sampled(probes, seconds, elevation, "the table")
        scale = _scale(forecaster, tank, scale)
        units = units or _units(forecaster, tank, scale)

    if positions is None:
        columns = _by_name(forecaster, probes)
    else:
        columns = _by_position(forecaster, probes, np.asarray(positions, float), scale)
    matched = tank.to_frame().reindex(columns=[columns.get(probe) for probe in forecaster.probes]).to_numpy(float)
    sea = replace(tank, probes=forecaster.probes, elevation=matched * METRES_IN[units]).scaled(scale)
    cautions = _sampling_warnings(forecaster, sea)
    if moved := [f"{name} is {probe}" for probe, name in columns.items() if name != probe]:
        cautions.append(
            f"results use the forecaster's names for the probes. By position, the table's {', '.join(moved)}"
        )
    return Recording(sea, scale, units, columns, "name" if positions is None else "position", cautions)


def _elevation(levels: pd.DataFrame) -> Array:
    if levels.columns.has_duplicates:
        raise TidemendError("the table needs a name of its own for each probe")
    try:
        elevation = levels.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise TidemendError(f"each column but `time` must hold a probe's elevations: {error}") from error
    return np.where(np.isfinite(elevation), elevation, np.nan)


def _seconds(table: pd.DataFrame) -> Array | None:
    """From a column or an index named `time`. None if the table has no times that could give its step."""
    if len(table) < 2 or "time" not in (*table.columns, table.index.name):
        return None
    times = pd.Index(table.get("time", table.index))
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        return (times - times[0]).total_seconds().to_numpy()
    return times.to_numpy(float, na_value=np.nan) if pd.api.types.is_numeric_dtype(times) else None


def _is_alike(found: float, trained: float, factor: float) -> bool:
    return trained / factor < found < trained * factor


def _check_without_times(forecaster: "Forecaster", tank: Sea, scale: float | None, units: str | None) -> None:
    """Such a table is at full scale, with a row for each of the forecaster's steps."""
    remedy = "a table at model scale needs two rows or more, and a column `time` in seconds"
    if scale not in (None, 1):
        raise TidemendError(remedy)
    if scale is None:
        height = usual_height(tank.elevation) * METRES_IN[units or "m"]
        fits_full, fits_model = (_is_alike(height * each, forecaster.hs, _ALIKE**2) for each in (1, forecaster.scale))
        if fits_model and not fits_full:
            doubt = f"these waves are read at full scale, but are as low as at 1:{forecaster.scale:g}"
            warnings.warn(f"{doubt}: {remedy}. Give scale=1 if they are at full scale", stacklevel=4)


def _scale(forecaster: "Forecaster", tank: Sea, given: float | None) -> float:
    """The one that is given, or else the run's scale or full scale, whichever gives the waves the training's period."""
    period = median_period_s(tank.elevation, tank.step_s)
    could_be_model = tank.step_s * forecaster.scale**0.5 < forecaster.period_s / _ROWS_IN_A_WAVE
    choices = [given] if given else sorted({1.0, forecaster.scale if could_be_model else 1.0})
    periods = {scale: period * scale**0.5 for scale in choices}
    fitting = [scale for scale in choices if _is_alike(periods[scale], forecaster.period_s, _ALIKE)]
    if len(fitting) == 1:
        return fitting[0]
    if not fitting and 1 in choices and isclose(tank.step_s, forecaster.step_s, rel_tol=_ROUNDING):
        return 1.0  # on the forecaster's own step, so it is an unfamiliar sea, or the probes have failed
    if len(choices) == 1 and (np.isnan(period) or _is_alike(periods[choices[0]], forecaster.period_s, _ALIKE**2)):
        return choices[0]
    if np.isnan(period):
        cause = "the table shows too few waves to tell its scale"
    else:
        readings = " and ".join(f"{seconds:.3g} s if it is at 1:{scale:g}" for scale, seconds in periods.items())
        cause = (
            f"the table's scale is in doubt. Its waves have a full-scale period of {readings}, "
            f"and the forecaster knows waves of about {forecaster.period_s:.3g} s"
        )
    raise TidemendError(
        f"{cause}. Give its `scale` (--scale), which is 1 for full scale. The run's was {forecaster.scale:g}"
    )


def _units(forecaster: "Forecaster", tank: Sea, scale: float) -> str:
    """Metres, or at the run's scale the run's units, whichever gives the waves the training's height."""
    height = usual_height(tank.elevation) * scale
    if scale != forecaster.scale or forecaster.units == "m" or np.isnan(height):
        return "m"
    heights = {units: height * METRES_IN[units] for units in (forecaster.units, "m")}
    fitting = [units for units in heights if _is_alike(heights[units], forecaster.hs, _ALIKE**2)]
    if len(fitting) == 1:
        return fitting[0]
    readings = " and ".join(f"{metres:.3g} m if it is in {units}" for units, metres in heights.items())
    raise TidemendError(
        f"the table's units are in doubt. Its waves have a full-scale Hs of {readings}, "
        f"and the forecaster knows an Hs of {forecaster.hs:.3g} m. Give its `units` (--units)"
    )


def _by_name(forecaster: "Forecaster", probes: tuple[str, ...]) -> dict[str, str]:
    if unknown := [probe for probe in probes if probe not in forecaster.probes]:
        raise TidemendError(
            f"the table has {', '.join(unknown)}, but the run's probes are {', '.join(forecaster.probes)}. "
            "Use those names, or give the `positions` (--positions) of the table's probes"
        )
    return {probe: probe for probe in probes}


def _by_position(forecaster: "Forecaster", probes: tuple[str, ...], positions: Array, scale: float) -> dict[str, str]:
    if positions.shape != (len(probes),):
        raise TidemendError(f"the table has {len(probes)} probes, but `positions` gives {positions.size}")
    columns = _at_same_places(forecaster, probes, positions * scale)
    as_trained = _at_same_places(forecaster, probes, positions * forecaster.scale)
    if len(as_trained) > len(columns):
        raise TidemendError(
            f"at 1:{scale:g}, {len(columns)} of the table's probes stand where the forecaster's stood, and at "
            f"1:{forecaster.scale:g}, {len(as_trained)} do. If it is the same tank, give `scale` (--scale) "
            f"{forecaster.scale:g}. If it is not, give the positions at the table's own scale"
        )
    if not columns:
        places = ", ".join(f"{x:g}" for x in forecaster.screen.positions / scale)
        raise TidemendError(f"no probe stands where one of the forecaster's stood, at {places} m at 1:{scale:g}")
    return columns


def _at_same_places(forecaster: "Forecaster", probes: tuple[str, ...], positions: Array) -> dict[str, str]:
    """Of several probes at one place, as across a basin, the one with the same name is taken."""
    wavelength = GRAVITY * forecaster.period_s**2 / (2 * np.pi)
    columns = {}
    for probe, place in zip(forecaster.probes, forecaster.screen.positions, strict=True):
        distance = np.abs(positions - place)
        near = [probes[index] for index in np.argsort(distance) if distance[index] < _SAME_PLACE * wavelength]
        if near:
            columns[probe] = probe if probe in near else near[0]
    return columns


def _sampling_warnings(forecaster: "Forecaster", sea: Sea) -> list[str]:
    rows = f"at full scale the rows are {sea.step_s:.3g} s apart"
    if sea.step_s > forecaster.step_s * (1 + _ROUNDING):
        if sea.step_s > forecaster.period_s / 2:
            raise TidemendError(f"{rows}, which cannot show waves of {forecaster.period_s:.3g} s")
        return [f"{rows}, so the forecaster's steps of {forecaster.step_s:g} s are interpolated"]
    if sea.step_s < forecaster.step_s * (1 - _ROUNDING):
        lost = variance_lost(sea.elevation, sea.step_s, forecaster.step_s)
        if lost > MOST_VARIANCE_LOST:
            return [f"{lost:.1%} of the variance is in waves too short for the forecaster's step, and is left out"]
    return []
