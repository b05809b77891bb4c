"""What is expected of a series before it is filled, of the result, and of a wave run. What fails is not published."""

from typing import Any

import numpy as np
import pandas as pd
from great_expectations import expectations as expect

from tidemend.quality.expectations import Verdict, judge
from tidemend.records.arrays import Array
from tidemend.records.flags import Flag, Route
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.record import Filled

_LEAST_OBSERVED_HOURS = 12  # one tide
_LEAST_DEVIATION_M, _MOST_DEVIATION_M = 0.005, 6  # a lake's, and above the Bay of Fundy's
_MOST_REJECTED_SHARE = 0.5

_LEAST_COMPLETE_PROBE = 0.95
_LEAST_WAVE_DEVIATION_M, _MOST_WAVE_DEVIATION_M = 0.001, 7.5  # a quarter of Hs
_PROBE_DEVIATION_RATIO = 10  # a probe that moves so many times more or less than the others is broken
_WILD_WAVE_DEVIATIONS = 15  # a rogue wave's crest has about 6


def judge_harmonized(hours: Array, raw: Array, flag: Array, *, now_hour: float) -> list[Verdict]:
    """Verdicts on `raw` levels in metres and their `flag`, both on `hours`."""
    observed = np.where(flag <= Flag.SUSPECT, raw, np.nan)
    table = pd.DataFrame(
        {
            "hours_apart": np.diff(hours, prepend=hours[:1] - 1),
            "hours_ahead": hours - now_hour,
            "observed": observed,
            "is_observed": np.isfinite(observed).astype(int),
            "is_rejected": np.where(np.isfinite(raw), flag == Flag.BAD, np.nan),
        }
    )
    suite = {
        "there are rows": expect.ExpectTableRowCountToBeBetween(min_value=1),
        f"at least {_LEAST_OBSERVED_HOURS} hours are observed": expect.ExpectColumnSumToBeBetween(
            column="is_observed", min_value=_LEAST_OBSERVED_HOURS
        ),
        "the hours are consecutive": _always("hours_apart", 1),
        "no reading is over a day in the future": expect.ExpectColumnMaxToBeBetween(
            column="hours_ahead", max_value=HOURS_PER_DAY
        ),
        f"the standard deviation is {_LEAST_DEVIATION_M} to {_MOST_DEVIATION_M} m, if `units` are right": (
            expect.ExpectColumnStdevToBeBetween(
                column="observed", min_value=_LEAST_DEVIATION_M, max_value=_MOST_DEVIATION_M
            )
        ),
        "at most half of the readings are rejected": expect.ExpectColumnMeanToBeBetween(
            column="is_rejected", max_value=_MOST_REJECTED_SHARE
        ),
    }
    return judge("harmonized series", table, suite)


def judge_result(filled: Filled, *, observed: Array, flag: Array, due: Array) -> list[Verdict]:
    """Verdicts on a filled record. On its hours lie the `observed` metres, the final `flag`, and which were `due`."""
    measured = np.isfinite(observed)
    made = ~measured & np.isfinite(filled.level)
    low, high = (observed[measured].min(), observed[measured].max()) if measured.any() else (0, 0)
    unmarked = (made != (flag == Flag.RECONSTRUCTED)) | (made != (filled.routes != Route.NONE))
    ordered = (filled.lower < filled.level) & (filled.level < filled.upper)
    faults = {
        "no observation is changed": measured & ((filled.level != observed) | (flag > Flag.SUSPECT)),
        "every fill, and nothing else, has flag 8 and a method": unmarked,
        "every fill lies within an ordered interval": made & ~ordered,
        "every gap up to max_gap is filled": due & ~made,
        "an empty hour is flagged bad or missing": np.isnan(filled.level) & ~np.isin(flag, [Flag.BAD, Flag.MISSING]),
    }
    table = pd.DataFrame({f"fault_{n}": mask.astype(np.int8) for n, mask in enumerate(faults.values())})
    table = table.assign(flag=flag, filled=filled.level, is_observed=measured.astype(int))
    suite = {
        "there are rows": expect.ExpectTableRowCountToBeBetween(min_value=1),
        "some hours are observed": expect.ExpectColumnSumToBeBetween(column="is_observed", min_value=1),
        "flags are Copernicus values": expect.ExpectColumnValuesToBeInSet(
            column="flag", value_set=[known.value for known in Flag]
        ),
        **{meaning: _always(f"fault_{n}", 0) for n, meaning in enumerate(faults)},
        "no fill is wild: each is within one observed range of that range": expect.ExpectColumnValuesToBeBetween(
            column="filled", min_value=float(2 * low - high), max_value=float(2 * high - low)
        ),
    }
    return judge("result", table, suite)


def judge_waves(seconds: Array, elevation: Array, probes: tuple[str, ...], *, least_rows: int) -> list[Verdict]:
    """Verdicts on a wave run's `elevation`: time × probe, in metres at full scale."""
    table = pd.DataFrame(elevation, columns=[f"probe_{n}" for n in range(len(probes))])
    typical = float(np.nanmedian(table.std())) if len(table) > 1 else 1.0
    bounds = [typical / _PROBE_DEVIATION_RATIO, typical * _PROBE_DEVIATION_RATIO]
    least, most = np.clip(np.nan_to_num(bounds), _LEAST_WAVE_DEVIATION_M, _MOST_WAVE_DEVIATION_M).tolist()
    wild = _WILD_WAVE_DEVIATIONS * typical
    suite = {
        f"the run has the {least_rows:,} steps that training needs": expect.ExpectTableRowCountToBeBetween(
            min_value=least_rows
        ),
        "time increases": expect.ExpectColumnValuesToBeIncreasing(column="seconds", strictly=True),
    }
    for column, probe in zip(table, probes, strict=True):
        suite |= {
            f"{probe} is at least {_LEAST_COMPLETE_PROBE:.0%} complete": expect.ExpectColumnValuesToNotBeNull(
                column=column, mostly=_LEAST_COMPLETE_PROBE
            ),
            f"{probe} moves like the other probes, and Hs is 0.004 to 30 m": expect.ExpectColumnStdevToBeBetween(
                column=column, min_value=least, max_value=most
            ),
            f"{probe} has no wild value": expect.ExpectColumnValuesToBeBetween(
                column=column, min_value=-wild, max_value=wild
            ),
        }
    return judge("wave run", table.assign(seconds=seconds), suite)


def _always(column: str, value: int) -> Any:
    return expect.ExpectColumnValuesToBeBetween(column=column, min_value=value, max_value=value)
