"""Which guides help a station, and the tides that are taken out of it and of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidemend.fill.gaussian.guides import GuideModel, forcings
from tidemend.fill.gaussian.spectrum import coherence
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_MONTH
from tidemend.records.record import Guide, GuideKind, Record
from tidemend.tides import basis
from tidemend.tides.fit import Tide, fit_tide, shrink

# In a shorter record, small constituents and the interaction would fit the weather, and hide it from the spectrum.
LEAST_HOURS_FOR_DETAIL = 4000
_CHIEF_TIDES = tuple(name for name in basis.LEADERS if name not in ("SA", "SSA"))
# The Sun's cycles; and the slow tides, whose fit takes some of the weather out of the station's residual too.
_DRIVER_CYCLES = ("K1", "S2", "SA", "SSA", "P1", "S1", "MM", "MF", "MSF", "MSM")
_LEAST_OVERLAP_HOURS = HOURS_PER_MONTH  # to learn a guide's tie to the station
_LEAST_COHERENCE = 0.06  # beyond chance; a guide with less adds more noise than it explains
_MOST_GAUGES, _MOST_DAMPINGS = 6, 2  # the cost grows with the square of the number of series
_USUAL_RESIDUAL_M = 0.1
_LEAST_OWN_SHARE = 1e-3  # of a forcing's variance that is not the others', as where the wind has one direction


def predictive_tide(record: Record, level: Array, among: Sequence[str] = basis.EXTENDED) -> Tide:
    """The tide of a series on the record's hours, with as many constituents as the record supports."""
    if record.censored:
        names = basis.STANDARD
    else:
        names = basis.EXTENDED if np.isfinite(level).sum() >= LEAST_HOURS_FOR_DETAIL else _CHIEF_TIDES
    tide = fit_tide(record.hours, level, latitude=record.latitude, names=tuple(n for n in names if n in among))
    return shrink(tide, level - tide.predict(record.hours))


def choose_guides(record: Record, residual: Array) -> tuple[GuideModel, ...]:
    """Models of the record's guides that keep in step with its `residual`."""
    models, strengths = [], {}
    for guide in record.guides:
        if np.isfinite(residual + guide.on(record.hours)).sum() >= _LEAST_OVERLAP_HOURS:
            model = _fit(guide, record, residual)
            rows = [row for row in model.series(record).residuals if np.nanstd(row) > 0]
            strengths[guide.name] = max((coherence(np.array([residual, row])) for row in rows), default=0)
            models += [model] if strengths[guide.name] >= _LEAST_COHERENCE else []
    gauges = sorted((m.name for m in models if m.kind == GuideKind.GAUGE), key=lambda name: -strengths[name])
    return tuple(
        replace(model, has_damping=model.name in gauges[:_MOST_DAMPINGS])
        for model in models
        if model.name not in gauges[_MOST_GAUGES:]
    )


def refit_guides(models: Sequence[GuideModel], record: Record, residual: Array) -> tuple[GuideModel, ...]:
    """The same guides and series, with their cycles fitted to this record."""
    guides = {guide.name: guide for guide in record.guides}
    return tuple(replace(model, cycles=_fit(guides[model.name], record, residual).cycles) for model in models)


def _fit(guide: Guide, record: Record, residual: Array) -> GuideModel:
    # Fitted on the same hours, the station's tide and the guide's share their errors, which then cancel.
    shared = np.where(np.isfinite(residual), forcings(guide.kind, guide.on(record.hours)), np.nan)
    shared[:, np.isnan(shared).any(axis=0)] = np.nan
    among = basis.EXTENDED if guide.kind in (GuideKind.GAUGE, GuideKind.MODEL) else _DRIVER_CYCLES
    cycles = tuple(predictive_tide(record, row, among) for row in shared)
    if guide.kind == GuideKind.GAUGE:
        return GuideModel(guide.name, guide.kind, cycles, np.eye(1))
    left = (shared - [cycle.predict(record.hours) for cycle in cycles])[:, np.isfinite(shared[0])]
    sizes = np.where(left.std(axis=1) > 0, left.std(axis=1), 1)
    correlation = np.atleast_2d(np.cov(left / sizes[:, None])) + _LEAST_OWN_SHARE * np.eye(len(left))
    return GuideModel(
        guide.name, guide.kind, cycles, _USUAL_RESIDUAL_M * np.linalg.inv(np.linalg.cholesky(correlation)) / sizes
    )
