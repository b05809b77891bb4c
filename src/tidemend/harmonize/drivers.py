"""Check a driver's readings, and put them on a station's hours as guides."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.quality.drivers import faulty_values
from tidemend.records.arrays import Array
from tidemend.records.drivers import DriverReadings
from tidemend.records.hours import HOURS_PER_DAY, iso
from tidemend.records.record import Guide, GuideKind

_KINDS = {
    "pressure": GuideKind.WEATHER,
    "wind": GuideKind.WIND,
    "discharge": GuideKind.RIVER,
    "precipitation": GuideKind.WEATHER,
    "modelled_level": GuideKind.MODEL,
}
_BRIDGED_SPACINGS = 1.5  # so that one lost reading is a gap, which the fill knows to be one


@dataclass(frozen=True)
class Drivers:
    guides: tuple[Guide, ...] = ()
    warnings: tuple[str, ...] = ()


def as_guides(readings: DriverReadings, hours: Array, origin: str) -> Drivers:
    """A guide for each quantity, on the station's consecutive `hours`, without the values that fail the checks."""
    sound: dict[str, pd.Series] = {}
    warnings = list(readings.warnings)
    for quantity, series in readings.series.items():
        faults = faulty_values(quantity, series)
        sound[quantity] = series[~np.any(list(faults.values()), axis=0)]
        if counts := [f"{mask.sum():,} {what}" for what, mask in faults.items() if mask.any()]:
            warnings.append(f"{readings.name}: left out {' and '.join(counts)} value(s) of {quantity}")
    if "wind_speed" in sound:  # a calm has no direction
        towards = -1j * np.exp(-1j * np.radians(sound["wind_from"]))
        sound["wind"] = (sound["wind_speed"] * towards).mask(sound["wind_speed"] == 0, 0).dropna()
    elif "wind_east" in sound:
        sound["wind"] = (sound["wind_east"] + 1j * sound["wind_north"]).dropna()
    guides = [
        Guide(name, kind, int(hours[0]), _on_hours(sound[name], hours), origin)
        for name, kind in _KINDS.items()
        if name in sound
    ]
    if not any(np.isfinite(guide.values).any() for guide in guides):
        times = np.concatenate([series.index for series in readings.series.values()])
        raise TidemendError(
            f"{readings.name} has no usable value within the station's time: it runs from {iso(times.min())} to "
            f"{iso(times.max())}, and the station from {iso(hours[0])} to {iso(hours[-1])}"
        )
    return Drivers(tuple(guides), tuple(warnings))


def _on_hours(series: pd.Series, hours: Array) -> Array:
    """The mean of the readings around each hour, or a straight line between sparser ones. In single precision."""
    if len(series) > 1 and np.median(np.diff(series.index)) < 1 / 2 + 1e-6:
        series = series.groupby(np.floor(series.index + 1 / 2)).mean()
    times = series.index.to_numpy(float)
    if len(times) < 2:
        return np.full(len(hours), np.nan, series.dtype)
    # The spacing may change over the years, so each interval is judged by those around it.
    spacing = np.diff(times)
    usual = pd.Series(spacing).rolling(9, center=True, min_periods=1).median().to_numpy()
    is_bridged = np.r_[False, spacing <= _BRIDGED_SPACINGS * usual.clip(1, HOURS_PER_DAY), False]
    is_known = is_bridged[np.searchsorted(times, hours)] | np.isin(hours, times)
    values = np.where(is_known, np.interp(hours, times, series.to_numpy()), np.nan)
    return values.astype(np.complex64 if np.iscomplexobj(values) else np.float32).astype(values.dtype)
