"""Whether what a source gives today bears out what is archived of it, revises it, or contradicts it."""

from dataclasses import dataclass

import numpy as np

from tidemend.records.archived import Tables, as_readings, counted
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind, dismissal
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_MONTH, HOURS_PER_WEEK, HOURS_PER_YEAR, iso, to_hours
from tidemend.records.readings import Quality, Readings
from tidemend.records.spans import clusters
from tidemend.records.statistics import robust_deviation
from tidemend.tides.fit import fit_tide_robustly

_ROUNDING_M = 0.0051  # to centimetres
CHANGED_M = 0.015
_CHANGED_PROVISIONAL_M = 0.25  # providers relevel those by centimetres
_INTERPOLATION_SHARE = 0.06  # of the level's deviation: what a straight line between hourly readings misses
_WIDEST_SPACING_HOURS = 1.1
# A revision is large if it changes so many hours, or this share of those that can be compared and at least half a day.
_LARGE_HOURS, _LARGE_SHARE, _LARGE_PROVISIONAL_SHARE, _LEAST_HOURS = 500, 0.25, 0.5, 12
_LAG_HOURS = np.arange(-14, 14.5, 0.5)  # of the world's zones
_EXPLAINED_SHARE = 0.2  # of the difference may be left by what is named as its cause
# Without an overlap, a record that lasts so long is another's if the stored tide leaves this share of itself, and so
# many times what it leaves of the stored readings. A shorter one may be a failure, and is left to quality control.
_LEAST_HOURS_FOR_TIDE, _MISFIT_SHARE, _MISFIT_RATIO = 2 * HOURS_PER_WEEK, 0.6, 3
_MOST_DRIVER_DIFFERENCE = 0.5  # of its deviation; a driver that differs by more has other units, or is another's


@dataclass(frozen=True)
class Contradiction:
    text: str
    lag_hours: float = 0.0  # by which the same readings now seem to be stamped later


def bears_out(stored: Tables, fresh: Tables) -> bool:
    """Whether they are plainly of one sensor: they share times, and at most of those their values are the same."""
    for series in stored.keys() & fresh.keys():
        old, new = _shared_values(stored[series], fresh[series])
        if not len(old):
            continue
        is_telling = old != np.median(old)  # any two rain gauges agree in dry hours
        difference = np.abs(new - old)[is_telling]
        if len(difference) >= _LEAST_HOURS and np.median(difference) <= _ROUNDING_M:
            return True
    return False


def is_revised(rows: Array) -> Array:
    return np.abs(rows["revised_by"]) > _ROUNDING_M


def revision_findings(name: str, rows: Array) -> list[Finding]:
    """One for each stretch of final readings that no longer have the value with which they first came."""
    revised = rows[is_revised(rows)]
    findings = []
    for hours in clusters(to_hours(revised["time"]), HOURS_PER_MONTH):
        stretch = revised[np.isin(to_hours(revised["time"]), hours)]
        size = round(float(np.median(stretch["revised_by"])), 4)
        start = iso(hours[0] // 1)
        end = iso(hours[-1] // 1 + 1)
        evidence = (
            f"{name} has revised {counted(stretch['time'], 'final reading')}, typically by {size:+.3f} m. The new "
            "values are in use, and the archive keeps the old ones. If those were right, put the earlier file back."
        )
        accept = dismissal(FindingKind.REVISION, start, end)
        findings.append(
            Finding(kind=FindingKind.REVISION, start=start, end=end, size=size, evidence=evidence, dismissal=accept)
        )
    return findings


def tells_enough(stored: Array, fresh: Array, *, is_driver: bool) -> bool:
    """Whether a span of a series in which no contradiction is found clears the whole, if the rest is unchanged."""
    if is_driver:
        old, new = _shared_values(stored, fresh)
        return not len(old) or np.median(np.abs(new - old)) == 0
    before, now = (each.part(each.is_sound) for each in map(as_readings, (stored, fresh)))
    if len(_hourly(now).hours) + _LEAST_HOURS < _LEAST_HOURS_FOR_TIDE:
        return True
    return bool(len(before.hours)) and np.isfinite(_level_at(now, _hourly(before).hours)).sum() >= _LEAST_HOURS


def driver_contradiction(quantity: str, stored: Array, fresh: Array) -> Contradiction | None:
    old, new = _shared_values(stored, fresh)
    tolerance = _MOST_DRIVER_DIFFERENCE * np.std(stored["value"])
    if not len(old) or np.median(np.abs(new - old)) <= tolerance:
        return None
    then, now = np.median(old), np.median(new)
    return Contradiction(f"its {quantity} is now about {now:.4g} where it was {then:.4g}")


def _shared_values(one: Array, other: Array) -> tuple[Array, Array]:
    _, ours, theirs = np.intersect1d(one["time"], other["time"], assume_unique=True, return_indices=True)
    return one["value"][ours], other["value"][theirs]


def contradiction(stored: Readings, fresh: Readings, *, latitude: float) -> Contradiction | None:
    """What has changed in a series, if it is more than a provider's ordinary revision."""
    stored, fresh = (readings.part(readings.is_sound) for readings in (stored, fresh))
    if not len(stored.hours) or not len(fresh.hours):
        return None
    stored = _hourly(stored)
    difference = _level_at(fresh, stored.hours) - stored.level
    compared = np.isfinite(difference)
    if compared.sum() < _LEAST_HOURS:
        return _another_tide(stored, _hourly(fresh), latitude)
    is_provisional = stored.quality == Quality.PROVISIONAL
    tolerance = np.where(is_provisional, _CHANGED_PROVISIONAL_M, CHANGED_M)
    tolerance += _INTERPOLATION_SHARE * robust_deviation(stored.level) * ~np.isin(stored.hours, fresh.hours)
    changed = np.abs(difference) > tolerance
    final, provisional = (changed & ~is_provisional).sum(), (changed & is_provisional).sum()
    is_large = final > min(_LARGE_HOURS, _LARGE_SHARE * (compared & ~is_provisional).sum())
    is_large |= provisional > _LARGE_PROVISIONAL_SHARE * (compared & is_provisional).sum()
    if not is_large or changed.sum() < _LEAST_HOURS:
        return None
    hours = stored.hours[changed]
    cause = _cause(stored.part(changed), fresh)
    extent = f"{len(hours):,} of the {compared.sum():,} stored hours that it covers have changed"
    span = f"from {iso(hours[0])} to {iso(hours[-1])}"
    return Contradiction(f"{extent}, {span}, {cause.text}", cause.lag_hours)


def _hourly(readings: Readings) -> Readings:
    """The first reading of each hour."""
    return readings.part(np.unique(np.floor(readings.hours), return_index=True)[1])


def _level_at(readings: Readings, hours: Array) -> Array:
    """NaN where the readings are too far apart to tell."""
    after = np.searchsorted(readings.hours, hours)
    padded = np.r_[readings.hours, np.inf, -np.inf]  # index −1 is before the first
    is_known = (padded[after] == hours) | (padded[after] - padded[after - 1] <= _WIDEST_SPACING_HOURS)
    return np.where(is_known, np.interp(hours, readings.hours, readings.level), np.nan)


def _cause(stored: Readings, fresh: Readings) -> Contradiction:
    """Of a change at every one of the `stored` readings."""
    old, new = stored.level, _level_at(fresh, stored.hours)
    offset, scatter = float(np.median(new - old)), robust_deviation(new - old)
    if scatter <= _EXPLAINED_SHARE * abs(offset) and scatter <= _INTERPOLATION_SHARE * np.std(old) + CHANGED_M:
        return Contradiction(f"by {offset:+.3f} m, as if on another zero")
    factor = float(np.cov(old, new)[0, 1] / (np.var(old, ddof=1) + 1e-12))
    if robust_deviation(new - factor * old) <= _EXPLAINED_SHARE * scatter:
        return Contradiction(f"by a factor of {factor:.3g}, as if in other units")
    left = np.nan_to_num(
        [robust_deviation(_level_at(fresh, stored.hours + lag) - old) for lag in _LAG_HOURS], nan=np.inf
    )
    if left.min() <= _EXPLAINED_SHARE * scatter:
        lag = _LAG_HOURS[left.argmin()]
        direction = "later" if lag > 0 else "earlier"
        return Contradiction(f"as if stamped {abs(lag):g} h {direction}", lag)
    return Contradiction(f"by {offset:+.2f} ± {scatter:.2f} m, as if from another station")


def _another_tide(stored: Readings, fresh: Readings, latitude: float) -> Contradiction | None:
    if len(stored.hours) < HOURS_PER_MONTH or len(fresh.hours) < _LEAST_HOURS_FOR_TIDE:
        return None
    nearest = stored.part(np.argsort(np.abs(stored.hours - np.median(fresh.hours)))[: 2 * HOURS_PER_YEAR])
    tide = fit_tide_robustly(nearest.hours, nearest.level, latitude=latitude)

    def misfit(readings: Readings) -> float:
        residual = readings.level - tide.daily_and_faster(readings.hours)
        day = np.unique(readings.hours // HOURS_PER_DAY, return_inverse=True)[1]
        return robust_deviation(residual - (np.bincount(day, residual) / np.bincount(day))[day])

    size = float(np.std(tide.daily_and_faster(fresh.hours)))
    if misfit(fresh) < max(_MISFIT_SHARE * size, _MISFIT_RATIO * misfit(nearest)):
        return None
    return Contradiction(
        f"its readings from {iso(fresh.hours[0])} on do not overlap the stored ones, and miss their tide by "
        f"{misfit(fresh):.2f} m, as if from another station or in other units"
    )
