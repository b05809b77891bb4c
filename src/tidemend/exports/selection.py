"""One product of a station's version, over a span."""

import re
from dataclasses import dataclass
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.catalog.fields import Units
from tidemend.errors import TidemendError
from tidemend.exports.conversion import converted
from tidemend.exports.products import Product
from tidemend.exports.readings import judged_readings
from tidemend.exports.series import hourly_series, stepped_series, with_residual, without_fills
from tidemend.products.harmonic_check import compare
from tidemend.products.means import MOST_MISSING_DAYS, annual_means, mean_levels, usable_level
from tidemend.products.vertical import vertical_scale
from tidemend.records.censoring import Bias
from tidemend.records.flags import Route
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import MINUTES_PER_HOUR, iso, stepped_hours, to_hours, to_times
from tidemend.store.analysis import comparison_group, datum_heights, means_groups
from tidemend.store.fine import load_fine
from tidemend.store.long_term import annual_group
from tidemend.store.reading import has_group, load_group, load_upgraded
from tidemend.store.tide import fitted_tide, tide_of, without_faults

_ABOUT = (
    *("station", "title", "version", "datum", "time_zone", "credit", "fit_for_trends"),
    *("latitude", "longitude", "history"),
)


# Zarr keeps no order among a group's arrays.
_FIRST_COLUMNS = (
    *("mean", "rate", "level", "lower", "upper", "predicted_time", "predicted_level", "annual_maximum", "maximum_time"),
    *(
        "annual_minimum",
        "minimum_time",
        "is_doubted",
        "may_lie_in_gap",
        "observed_share",
        "months",
        "missing_days",
        "observed_hours",
    ),
)
_PHASES = "Greenwich lags in degrees, with UTide's arguments. Its SA and S1 include the Sun's perigee, unlike TICON's"


class EmptySpan(TidemendError):
    """The record has nothing between the start and the end."""


@dataclass(frozen=True)
class Selection:
    product: Product
    start: np.datetime64 | None = None
    end: np.datetime64 | None = None  # not included
    observed_only: bool = False
    step_minutes: int | None = None
    datum: str | None = None  # by default the station's
    units: Units | None = None  # by default metres, and for the trend mm a year
    zone: tzinfo = UTC

    def __post_init__(self) -> None:
        if self.step_minutes and self.product not in ("hourly", "gesla"):
            raise TidemendError("--step goes with the series itself: --product hourly or gesla")
        own_units = {"gesla": "m", "psmsl": "mm"}.get(self.product)
        if own_units and (self.units not in (None, own_units) or self.zone != UTC):
            raise TidemendError(
                f"the {self.product} format is in {own_units} and UTC: leave out --units and --timezone"
            )

    @property
    def has_span(self) -> bool:
        return self.start is not None or self.end is not None


def select(path: Path, wanted: Selection) -> xr.Dataset:
    """The product from one version, with the attributes that every export carries."""
    root, gaps = load_group(path), load_upgraded(path, "gaps").to_dataframe()
    match wanted.product:
        case "hourly" | "gesla":
            dataset = _series(path, root, gaps, wanted)
        case "daily" | "monthly" | "psmsl":
            dataset = _within(_means(path, root, wanted), wanted)
        case "constituents":
            dataset = _constituents(_within(root, wanted), wanted)
        case "readings":
            dataset = _within(judged_readings(path), wanted)
        case "high-low":
            dataset = _within(_by_time(_stored(path, "high_low"), "turn"), wanted)
        case "peaks":
            dataset = _within(_by_time(_stored(path, "peaks"), "peak"), wanted)
        case "annual" | "maxima" | "minima":
            dataset = _within(_by_year(path, wanted), wanted)
        case _:
            dataset = _of_whole_record(path, wanted)
    about = {name: root.attrs[name] for name in _ABOUT if name in root.attrs}
    validated = bool((gaps["validated"] | (gaps["route"] == Route.NONE.label)).all())
    if wanted.product not in ("hourly", "readings"):
        dataset = dataset[sorted([str(name) for name in dataset], key=_place_of_column)]
    dataset = dataset.assign_attrs(about, fills_validated=int(validated), credit=about["credit"] or "not stated")
    units = wanted.units if wanted.product != "psmsl" else None
    tidal = datum_heights(load_group(path, "datums")) if wanted.datum else {}
    scale = vertical_scale(wanted.datum, units or "m", about["datum"], tidal)
    return converted(dataset, scale, with_rates=bool(units))


def _place_of_column(name: str) -> tuple[str, int, str]:
    """Those of a design year come last, and in the order of the others."""
    stem, year = re.fullmatch(r"(.*?)_?(\d{4}|)", name).groups()  # type: ignore[union-attr]
    return year, (*_FIRST_COLUMNS, stem).index(stem), stem


def _within(dataset: xr.Dataset, wanted: Selection) -> xr.Dataset:
    time = dataset["time"].values
    keep = np.ones(len(time), bool)
    if wanted.start is not None:
        keep &= time >= wanted.start
    if wanted.end is not None:
        keep &= time < wanted.end
    if len(time) and not keep.any():
        first, last = np.datetime_as_string(time[[0, -1]], "D")
        raise EmptySpan(f"the span holds nothing: the record runs from {first} to {last}")
    return dataset.isel(time=keep)


def _series(path: Path, root: xr.Dataset, gaps: pd.DataFrame, wanted: Selection) -> xr.Dataset:
    series, hours = hourly_series(root, gaps), to_hours(root["time"].values)
    if minutes := wanted.step_minutes:
        first = max(hours[0], -np.inf if wanted.start is None else float(to_hours(wanted.start)))
        last = min(hours[-1], np.inf if wanted.end is None else float(to_hours(wanted.end)))
        first = np.ceil(round(first * MINUTES_PER_HOUR / minutes, 6)) * minutes / MINUTES_PER_HOUR
        if first > last:
            raise EmptySpan(f"the span holds nothing: the record runs from {iso(hours[0])} to {iso(hours[-1])}")
        steps = to_hours(to_times(stepped_hours(first, last, minutes)))
        series = stepped_series(series, load_fine(path), root["raw"].notnull().values, tide_of(root).tide, steps)
    series = _within(series, wanted)
    if wanted.observed_only:
        was_rejected = root["raw"].notnull() & root["observed"].isnull()
        series = without_fills(series, was_rejected.sel(time=series["time"], method="nearest").values)
    return with_residual(series)


def _means(path: Path, root: xr.Dataset, wanted: Selection) -> xr.Dataset:
    group, dimension = ("daily", "day") if wanted.product == "daily" else ("monthly", "month")
    dataset = load_group(path, group)
    # PSMSL takes no predicted values, whatever the catalog allows.
    if (wanted.observed_only or wanted.product == "psmsl") and not dataset.attrs["withheld"]:
        hours, is_observed = to_hours(root["time"]).astype(int), root["observed"].notnull().values
        level = usable_level(root["filled"].values, root["flag"].values, root["failed_checks"].values, fills_up_to=0)
        means = mean_levels(hours, level, is_observed, tide_of(root).tide, fills_up_to=0, biases=Bias.NONE)
        dataset = means_groups(means)[group]
    if wanted.product == "psmsl":
        dataset = _for_psmsl(dataset, load_group(path, "annual") if has_group(path, "annual") else None)
    return dataset.drop_vars("mean_psmsl", errors="ignore").rename({dimension: "time"})


def _for_psmsl(monthly: xr.Dataset, annual: xr.Dataset | None) -> xr.Dataset:
    annual = annual or annual_group(annual_means(monthly.to_dataframe()), "")
    of_its_year = annual["mean"].sel(year=monthly["month"].dt.year, drop=True).drop_vars("year", errors="ignore")
    rule = f"PSMSL: at most {MOST_MISSING_DAYS['PSMSL']} days missing in a month and 1 month in a year"
    return (
        monthly[["mean_psmsl", "missing_days"]]
        .rename(mean_psmsl="mean")
        .assign(annual_mean=of_its_year.assign_attrs(long_name="mean sea level of the month's year"))
        .assign_attrs(completeness_rule=rule, annual_means_withheld=annual.attrs["withheld"])
    )


def _stored(path: Path, group: str) -> xr.Dataset:
    if not has_group(path, group):
        raise TidemendError(f"this version was made before tidemend gave `{group}`. Run the station again")
    return load_group(path, group)


def _by_time(group: xr.Dataset, dimension: str) -> xr.Dataset:
    group = group.rename({f"{dimension}_time": "time"}).swap_dims({dimension: "time"})
    return group.drop_duplicates("time").sortby("time")


def _by_year(path: Path, wanted: Selection) -> xr.Dataset:
    years = _stored(path, "annual")
    if wanted.product != "annual":
        reason = years.attrs["withheld"]
        years = _stored(path, "extremes" if wanted.product == "maxima" else "low_extremes")
        has_none = years["annual_maximum" if wanted.product == "maxima" else "annual_minimum"].isnull().all()
        about = {"reference_year": years.attrs["reference_year"], "withheld": reason if has_none else ""}
        years = years.drop_dims("return_period").drop_attrs(deep=False).assign_attrs(about)
    starts = (years["year"].values - 1970).astype("datetime64[Y]").astype("datetime64[s]")
    return years.rename(year="time").assign_coords(time=starts)


def _of_whole_record(path: Path, wanted: Selection) -> xr.Dataset:
    if wanted.has_span:
        advice = ". Set `datum_epoch` in the catalog" if wanted.product == "datums" else ""
        raise TidemendError(f"--product {wanted.product} takes no span{advice}")
    dataset = _stored(path, wanted.product.replace("-", "_")).drop_dims("year", errors="ignore")
    if wanted.observed_only and dataset.attrs.get("reconstructed_share"):
        raise TidemendError("these datums rest on short fills too. To do without, publish with `fill: {method: none}`")
    return dataset


def _constituents(root: xr.Dataset, wanted: Selection) -> xr.Dataset:
    """Without a span they are those of the tide table."""
    its = fitted_tide(root) if wanted.has_span else tide_of(root)
    observed, filled = (without_faults(root, name) for name in ("observed", "filled"))
    harmonics = comparison_group(compare(to_hours(root["time"]), observed, filled, its.tide), ["observed", "filled"])
    names = ["frequency", "amplitude", "amplitude_ci", "phase", "phase_ci", "significant"]
    dataset = harmonics[names].sel(series="observed", drop=True)
    if not wanted.observed_only:
        of_filled = harmonics.sel(series="filled", drop=True)
        dataset = dataset.assign(filled_amplitude=of_filled["amplitude"], filled_phase=of_filled["phase"])
    about = {
        "analysed": " to ".join(np.datetime_as_string(root["time"].values[[0, -1]], "m")),
        "mean_level": round(its.tide.mean, LEVEL_DECIMALS),
        "mean_level_is": its.mean_level,
        "phases": _PHASES,
    }
    dataset = dataset.assign(inferred=harmonics["inferred"]).sortby(-dataset["amplitude"])
    return dataset.drop_attrs(deep=False).assign_attrs(about)
