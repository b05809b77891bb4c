"""The paper's experiment: gaps injected at random into an evaluation period, and one gap that grows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from tidemend.catalog.settings import SCENARIOS, Fill
from tidemend.errors import TidemendError
from tidemend.fill.filling import components
from tidemend.fill.model import FillModel
from tidemend.fill.scores import baselines, scores
from tidemend.fill.skill.hiding import place_gaps
from tidemend.fill.training import Holdout, hold_out
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.hours import HOURS_PER_DAY
from tidemend.records.record import Record
from tidemend.records.spans import covered

Variant = Literal["hybrid", "paper_1", "paper_2", "paper_3"]
GAP_HOURS = (3, 24, 168, 720, 2016)
GROWING_DAYS = (1, 7, 14, 28, 84, 182, 365)
MEASURES = ["rmse", "relative_rmse", "mape", "r2"]
_TRAINING_PERCENT = 60  # of the observations, as in the paper
_LEAD_IN_HOURS = 365 * HOURS_PER_DAY  # before the evaluation period, for look-backs


@dataclass(frozen=True)
class Design:
    trials: int  # independent placings of the gaps
    gaps: int  # of each length in a trial, where there is room
    with_baselines: str  # the variant whose trials also score the baselines


@dataclass(frozen=True)
class _Period:
    record: Record
    start: int  # the index at which the lead-in ends

    @property
    def is_observed(self) -> Array:
        return ~self.record.missing[self.start :]


def variants(settings: Fill, wanted: Sequence[Variant] | None) -> dict[str, Fill]:
    """The settings of the `wanted` variants, or of all: the catalog's for its own method, else defaults."""
    hybrid, paper = (
        settings if settings.method == method else Fill(method=method, seed=settings.seed)
        for method in ("hybrid", "paper")
    )
    every = {"hybrid": hybrid} | {f"paper_{n}": paper.model_copy(update={"scenario": n}) for n in SCENARIOS}
    return {name: every[name] for name in wanted or every}


def training_holdout(record: Record, settings: Fill) -> Holdout:
    """What a variant trains on: the first part of the record, for every scenario that it may route a gap to."""
    scenarios = (settings.scenario,) if settings.scenario else SCENARIOS
    return hold_out(record.part(slice(_end_of_training(record))), settings, scenarios=scenarios)


def injected_gaps(
    name: str, trial: int, model: FillModel, record: Record, settings: Fill, design: Design
) -> pd.DataFrame:
    """One trial: a row of MEASURES for each gap length and method.

    Every method meets the same gaps, and each length has the evaluation period to itself.
    """
    period, rows = _evaluation_period(record), []
    for length in GAP_HOURS:
        count = min(design.gaps, int(period.is_observed.sum()) // (2 * length))
        rng = np.random.default_rng([settings.seed, trial, length])
        gaps = place_gaps(~period.record.missing, {length: count}, rng, earliest=period.start)
        if len(gaps):
            found = _score(name, model, period.record, settings, gaps, with_baselines=name == design.with_baselines)
            rows += [{"gap_hours": length, "gaps": len(gaps), **row} for row in found]
    if not rows:
        raise TidemendError(f"the last {100 - _TRAINING_PERCENT}% of the record has no room for injected gaps")
    return pd.DataFrame(rows)


def summarize(trials: pd.DataFrame) -> pd.DataFrame:
    """The mean and the standard deviation over the rows of `injected_gaps` from several trials."""
    groups = trials.groupby(["gap_hours", "method"])
    table = groups[MEASURES].agg(["mean", "std"])
    table.columns = [f"{measure}_{statistic}" for measure, statistic in table.columns]
    return groups[["gaps"]].min().join(table).join(groups["gaussian_fallback"].mean()).reset_index()


def growing_gap(name: str, model: FillModel, record: Record, settings: Fill) -> pd.DataFrame:
    """A row of MEASURES for each length of a gap that starts with the most complete year, or the longest span."""
    period, rows = _evaluation_period(record), []
    lengths = [days * HOURS_PER_DAY for days in GROWING_DAYS if days * HOURS_PER_DAY < len(period.is_observed) - 1]
    seen = np.cumsum(period.is_observed)
    for length in lengths:
        start = period.start + 1 + int(np.argmax((seen[lengths[-1] :] - seen[: -lengths[-1]])[:-1]))
        if not period.record.missing[start : start + length].all():
            found = _score(name, model, period.record, settings, np.array([[start, start + length]]))
            rows += [{"gap_days": length // HOURS_PER_DAY, **row} for row in found]
    return pd.DataFrame(rows, columns=["gap_days", "method", *MEASURES, "gaussian_fallback"])


def _end_of_training(record: Record) -> int:
    observed = np.flatnonzero(~record.missing)
    return int(observed[len(observed) * _TRAINING_PERCENT // 100])


def _evaluation_period(record: Record) -> _Period:
    boundary = _end_of_training(record)
    first = max(0, boundary - _LEAD_IN_HOURS)
    return _Period(record.part(slice(first, None)), boundary - first)


def _score(
    name: str, model: FillModel, record: Record, settings: Fill, gaps: Array, *, with_baselines: bool = False
) -> list[dict[str, Any]]:
    truth, hidden = record.truth, covered(gaps, len(record.hours))
    shown = record.without(hidden)
    parts = components(model, shown, settings.model_copy(update={"max_gap": len(truth)}))
    at = hidden & np.isfinite(truth)
    estimates = {name: parts.level(model.lstm_weights)} | (baselines(shown.level, parts.tide) if with_baselines else {})
    rows = []
    for method, level in estimates.items():
        found = scores(truth[at], level[at])
        relative = 100 * found["rmse"] / (np.nanmax(truth) - np.nanmin(truth))
        fallback = float(np.mean(parts.routes[at] == Route.GAUSSIAN)) if method == name else 0.0
        rows.append({"method": method, **found, "relative_rmse": relative, "gaussian_fallback": fallback})
    return rows
