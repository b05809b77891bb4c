"""Notice gaps that depend on the tide or the hour. Hidden gaps say nothing of how well those are filled."""

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_DAY, iso
from tidemend.records.spans import run_lengths, runs

_LEAST_GAPS = 20  # fewer show no pattern
_LEAST_CONTRAST = 0.15  # in the share of hours missing, beyond what chance gives
_TIDE_PERCENTILES = (10, 90)  # below and above which an hour is a low or a high water
# Chance, in standard errors: more for the clock, since the best and worst of 24 hours are compared.
_TIDE_SIGNIFICANCE, _CLOCK_SIGNIFICANCE = 3, 4
_HOURS_PER_INDEPENDENT_LOW_WATER = 20


def find_censoring(hours: Array, missing: Array, tide: Array) -> list[Finding]:
    """A `censored` finding, or none, from which `hours` are `missing` and the predicted `tide` in metres."""
    working = run_lengths(missing) <= HOURS_PER_DAY  # an outage says nothing either way
    hours, missing, tide = hours[working], missing[working], tide[working]
    if len(runs(missing)) < _LEAST_GAPS:
        return []
    causes = [cause for cause in (_follows_tide(missing, tide), _follows_clock(missing, hours)) if cause]
    if not causes:
        return []
    evidence = " ".join([*causes, "Their fills are not validated, and may be biased."])
    share = round(float(missing.mean()), 3)
    return [Finding(kind=FindingKind.CENSORED, start=iso(hours[0]), end=iso(hours[-1]), size=share, evidence=evidence)]


def _follows_tide(missing: Array, tide: Array) -> str | None:
    low, high = np.percentile(tide, _TIDE_PERCENTILES)
    at_low, at_high = missing[tide <= low].mean(), missing[tide >= high].mean()
    standard_error = np.sqrt(missing.mean() / (len(tide) / _HOURS_PER_INDEPENDENT_LOW_WATER))
    if abs(at_low - at_high) < _LEAST_CONTRAST + _TIDE_SIGNIFICANCE * standard_error:
        return None
    return f"The gaps follow the tide: {at_low:.0%} of low waters are missing, and {at_high:.0%} of high waters."


def _follows_clock(missing: Array, hours: Array) -> str | None:
    of_day = hours % HOURS_PER_DAY
    by_hour = np.bincount(of_day, missing, HOURS_PER_DAY) / np.bincount(of_day, None, HOURS_PER_DAY).clip(1)
    standard_error = np.sqrt(missing.mean() / (len(hours) / HOURS_PER_DAY))
    if np.ptp(by_hour) < _LEAST_CONTRAST + _CLOCK_SIGNIFICANCE * standard_error:
        return None
    return (
        f"The gaps follow the clock: {by_hour.max():.0%} of the readings at {by_hour.argmax():02}:00 UTC are missing, "
        f"and {by_hour.min():.0%} at {by_hour.argmin():02}:00."
    )
