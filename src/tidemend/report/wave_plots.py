"""The wave paper's plots, each beside a flat-sea forecast."""

import numpy as np
import xarray as xr

from tidemend.records.statistics import Z95
from tidemend.report.figures import FILLED, MUTED, OBSERVED, SUSPECT, embedded, figure

_COLOURS = {"gaussian": FILLED, "TiDE": OBSERVED, "LSTM": "#2e8b57"}
_LINES = {"untrimmed": "-", "moderate": "--", "conservative": ":"}


def _literal(name: object) -> str:
    return str(name).replace("$", r"\$")


def examples(root: xr.Dataset, study: xr.Dataset) -> str:
    target = study["target"].values[0]
    one = study.sel(target=target)
    canvas, axes = figure(1.9 * study.sizes["model"] + 0.4, study.sizes["model"], squeeze=False)
    for ax, model in zip(axes[:, 0], study["model"].values, strict=True):
        own, lead = one.sel(model=model), study["lead_s"]
        mean, half = own["example_mean"], own["example_half_width"]
        ax.fill_between(lead, mean - half, mean + half, color=_COLOURS[model], alpha=0.25, linewidth=0)
        ax.plot(lead, mean, color=_COLOURS[model])
        ax.plot(lead, one["example_truth"], color="black", linewidth=0.8, label="truth")
        for horizon in ("moderate", "conservative"):
            ax.axvline(
                own["trimmed_s"].sel(horizon=horizon), color="black", linestyle=_LINES[horizon], label=f"{horizon} τ"
            )
        ax.axvline(min(root["predictable_until"].sel(probe=target), lead[-1]), color=SUSPECT, label="linear theory")
        ax.set(title=f"{model} at {_literal(target)}", ylabel="m")
    axes[-1, 0].set_xlabel("lead (s)")
    canvas.legend(*axes[0, 0].get_legend_handles_labels(), loc="upper right", ncols=4)
    return embedded(canvas)


def horizons(study: xr.Dataset) -> str:
    canvas, axes = figure(2.4, 1, study.sizes["model"], squeeze=False, sharey=True)
    for ax, model in zip(axes[0], study["model"].values, strict=True):
        own = study.sel(model=model)
        ax.violinplot(
            own["tau_s"].values + 0.01 * np.sin(np.arange(study.sizes["forecast"]))[:, None], showmedians=True
        )  # no width has no density
        ax.set_xticks(1 + np.arange(study.sizes["target"]), [_literal(name) for name in study["target"].values])
        for horizon in ("moderate", "conservative"):
            ax.axhline(own["trimmed_s"].sel(horizon=horizon), color="black", linestyle=_LINES[horizon])
        ax.set_title(model)
    axes[0, 0].set(ylabel="τ (s)", ylim=(0, None))
    return embedded(canvas)


def zone(root: xr.Dataset, study: xr.Dataset) -> str:
    slowest, fastest = root.attrs["group_velocity_range"]
    positions, history, targets = (
        root["position"].values,
        root.attrs["history_s"],
        root["position"].sel(probe=study["target"].values),
    )
    canvas, (ax, spectrum) = figure(3.0, 1, 2, width_ratios=[2, 1])
    for position in positions:
        x = np.linspace(position, positions.max() * 1.05, 30)
        begins, ends = (x - position) / slowest - history, (x - position) / fastest
        ax.fill_between(
            x, np.minimum(begins, ends), ends, color=OBSERVED, alpha=max(0.04, 0.5 / len(positions)), linewidth=0
        )
    ax.plot(positions, np.zeros(len(positions)), "v", color="black", label="probes")
    ax.plot(
        targets,
        study["tau_s"].sel(model=root.attrs["served"]).median("forecast"),
        "o",
        color=FILLED,
        label=f"median τ of {root.attrs['served']}",
    )
    ax.set(
        xlabel="distance (m)",
        ylabel="lead (s)",
        ylim=(-10, 1.3 * float(study["lead_s"][-1])),
        title="Linear theory's predictable zone, a shade for each probe",
    )
    ax.legend(loc="upper left")
    density = root["spectrum"].mean("probe")
    spectrum.plot(root["frequency"], density, color=OBSERVED)
    spectrum.set(xlabel="frequency (Hz)", ylabel="m²/Hz", title="Spectrum", xlim=(0, 4 / float(root["tp"].mean())))
    return embedded(canvas)


def lost_inputs(study: xr.Dataset) -> str:
    canvas, axes = figure(4.8, 2, 2, sharey=True)
    for row, window_s in zip(axes, study["window_s"].values, strict=True):
        for ax, horizon in zip(row, ("untrimmed", "moderate"), strict=True):
            part = study[["mae", "flat_sea"]].sel(window_s=window_s, horizon=horizon).mean("target")
            for model in study["model"].values:
                mae = part["mae"].sel(model=model)
                mean, half = mae.mean("trial"), Z95 * mae.std("trial", ddof=1) / np.sqrt(study.sizes["trial"])
                ax.fill_between(study["rho"], mean - half, mean + half, color=_COLOURS[model], alpha=0.25, linewidth=0)
                ax.plot(study["rho"], mean, "o-", color=_COLOURS[model], label=model)
            ax.axhline(part["flat_sea"].mean(), color=MUTED, linestyle="--", label="flat sea")
            ax.set(title=f"{window_s} s windows, {horizon}", xticks=study["rho"].values)
        row[0].set(ylabel="MAE (m)", ylim=(0, None))
    for ax in axes[-1]:
        ax.set_xlabel("ρ, the share of windows lost")
    axes[0, 0].legend(loc=(0.02, 0.6), ncols=2, fontsize=8)
    return embedded(canvas)


def offline(study: xr.Dataset) -> str:
    canvas, axes = figure(2.7, 1, 2, sharey=True)
    for ax, (working, failed) in zip(axes, study["layout"].values.reshape(2, 2), strict=True):
        for model in study["model"].values:
            for layout, line in ((working, "-"), (failed, ":")):
                error = (
                    study["layout_mae"]
                    .sel(model=model, layout=layout)
                    .rolling(origin_s=5, center=True, min_periods=1)
                    .mean()
                )
                ax.plot(study["origin_s"], error, line, color=_COLOURS[model], label=model if line == "-" else None)
        ax.axhline(study["layout_flat_sea"].mean(), color=MUTED, linestyle="--", label="flat sea")
        ax.set(title=f"{working.capitalize()}; dotted with one offline", xlabel="time (s)")
    axes[0].set(ylabel="MAE (m)", ylim=(0, None))
    axes[0].legend(ncols=4, fontsize=8, loc="center", columnspacing=0.8)
    return embedded(canvas)


def shifts(study: xr.Dataset) -> str:
    canvas, ax = figure(2.7)
    for model in study["model"].values:
        for horizon, line in _LINES.items():
            ax.plot(
                study["shift_s"],
                study["shift_mae"].sel(model=model, horizon=horizon),
                line,
                color=_COLOURS[model],
                label=model if line == "-" else None,
            )
    ax.axhline(study["shift_flat_sea"], color=MUTED, linestyle="--", label="flat sea")
    ax.set(
        xlabel="shift of the first two probes (s)",
        ylabel="MAE (m)",
        ylim=(0, None),
        title="Solid untrimmed, dashed moderate, dotted conservative",
    )
    canvas.legend(loc="upper right", ncols=4)
    return embedded(canvas)
