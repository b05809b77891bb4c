"""The passes in which hidden gaps are filled: each layout of gaps, with all the guides and with some left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.catalog.settings import Fill
from tidemend.fill.filling import components
from tidemend.fill.gaussian.guides import GuideModel, names_in, working_sets
from tidemend.fill.model import Components, FillModel
from tidemend.fill.scores import baselines
from tidemend.fill.skill.hiding import Layout
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.record import Record
from tidemend.records.spans import covered, runs, span_lengths

_MOST_EXTRA_TRIALS = 4  # for the sets of guides that the most real gaps have
_LEAST_CHIEF_SHARE = 0.1


@dataclass(frozen=True)
class Trial:
    layout: int  # its place among the layouts
    left_out: tuple[str, ...] = ()  # guides


@dataclass(frozen=True)
class HiddenFills:
    """The hidden hours that have a truth and a fill, from one trial or several."""

    parts: Components
    # A row for each: its `index` in the record, `layout`, `left_out` as `listed`, `gap_hours`, `is_test`, and in
    # metres the `truth` and each baseline's fill.
    hours: pd.DataFrame

    @staticmethod
    def joined(each: Sequence["HiddenFills"]) -> "HiddenFills":
        hours = pd.concat([tried.hours for tried in each], ignore_index=True)
        return HiddenFills(Components.joined([tried.parts for tried in each]), hours)

    def where(self, mask: Array | pd.Series) -> "HiddenFills":
        at = np.flatnonzero(mask)
        return HiddenFills(self.parts.at(at), self.hours.iloc[at])

    def errors(self, lstm_weights: Array) -> Array:
        """The truth less the fill, in metres."""
        return self.hours["truth"].to_numpy() - self.parts.level(lstm_weights)


def listed(guides: Sequence[str]) -> str:
    return ", ".join(guides)


def chief_sets(sets: Array) -> list[int]:
    """Of the sets of guides in a gap's hours, those that last for a tenth of it or more, or else the commonest."""
    distinct, counts = np.unique(sets, return_counts=True)
    return distinct[counts >= min(_LEAST_CHIEF_SHARE * len(sets), counts.max())].tolist()


def plan_trials(layouts: Sequence[Layout], guides: Sequence[GuideModel], record: Record) -> list[Trial]:
    """Every layout with all the `guides` and with none; the first without each; and what else real gaps call for."""
    names = tuple(guide.name for guide in guides)
    trials = [Trial(number, left_out) for left_out in ((), names) for number in range(len(layouts))]
    trials += [Trial(0, (name,)) for name in names]
    layout_of = {length: n for n, layout in reversed(list(enumerate(layouts))) for length in layout.lengths.tolist()}
    sets, called_for = working_sets(guides, record), Counter[Trial]()
    for start, stop in runs(record.missing) if names else ():
        tested = min((length for length in layout_of if length >= stop - start), default=None)
        for each in chief_sets(sets[start:stop]) if tested else ():
            left_out = tuple(name for name in names if name not in names_in(guides, each))
            called_for[Trial(layout_of[tested or 0], left_out)] += stop - start
    extra = [trial for trial, _ in called_for.most_common() if trial not in trials]
    return list(dict.fromkeys(trials + extra[:_MOST_EXTRA_TRIALS]))


def run_trial(model: FillModel, record: Record, settings: Fill, layout: Layout, trial: Trial) -> HiddenFills:
    """Hide the layout's gaps, and fill them as real ones are."""
    size = len(record.hours)
    lengths = span_lengths(layout.gaps, size)
    shown = record.without(lengths > 0).without_guides(trial.left_out)
    parts, truth = components(model, shown, settings), record.truth
    at = np.flatnonzero((lengths > 0) & np.isfinite(truth) & (parts.routes != Route.NONE))
    columns = {
        "index": at,
        "layout": trial.layout,
        "left_out": listed(trial.left_out),
        "gap_hours": lengths[at],
        "is_test": covered(layout.gaps[layout.is_test], size)[at],
        "truth": truth[at],
        **{name: level[at] for name, level in baselines(shown.level, parts.tide).items()},
    }
    return HiddenFills(parts.at(at), pd.DataFrame(columns))
