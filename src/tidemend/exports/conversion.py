"""Put a product on another datum, and in other units."""

import xarray as xr

from tidemend.catalog.fields import METRES_IN
from tidemend.products.vertical import VerticalScale
from tidemend.records.harmonized import LEVEL_DECIMALS

# These do not move with the datum. All else that is in metres does.
_LENGTHS = {"residual", "skew_surge", "added", "amplitude", "amplitude_ci", "filled_amplitude", "expected_error"}
_ATTRIBUTES_IN_METRES = {"mean_level", "threshold", "expected_error"}
_RATE = "mm year-1"


def converted(dataset: xr.Dataset, scale: VerticalScale, *, with_rates: bool) -> xr.Dataset:
    """From metres on the station's datum. A rate stays in mm a year, unless it is wanted `with_rates`."""
    dataset = dataset.assign_attrs(scale.attributes)
    if not scale.height and scale.units == "m" and not with_rates:
        return dataset
    for name, variable in dataset.data_vars.items():
        if variable.attrs.get("units") == "m":
            values, units = (scale.length if name in _LENGTHS else scale.level)(variable.values), scale.units
        elif variable.attrs.get("units") == _RATE and with_rates:
            values, units = scale.length(variable.values * METRES_IN["mm"]), f"{scale.units} year-1"
        else:
            continue
        decimals = LEVEL_DECIMALS if variable.dims else 2 * LEVEL_DECIMALS
        dataset[name] = variable.copy(data=values.round(decimals)).assign_attrs(units=units)
    for name in _ATTRIBUTES_IN_METRES & dataset.attrs.keys():
        value = (scale.length if name in _LENGTHS else scale.level)(dataset.attrs[name])
        dataset.attrs[name] = round(value, LEVEL_DECIMALS)
    return dataset
