"""The stress study, on the last fifth of the run, which no model was trained or chosen on."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from tidemend.records.arrays import Array
from tidemend.waves import masking
from tidemend.waves.selection import Candidate
from tidemend.waves.windows import LEAST_FORECASTS, Windows

RHOS, TRIALS = (0.0, 0.25, 0.5, 0.75), 10
SHIFTS_S = (-10, -6, -3, -1, 0, 1, 3, 6, 10)
HORIZONS = ("untrimmed", "moderate", "conservative")
LAYOUTS = ("all probes", "one probe offline", "five probes", "five probes, one offline")
_FORECASTS_OVER_TIME = 120


class _Scores(NamedTuple):
    error: Array  # forecast × lead × target: absolute, in metres
    covered: Array  # whether each lies within its interval
    noticed: float  # the share of forecasts that dropped a probe


def _by_horizon(values: Array, candidate: Candidate) -> Array:
    """Horizon × target: the mean over forecasts and the leads within each horizon, at least one."""
    trimming, step_s = candidate.trimming, candidate.forecaster.step_s
    leads = [
        values.shape[1],
        *(max(1, round(seconds / step_s)) for seconds in (trimming.moderate_s, trimming.conservative_s)),
    ]
    return np.array([values[:, :count].mean(axis=(0, 1)) for count in leads])


def _forecast(candidate: Candidate, windows: Windows, origins: Array, elevation: Array) -> _Scores:
    """The networks are studied as the paper has them, without the screening of probes."""
    forecaster = candidate.forecaster
    found = forecaster.forecast(windows.histories(origins, elevation), screened=forecaster.network is None)
    error = np.abs(found.mean - windows.futures(origins))
    return _Scores(error, error <= found.half_width, sum(map(bool, found.dropped)) / len(origins))


def lost_inputs(candidate: Candidate, windows: Windows, window_s: int) -> xr.Dataset:
    """The error and coverage by the share ρ of inputs that is lost, in windows of that length, over several trials."""
    origins = windows.origins("study", TRIALS * LEAST_FORECASTS)
    steps = max(1, round(window_s / windows.settings.step_s))
    results = np.zeros((3, len(RHOS), TRIALS, len(HORIZONS), len(windows.targets)))
    for row, rho in enumerate(RHOS):
        for trial in range(TRIALS):
            rng = np.random.default_rng([windows.settings.seed, window_s, row, trial])
            own = origins[trial::TRIALS] if len(origins) == TRIALS * LEAST_FORECASTS else origins
            error, covered, _ = _forecast(
                candidate, windows, own, masking.lose_windows(windows.elevation, rho, steps, rng)
            )
            results[:, row, trial] = [
                _by_horizon(values, candidate) for values in (error, covered, np.abs(windows.futures(own)))
            ]
    variables = {
        name: (("rho", "trial", "horizon", "target"), values)
        for name, values in zip(("mae", "coverage", "flat_sea"), results, strict=True)
    }
    coordinates = {"rho": list(RHOS), "horizon": list(HORIZONS), "target": list(windows.settings.targets)}
    return xr.Dataset(variables, coordinates).expand_dims(model=[candidate.forecaster.model], window_s=[window_s])


def _upstream(windows: Windows) -> Array:
    """The probes in order along the tank: those before the last target that are no targets, if there are any."""
    positions = np.asarray(windows.sea.positions)
    order = np.argsort(positions, kind="stable")
    before = order[~np.isin(order, windows.targets) & (positions[order] < positions[windows.targets].max())]
    return before if len(before) else order


def sparse_layout(windows: Windows) -> Array:
    """As in the paper's basin: the first two and the last two upstream probes, and the last target."""
    upstream, last = _upstream(windows), windows.targets[np.asarray(windows.sea.positions)[windows.targets].argmax()]
    return np.array(list(dict.fromkeys([*upstream[:2], *upstream[-2:], last])))


def failing_probes(candidate: Candidate, windows: Windows) -> xr.Dataset:
    """Layouts with probes offline, phase shifts of the first two probes, and one forecast to look at."""
    sparse, everyone = sparse_layout(windows), np.arange(len(windows.sea.probes))
    third, others = sparse[2:3] if len(sparse) > 2 else sparse[:1], np.setdiff1d(everyone, sparse)
    timed, few = windows.origins("study", _FORECASTS_OVER_TIME), windows.origins("study", LEAST_FORECASTS)
    layouts = [
        _forecast(candidate, windows, timed, masking.take_offline(windows.elevation, off))
        for off in (everyone[:0], third, others, np.r_[others, third])
    ]
    steps = [round(seconds / windows.settings.step_s) for seconds in SHIFTS_S]
    shifts = [
        _forecast(candidate, windows, few, masking.shift(windows.elevation, _upstream(windows)[:2], count))
        for count in steps
    ]
    example, trimming = candidate.forecaster.forecast(windows.histories(few[:1])), candidate.trimming
    own = xr.Dataset(
        {
            "layout_mae": (("layout", "origin_s"), [error.mean(axis=(1, 2)) for error, _, _ in layouts]),
            "layout_coverage": ("layout", [covered.mean() for _, covered, _ in layouts]),
            "shift_mae": (
                ("shift_s", "horizon"),
                [_by_horizon(error, candidate).mean(axis=1) for error, _, _ in shifts],
            ),
            "shift_coverage": ("shift_s", [covered.mean() for _, covered, _ in shifts]),
            "shift_noticed": ("shift_s", [noticed for _, _, noticed in shifts]),
            "example_mean": (("lead_s", "target"), example.mean[0]),
            "example_half_width": (("lead_s", "target"), example.half_width[0]),
            "tau_s": (("forecast", "target"), trimming.horizons_s),
            "trimmed_s": ("horizon", [windows.settings.horizon_s, trimming.moderate_s, trimming.conservative_s]),
            "threshold": trimming.threshold,
            "validation_mae": candidate.validation_mae,
        },
        {
            "layout": list(LAYOUTS),
            "origin_s": windows.sea.seconds[timed],
            "shift_s": list(SHIFTS_S),
            "lead_s": windows.settings.step_s * np.arange(1, windows.settings.horizon_steps + 1),
            "horizon": list(HORIZONS),
            "target": list(windows.settings.targets),
        },
    )
    return own.expand_dims(model=[candidate.forecaster.model]).assign(
        example_truth=(("lead_s", "target"), windows.futures(few[:1])[0]),
        layout_flat_sea=("origin_s", np.abs(windows.futures(timed)).mean(axis=(1, 2))),
        shift_flat_sea=np.abs(windows.futures(few)).mean(),
    )


def assemble(parts: list[xr.Dataset], windows: Windows) -> xr.Dataset:
    """The store's `study` group, from every model's `lost_inputs` and `failing_probes`."""
    study = xr.merge(parts, join="outer", compat="no_conflicts").sel(model=list(windows.settings.models))
    return study.assign_attrs(sparse_layout=" ".join(windows.sea.probes[probe] for probe in sparse_layout(windows)))
