"""From the checks that an hour fails to its flag.

| Check               | Found in                     | The hour is                                       |
|---------------------|------------------------------|---------------------------------------------------|
| REJECTED_IN_CATALOG | a `reject` correction        | bad                                               |
| RANGE               | the catalog's `valid_range`  | bad                                               |
| MARKED_BY_PROVIDER  | the provider's mark          | bad                                               |
| NOT_MEASURED        | the provider's mark          | bad, whatever the catalog accepts                 |
| DOUBTED_BY_PROVIDER | the provider's mark          | suspect, and doubtful                             |
| SPIKE               | spikes.py                    | bad                                               |
| FLAT_LINE           | failures/plateaus.py         | bad                                               |
| FAILURE             | failures/, network/          | bad                                               |
| EXTREME             | failures/, network/          | suspect, and doubtful                             |
| RATE_OF_CHANGE      | spikes.py                    | suspect, and doubtful                             |
| STEP, DRIFT         | steps.py, network/           | suspect; the models see it with the fault removed |
| CLOCK               | clock.py, summer_time.py     | likewise                                          |
| NO_BENCHMARK        | the provider's mark          | as it was, but stays out of means and datums      |

A bad hour is rejected: it stays in `raw`, and is filled like any gap. A suspect one stays an observation; if it is
doubtful too, it anchors no fill, trains no model and enters no mean. An `accept` correction overrules every check but
the catalog's own `reject`, or those behind one kind of finding. Readings between the hours meet `sub_hourly.py` first.
"""

import numpy as np

from tidemend.quality.diagnosis import Diagnosis
from tidemend.quality.failures.events import Symptom, mask_of
from tidemend.records.arrays import Array
from tidemend.records.findings import FindingKind
from tidemend.records.flags import Check, Flag, fails
from tidemend.records.harmonized import Harmonized
from tidemend.records.readings import Quality

_REJECTING = Check.REJECTED_IN_CATALOG | Check.RANGE | Check.MARKED_BY_PROVIDER | Check.NOT_MEASURED
_REJECTING |= Check.SPIKE | Check.FLAT_LINE | Check.FAILURE
_OVERRULED_BY = {
    None: ~(Check.REJECTED_IN_CATALOG | Check.NOT_MEASURED),
    FindingKind.SPIKES: Check.SPIKE | Check.RATE_OF_CHANGE,
    FindingKind.FAILURE: Check.FAILURE | Check.FLAT_LINE | Check.RATE_OF_CHANGE,
    FindingKind.EXTREME: Check.EXTREME | Check.RATE_OF_CHANGE,
}


def failed_checks(found: Diagnosis) -> Array:
    """For each hour, the sum of the checks that it fails."""
    harmonized = found.harmonized
    failures = [event for event in found.events if event.is_failure]
    masks = {
        **found.spikes,
        Check.REJECTED_IN_CATALOG: harmonized.rejected,
        Check.RANGE: harmonized.out_of_range,
        Check.MARKED_BY_PROVIDER: harmonized.quality == Quality.BAD,
        Check.DOUBTED_BY_PROVIDER: harmonized.quality == Quality.DOUBTFUL,
        Check.NOT_MEASURED: np.isin(harmonized.quality, [Quality.INTERPOLATED, Quality.ESTIMATED]),
        Check.FLAT_LINE: mask_of([event for event in failures if event.symptom is Symptom.STUCK], found.size),
        Check.FAILURE: mask_of(failures, found.size),
        Check.EXTREME: mask_of([event for event in found.events if not event.is_failure], found.size),
        Check.STEP: found.step_offset != 0,
        Check.DRIFT: found.drift_offset != 0,
        Check.CLOCK: found.lag_minutes != 0,
        Check.NO_BENCHMARK: harmonized.untied & ~harmonized.accepted[None],
    }
    return np.sum([mask * check.value for check, mask in masks.items()], axis=0).astype(np.uint16)


def upheld(failed: Array, harmonized: Harmonized) -> Array:
    """The failed checks that the catalog does not overrule."""
    for kind, checks in _OVERRULED_BY.items():
        failed = np.where(harmonized.accepted.get(kind, False), failed & (~checks).value, failed)
    return failed


def is_rejected(failed: Array, harmonized: Harmonized) -> Array:
    """Which hours are bad."""
    return fails(upheld(failed, harmonized), _REJECTING)


def flag_hours(failed: Array, harmonized: Harmonized) -> Array:
    """Each hour's Flag before filling: the first of these that applies."""
    conditions = {
        Flag.MISSING: np.isnan(harmonized.raw),
        Flag.BAD: is_rejected(failed, harmonized),
        Flag.SUSPECT: fails(upheld(failed, harmonized), ~Check.NO_BENCHMARK),
        Flag.PROBABLY_GOOD: fails(failed, ~Check.NO_BENCHMARK) | (harmonized.quality == Quality.PROVISIONAL),
    }
    return np.select(list(conditions.values()), list(conditions), Flag.GOOD).astype(np.uint8)
