"""The list of a record's gaps, and how each was filled."""

from functools import cache

import numpy as np
import pandas as pd

from tidemend.catalog.settings import Fill
from tidemend.fill.filling import guides_drawn_on
from tidemend.fill.gaussian.guides import names_in
from tidemend.fill.methods import method_of
from tidemend.fill.model import weights_by_route
from tidemend.fill.skill.measuring import Calibrated
from tidemend.fill.skill.trials import chief_sets, listed
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import Route
from tidemend.records.hours import iso
from tidemend.records.record import Filled, Record
from tidemend.records.spans import runs
from tidemend.records.statistics import Z95, rms


def empty_gap_table(record: Record) -> pd.DataFrame:
    """A row for each gap, indexed by its first hour. `length` is in hours, and `expected_error` in metres."""
    starts, stops = runs(record.missing).T
    columns = {
        "length": stops - starts,
        "route": Route.NONE.label,
        "lstm_weight": 0.0,
        "expected_error": np.nan,
        "validated": False,
        "model_version": 0,
        "guides": "",
    }
    return pd.DataFrame(columns, pd.Index(record.hours[starts], name="start"))


def gap_table(
    record: Record, filled: Filled, calibrated: Calibrated, settings: Fill, version: int, kept: pd.DataFrame | None
) -> pd.DataFrame:
    """As `empty_gap_table`, with how each gap was filled by the models of that `version`.

    The rows that are `kept` from an earlier table stay as they are.
    """
    table = empty_gap_table(record)
    kept = table[:0] if kept is None else kept
    is_new = ~table.index.isin(kept.index)
    if not is_new.any():
        return kept
    model, spans = calibrated.model, runs(record.missing)[is_new]
    routes, width = filled.routes[spans[:, 0]], filled.upper - filled.lower
    sets = guides_drawn_on(model, record, filled.routes, settings)
    guidance = method_of(settings).network_share(model.gaussian.guidance(sets))
    # Hidden gaps say nothing of gaps that depend on the tide, that no reading ever shows, or that a step lies in.
    is_like_the_tests = np.broadcast_to(record.step_uncertainty, record.hours.shape) == 0
    is_like_the_tests &= not record.censored and not record.is_coarse
    vouches = cache(calibrated.skill.vouches_for)
    guides, validated = [], []
    for (start, stop), route in zip(spans, routes, strict=True):
        chief = chief_sets(sets[start:stop])
        guides.append(listed(names_in(model.gaussian.guides, np.bitwise_or.reduce(sets[start:stop]))))
        tested = [vouches(stop - start, Route(route), listed(names_in(model.gaussian.guides, each))) for each in chief]
        validated.append(all(tested) and is_like_the_tests[start:stop].all())
    new = table[is_new].assign(
        route=np.array([Route(route).label for route in routes], str),
        lstm_weight=weights_by_route(model.lstm_weights)[routes] * [guidance[slice(*span)].mean() for span in spans],
        expected_error=np.array([rms(width[start:stop]) / (2 * Z95) for start, stop in spans]),
        validated=np.array(validated, bool),
        model_version=np.where(routes != Route.NONE, version, 0),
        guides=np.array(guides, str),
    )
    return pd.concat([new, kept]).sort_index()


def unfilled_findings(gaps: pd.DataFrame) -> list[Finding]:
    """One for each gap that a fill method left empty."""
    evidence = "This gap is longer than `max_gap`, and stays empty."
    return [
        Finding(kind=FindingKind.UNFILLED, start=iso(start), end=iso(start + length), size=length, evidence=evidence)
        for start, length in gaps["length"][gaps["route"] == Route.NONE.label].items()
    ]
