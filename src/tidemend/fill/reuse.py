"""What changed since the published version, whether that calls for training, and which fills stay as they are."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tidemend.fill.filling import Filled
from tidemend.fill.model import FillModel
from tidemend.fill.record import Record
from tidemend.fill.routing import ROUTES, scenarios_needed
from tidemend.series import HOURS_PER_YEAR, Z95, Array, realign, rms, runs
from tidemend.settings import Fill

# Regridded hours and the sizes of faults depend slightly on the whole record. Less than this is no revision.
_TOLERANCE = 0.002
_GROWTH, _REVISION = 0.10, 0.02
_REACH_HOURS = 720


@dataclass(frozen=True)
class Training:
    """What the stored model was trained on."""

    version: int  # of the station, when it was first published
    recipe: str  # a hash of the settings that shape the model
    observed_hours: dict[str, int]  # the station's under "", and each neighbour's
    revised_hours: int = 0  # since then

    @staticmethod
    def on(record: Record, recipe: str, version: int) -> "Training":
        series = {"": record.observed, **record.neighbours}
        return Training(version, recipe, {name: int(np.isfinite(level).sum()) for name, level in series.items()})


@dataclass(frozen=True)
class Changes:
    """Masks on the new record's hours."""

    added: Array
    revised: Array
    removed: Array
    at_neighbours: Array
    revised_at_neighbours: int

    @property
    def anywhere(self) -> Array:
        return self.added | self.revised | self.removed | self.at_neighbours

    @property
    def rewritten_hours(self) -> int:
        return int(self.revised.sum() + self.removed.sum()) + self.revised_at_neighbours


def find_changes(old: Record, new: Record) -> Changes:
    def compare(before: Array | float, now: Array | float, tolerance: float = _TOLERANCE) -> tuple[Array, Array, Array]:
        before = realign(np.broadcast_to(before, old.hours.shape), old.hours[0], new.hours)
        return (
            np.isnan(before) & np.isfinite(now),
            np.abs(now - before) > tolerance,
            np.isfinite(before) & np.isnan(now),
        )

    added, revised, removed = compare(old.observed, new.observed)
    revised |= compare(old.distortion, new.distortion, 5 * _TOLERANCE)[1] & ~new.missing
    added |= compare(old.hints, new.hints)[0]
    others = [compare(old.neighbours.get(name, np.nan), level) for name, level in new.neighbours.items()]
    at_neighbours = np.any([np.zeros(len(new.hours), bool), *(mask for masks in others for mask in masks)], axis=0)
    return Changes(
        added, revised, removed, at_neighbours, sum(int(masks[1].sum() + masks[2].sum()) for masks in others)
    )


def reason_to_train(
    training: Training, model: FillModel, now: Training, changes: Changes, record: Record, settings: Fill
) -> str | None:
    if training.recipe != now.recipe or training.observed_hours.keys() != now.observed_hours.keys():
        return "the fill settings, the neighbours or the method changed"
    for name, count in training.observed_hours.items():
        if now.observed_hours[name] - count > min(_GROWTH * count, HOURS_PER_YEAR):
            return f"{name or 'the record'} has grown by a tenth or a year since training"
    if training.revised_hours + changes.rewritten_hours > _REVISION * training.observed_hours[""]:
        return "over 2% of the hours have been revised since training"
    if not set(scenarios_needed(record.missing, settings)) <= set(model.scenarios):
        return "a gap needs a scenario that was not trained"
    return None


def gap_table(record: Record, filled: Filled, model: FillModel | None, model_version: int) -> pd.DataFrame:
    """A row for each gap, indexed by its first hour."""
    weights = np.r_[0, 0, model.lstm_weights if model else np.zeros(3), 0]
    rows = []
    for start, stop in runs(record.missing):
        route = filled.routes[start]
        error = rms(filled.upper[start:stop] - filled.lower[start:stop]) / (2 * Z95)
        rows.append(
            (
                record.hours[start],
                stop - start,
                ROUTES[route],
                weights[route],
                error,
                bool(route) and not record.censored,
                model_version if route else 0,
            )
        )
    types = {
        "start": int,
        "hours": int,
        "route": str,
        "lstm_weight": float,
        "expected_error": float,
        "validated": bool,
        "model_version": int,
    }
    return pd.DataFrame(rows, columns=list(types)).astype(types).set_index("start")


def far_from_changes(gaps: pd.DataFrame, hours: Array, changes: Changes) -> Array:
    """Which gaps have no change within 30 days, or within their own length if that is more."""
    count = np.r_[0, np.cumsum(changes.anywhere)]
    start, length = gaps.index.to_numpy() - hours[0], gaps["hours"].to_numpy()
    reach = np.maximum(length, _REACH_HOURS)
    return count[(start + length + reach).clip(0, len(hours))] == count[(start - reach).clip(0, len(hours))]


def keep_published(
    hours: Array,
    filled: Filled,
    gaps: pd.DataFrame,
    *,
    old_first_hour: int,
    old: Filled,
    old_gaps: pd.DataFrame,
    keep: Array,
) -> tuple[Filled, pd.DataFrame]:
    """Put back the published fill of each gap in `keep` that was published, filled, with the same extent."""
    before = old_gaps.reindex(gaps.index)
    same = (
        keep
        & (before["hours"] == gaps["hours"]).to_numpy()
        & (before["route"] != "none").to_numpy()
        & (gaps["route"] != "none").to_numpy()
    )
    kept = np.zeros(len(hours), bool)
    for start, length in gaps["hours"][same].items():
        kept[start - hours[0] : start - hours[0] + length] = True

    def merged(name: str) -> Array:
        now = getattr(filled, name)
        return np.where(kept, realign(getattr(old, name), old_first_hour, hours), now).astype(now.dtype)

    result = replace(
        filled, level=merged("level"), lower=merged("lower"), upper=merged("upper"), routes=merged("routes")
    )
    return result, pd.concat([gaps[~same], old_gaps.loc[gaps.index[same]]]).sort_index()
