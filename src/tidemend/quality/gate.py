"""The Great Expectations gates. What fails one is not published."""

from dataclasses import dataclass
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations import expectations as expect
from great_expectations.data_context.types.base import ProgressBarsConfig

from tidemend.errors import TidemendError
from tidemend.quality.checks import BAD, FLAGS, MISSING, RECONSTRUCTED, SUSPECT
from tidemend.series import Array


@dataclass(frozen=True)
class Verdict:
    gate: str
    expectation: str
    meaning: str
    passed: bool
    observed: str


def _enforce(gate: str, table: pd.DataFrame, suite: dict[str, Any]) -> list[Verdict]:
    """Run the expectations, which are keyed by what each means."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas(gate).add_dataframe_asset(gate)
    batch = asset.add_batch_definition_whole_dataframe(gate).get_batch({"dataframe": table})
    for meaning, expectation in suite.items():
        expectation.meta = {"meaning": meaning}
    results = batch.validate(gx.ExpectationSuite(gate, list(suite.values()))).results
    by_meaning = {result.expectation_config.meta["meaning"]: result for result in results}
    verdicts = []
    for meaning in suite:
        result = by_meaning[meaning]
        value = result.result.get("observed_value")
        observed = (
            f"{value:,.6g}" if value is not None else f"{result.result.get('unexpected_count', 'all')} unexpected"
        )
        verdicts.append(Verdict(gate, result.expectation_config.type, meaning, bool(result.success), observed))
    if failed := [f"{v.expectation} ({v.meaning}; found {v.observed})" for v in verdicts if not v.passed]:
        raise TidemendError(f"the {gate} failed {' and '.join(failed)}")
    return verdicts


def _never(column: str) -> Any:
    return expect.ExpectColumnValuesToBeBetween(column=column, min_value=0, max_value=0)


def gate_harmonized(hours: Array, raw: Array, flag: Array, *, now_hour: float) -> list[Verdict]:
    observed = np.where(flag <= SUSPECT, raw, np.nan)
    table = pd.DataFrame(
        {
            "hours_apart": np.diff(hours, prepend=hours[:1] - 1),
            "hours_ahead": hours - now_hour,
            "observed": observed,
            "is_observed": np.isfinite(observed).astype(int),
            "is_rejected": np.where(np.isfinite(raw), flag == BAD, np.nan),
        }
    )
    suite = {
        "there are rows": expect.ExpectTableRowCountToBeBetween(min_value=1),
        "at least 12 hours are observed": expect.ExpectColumnSumToBeBetween(column="is_observed", min_value=12),
        "the hours are consecutive": expect.ExpectColumnValuesToBeBetween(
            column="hours_apart", min_value=1, max_value=1
        ),
        "no reading is over a day in the future": expect.ExpectColumnMaxToBeBetween(column="hours_ahead", max_value=24),
        "the standard deviation is 0.005 to 6 m, if `units` are right": expect.ExpectColumnStdevToBeBetween(
            column="observed", min_value=0.005, max_value=6
        ),
        "at most half of the readings are rejected": expect.ExpectColumnMeanToBeBetween(
            column="is_rejected", max_value=0.5
        ),
    }
    return _enforce("harmonized series", table, suite)


def gate_result(
    *, observed: Array, filled: Array, lower: Array, upper: Array, flag: Array, method: Array, due: Array
) -> list[Verdict]:
    """`due` marks the hours that had to be filled."""
    measured = np.isfinite(observed)
    made = ~measured & np.isfinite(filled)
    low, high = (observed[measured].min(), observed[measured].max()) if measured.any() else (0, 0)
    faults = {
        "no observation is changed": measured & ((filled != observed) | (flag > SUSPECT)),
        "every fill, and nothing else, has flag 8 and a method": (made != (flag == RECONSTRUCTED))
        | (made != (method > 0)),
        "every fill lies within an ordered interval": made & ~((lower < filled) & (filled < upper)),
        "every gap up to max_gap is filled": due & ~made,
        "an empty hour is flagged bad or missing": np.isnan(filled) & (flag != MISSING) & (flag != BAD),
    }
    table = pd.DataFrame({f"fault_{n}": mask.astype(np.int8) for n, mask in enumerate(faults.values())})
    table = table.assign(flag=flag, filled=filled, is_observed=measured.astype(int))
    suite = {
        "there are rows": expect.ExpectTableRowCountToBeBetween(min_value=1),
        "some hours are observed": expect.ExpectColumnSumToBeBetween(column="is_observed", min_value=1),
        "flags are Copernicus values": expect.ExpectColumnValuesToBeInSet(
            column="flag", value_set=list(FLAGS.values())
        ),
        **{meaning: _never(f"fault_{n}") for n, meaning in enumerate(faults)},
        "no fill is wild: each is within one observed range of that range": expect.ExpectColumnValuesToBeBetween(
            column="filled", min_value=float(2 * low - high), max_value=float(2 * high - low)
        ),
    }
    return _enforce("result", table, suite)


def gate_waves(seconds: Array, elevation: Array, probes: tuple[str, ...], *, least_rows: int) -> list[Verdict]:
    """`elevation` is time × probe, at full scale."""
    table = pd.DataFrame(elevation, columns=[f"probe_{n}" for n in range(len(probes))]).assign(seconds=seconds)
    typical = float(np.nanmedian(table.drop(columns="seconds").std())) if len(table) > 1 else 1.0
    suite = {
        f"the run has the {least_rows:,} steps that training needs": expect.ExpectTableRowCountToBeBetween(
            min_value=least_rows
        ),
        "time increases": expect.ExpectColumnValuesToBeIncreasing(column="seconds", strictly=True),
    }
    for number, probe in enumerate(probes):
        column = f"probe_{number}"
        suite[f"{probe} is at least 95% complete"] = expect.ExpectColumnValuesToNotBeNull(column=column, mostly=0.95)
        suite[f"{probe} moves like the other probes, and Hs is 0.004 to 30 m"] = expect.ExpectColumnStdevToBeBetween(
            column=column, min_value=min(max(0.001, typical / 10), 7.5), max_value=max(min(7.5, typical * 10), 0.001)
        )
        suite[f"{probe} has no wild value"] = expect.ExpectColumnValuesToBeBetween(
            column=column, min_value=-15 * typical, max_value=15 * typical
        )
    return _enforce("wave run", table, suite)
