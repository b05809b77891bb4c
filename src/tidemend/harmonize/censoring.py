"""Notice gaps that depend on the tide or the hour. Hidden gaps say nothing of how well those are filled."""

import numpy as np

from tidemend.findings import Finding
from tidemend.series import Array, iso, run_lengths

_LEAST_CONTRAST = 0.15  # in the share of hours missing
_LEAST_GAPS = 20


def find_censoring(hours: Array, missing: Array, tide: Array) -> list[Finding]:
    """Outages of over a day are left out: they say nothing either way."""
    working = run_lengths(missing) <= 24
    hours, missing, tide = hours[working], missing[working], tide[working]
    if (np.diff(missing.astype(int)) == 1).sum() < _LEAST_GAPS:
        return []
    low, high = np.percentile(tide, [10, 90])
    at_low, at_high = missing[tide <= low].mean(), missing[tide >= high].mean()
    by_hour = np.bincount(hours % 24, missing, 24) / np.bincount(hours % 24, None, 24).clip(1)
    causes = []
    if abs(at_low - at_high) >= _LEAST_CONTRAST + 3 * np.sqrt(missing.mean() / (len(hours) / 20)):
        causes.append(
            f"The gaps follow the tide: {at_low:.0%} of low waters are missing, and {at_high:.0%} of high waters."
        )
    if np.ptp(by_hour) >= _LEAST_CONTRAST + 4 * np.sqrt(missing.mean() / (len(hours) / 24)):
        causes.append(
            f"The gaps follow the clock: {by_hour.max():.0%} of the readings at {by_hour.argmax():02}:00 "
            "UTC are missing, "
            f"and {by_hour.min():.0%} at {by_hour.argmin():02}:00."
        )
    evidence = " ".join([*causes, "Their fills are not validated, and may be biased."])
    return (
        [
            Finding(
                kind="censored",
                start=iso(hours[0]),
                end=iso(hours[-1]),
                size=round(float(missing.mean()), 3),
                evidence=evidence,
            )
        ]
        if causes
        else []
    )
