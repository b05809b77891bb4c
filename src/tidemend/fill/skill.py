"""How well the fills did on hidden gaps that chose nothing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.fill.filling import Draft
from tidemend.fill.model import FillModel
from tidemend.fill.record import Record
from tidemend.fill.routing import ROUTES, route_of
from tidemend.fill.scores import baselines
from tidemend.series import Array, rms

METHODS = ("fill", "gaussian", "tide_plus_residual", "tide", "straight_line")


@dataclass(frozen=True)
class Proof:
    by_length: pd.DataFrame  # indexed by gap_hours: route, hours, coverage, and the RMSE of each of METHODS
    by_scenario: pd.DataFrame  # indexed by scenario: trained, weight, gain
    hidden: pd.DataFrame  # indexed by hour: truth and fill


def prove(model: FillModel, parts: Draft, shown: Record, truth: Array, lengths: Array) -> Proof:
    """Score the hours whose `lengths` are not 0."""
    level = parts.level(model.lstm_weights)
    estimates = {"fill": level, "gaussian": parts.gaussian, **baselines(shown.level, parts.tide)}
    covered = np.abs(level - truth) <= parts.half_width(model.interval_factors)
    rows = []
    for length in np.unique(lengths[lengths > 0]):
        at = lengths == length
        row = {"gap_hours": length, "route": ROUTES[np.bincount(parts.routes[at]).argmax()], "hours": at.sum()}
        rows.append(row | {"coverage": covered[at].mean()} | {m: rms(estimates[m][at] - truth[at]) for m in METHODS})
    scenarios = []
    for scenario in model.scenarios:
        at = (lengths > 0) & (parts.routes == route_of(scenario))
        gain = 1 - rms(level[at] - truth[at]) / max(rms(parts.gaussian[at] - truth[at]), 1e-9)
        trained = bool(model.networks_of(scenario))
        scenarios.append((scenario, trained, model.lstm_weights[scenario - 1] * trained, gain))
    at = lengths > 0
    return Proof(
        pd.DataFrame(rows, columns=["gap_hours", "route", "hours", "coverage", *METHODS]).set_index("gap_hours"),
        pd.DataFrame(scenarios, columns=["scenario", "trained", "weight", "gain"]).set_index("scenario"),
        pd.DataFrame({"truth": truth[at], "fill": level[at]}, pd.Index(shown.hours[at], name="hour")),
    )
