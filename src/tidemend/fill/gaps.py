"""The list of a record's gaps, and how each was filled."""

import numpy as np
import pandas as pd

from tidemend.catalog.settings import SCENARIOS
from tidemend.fill.model import FillModel, weights_by_route
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import Route
from tidemend.records.hours import iso
from tidemend.records.record import Filled, Record
from tidemend.records.spans import runs
from tidemend.records.statistics import Z95, rms


def gap_table(record: Record, filled: Filled, model: FillModel | None, model_version: int) -> pd.DataFrame:
    """A row for each gap, indexed by its first hour. `length` is in hours, and `expected_error` in metres."""
    spans = runs(record.missing)
    starts, stops = spans.T
    routes, width = filled.routes[starts], filled.upper - filled.lower
    is_filled = routes != Route.NONE
    columns = {
        "length": stops - starts,
        "route": np.array([Route(route).label for route in routes], str),
        "lstm_weight": weights_by_route(model.lstm_weights if model else np.zeros(len(SCENARIOS)))[routes],
        "expected_error": np.array([rms(width[start:stop]) / (2 * Z95) for start, stop in spans]),
        "validated": is_filled & (not record.censored and not record.is_coarse),
        "model_version": np.where(is_filled, model_version, 0),
    }
    return pd.DataFrame(columns, pd.Index(record.hours[starts], name="start"))


def unfilled_findings(gaps: pd.DataFrame) -> list[Finding]:
    """One for each gap that a fill method left empty."""
    evidence = "This gap is longer than `max_gap`, and stays empty."
    return [
        Finding(kind=FindingKind.UNFILLED, start=iso(start), end=iso(start + length), size=length, evidence=evidence)
        for start, length in gaps["length"][gaps["route"] == Route.NONE.label].items()
    ]
