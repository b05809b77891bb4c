"""From the checks that an hour fails to its flag.

| Check               | Found in      | The hour is                                  |
|---------------------|---------------|----------------------------------------------|
| RANGE, FLAT_LINE    | hourly.py     | bad                                          |
| SPIKE               | spikes.py     | bad                                          |
| REJECTED_IN_CATALOG | a correction  | bad                                          |
| RATE_OF_CHANGE      | spikes.py     | suspect                                      |
| STEP                | steps.py      | suspect                                      |
| CLOCK               | clock.py      | suspect                                      |
| NO_BENCHMARK        | the provider  | as it was, but stays out of means and datums |

A bad hour is rejected: it stays in `raw`, and is filled like any gap. A suspect one stays an observation. An `accept`
correction overrules every check but the catalog's own `reject`. Readings between the hours meet `sub_hourly.py` first.
"""

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.flags import Check, Flag
from tidemend.records.harmonized import Harmonized
from tidemend.records.readings import Quality

REJECTING = Check.RANGE | Check.SPIKE | Check.FLAT_LINE | Check.REJECTED_IN_CATALOG


def as_bits(failures: dict[Check, Array]) -> Array:
    """For each hour, the sum of the checks that it fails, from a mask for each check."""
    return np.sum([mask * check.value for check, mask in failures.items()], axis=0).astype(np.uint8)


def fails(failed_checks: Array, checks: Check) -> Array:
    """Which hours fail any of the `checks`."""
    return failed_checks & checks.value > 0


def is_rejected(failed_checks: Array, harmonized: Harmonized) -> Array:
    """Which hours are bad."""
    return harmonized.rejected | (fails(failed_checks, REJECTING) & ~harmonized.accepted)


def flag_hours(failed_checks: Array, harmonized: Harmonized) -> Array:
    """Each hour's Flag before filling: the first of these that applies."""
    failed_any = fails(failed_checks, ~Check.NO_BENCHMARK)
    conditions = {
        Flag.MISSING: np.isnan(harmonized.raw),
        Flag.BAD: is_rejected(failed_checks, harmonized),
        Flag.SUSPECT: failed_any & ~harmonized.accepted,
        Flag.PROBABLY_GOOD: failed_any | (harmonized.quality == Quality.PROVISIONAL),
    }
    return np.select(list(conditions.values()), list(conditions), Flag.GOOD).astype(np.uint8)
