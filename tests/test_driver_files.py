"""Drivers as agencies deliver them, and their checks."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from provider_files import ABSENT, LEVELS, MARKED, PROVIDERS, TIMES
from support import START, as_series

from tidemend import synthetic
from tidemend.catalog.entries import Station
from tidemend.cli.drivers import driver_entry
from tidemend.errors import TidemendError
from tidemend.harmonize.drivers import as_guides
from tidemend.quality.drivers import faulty_values
from tidemend.records.hours import hour_of, iso, to_hours, to_times
from tidemend.records.readings import Quality
from tidemend.sources.drivers.files import merged, read_driver
from tidemend.sources.files import find_files, read_file

HOURS = START + np.arange(2000)
WEATHER = synthetic.estuary(HOURS).drivers.set_axis(HOURS)


def read(path, position=(4, -9.5), kind="table", **entry):
    driver = {"kind": kind, "path": str(path), **entry}
    sources = [{"kind": "table", "path": "unused"}]
    station = Station(latitude=position[0], longitude=position[1], sources=sources, drivers=[driver])
    files = map(read_file, find_files([str(path)], path.parent))
    return merged([part for file in files for part in read_driver(file, station.drivers[0], station)])


def guides(path, first="2018-01-01", *place, **entry):
    readings = read(path, *place, **entry)
    return {guide.name: guide.values for guide in as_guides(readings, int(hour_of(first)) + np.arange(48)).guides}


def test_ndbcs_two_header_lines_minutes_and_sentinels(tmp_path):
    rows = [f"2018 01 01 {hour:02} 30 270 {5 + hour:4.1f} {1000 + hour:6.1f}" for hour in range(12)]
    rows[6] = "2018 01 01 06 30 999 99.0 9999.0"
    (tmp_path / "buoy.txt").write_text(
        "\n".join(["#YY  MM DD hh mm WDIR WSPD PRES", "#yr  mo dy hr mn degT m/s hPa", *rows])
    )
    columns = {"pressure": "PRES", "wind_speed": "WSPD", "wind_from": "WDIR"}
    found = guides(tmp_path / "buoy.txt", timezone="UTC", columns=columns)
    np.testing.assert_array_equal(found["pressure"][[1, 5, 6, 7, 8]], [1000.5, 1004.5, np.nan, np.nan, 1007.5])
    assert found["wind"][1] == pytest.approx(5.5 + 0j)  # from the west


def test_a_daily_value_stands_for_the_middle_of_its_local_day(tmp_path):
    rows = [f"USGS\t14105700\t2018-01-{day:02}\t{day * 240}\tA" for day in range(1, 20)]
    header = ["# U.S. Geological Survey", "agency_cd\tsite_no\tdatetime\tflow\tflow_cd", "5s\t15s\t20d\t14n\t10s"]
    (tmp_path / "river.rdb").write_text("\n".join(header + rows))
    flow = guides(tmp_path / "river.rdb", timezone="-08:00", columns={"discharge": "flow"})["discharge"]
    np.testing.assert_array_equal(flow[[19, 20, 21, 44]], [np.nan, 240, 250, 480])


def test_dense_readings_are_averaged_and_columns_may_be_named_as_the_quantities(tmp_path):
    minutes = START + np.arange(-5, 200) / 6
    as_series(minutes, np.arange(205) % 6 * 1.0).rename("precipitation").to_csv(tmp_path / "rain.csv")
    assert guides(tmp_path / "rain.csv", timezone="UTC")["precipitation"][:9].tolist() == [2.5] * 9


@pytest.mark.parametrize(
    ("file", "columns", "first", "pressure", "wind"),
    [
        ("knmi_317_borssele.txt", ("P", "FH", "DD"), "2023-06-15T01:00", 10189, (50, 80)),
        (
            "noaa_money_point_2014.csv",
            ("Baro (mb)", "Wind Speed (m/s)", "Wind Dir (deg)"),
            "2014-01-01",
            1025,
            (0.7, 234),
        ),
        ("ndbc_46029_2010.txt", ("PRES", "WSPD", "WDIR"), "2010-01-01", 1007.217, (10.63, 189.1)),
    ],
)
def test_agencies_own_files(shared, file, columns, first, pressure, wind):
    named = dict(zip(("pressure", "wind_speed", "wind_from"), columns, strict=True))
    found = guides(shared / "weather" / file, first, timezone="UTC", columns=named)
    assert found["pressure"][0] == pytest.approx(pressure, abs=0.001)
    assert (abs(found["wind"][0]), np.angle(-1j / found["wind"][0], True) % 360) == pytest.approx(wind, abs=0.1)


def era5(time="valid_time", hours=HOURS[:48]):
    """Its pressure tells the hour, the latitude and the longitude."""
    grid = xr.Dataset(coords={time: to_times(hours), "latitude": [4.25, 4, 3.75], "longitude": [350.25, 350.5, 350.75]})
    pressure = xr.DataArray(np.arange(len(hours)), dims=time) + 1000 * grid["latitude"] + 4 * grid["longitude"]
    return grid.assign(msl=pressure, u10=pressure / 10, v10=-pressure / 10)


def zipped(*datasets):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for number, dataset in enumerate(datasets):
            archive.writestr(f"data_{number}.nc", dataset.to_netcdf())
    return content.getvalue()


OLD = era5("time")
ERA5_FORMS = {
    "new": lambda: era5().assign_coords(expver=("valid_time", ["0001"] * 48)).to_netcdf(),
    "west of Greenwich": lambda: OLD.assign_coords(longitude=OLD["longitude"] - 360).to_netcdf(engine="scipy"),
    "expver": lambda: xr.concat([OLD.head(time=9), OLD.tail(time=39)], "expver", join="outer").to_netcdf(),
    "zip": lambda: zipped(era5()[["msl"]], era5()[["u10", "v10"]]),
    "one point": lambda: era5().sel(latitude=4, longitude=350.5).to_netcdf(),
}


@pytest.mark.parametrize("form", ERA5_FORMS)
def test_era5_is_read_at_the_stations_position(tmp_path, form):
    (tmp_path / "era5.nc").write_bytes(ERA5_FORMS[form]())
    found = guides(tmp_path / "era5.nc", position=(4.05, -9.55), kind="era5")
    np.testing.assert_allclose(found["pressure"], 5402 + np.arange(48))
    np.testing.assert_allclose(found["wind"], found["pressure"] * (0.1 - 0.1j), rtol=1e-6)


@pytest.mark.parametrize(
    ("file", "first", "position", "names"),
    [
        ("era5_msl_u10_v10_queensland.nc", "2023-01-01", (-19.25, 146.83), ["pressure", "wind"]),
        ("era5_new_valid_time.nc", "2025-11-04", (53.87, 8.72), ["wind"]),
        ("era5_old_time_packed.nc", "2018-02-01", (56.54, -61.69), ["wind"]),
    ],
)
def test_the_climate_data_stores_own_files(shared, file, first, position, names):
    found = guides(shared / "weather" / file, first, position, "era5")
    point = xr.load_dataset(shared / "weather" / file).sel(
        latitude=position[0], longitude=position[1], method="nearest"
    )
    assert list(found) == names
    np.testing.assert_allclose(found["wind"][:24], (point["u10"] + 1j * point["v10"])[:24], rtol=1e-6)


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (
            lambda: era5().to_netcdf(),
            {"position": (5, -9.5)},
            "does not cover the station at latitude 5.* 3.75 to 4.25",
        ),
        (lambda: era5().to_netcdf(), {"position": (4, 9.5)}, "does not cover the station"),
        (lambda: era5().to_netcdf(), {"position": (4, None)}, "set its `longitude`"),
        (lambda: era5().to_netcdf(), {"first": "2019-01-01"}, "within the station's time: it runs from 2018-01-01"),
        (lambda: era5(hours=START + 730 * np.arange(9)).to_netcdf(), {}, "every 30 days"),
        (lambda: era5()[["u10"]].to_netcdf(), {}, "a wind is either"),
        (lambda: era5().rename(msl="t2m")[["t2m"]].to_netcdf(), {}, "no values of msl, u10"),
        (lambda: era5().to_netcdf()[:3000], {}, "not a whole ERA5"),
        (lambda: b"GRIB....", {}, "Ask .* for NetCDF"),
        (lambda: b"time,p\n2018-01-01 00:00,1\n", {"kind": "table"}, "say with `columns`"),
        (lambda: b"time,p\n2018-01-01 00:00,1\n", {"kind": "table", "columns": {"pressure": "Baro"}}, "'time', 'p'"),
        (lambda: b"time,p\n2018-01-01 00:00,1\n", {"kind": "table", "columns": {"pressure": "p"}}, "time zone"),
    ],
)
def test_a_file_that_will_not_do_says_why(tmp_path, content, arguments, message):
    (tmp_path / "file.nc").write_bytes(content())
    with pytest.raises(TidemendError, match=message):
        guides(tmp_path / "file.nc", **{"kind": "era5"} | arguments)


def left_out(quantity, series):
    return np.flatnonzero(np.any(list(faulty_values(quantity, series).values()), axis=0)).tolist()


@pytest.mark.parametrize("unit", [1, 100, 0.02953])
def test_spikes_dead_loggers_and_stuck_sensors_go_in_any_unit_and_a_cyclone_stays(unit):
    pressure = WEATHER["pressure"].to_numpy() - 70 * np.exp(-np.abs(np.arange(2000) - 1500) / 6)
    pressure[100] += 15
    pressure[300:400] = 0
    pressure[600:700] = pressure[600]
    expected = [100, *range(300, 400), *range(600, 700)]
    assert left_out("pressure", pd.Series(pressure * unit, HOURS)) == expected


def test_999_is_a_pressure_where_others_lie_around_it_and_a_flash_flood_is_no_spike():
    pressure = (WEATHER["pressure"] - WEATHER["pressure"].iloc[50] + 999).round(1)
    pressure.iloc[[7, 8]] = 9999, -999
    assert left_out("pressure", pressure) == [7, 8]
    flow = WEATHER["discharge"][::24].to_numpy().copy()
    flow[30:34] += [20_000, 6000, 2000, 500]
    flow[60] *= 100
    assert left_out("discharge", pd.Series(flow, HOURS[::24])) == [60]


def test_the_option_of_fill_becomes_a_catalog_entry(tmp_path):
    assert driver_entry(f"{tmp_path}/a,b.nc") == {"kind": "era5", "path": f"{tmp_path}/a,b.nc"}
    assert driver_entry(f"{tmp_path}/met.csv,pressure=P, hPa,time=day,hour") == {
        "kind": "table",
        "path": f"{tmp_path}/met.csv",
        "time": ["day", "hour"],
        "columns": {"pressure": "P, hPa"},
    }


def test_the_option_takes_a_credit_and_the_rows_of_a_long_table():
    assert driver_entry("/a.nc,credit=ECMWF") == {"kind": "era5", "path": "/a.nc", "credit": "ECMWF"}
    assert driver_entry("/a.csv,where=site=A,where=code=60")["where"] == {"site": ["A"], "code": ["60"]}


def test_usgs_own_zone_counts_for_a_driver_too(shared):
    path, columns = shared / "providers" / "usgs_11337080_threemile.rdb", {"discharge": "176623_00060"}
    for zone in ("UTC", None):
        assert iso(read(path, timezone=zone, columns=columns).series["discharge"].index[0]) == "2019-03-01T08:00:00Z"


@pytest.mark.parametrize("name", ["copernicus", "noaa", "usgs", "toa5", "zrxp", "geojson", "xml", "parquet"])
def test_any_format_of_levels_gives_a_driver_without_its_marked_values(tmp_path, name):
    columns = {"copernicus": "SLEV", "noaa": "v", "usgs": "12_62620", "toa5": "Level_Avg", "parquet": "raw"}
    sample = PROVIDERS[name]()
    (tmp_path / "file").write_bytes(sample.data)
    settings = {"timezone": sample.settings.get("timezone"), "columns": {"modelled_level": columns.get(name, "value")}}
    series = read(tmp_path / "file", **settings).series["modelled_level"]
    marked = [MARKED + n for n, verdict in enumerate(sample.verdicts) if verdict in (Quality.DOUBTFUL, Quality.BAD)]
    np.testing.assert_array_equal(series.index, np.delete(to_hours(TIMES), [ABSENT, *marked]))
    assert np.corrcoef(series, np.delete(LEVELS, [ABSENT, *marked]))[0, 1] == pytest.approx(1)


def test_noaas_wind_and_open_meteos_columns(tmp_path, shared):
    rows = [
        {"t": f"2018-01-01 {hour:02}:00", "s": "5", "d": "270", "dr": "W", "f": f"0,{hour // 9}"} for hour in range(10)
    ]
    (tmp_path / "wind.json").write_text(json.dumps({"metadata": {"id": "1"}, "data": rows}))
    wind = guides(tmp_path / "wind.json", timezone="UTC", columns={"wind_speed": "s", "wind_from": "d"})["wind"]
    np.testing.assert_allclose(wind[:10], [5] * 9 + [np.nan], atol=1e-6)
    flood = read(shared / "replies" / "open_meteo_flood.json", columns={"discharge": "river_discharge"})
    assert flood.series["discharge"].to_dict() == {hour_of("2023-01-01T12"): 23.72, hour_of("2023-01-02T12"): 22.77}


def test_knmis_trace_of_rain_is_no_gap(tmp_path):
    rows = [f"  260,20180101,{hour:5},{[0, -1, 12][hour % 3]:5}" for hour in range(1, 25)]
    (tmp_path / "knmi.txt").write_text("\n".join(["# STN,YYYYMMDD,   HH,   RH", *rows]))
    rain = guides(tmp_path / "knmi.txt", timezone="UTC", columns={"precipitation": "RH"})["precipitation"]
    assert rain[1:7].tolist() == [0, 12, 0] * 2


@pytest.mark.parametrize("is_land", [True, False])
def test_era5_lands_daily_sums_become_the_rain_of_each_hour(tmp_path, is_land):
    rain = pd.Series(np.arange(48) % 11 // 7 * 0.002, HOURS[:48])
    given = rain.groupby((rain.index - 1) // 24).cumsum() if is_land else rain
    dataset = era5().assign(tp=lambda grid: grid["msl"] * 0 + given.to_numpy()[:, None, None])
    (tmp_path / "era5.nc").write_bytes(dataset.to_netcdf())
    np.testing.assert_allclose(guides(tmp_path / "era5.nc", kind="era5")["precipitation"][1:], rain[1:], atol=1e-8)


def test_pressures_at_sea_level_and_at_the_surface_are_not_spliced(tmp_path):
    surface = era5(hours=HOURS[48:96]).rename(msl="sp")
    (tmp_path / "both.zip").write_bytes(zipped(era5(), era5().rename(msl="sp") - 900))
    np.testing.assert_allclose(guides(tmp_path / "both.zip", kind="era5")["pressure"], 5402 + np.arange(48))
    (tmp_path / "1.nc").write_bytes(era5().to_netcdf())
    (tmp_path / "2.nc").write_bytes(surface.to_netcdf())
    with pytest.raises(TidemendError, match="pressure variables 'msl' and 'sp'"):
        guides(tmp_path / "*.nc", kind="era5")


def test_the_climate_data_stores_zip_of_csv_with_its_credit(tmp_path):
    point = era5().sel(latitude=4, longitude=350.5).to_dataframe()[["u10", "v10", "msl", "latitude", "longitude"]]
    with zipfile.ZipFile(tmp_path / "era5.zip", "w") as archive:
        archive.writestr("reanalysis.csv", point.to_csv())
    np.testing.assert_allclose(guides(tmp_path / "era5.zip", kind="era5")["pressure"], 5402 + np.arange(48))
    assert "Copernicus Climate Change Service" in read(tmp_path / "era5.zip", kind="era5").credit
    with pytest.raises(TidemendError, match="does not cover the station"):
        guides(tmp_path / "era5.zip", position=(5, -9.5), kind="era5")


def test_a_loggers_averaged_speed_and_sampled_direction_stay_one_wind(tmp_path):
    rows = [f"2018-01-01 {hour:02}:00,5,270,{1000 + hour}" for hour in range(12)]
    (tmp_path / "met.dat").write_text(
        "\n".join(["TOA5,Port", "TIMESTAMP,WS,WD,BP", "TS,m/s,deg,hPa", ",Avg,Smp,Smp", *rows])
    )
    found = guides(
        tmp_path / "met.dat", timezone="UTC", columns={"wind_from": "WD", "wind_speed": "WS", "pressure": "BP"}
    )
    assert (found["wind"][3], found["pressure"][3]) == (pytest.approx(5), 1003)


def test_a_format_with_one_value_does_not_give_it_for_another_column(tmp_path):
    (tmp_path / "dover.txt").write_bytes(PROVIDERS["bodc"]().data)
    with pytest.raises(TidemendError, match="names 'Residual', but its format has one column: 'value'"):
        read(tmp_path / "dover.txt", columns={"modelled_level": "Residual"})


def test_broken_xml_is_named_as_such_after_the_same_process_has_read_era5(tmp_path):
    (tmp_path / "era5.nc").write_bytes(era5().to_netcdf())
    read(tmp_path / "era5.nc", kind="era5")
    (tmp_path / "air.xml").write_text("<a><b></a>")
    with pytest.raises(TidemendError, match="not a readable XML file"):
        read(tmp_path / "air.xml", columns={"pressure": "b"})
