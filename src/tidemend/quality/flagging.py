"""From the checks that a reading or an hour fails to its flag.

| Check               | Comes from                   | The value is                                      |
|---------------------|------------------------------|---------------------------------------------------|
| REJECTED_IN_CATALOG | a `reject` correction        | bad                                               |
| RANGE               | the catalog's `valid_range`  | bad                                               |
| MARKED_BY_PROVIDER  | the provider's mark          | bad                                               |
| NOT_MEASURED        | the provider's mark          | bad, whatever the catalog accepts                 |
| DOUBTED_BY_PROVIDER | the provider's mark          | suspect, and doubtful                             |
| SPIKE, FLAT_LINE    | their checks                 | bad                                               |
| FAILURE             | any check                    | bad                                               |
| EXTREME             | any check                    | suspect, and doubtful                             |
| RATE_OF_CHANGE      | the check for spikes         | suspect, and doubtful                             |
| STEP, DRIFT, CLOCK  | their checks                 | suspect; the models see it with the fault removed |
| NO_BENCHMARK        | the provider's mark          | as it was, but stays out of means and datums      |

A bad hour is rejected: it stays in `raw`, and is filled like any gap. A suspect one stays an observation; if it is
doubtful too, it anchors no fill, trains no model and enters no mean. An `accept` correction overrules every check but
the catalog's own `reject`, or those behind one kind of finding.
"""

from collections.abc import Mapping

import numpy as np

from tidemend.records.arrays import Array
from tidemend.records.findings import FindingKind
from tidemend.records.flags import Check, Flag, fails
from tidemend.records.hours import around
from tidemend.records.readings import Quality

MARKED = Check.MARKED_BY_PROVIDER | Check.DOUBTED_BY_PROVIDER | Check.NOT_MEASURED
EXCLUDED = MARKED | Check.REJECTED_IN_CATALOG | Check.RANGE  # the checks do not look at such readings
REJECTING = (EXCLUDED & ~Check.DOUBTED_BY_PROVIDER) | Check.SPIKE | Check.FLAT_LINE | Check.FAILURE
CLEARED_BY_A_WITNESS = Check.EXTREME | Check.RATE_OF_CHANGE
_OVERRULED_BY = {
    None: ~(Check.REJECTED_IN_CATALOG | Check.NOT_MEASURED),
    FindingKind.SPIKES: Check.SPIKE | Check.RATE_OF_CHANGE,
    FindingKind.FAILURE: Check.FAILURE | Check.FLAT_LINE | Check.RATE_OF_CHANGE,
    FindingKind.EXTREME: Check.EXTREME | Check.RATE_OF_CHANGE,
}


def as_bits(masks: Mapping[Check, Array]) -> Array:
    """For each element, the sum of the checks whose masks hold it."""
    return np.bitwise_or.reduce([mask * np.uint16(check) for check, mask in masks.items()])


def without(failed: Array, checks: Check, where: Array | bool = True) -> Array:
    return failed & ~(np.uint16(checks) * where)


def provider_bits(quality: Array) -> Array:
    """The checks that a provider's marks stand for."""
    masks = {
        Check.MARKED_BY_PROVIDER: quality == Quality.BAD,
        Check.DOUBTED_BY_PROVIDER: quality == Quality.DOUBTFUL,
        Check.NOT_MEASURED: np.isin(quality, [Quality.INTERPOLATED, Quality.ESTIMATED]),
    }
    return as_bits(masks)


def upheld(failed: Array, accepted: Mapping[FindingKind | None, Array]) -> Array:
    """The failed checks that count: those that the catalog's `accept` corrections do not overrule."""
    for kind, checks in _OVERRULED_BY.items():
        failed = without(failed, checks, accepted.get(kind, False))
    return without(failed, Check.NO_BENCHMARK)


def flags(failed: Array, accepted: Mapping[FindingKind | None, Array], is_provisional: Array) -> Array:
    """The Flag of each value: the first of these that applies."""
    counting = upheld(failed, accepted)
    conditions = {
        Flag.BAD: fails(counting, REJECTING),
        Flag.SUSPECT: counting > 0,
        Flag.PROBABLY_GOOD: fails(failed, ~Check.NO_BENCHMARK) | is_provisional,
    }
    return np.select(list(conditions.values()), list(conditions), Flag.GOOD).astype(np.uint8)


def beside_a_shift(times: Array, hours: Array, failed: Array) -> Array:
    """Which readings lie between an hour within a step, a drift or a clock error, and one that is not."""
    before, after = around(times, hours)
    return fails(failed[before] ^ failed[after], Check.STEP | Check.DRIFT | Check.CLOCK)
