"""The paper's experiment: gaps injected at random into an evaluation period, and one gap that grows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.fill.filling import draft
from tidemend.fill.hiding import hidden_lengths, place_gaps
from tidemend.fill.model import FillModel
from tidemend.fill.record import Record
from tidemend.fill.routing import GAUSSIAN
from tidemend.fill.scores import baselines, scores
from tidemend.series import Array
from tidemend.settings import Fill

Variant = Literal["hybrid", "paper_1", "paper_2", "paper_3"]
GAP_HOURS = (3, 24, 168, 720, 2016)
GROWING_DAYS = (1, 7, 14, 28, 84, 182, 365)
MEASURES = ["rmse", "relative_rmse", "mape", "r2"]
_LEAD_IN_HOURS = 8760


@dataclass(frozen=True)
class Design:
    trials: int
    gaps: int
    with_baselines: str  # the variant whose trials also score the baselines


def variants(settings: Fill, wanted: Sequence[Variant] | None) -> dict[str, Fill]:
    """The catalog's settings for its own method, and the defaults for the other."""
    hybrid, paper = (
        settings if settings.method == method else Fill(method=method, seed=settings.seed)
        for method in ("hybrid", "paper")
    )
    every = {"hybrid": hybrid} | {f"paper_{n}": paper.model_copy(update={"scenario": n}) for n in (1, 2, 3)}
    return {name: every[name] for name in wanted or every}


def _boundary(record: Record) -> int:
    observed = np.flatnonzero(~record.missing)
    return int(observed[len(observed) * 3 // 5])


def training_part(record: Record) -> Record:
    return record.part(slice(_boundary(record)))


def _evaluation_part(record: Record) -> tuple[Record, int]:
    """With a year before it for look-backs, and the index at which it begins."""
    start = max(0, _boundary(record) - _LEAD_IN_HOURS)
    return record.part(slice(start, None)), _boundary(record) - start


def _rows(
    name: str, model: FillModel, record: Record, settings: Fill, hidden: Array, with_baselines: bool
) -> list[dict[str, Any]]:
    truth, shown = record.observed - record.distortion, record.without(hidden)
    parts = draft(model, shown, settings.model_copy(update={"max_gap": len(truth)}))
    at = hidden & np.isfinite(truth)
    estimates = {name: parts.level(model.lstm_weights)} | (baselines(shown.level, parts.tide) if with_baselines else {})
    rows = []
    for method, level in estimates.items():
        found = scores(truth[at], level[at])
        relative = 100 * found["rmse"] / (np.nanmax(truth) - np.nanmin(truth))
        fallback = float(np.mean(parts.routes[at] == GAUSSIAN)) if method == name else 0.0
        rows.append({"method": method, **found, "relative_rmse": relative, "gaussian_fallback": fallback})
    return rows


def injected_gaps(
    name: str, trial: int, model: FillModel, record: Record, settings: Fill, design: Design
) -> pd.DataFrame:
    """One trial. Every method meets the same gaps, and each length has the period to itself."""
    record, earliest = _evaluation_part(record)
    rows = []
    for length in GAP_HOURS:
        count = min(design.gaps, int((~record.missing[earliest:]).sum()) // (2 * length))
        gaps = place_gaps(
            ~record.missing, {length: count}, np.random.default_rng([settings.seed, trial, length]), earliest=earliest
        )
        if len(gaps):
            found = _rows(
                name,
                model,
                record,
                settings,
                hidden_lengths(gaps, len(record.hours)) > 0,
                name == design.with_baselines,
            )
            rows += [{"gap_hours": length, "gaps": len(gaps), **row} for row in found]
    if not rows:
        raise TidemendError("the last 40% of the record has no room for injected gaps")
    return pd.DataFrame(rows)


def summarize(trials: pd.DataFrame) -> pd.DataFrame:
    """The mean and the standard deviation over the trials."""
    groups = trials.groupby(["gap_hours", "method"])
    table = groups[MEASURES].agg(["mean", "std"])
    table.columns = [f"{measure}_{statistic}" for measure, statistic in table.columns]
    return groups[["gaps"]].min().join(table).join(groups["gaussian_fallback"].mean()).reset_index()


def growing_gap(name: str, model: FillModel, record: Record, settings: Fill) -> pd.DataFrame:
    """Gaps from one start: that of the most complete year, or of as long a span as there is."""
    record, earliest = _evaluation_part(record)
    days = [length for length in GROWING_DAYS if length * 24 < len(record.hours) - earliest - 1]
    seen, rows = np.cumsum(~record.missing[earliest:]), []
    for length in days:
        start = earliest + 1 + int(np.argmax((seen[days[-1] * 24 :] - seen[: -days[-1] * 24])[:-1]))
        hidden = hidden_lengths(np.array([[start, start + length * 24]]), len(record.hours)) > 0
        if (hidden & ~record.missing).any():
            rows += [{"gap_days": length, **row} for row in _rows(name, model, record, settings, hidden, False)]
    return pd.DataFrame(rows, columns=["gap_days", "method", *MEASURES, "gaussian_fallback"])
