"""Check a driver's readings, and put them on a station's hours as guides."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.quality.drivers import faulty_values
from tidemend.records.arrays import Array
from tidemend.records.drivers import DriverReadings
from tidemend.records.hours import HOURS_PER_DAY, iso
from tidemend.records.readings import usual_spacing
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


def named_guides(drivers: Sequence[DriverReadings], hours: Array, *, taken: Collection[str]) -> Drivers:
    """The guides of all the `drivers`. Where a name is `taken`, or two give one quantity, a number is added."""
    guides: dict[str, Guide] = {}
    warnings: list[str] = []
    for readings in drivers:
        found = as_guides(readings, hours)
        warnings += found.warnings
        for guide in found.guides:
            names = (f"{guide.name} {number}".removesuffix(" 1") for number in count(1))
            name = next(name for name in names if name not in taken and name not in guides)
            guides[name] = replace(guide, name=name)
    return Drivers(tuple(guides.values()), tuple(warnings))


def as_guides(readings: DriverReadings, hours: Array) -> Drivers:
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
        Guide(name, kind, int(hours[0]), _on_hours(sound[name], hours), readings.origin)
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


def as_quantities(guide: Guide) -> dict[str, Array]:
    """A driver's guide as the quantities that can give it. A wind can come as either pair."""
    if guide.kind != GuideKind.WIND:
        return {guide.name.partition(" ")[0]: guide.values}
    wind = guide.values
    comes_from = np.degrees(np.angle(-1j * np.conj(wind))) % 360
    return {"wind_east": wind.real, "wind_north": wind.imag, "wind_speed": np.abs(wind), "wind_from": comes_from}


def _on_hours(series: pd.Series, hours: Array) -> Array:
    """The mean of the readings around each hour, or a straight line between sparser ones. In single precision."""
    if len(series) > 1:
        stamps = series.index.to_numpy(float)
        usual = usual_spacing(stamps)
        is_dense = np.r_[usual[0], usual] < 1 / 2 + 1e-6
        series = series.groupby(np.where(is_dense, np.floor(stamps + 1 / 2), stamps)).mean()
    times = series.index.to_numpy(float)
    if len(times) < 2:
        return np.full(len(hours), np.nan, series.dtype)
    is_bridged = np.r_[False, np.diff(times) <= _BRIDGED_SPACINGS * usual_spacing(times).clip(1, HOURS_PER_DAY), False]
    is_known = is_bridged[np.searchsorted(times, hours)] | np.isin(hours, times)
    values = np.where(is_known, np.interp(hours, times, series.to_numpy()), np.nan)
    return values.astype(np.complex64 if np.iscomplexobj(values) else np.float32).astype(values.dtype)
