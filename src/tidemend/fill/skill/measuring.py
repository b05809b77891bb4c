"""How well the fills did on hidden gaps that chose nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.fill.gaussian.guides import GuideModel, names_in
from tidemend.fill.model import FillModel, gap_class
from tidemend.fill.skill.trials import HiddenFills, listed
from tidemend.records.flags import Route
from tidemend.records.statistics import rms

ESTIMATORS = ("fill", "gaussian", "tide_plus_residual", "tide", "straight_line")
NO_GUIDE, EVERY_GUIDE = "(none)", "(all)"  # among those that were left out
HOLDING_COVERAGE = 0.85  # the few independent errors of a test can bring a true 95% down to this


@dataclass(frozen=True)
class Skill:
    by_length: pd.DataFrame  # indexed by gap_hours: route, scored_hours, coverage, and each estimator's RMSE in metres
    by_scenario: pd.DataFrame  # indexed by scenario: trained, weight, gain
    by_guide: pd.DataFrame  # the RMSE in the same gaps, by gap_hours and a column for what was left out
    tests: pd.DataFrame  # a row for each gap_hours, route and `listed` guides that were met: scored_hours, coverage
    hidden: pd.DataFrame  # indexed by hour: truth and fill, in metres

    def vouches_for(self, gap_hours: int, route: Route, guides: str) -> bool:
        """Whether gaps at least as long were tested by that route with those guides, and their intervals held."""
        alike = self.tests[(self.tests["route"] == route.label) & (self.tests["guides"] == guides)]
        long_enough = alike["gap_hours"][alike["gap_hours"] >= gap_hours]
        if long_enough.empty:
            return False
        nearest = alike[gap_class(alike["gap_hours"].to_numpy()) == gap_class(long_enough.min())]
        return bool(np.average(nearest["coverage"], weights=nearest["scored_hours"]) >= HOLDING_COVERAGE)


@dataclass(frozen=True)
class Calibrated:
    model: FillModel
    skill: Skill


def measure_skill(model: FillModel, tested: HiddenFills, first_hour: int) -> Skill:
    """Score the fills of the `tested` hours, in a record that starts at `first_hour`."""
    parts, guides = tested.parts, model.gaussian.guides
    table = tested.hours.assign(
        fill=parts.level(model.lstm_weights),
        gaussian=parts.gaussian,
        route=np.array([route.label for route in Route])[parts.routes],
        working_set=parts.working_sets,
        is_within=np.abs(tested.errors(model.lstm_weights)) <= parts.half_width(model.interval_factors),
    )
    as_it_is = table[table["left_out"] == ""]
    hidden = as_it_is[as_it_is["layout"] == 0]
    return Skill(
        by_length=_by_length(as_it_is),
        by_scenario=_by_scenario(as_it_is, model),
        by_guide=_by_guide(table[table["layout"] == 0], [guide.name for guide in guides]),
        tests=_tests(table, guides),
        hidden=hidden[["truth", "fill"]].set_axis(pd.Index(first_hour + hidden["index"], name="hour")),
    )


def _rmse(table: pd.DataFrame, estimator: str = "fill") -> float:
    return rms((table[estimator] - table["truth"]).to_numpy())


def _by_length(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (length, own["route"].mode()[0], len(own), own["is_within"].mean(), *(_rmse(own, name) for name in ESTIMATORS))
        for length, own in table.groupby("gap_hours")
    ]
    return pd.DataFrame(rows, columns=["gap_hours", "route", "scored_hours", "coverage", *ESTIMATORS]).set_index(
        "gap_hours"
    )


def _by_scenario(table: pd.DataFrame, model: FillModel) -> pd.DataFrame:
    rows = []
    for scenario in model.scenarios:
        own, trained = table[table["route"] == Route.of_scenario(scenario).label], bool(model.networks_of(scenario))
        gain = 1 - _rmse(own) / max(_rmse(own, "gaussian"), 1e-9)
        rows.append((scenario, trained, model.lstm_weights[scenario - 1] * trained, gain))
    return pd.DataFrame(rows, columns=["scenario", "trained", "weight", "gain"]).set_index("scenario")


def _by_guide(table: pd.DataFrame, guides: Sequence[str]) -> pd.DataFrame:
    columns = {NO_GUIDE: "", **{name: name for name in guides}, EVERY_GUIDE: listed(guides)} if guides else {}
    errors = {
        name: {length: _rmse(own) for length, own in table[table["left_out"] == left_out].groupby("gap_hours")}
        for name, left_out in columns.items()
    }
    return pd.DataFrame(errors, dtype=float).dropna(axis=1, how="all").rename_axis(index="gap_hours")


def _tests(table: pd.DataFrame, guides: Sequence[GuideModel]) -> pd.DataFrame:
    """Where a guide fails for part of a hidden gap, that is no test without it unless it amounts to half the gap."""
    once = table.drop_duplicates(["index", "gap_hours", "working_set"])
    tests = once.groupby(["gap_hours", "route", "working_set"])["is_within"].agg(scored_hours="size", coverage="mean")
    tests = tests.reset_index().query("2 * scored_hours >= gap_hours").reset_index(drop=True)
    names = [listed(names_in(guides, each)) for each in tests.pop("working_set")]
    return tests.assign(guides=np.array(names, str))
