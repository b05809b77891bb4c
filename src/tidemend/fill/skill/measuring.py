"""How well the fills did on hidden gaps that chose nothing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.fill.model import Components, FillModel
from tidemend.fill.scores import baselines
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.record import Record
from tidemend.records.statistics import rms

ESTIMATORS = ("fill", "gaussian", "tide_plus_residual", "tide", "straight_line")


@dataclass(frozen=True)
class Skill:
    by_length: pd.DataFrame  # indexed by gap_hours: route, scored_hours, coverage, and each estimator's RMSE in metres
    by_scenario: pd.DataFrame  # indexed by scenario: trained, weight, gain
    hidden: pd.DataFrame  # indexed by hour: truth and fill, in metres


def measure_skill(model: FillModel, parts: Components, shown: Record, truth: Array, lengths: Array) -> Skill:
    """Score the fill of a `shown` record against the `truth`, in the hours whose hidden gap's `lengths` are not 0."""
    level, tested = parts.level(model.lstm_weights), lengths > 0
    estimates = {"fill": level, "gaussian": parts.gaussian, **baselines(shown.level, parts.tide)}
    within_interval = np.abs(level - truth) <= parts.half_width(model.interval_factors)

    def error(estimator: str, at: Array) -> float:
        return rms(estimates[estimator][at] - truth[at])

    by_length = []
    for length in np.unique(lengths[tested]):
        at = lengths == length
        route = Route(int(np.bincount(parts.routes[at]).argmax()))
        errors = [error(estimator, at) for estimator in ESTIMATORS]
        by_length.append((length, route.label, at.sum(), within_interval[at].mean(), *errors))
    by_scenario = []
    for scenario in model.scenarios:
        at = tested & (parts.routes == Route.of_scenario(scenario))
        gain = 1 - error("fill", at) / max(error("gaussian", at), 1e-9)
        trained = bool(model.networks_of(scenario))
        by_scenario.append((scenario, trained, model.lstm_weights[scenario - 1] * trained, gain))
    columns = ["gap_hours", "route", "scored_hours", "coverage", *ESTIMATORS]
    return Skill(
        pd.DataFrame(by_length, columns=columns).set_index("gap_hours"),
        pd.DataFrame(by_scenario, columns=["scenario", "trained", "weight", "gain"]).set_index("scenario"),
        pd.DataFrame({"truth": truth[tested], "fill": level[tested]}, pd.Index(shown.hours[tested], name="hour")),
    )
