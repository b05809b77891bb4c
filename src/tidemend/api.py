"""What `import tidemend` offers. Each function imports what it needs when it is called, so the import is quick."""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tidemend.errors import TidemendError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from tidemend.stages.station import Result
    from tidemend.waves.forecaster import Forecaster

_ONE_CALL_AT_A_TIME = threading.Lock()  # torch's seed and Great Expectations' context belong to the whole process


def reconstruct(
    series: pd.Series | pd.DataFrame | xr.DataArray,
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
            A DataFrame has a column for each sensor of the gauge, in order of precedence. They judge each other, and
            the first sets the datum.
        latitude: Degrees north. It is required, for the tide's nodal corrections.
        neighbours: Nearby gauges by name, each a single series. It is checked against them, and they guide its fills.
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
    from tidemend.store.hourly import hourly_dataset
    from tidemend.store.station import gaps_group

    settings = {"corrections": corrections, "valid_range": valid_range, "checks": checks, "fill": fill}
    result = _run(series, latitude, neighbours, drivers, settings)
    gaps = gaps_group(result.fills.gaps).to_dataframe().to_json(orient="records", date_format="iso", date_unit="s")
    return hourly_dataset(result).assign_attrs(gaps=gaps)


def analyse(
    series: pd.Series | pd.DataFrame | xr.DataArray,
    *,
    latitude: float | None = None,
    datum_epoch: tuple[int, int] | None = None,
    extremes: Mapping[str, Any] | None = None,
    neighbours: Mapping[str, pd.Series | xr.DataArray] | None = None,
    corrections: Sequence[Mapping[str, Any]] = (),
    valid_range: tuple[float, float] | None = None,
    checks: Mapping[str, float | bool] | None = None,
) -> dict[str, xr.Dataset]:
    """Check a gauge's readings, and derive the products from its observations. Nothing is filled.

    Args:
        datum_epoch: The first and the last year of the datums. By default the record's latest 19.
        extremes: The `distribution`, the `known_peaks` and the `design_years` of the return levels, as in a catalog.

    The other arguments, and the errors, are those of `reconstruct`.

    Returns:
        The `hourly` variables, and the store's groups `daily`, `monthly`, `annual`, `trend`, `datums`, `high_low`,
        `extremes`, `low_extremes`, `peaks` and `harmonics`.
    """
    from tidemend.products.analysis import Analysis
    from tidemend.store.analysis import analysis_groups
    from tidemend.store.hourly import hourly_dataset

    settings: dict[str, Any] = {"corrections": corrections, "valid_range": valid_range, "checks": checks}
    settings |= {"datum_epoch": datum_epoch, "extremes": extremes}
    result = _run(series, latitude, neighbours, None, settings | {"fill": {"method": "none"}})
    assert isinstance(result.analysis, Analysis)
    return {"hourly": hourly_dataset(result), **analysis_groups(result.analysis)}


def _run(series: object, latitude: float | None, neighbours: object, drivers: object, given: dict[str, Any]) -> Result:
    from threadpoolctl import threadpool_limits

    from tidemend.stages.in_memory import reconstruct_series

    if latitude is None:
        raise TidemendError("give the gauge's `latitude` in degrees north, which the tide's nodal corrections need")
    settings = {name: value for name, value in given.items() if value is not None} | {"latitude": latitude}
    # As on a run's workers: the order of sums depends on the number of threads.
    with _ONE_CALL_AT_A_TIME, threadpool_limits(1):
        return reconstruct_series(series, neighbours, drivers, settings)


def predict(
    station: xr.Dataset | Mapping[str, xr.Dataset],
    start: str | datetime | None = None,
    end: str | datetime | None = None,
    *,
    timezone: str = "UTC",
    step: str | None = None,
    datum: str | None = None,
    units: str = "m",
) -> pd.DataFrame:
    """A station's tide table. Not for navigation.

    Args:
        station: What `reconstruct`, `analyse` or `open_station` gave.
        start: By default the start of today.
        end: Not included. By default a week after the start.
        timezone: That of the result, and of a start or an end that has none.
        step: Such as "10min", for the level at that step in place of the high and low waters.
        datum: A tidal datum such as "LAT". Or a name and the metres by which its zero lies above the station's, such
            as "NAVD88=0.75". By default the station's own.
        units: "m", "cm", "mm" or "ft".

    Returns:
        `time`, `level`, and without a step whether the `tide` is high or low. Its `attrs` give the mean
        level that it stands on, and its expected error.
    """
    import xarray as xr

    from tidemend.catalog.zones import moment, parse_zone
    from tidemend.products.tide_table import tide_table
    from tidemend.products.vertical import vertical_scale
    from tidemend.records.hours import hour_of, step_minutes
    from tidemend.store.analysis import datum_heights
    from tidemend.store.tide import tide_of

    hourly = station.get("hourly") if isinstance(station, dict) else station
    if not isinstance(hourly, xr.Dataset) or "findings" not in hourly.attrs:
        raise TidemendError("expected a station as `reconstruct`, `analyse` or `open_station` gives it")
    try:
        zone = parse_zone(timezone)
    except ValueError as error:
        raise TidemendError(str(error)) from None
    first = moment(str(start or datetime.now(zone).date()), zone)
    span = hour_of(first), hour_of(moment(str(end), zone) if end else first + timedelta(weeks=1))
    datums = station.get("datums") if isinstance(station, dict) else None
    tidal = datum_heights(datums) if datums is not None else json.loads(hourly.attrs.get("datums", "{}"))
    scale = vertical_scale(datum, units, hourly.attrs["datum"], tidal)
    minutes = step_minutes(step) if step else None
    return tide_table(tide_of(hourly), hourly.attrs, span, zone=zone, step_minutes=minutes, scale=scale)


def open_station(
    store: str | Path, station: str, *, group: str | None = None, version: int | None = None
) -> xr.Dataset:
    """Load a station's hourly series, or one of its groups, from the current or a kept version."""
    from tidemend.disk import local_store
    from tidemend.store.versions import Entry

    return Entry(local_store(store), "stations", station).open(group, version=version)


def open_network(store: str | Path, stations: Sequence[str] | None = None) -> xr.Dataset:
    """The hourly variables of several stations as one lazy Dataset. A station's values are read when they are needed.

    Args:
        store: The store's folder.
        stations: Their ids. By default all that are published.

    Returns:
        The variables of `open_station` on `station` and `time`, as Dask arrays. Beyond a station's record its levels
        are NaN, and its flag is 9. Each station is on its own `datum`, which is a coordinate beside its `title`,
        `latitude`, `longitude`, `credit`, `fit_for_trends` and `version`. It keeps to the versions
        that are current when it is opened.
    """
    from tidemend.disk import local_store
    from tidemend.store.network import network_dataset
    from tidemend.store.versions import station_paths

    return network_dataset(station_paths(local_store(store), [stations] if isinstance(stations, str) else stations))


def open_archive(store: str | Path, station: str) -> pd.DataFrame:
    """Every row of a station's archive, those that were superseded or wait unused too.

    Returns:
        A row for each value that ever arrived, in the order of arrival within each source. docs/archive.md has the
        columns.
    """
    import pandas as pd

    from tidemend.disk import local_store
    from tidemend.store.archive import Archive
    from tidemend.store.versions import Entry

    archive = Archive(local_store(store), Entry(Path(store), "stations", station).id)
    tables = [
        pd.DataFrame(rows).assign(source=source.name, series=series, batch=number, use=batch.use)
        for source in archive.index().sources
        for number, batch in enumerate(archive.batches(source), 1)
        for series, rows in archive.read(batch.tables).items()
    ]
    if not tables:
        raise TidemendError(f"{store} has archived nothing of {station}. A run of that station starts its archive")
    return pd.concat(tables, ignore_index=True)


def open_forecaster(store: str | Path, run_id: str, *, version: int | None = None) -> Forecaster:
    """Load the forecaster that did best on a wave run's validation data."""
    from tidemend.disk import local_store
    from tidemend.store.versions import Entry
    from tidemend.store.wave_run import load_forecaster

    return load_forecaster(Entry(local_store(store), "waves", run_id).path(version))
