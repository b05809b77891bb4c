"""Score a trained forecaster on another run."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from scipy.signal import correlate

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.waves.matching import Recording
from tidemend.waves.sea import resample
from tidemend.waves.theory import usual_height

if TYPE_CHECKING:
    from tidemend.waves.forecaster import Forecaster

_SAME_WAVES = 0.95  # a correlation that different random seas do not reach over a history and a horizon


def score(forecaster: "Forecaster", run: Recording, count: int) -> xr.Dataset:
    """The result of `Forecaster.score`, from up to `count` forecasts."""
    settings, step_s = forecaster.settings, forecaster.step_s
    rows = _rows_to_forecast_from(forecaster, run, count)
    columns = forecaster.gaussian.targets
    truth = np.array([run.future(row, step_s, settings.horizon_steps)[:, columns] for row in rows])
    recorded = np.isfinite(truth).any(axis=(0, 1))
    if not recorded.any():
        raise TidemendError(f"the run has no readings at the forecaster's targets, {', '.join(settings.targets)}")

    made = forecaster.serve(np.array([run.history(row, step_s, settings.history_steps) for row in rows]))
    levels = run.sea.to_frame().iloc[:, columns]
    dims = ("forecast", "lead", "probe")
    leads = step_s * np.arange(1, settings.horizon_steps + 1)
    each = xr.Dataset(
        {
            "error": (dims, np.abs(made.mean - truth)),
            "flat_error": (dims, np.abs(truth - levels.mean().to_numpy())),
            "half_width": (dims, made.half_width),
            "horizon": (("forecast", "probe"), made.horizon_s),
        },
        {"lead": leads, "probe": list(settings.targets)},
    ).isel(probe=recorded)

    absent = [probe for probe in forecaster.probes if probe not in run.columns]
    unscored = [probe for probe, is_recorded in zip(settings.targets, recorded, strict=True) if not is_recorded]
    seen = _share_seen_in_training(forecaster, run, int(recorded.argmax()))
    unfamiliar = float(made.unfamiliar.mean())
    cautions = {
        f"the run lacks {', '.join(absent)} of the forecaster's probes, so they count as lost": absent,
        f"the run has no readings at {', '.join(unscored)}, so they have no score": unscored,
        f"{seen:.0%} of the run repeats the waves that trained the forecaster, so the score is too good": seen,
        f"{unfamiliar:.1%} of the forecasts met a sea unlike the one that the model was trained on": unfamiliar,
    }
    about = {
        "model": forecaster.model,
        **run.about,
        "forecasts": len(rows),
        "hs": usual_height(run.sea.elevation) / run.scale,
        "trained_hs": forecaster.hs / run.scale,
        "unfamiliar_share": unfamiliar,
        "dropped_share": float(made.dropped.any(axis=1).mean()),
        "seen_share": seen,
        "warnings": [*run.warnings, *(text for text, applies in cautions.items() if applies)],
    }
    return _summary(each, run.scale).assign_attrs(about)


def _rows_to_forecast_from(forecaster: "Forecaster", run: Recording, count: int) -> Array:
    """Evenly spread over the rows that have a whole history before them and a whole horizon after."""
    settings = forecaster.settings
    if count < 1:
        raise TidemendError("`forecasts` must be 1 or more")
    rows = np.arange(run.rows_in(settings.history_s), len(run.sea.elevation) - run.rows_in(settings.horizon_s))
    if not len(rows):
        lasts = len(run.sea.elevation) * run.sea.step_s / run.scale**0.5
        needed = (settings.history_s + settings.horizon_s) / run.scale**0.5
        raise TidemendError(
            f"the run lasts {lasts:.1f} s after its start-up, and one history and horizon need over {needed:.1f} s"
        )
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]


def _summary(each: xr.Dataset, scale: float) -> xr.Dataset:
    """Means over the forecasts, at the run's own scale. A lost reading counts in none of them."""
    error, over = each["error"], ("forecast", "lead")
    covered = (error <= each["half_width"]).where(error.notnull())
    trusted = error.where(each["lead"] <= each["horizon"])
    metres = {
        "mae": error.mean(over),
        "flat_sea": each["flat_error"].mean(over),
        "trusted_mae": trusted.mean(over),
        "mae_by_lead": error.mean("forecast"),
    }
    summary = xr.Dataset({name: (values / scale).assign_attrs(units="m") for name, values in metres.items()})
    summary["coverage"] = covered.mean(over)
    summary["horizon"] = (each["horizon"].median("forecast") / scale**0.5).assign_attrs(units="s")
    return summary.assign_coords(lead=("lead", each["lead"].values / scale**0.5, {"units": "s"}))


def _share_seen_in_training(forecaster: "Forecaster", run: Recording, target: int) -> float:
    """The longest overlap in which one target's waves are those of the training, as a share of the run."""
    column = forecaster.gaussian.targets[target]
    on_step = resample(run.sea.elevation[:, [column]], run.sea.step_s, forecaster.step_s)[:, 0]
    new, old = (np.nan_to_num(levels - np.nanmean(levels)) for levels in (on_step, forecaster.trained_on[:, target]))
    in_new, in_old = np.ones(len(new)), np.ones(len(old))
    overlap = correlate(in_new, in_old).round()
    energies = correlate(new**2, in_old) * correlate(in_new, old**2)
    is_same = correlate(new, old) > _SAME_WAVES * np.sqrt(np.abs(energies))
    is_long = overlap >= forecaster.settings.history_steps + forecaster.settings.horizon_steps
    return float(overlap[is_same & is_long].max(initial=0) / len(new))
