"""A station's one tide: that of its hourly `tide`, its tide tables, its datums and its exported constituents."""

from dataclasses import dataclass, replace

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_YEAR, iso
from tidemend.records.statistics import rms
from tidemend.tides import basis, seasons
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide, fit_tide, noise_variance

_LEAST_HOURS_FOR_SMALL_TIDES = 4000  # in a shorter record they would fit the weather
_LEAST_POWER_RATIO = 2  # a minor constituent with less, against the noise, adds more error than it takes away
# Enough to average out a wet or a windy year, and under a centimetre behind a trend.
_PRESENT_HOURS = 3 * HOURS_PER_YEAR
_NEEDED = ("M2", "S2", "K1", "O1")
# What a month's record cannot show: the tides that it neither separates nor infers, as a share of the tide's deviation;
# and the mean level's changes with the seasons and the years. The first fades in a year's record, the second in three.
_UNSEEN_TIDE_SHARE, _UNSEEN_MEAN_LEVEL_M = 0.09, 0.08


@dataclass(frozen=True)
class StationTide:
    tide: Tide  # on the present mean level
    mean_level: str  # in words: which observations that level is the mean of
    expected_error: float  # metres RMS, of a prediction against what the gauge will read, the weather included
    withheld: str  # why it predicts nothing, or nothing


def station_tide(hours: Array, level: Array, *, latitude: float, is_censored: bool, doubt: str = "") -> StationTide:
    """From the sound observations in metres on consecutive `hours`. With a `doubt` of the zero it keeps their mean."""
    known = np.flatnonzero(np.isfinite(level))
    has_detail = len(known) >= _LEAST_HOURS_FOR_SMALL_TIDES and not is_censored
    every = fit_tide(
        hours, level, latitude=latitude, names=basis.EXTENDED if has_detail else basis.STANDARD, infer=True
    )
    is_clear = every.amplitude**2 > _LEAST_POWER_RATIO * noise_variance(every, level - every.predict(hours))
    # Over weeks the slow tides cannot be told from the weather.
    is_clear &= (basis.species(every.names) != Species.LONG_PERIOD) | has_detail
    names = tuple(name for name, clear in zip(every.names, is_clear, strict=True) if clear or name in basis.LEADERS)
    tide = refit(replace(every, names=names), hours, level)

    residual = level - tide.predict(hours)
    recent = known if doubt else known[known > known[-1] - _PRESENT_HOURS]
    if len(recent) < HOURS_PER_YEAR:
        recent = known[-HOURS_PER_YEAR:]
    shift = float(residual[recent].mean())
    mean_level = f"the mean of the observations from {iso(hours[recent[0]])[:10]} to {iso(hours[recent[-1]])[:10]}"
    if (unseen := seasons.unseen_months(hours[known])) and not doubt:
        mean_level += f", which lack {unseen}"
    return StationTide(
        tide=replace(tide, mean=tide.mean + shift),
        mean_level=mean_level + (f", and not the present level, since {doubt}" if doubt else ""),
        expected_error=_expected_error(tide, residual[recent] - shift, hours[known]),
        withheld=_why_not(tide, hours[known]),
    )


def refit(tide: Tide, hours: Array, level: Array) -> Tide:
    """The same constituents, fitted and inferred as the `tide`'s are, from another series."""
    fitted = tuple(name for name in tide.names if name not in tide.inferred)
    return fit_tide(hours, level, latitude=tide.latitude, names=fitted, select=False, infer=bool(tide.inferred))


def _expected_error(tide: Tide, residual: Array, observed_hours: Array) -> float:
    count, unseen = len(observed_hours), seasons.unseen_share(observed_hours)
    # A short record's tide fits some of its weather. The seasons that it has not seen may be twice as stormy.
    weather = rms(residual) * max(np.sqrt(1 + HOURS_PER_MONTH / count), 1 + unseen)
    unseen_tide = _UNSEEN_TIDE_SHARE * np.linalg.norm(tide.amplitude) / np.sqrt(2)
    unseen_tide *= max(unseen, 1 - count / HOURS_PER_YEAR) * np.sqrt(max(1, HOURS_PER_MONTH / count))
    unseen_mean_level = _UNSEEN_MEAN_LEVEL_M * max(unseen, 1 - count / _PRESENT_HOURS)
    return float(np.linalg.norm([weather, unseen_tide, unseen_mean_level]))


def _why_not(tide: Tide, observed_hours: Array) -> str:
    if not (lacking := [name for name in _NEEDED if name not in tide.names]):
        return ""
    days = np.ptp(observed_hours) / HOURS_PER_DAY
    if np.ptp(observed_hours) < HOURS_PER_MONTH:
        return f"its record of {days:.0f} days is too short to separate {', '.join(lacking)}, which takes about 15"
    return (
        f"its readings, usually {np.median(np.diff(observed_hours)):g} h apart, are too few or fall at too few times "
        f"of the day to separate {', '.join(lacking)}"
    )
