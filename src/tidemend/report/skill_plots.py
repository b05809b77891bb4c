"""Plots that judge the fills: constituents, skill and training."""

import numpy as np
import xarray as xr

from tidemend.report.figures import FILLED, MUTED, OBSERVED, REJECTED, SERIES_COLOURS, embedded, figure

_METHODS = {
    "fill": "the fill",
    "gaussian": "Gaussian estimate alone",
    "tide_plus_residual": "tide plus straight residual",
    "tide": "tide alone",
    "straight_line": "straight line",
}


def constituents(harmonics: xr.Dataset) -> str | None:
    observed = harmonics.drop_dims("year").sel(series="observed").to_dataframe().sort_values("frequency")
    if observed.empty:
        return None
    canvas, ax = figure(3.0)
    places = np.arange(len(observed)) + 1.5 * np.unique(observed["species"], return_inverse=True)[1]
    millimetres = observed["amplitude"] * 1000
    ax.vlines(places, 0.1, millimetres, colors=np.where(observed["significant"], OBSERVED, "#c5ccd3"), linewidth=5)
    ax.vlines(
        places,
        (millimetres - observed["amplitude_ci"] * 1000).clip(0.1),
        millimetres + observed["amplitude_ci"] * 1000,
        colors="black",
        linewidth=0.8,
    )
    for place, name in zip(places, observed.index, strict=True):
        ax.text(place, 0.09, name, rotation=90, ha="center", va="top", size=6.5)
    for species, at in observed.assign(place=places).groupby("species")["place"].mean().items():
        ax.text(
            at,
            1.02,
            {0: "long period", 1: "diurnal", 2: "semidiurnal"}.get(species, f"{species}/d"),
            ha="center",
            size=8,
            transform=ax.get_xaxis_transform(),
        )
    ax.set(yscale="log", ylim=(0.1, None), xticks=[], xlim=(-1, places[-1] + 1), ylabel="amplitude (mm)")
    ax.yaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    return embedded(canvas)


def complex_errors(comparisons: dict[str, xr.Dataset]) -> str:
    canvas, axes = figure(2.5, 1, len(comparisons), squeeze=False)
    for ax, (title, harmonics) in zip(axes[0], comparisons.items(), strict=True):
        largest = harmonics.isel(constituent=np.argsort(-harmonics["amplitude"].values[0])[:10])
        names, error, limit = (
            largest["constituent"].values,
            largest["complex_error"].values * 1000,
            largest["limit"].values * 1000,
        )
        ax.bar(names, error, color=np.where(error > limit, REJECTED, FILLED))
        ax.plot(names, limit, "_", color="black", markersize=16)
        ax.set(title=f"{title} (black: the limit)", ylabel="complex error (mm)")
    return embedded(canvas)


def m2_by_year(harmonics: xr.Dataset) -> str | None:
    if harmonics.sizes["year"] < 2:
        return None
    canvas, (left, right) = figure(2.1, 1, 2)
    left.plot(harmonics["year"], harmonics["m2_amplitude"] * 1000, "o", color=OBSERVED)
    right.plot(harmonics["year"], np.unwrap(harmonics["m2_phase"], period=360), "o", color=OBSERVED)
    for ax, title in ((left, "M2 amplitude (mm)"), (right, "M2 phase (degrees)")):
        ax.set_title(title)
        ax.locator_params(axis="x", integer=True, nbins=6)
    return embedded(canvas)


def skill_by_length(skill: xr.Dataset) -> str | None:
    if not skill.sizes["gap_hours"]:
        return None
    canvas, ax = figure(3.0)
    for (method, label), colour in zip(_METHODS.items(), SERIES_COLOURS, strict=True):
        ours = method == "fill"
        ax.plot(
            skill["gap_hours"],
            skill["rmse"].sel(estimator=method) * 1000,
            "o-" if ours else "--",
            color=colour,
            linewidth=1 + 1.5 * ours,
            label=label,
        )
    ax.set(xscale="log", yscale="log", xlabel="gap length (hours)", ylabel="RMSE (mm)")
    ax.set_xticks(skill["gap_hours"].values, [str(hours) for hours in skill["gap_hours"].values])
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
    ax.set_xticks([], minor=True)
    canvas.legend(loc="upper right", ncols=5, fontsize=8.5)
    return embedded(canvas)


def training_curves(skill: xr.Dataset) -> str | None:
    """The first network of each scenario: the hybrid's model of all hours, or the paper's for midnight."""
    firsts = {name.partition("_hour")[0]: name for name in skill["network"].values[::-1]}
    if not firsts:
        return None
    canvas, axes = figure(2.2, 1, len(firsts), squeeze=False)
    for ax, name in zip(axes[0], sorted(firsts.values()), strict=True):
        for variable, colour in (("training", MUTED), ("validation", FILLED)):
            ax.plot(
                1 + np.arange(skill.sizes["epoch"]),
                skill[f"{variable}_loss"].sel(network=name),
                ".-",
                color=colour,
                label=variable,
            )
        ax.set(title=name.replace("_", " "), xlabel="epoch")
        ax.locator_params(axis="x", integer=True)
    axes[0, 0].set_ylabel("loss")
    axes[0, -1].legend()
    return embedded(canvas)
