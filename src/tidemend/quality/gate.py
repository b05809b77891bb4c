"""What is expected of a series before it is filled, of the result, and of a wave run. What fails is not published."""

from typing import Any

import numpy as np
import pandas as pd
from great_expectations import expectations as expect

from tidemend.quality.expectations import judge
from tidemend.quality.verdicts import Verdict
from tidemend.records.arrays import Array
from tidemend.records.flags import Flag, Route
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.record import Filled, GuideKind, Record

_LEAST_OBSERVED_HOURS = 12  # one tide
_LEAST_DEVIATION_M, _MOST_DEVIATION_M = 0.005, 6  # a lake's, and above the Bay of Fundy's
_MOST_REJECTED_SHARE = 0.5
# A gap may hold a higher tide or a worse storm than any that was seen, by so many metres or this share of the range.
_UNSEEN_M, _UNSEEN_SHARE = 0.5, 0.25
_SURGE_GROWTH = 2  # from a neighbour that saw such a storm, to the station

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
        f"the levels vary as a sea's do, by {_LEAST_DEVIATION_M} to {_MOST_DEVIATION_M} m, if `units` are right": (
            expect.ExpectColumnStdevToBeBetween(
                column="observed", min_value=_LEAST_DEVIATION_M, max_value=_MOST_DEVIATION_M
            )
        ),
        "at most half of the readings are rejected": expect.ExpectColumnMeanToBeBetween(
            column="is_rejected", max_value=_MOST_REJECTED_SHARE
        ),
    }
    return judge("harmonized series", table, suite)


def plausible_range(record: Record, tide: Array) -> tuple[float, float]:
    """The metres within which a fill must lie, without the record's fault offset. `tide` is on its hours."""
    known = np.isfinite(record.level)
    seen = np.r_[record.level[known], tide]
    margin = max(_UNSEEN_M, _UNSEEN_SHARE * np.ptp(seen))
    below = above = 0.0
    for values in (guide.on(record.hours) for guide in record.guides if guide.kind == GuideKind.GAUGE):
        if np.isfinite(values[known]).any():
            below = max(below, np.nanmin(values[known]) - np.nanmin(values))
            above = max(above, np.nanmax(values) - np.nanmax(values[known]))
    return float(seen.min() - margin - _SURGE_GROWTH * below), float(seen.max() + margin + _SURGE_GROWTH * above)


def judge_result(
    filled: Filled, record: Record, *, tide: Array, flag: Array, due: Array, first: int = 0
) -> list[Verdict]:
    """Verdicts on a record's fills, from the hour with the index `first`.

    On its hours lie the `tide`, the final `flag`, and which were `due` a fill.
    """
    observed, measured = record.observed, ~record.missing
    made = ~measured & np.isfinite(filled.level)
    low, high = plausible_range(record, tide)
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
    table = table.assign(flag=flag, is_observed=measured.astype(int))
    table["fill"] = np.where(made, filled.level - record.fault_offset, np.nan)
    suite = {
        "there are rows": expect.ExpectTableRowCountToBeBetween(min_value=1),
        "some hours are observed": expect.ExpectColumnSumToBeBetween(column="is_observed", min_value=1),
        "flags are Copernicus values": expect.ExpectColumnValuesToBeInSet(
            column="flag", value_set=[known.value for known in Flag]
        ),
        **{
            meaning: expect.ExpectColumnSumToBeBetween(column=f"fault_{n}", max_value=0)
            for n, meaning in enumerate(faults)
        },
        "no fill lies far outside anything observed": expect.ExpectColumnValuesToBeBetween(
            column="fill", min_value=low, max_value=high
        ),
    }
    return judge("result", table[first:], suite)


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
