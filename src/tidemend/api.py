"""What `import tidemend` offers. Each function imports what it needs when it is called, so the import is quick."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tidemend.errors import TidemendError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from tidemend.waves.forecaster import Forecaster

_ONE_CALL_AT_A_TIME = threading.Lock()  # torch's seed and Great Expectations' context belong to the whole process


def reconstruct(
    series: pd.Series | xr.DataArray,
    *,
    latitude: float | None = None,
    neighbours: Mapping[str, pd.Series | xr.DataArray] | None = None,
    drivers: pd.DataFrame | xr.Dataset | None = None,
    corrections: Sequence[Mapping[str, Any]] = (),
    valid_range: tuple[float, float] | None = None,
    checks: Mapping[str, float | bool] | None = None,
    fill: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Check a gauge's readings and fill their gaps, as a run does, with no server, store or file.

    Args:
        series: Levels in metres on any times: sub-hourly, irregular, or with absent rows. Times without a zone are UTC.
        latitude: Degrees north. It is required, for the tide's nodal corrections.
        neighbours: Nearby gauges by name, each like `series`. It is checked against them, and they guide its fills.
        drivers: A column for any of `pressure`, `wind_east` and `wind_north` (or `wind_speed` and `wind_from` in
            degrees), `discharge`, `precipitation` and `modelled_level`: hourly to daily, and in any units.
        corrections: As in a catalog. A finding's `correction` can be passed as it is.
        valid_range: The lowest and the highest level that the gauge can give.
        checks: Thresholds of quality control, as in a catalog.
        fill: The fill settings, as in a catalog.

    Returns:
        The store's hourly variables on `time` (UTC), from the first reading to the last. The attributes `findings`
        and `gaps` are JSON, and hold what the store's do.

    Raises:
        TidemendError: An argument is not what is expected, or the readings fail a gate.
    """
    from threadpoolctl import threadpool_limits

    from tidemend.stages.in_memory import reconstruct_series
    from tidemend.store.hourly import hourly_dataset
    from tidemend.store.station import gaps_group

    if latitude is None:
        raise TidemendError("give the gauge's `latitude` in degrees north, which the tide's nodal corrections need")
    given = {
        "latitude": latitude,
        "corrections": corrections,
        "valid_range": valid_range,
        "checks": checks,
        "fill": fill,
    }
    settings = {name: value for name, value in given.items() if value is not None}
    with (
        _ONE_CALL_AT_A_TIME,
        threadpool_limits(1),
    ):  # as on a run's workers: the order of sums depends on the number of threads
        result = reconstruct_series(series, neighbours, drivers, settings)
    gaps = gaps_group(result.fills.gaps).to_dataframe().to_json(orient="records", date_format="iso", date_unit="s")
    return hourly_dataset(result).assign_attrs(gaps=gaps)


def open_station(
    store: str | Path, station: str, *, group: str | None = None, version: int | None = None
) -> xr.Dataset:
    """Load a station's hourly series, or one of its groups, from the current or a kept version."""
    from tidemend.disk import local_store
    from tidemend.store.versions import Entry

    return Entry(local_store(store), "stations", station).open(group, version=version)


def open_forecaster(store: str | Path, run_id: str, *, version: int | None = None) -> Forecaster:
    """Load the forecaster that did best on a wave run's validation data."""
    from tidemend.disk import local_store
    from tidemend.store.versions import Entry
    from tidemend.store.wave_run import load_forecaster

    return load_forecaster(Entry(local_store(store), "waves", run_id).path(version))
