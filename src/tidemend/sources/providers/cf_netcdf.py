"""A time series in CF NetCDF, such as the Copernicus Marine Service's in-situ files."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidemend.catalog.entries import TableFormat
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.local_time import seconds_of
from tidemend.sources.netcdf import NETCDF_ERRORS, SIGNATURES, load_netcdf
from tidemend.sources.parsed import Parsed, Stated, length_unit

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

    level = dataset[_level_name(dataset, given.level)]
    clocks = [each for each in dataset.variables.values() if " since " in str(each.attrs.get("units"))]
    clock = next((each for each in clocks if each.ndim == 1 and each.dims[0] in level.dims and each.size > 1), None)
    if clock is None:
        raise TidemendError(f"its {level.name} lies on no time whose `units` are such as 'days since 1950-01-01'")
    [axis] = clock.dims
    has_values = level.notnull().any([axis])
    if has_values.sum() > 1:
        raise TidemendError(f"its {level.name} holds {int(has_values.sum())} series, and a source is one. Cut one out")
    own = dataset.isel(
        dict(zip(has_values.dims, np.unravel_index(has_values.values.argmax(), has_values.shape), strict=True))
    )
    seconds = seconds_of(pd.DatetimeIndex(xr.decode_cf(xr.Dataset({"clock": clock}))["clock"].values))
    units = str(level.attrs.get("units", ""))
    if units and not length_unit(units) and not given.ignore_header:
        raise TidemendError(f"it gives {level.name} in {units!r}, which is none of m, cm, mm and ft")
    datum = level.attrs.get("sea_level_datum") or dataset.attrs.get("sea_level_datum")
    stated = Stated(length_unit(units), "UTC", None, _position(own), datum, dataset.attrs.get("institution"))
    is_timed, values = np.isfinite(seconds), own[level.name].values.astype(float).round(_DECIMALS)
    quality, notes = _quality(own, str(level.name), given)[is_timed], (f"level from {level.name!r}",)
    return Parsed(seconds[is_timed], values[is_timed], np.flatnonzero(is_timed) + 1, stated, quality, notes=notes)


def _level_name(dataset: xr.Dataset, wanted: str | None) -> str:
    series = [str(name) for name, variable in dataset.items() if variable.ndim and variable.dtype.kind in "fiu"]
    standard = [name for name in series if re.fullmatch(_STANDARD_NAME, str(dataset[name].attrs.get("standard_name")))]
    found = [name for name in series if name == wanted] if wanted else standard
    found = found or [name for name in series if not wanted and name.lower() in _USUAL_NAMES]
    if len(found) != 1:
        choices = ", ".join(found or series)
        raise TidemendError(f"cannot tell which variable is the level. Set `level` (--level) to one of {choices}")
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
    is_real_time = "R" in (dataset[level].attrs.get("data_mode"), dataset.attrs.get("data_mode"))
    verdicts = [_verdicts(flag) for flag in flags if flag.shape == shape and "flag_masks" not in flag.attrs]
    return np.max([np.full(shape, Quality.PROVISIONAL if is_real_time else Quality.FINAL), *verdicts], axis=0)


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
