"""A time series in CF NetCDF, such as the Copernicus Marine Service's in-situ files."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidemend.catalog.feeds import Stamps, TableFormat
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.readings import Identity, Quality
from tidemend.sources.files import InputFile
from tidemend.sources.local_time import seconds_of
from tidemend.sources.netcdf import NETCDF_ERRORS, SIGNATURES, load_netcdf
from tidemend.sources.parsed import Parsed, Stated, length_unit
from tidemend.sources.table.series import no_such_series, several_series

if TYPE_CHECKING:
    import xarray as xr

NAME = "CF NetCDF"
_STANDARD_NAME = r"(sea|water)_surface_(height|elevation)(_above_\w+)?|sea_level"
_USUAL_NAMES = ("slev", "sea_level", "water_level", "waterlevel", "wl")
_DECIMALS = 5  # single precision leaves noise beyond them
# By the words of a flag's meaning; the first that matches.
_VERDICTS = {
    r"probably_bad|potentially_correctable|suspect|doubt|questionable": Quality.DOUBTFUL,
    r"bad|fail|missing|wrong|erroneous": Quality.BAD,
    r"interpolat|reconstruct|nominal|estimat|infer": Quality.INTERPOLATED,
    r"no_qc|no_quality|not_evaluated|unknown|probably_good|provisional": Quality.PROVISIONAL,
    r"good|pass|correct|changed|accepted": Quality.FINAL,
}
_REAL_TIME, _DELAYED = ("R", "P", "A"), "D"  # P is provisional, and A adjusted in real time
_OCEANSITES = "no_qc good probably_good probably_bad bad changed not_used nominal interpolated missing"


def recognises(file: InputFile) -> bool:
    return file.data.startswith(SIGNATURES)


def read(file: InputFile, given: TableFormat) -> Parsed:
    try:
        return _read(load_netcdf(file.data), given)
    except NETCDF_ERRORS as error:
        raise ValueError(error) from error


def _read(dataset: xr.Dataset, given: TableFormat) -> Parsed:
    import xarray as xr

    for name, wanted in given.where.items():
        dataset = _picked(dataset, name, wanted)
    level = dataset[_level_name(dataset, given)]
    clocks = [each for each in dataset.variables.values() if " since " in str(each.attrs.get("units"))]
    clock = next((each for each in clocks if each.ndim == 1 and each.dims[0] in level.dims and each.size > 1), None)
    if clock is None:
        raise TidemendError(f"its {level.name} lies on no time whose `units` are such as 'days since 1950-01-01'")
    [axis] = clock.dims
    has_values = level.notnull().any([axis])
    if has_values.sum() > 1:
        raise TidemendError(
            f"its {level.name} holds {int(has_values.sum())} series along {', '.join(map(str, has_values.dims))}, "
            "and a source is one. Pick it with `where` (--where)"
        )
    own = dataset.isel(
        dict(zip(has_values.dims, np.unravel_index(has_values.values.argmax(), has_values.shape), strict=True))
    )
    if clock.attrs.get("bounds") in dataset and ": mean" in str(level.attrs.get("cell_methods")):
        stamps = _stamps(clock.values, dataset[clock.attrs["bounds"]].values)
    else:
        stamps = "middle"
    seconds = seconds_of(pd.DatetimeIndex(xr.decode_cf(xr.Dataset({"clock": clock}))["clock"].values))
    units = str(level.attrs.get("units", ""))
    other = f"it gives {level.name} in {units!r}, which is none of m, cm, mm and ft"
    datum = level.attrs.get("sea_level_datum") or dataset.attrs.get("sea_level_datum")
    stated = Stated(
        length_unit(units),
        "UTC",
        position=_position(own),
        datum=datum,
        credit=dataset.attrs.get("institution"),
        identity=_identity(own, given),
        stamps=stamps,
        other_quantity=other if units and not length_unit(units) else "",
    )
    is_timed, values = np.isfinite(seconds), own[level.name].values.astype(float).round(_DECIMALS)
    quality, notes = _quality(own, str(level.name), given)[is_timed], (f"level from {level.name!r}",)
    return Parsed(seconds[is_timed], values[is_timed], np.flatnonzero(is_timed) + 1, stated, quality, notes=notes)


def _texts(variable: xr.DataArray) -> Array:
    cells = (cell.decode("latin-1") if isinstance(cell, bytes) else str(cell) for cell in variable.values.ravel())
    return np.array([cell.strip().removesuffix(".0") for cell in cells], str)


def _picked(dataset: xr.Dataset, name: str, wanted: tuple[str, ...]) -> xr.Dataset:
    """The stations, or the rows, at which a variable has one of the `wanted` values."""
    if name not in dataset.variables or dataset[name].ndim > 1:
        choices = ", ".join(str(each) for each in dataset.variables if dataset[each].ndim <= 1)
        raise TidemendError(f"`where` (--where) names {name!r}, which is none of {choices}")
    texts = _texts(dataset[name])
    is_wanted = np.isin(texts, wanted)
    if not is_wanted.any():
        raise no_such_series(wanted, set(texts.tolist()))
    return dataset.isel(dict.fromkeys(dataset[name].dims, is_wanted))


def _stamps(times: Array, bounds: Array) -> Stamps:
    """Where the `times` of means stand within their `bounds`."""
    if np.array_equal(times, bounds.max(axis=-1)):
        return "end"
    return "start" if np.array_equal(times, bounds.min(axis=-1)) else "middle"


def _identity(dataset: xr.Dataset, given: TableFormat) -> Identity:
    if code := dataset.attrs.get("platform_code"):
        return (("platform", str(code).strip()),)
    for name in (str(name) for name in dataset.variables if dataset[name].attrs.get("cf_role") == "timeseries_id"):
        stations = set(_texts(dataset[name]).tolist())
        if len(stations) == 1:
            return (("platform", stations.pop()),)
        if name not in given.where:
            raise several_series(name, stations)
    return ()


def _level_name(dataset: xr.Dataset, given: TableFormat) -> str:
    wanted = given.level
    series = [str(name) for name, variable in dataset.items() if variable.ndim and variable.dtype.kind in "fiu"]
    standard = [name for name in series if re.fullmatch(_STANDARD_NAME, str(dataset[name].attrs.get("standard_name")))]
    found = [name for name in series if name == wanted] if wanted else standard
    found = found or [name for name in series if not wanted and name.lower() in _USUAL_NAMES]
    if len(found) != 1:
        choices = ", ".join(found or series)
        raise TidemendError(f"cannot tell which variable to read. Set {given.LEVEL_SETTING} to one of {choices}")
    return found[0]


def _quality(dataset: xr.Dataset, level: str, given: TableFormat) -> Array:
    """The worst that any of its flags says."""
    shape = dataset[level].shape
    if given.flag:
        if given.flag not in dataset:
            raise TidemendError(f"`flag` (--flag) names {given.flag!r}, which is not one of its variables")
        return np.where(np.isin(dataset[given.flag], list(map(float, given.good_flags))), Quality.FINAL, Quality.BAD)
    names = [*str(dataset[level].attrs.get("ancillary_variables", "")).split(), f"{level}_QC", "TIME_QC"]
    flags = [dataset[name] for name in names if name in dataset and re.search("(?i)qc|flag|quality", name)]
    flags = [flag for flag in flags if not str(flag.name).endswith("_tests")]  # IOOS's digits for each single test
    verdicts = [_verdicts(flag) for flag in flags if flag.shape == shape and "flag_masks" not in flag.attrs]
    return np.max([np.where(_is_real_time(dataset, level), Quality.PROVISIONAL, Quality.FINAL), *verdicts], axis=0)


def _is_real_time(dataset: xr.Dataset, level: str) -> Array:
    """By Copernicus's mode: that of each value, or else of the variable, or else of the file."""
    usual = dataset[level].attrs.get("data_mode", dataset.attrs.get("data_mode"))
    modes = np.full(dataset[level].shape, str(usual))
    if f"{level}_DM" in dataset and dataset[f"{level}_DM"].shape == modes.shape:
        own = _texts(dataset[f"{level}_DM"])
        modes = np.where(np.isin(own, (*_REAL_TIME, _DELAYED)), own, modes)
    return np.isin(modes, _REAL_TIME)


def _verdicts(flag: xr.DataArray) -> Array:
    meanings = str(flag.attrs.get("flag_meanings", _OCEANSITES)).lower().split()
    codes = flag.attrs.get("flag_values", range(len(meanings)))
    codes = re.findall(r"-?\d+", codes) if isinstance(codes, str) else np.ravel(codes)
    values = flag.values.astype(float)
    verdicts = np.where(np.isnan(values), Quality.PROVISIONAL, Quality.DOUBTFUL)
    for code, meaning in zip(codes, meanings, strict=False):
        matching = (verdict for words, verdict in _VERDICTS.items() if re.search(words, meaning))
        verdicts[values == float(code)] = next(matching, Quality.DOUBTFUL)
    return verdicts


def _position(dataset: xr.Dataset) -> tuple[float, float] | None:
    found = [
        float(np.ravel(each)[0])
        for axis in ("latitude", "longitude")
        for each in [
            variable.values
            for name, variable in dataset.variables.items()
            if variable.size and (variable.attrs.get("standard_name") == axis or str(name).lower() in (axis, axis[:3]))
        ][:1]
    ]
    return (found[0], found[1]) if len(found) == 2 else None
