import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from provider_files import (
    ABSENT,
    LEVELS,
    MARKED,
    PROVIDERS,
    TIMES,
    erddap_netcdf,
    gesla,
    noaa,
    text,
    uhslc_monthly,
    usgs,
    zrxp,
)
from support import GAUSSIAN, as_series, command, found, ingested, night, record, refusal, table, write_catalog

import tidemend
from tidemend.catalog.feeds import TableSource, UhslcSource
from tidemend.errors import TidemendError
from tidemend.harmonize.station import harmonize_readings
from tidemend.records.flags import Flag
from tidemend.records.hours import iso, to_hours
from tidemend.records.readings import Quality
from tidemend.sources.files import InputFile
from tidemend.sources.station import read_source


def read(data, **settings):
    """Under a name that says nothing."""
    [readings] = read_source(TableSource(kind="table", path="download", **settings), [InputFile("download", data, "")])
    return readings


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_format_gives_its_own_units_zone_position_datum_sentinel_and_verdicts(name):
    sample = PROVIDERS[name]()
    readings = read(sample.data, **sample.settings)
    np.testing.assert_array_equal(readings.hours, np.delete(to_hours(TIMES), ABSENT))
    np.testing.assert_allclose(readings.level, np.delete(LEVELS, ABSENT), atol=1e-6)
    verdicts = np.zeros(len(TIMES))
    verdicts[MARKED : MARKED + len(sample.verdicts)] = sample.verdicts
    np.testing.assert_array_equal(readings.quality, np.delete(verdicts, ABSENT))
    assert (readings.datum, readings.warnings) == (sample.datum, ())
    assert readings.position == (sample.position and pytest.approx(sample.position, abs=1e-4))


@pytest.mark.parametrize("name", [name for name, make in PROVIDERS.items() if isinstance(make().content, str)])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_format_is_still_known_when_windows_has_saved_it_with_trailing_spaces(name, encoding):
    sample = PROVIDERS[name]()
    clean, saved = (
        read(data, **sample.settings) for data in (sample.data, sample.content.replace("\n", " \r\n").encode(encoding))
    )
    np.testing.assert_array_equal([saved.hours, saved.level, saved.quality], [clean.hours, clean.level, clean.quality])


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (zrxp().content, {"units": "m"}, "level in cm, but `units`.*--ignore-header"),
        (zrxp().content, {"timezone": "UTC"}, r"times in UTC\+1, but `timezone`.*--ignore-header"),
        (zrxp().content + zrxp().content.replace("SANR42", "SANR43"), {}, "several series"),
        (usgs().content.replace("USGS\t1\t2020-03-09", "USGS\t2\t2020-03-09"), {}, "the sites 1, 2"),
        (usgs().content.replace("Discharge, cubic feet per second", "Gage height, feet"), {}, "one of 11_00060"),
        (noaa().content, {"timezone": "UTC"}, "Set `units`"),
        ('{"error": {"message": "No data was found."}}', {}, "No data was found"),
        (noaa().content[:900], {}, "starts as NOAA CO-OPS JSON, but is cut short"),
        (PROVIDERS["dia"]().content[:-90], {}, "do not end at the time that it states"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_refusals_name_the_true_cause(content, settings, message):
    with pytest.raises(TidemendError, match=message):
        read(content.encode(), **settings)


def test_zrxps_own_statuses_count_once_they_are_named():
    data = zrxp().data.replace(b"20200307030000 200", b"20200307030000 255")
    assert np.flatnonzero(~read(data, flag="status", good_flags=200).is_sound).tolist() == [2]


def test_ignore_header_overrules_a_format():
    readings = read(zrxp().data, units="mm", timezone="UTC", ignore_header=True)
    assert (readings.hours[0], readings.level[0]) == (to_hours(TIMES)[1], pytest.approx(LEVELS[0] / 10))


def test_inspect_prints_what_the_provider_stands_by_and_an_entry_that_needs_no_more(tmp_path):
    (tmp_path / "port").write_bytes(gesla().data)
    rows = table(command("inspect", tmp_path / "port", "--rows"))
    np.testing.assert_allclose(rows["level"], np.delete(LEVELS, [ABSENT, *range(MARKED + 1, MARKED + 5)]))
    about, _, entry = command("inspect", tmp_path / "port").partition("\n\n")
    assert "2 values are marked as bad" in about
    assert yaml.safe_load(entry)["stations"]["port"] == {
        "latitude": -17.29,
        "longitude": 123.61,
        "sources": [{"kind": "table", "path": str(tmp_path / "port")}],
    }


def test_inspect_reads_several_files_as_a_run_would(tmp_path):
    series = as_series(to_hours(TIMES), LEVELS)
    series[:40].to_csv(tmp_path / "2023.csv")
    series[30:].to_csv(tmp_path / "2024_provisional.csv")
    arguments = ["inspect", *sorted(tmp_path.iterdir()), "--units", "m", "--timezone", "UTC"]
    shown = command(*arguments)
    assert "72 readings" in shown and "merged 10 repeat(s)" in shown and "marked as provisional" not in shown


def write_gesla(folder, hours, level, marks, **settings):
    header = [line for line in gesla().content.replace("HOURS 8", "HOURS 0").splitlines() if line.startswith("#")]
    lines = zip(as_series(hours, level).items(), marks, strict=True)
    (folder / "port").write_text(text(*header, *(f"{t:%Y/%m/%d %H:%M:%S} {v:.4f} {mark}" for (t, v), mark in lines)))
    write_catalog(
        folder, stations={"port": {"sources": [{"kind": "table", "path": "port"}], "fill": GAUSSIAN, **settings}}
    )


def test_verdicts_reach_the_store_and_no_marked_value_passes_as_good(tmp_path):
    hours, level = record(60)
    marks = np.full(len(hours), "1 1")
    spans = {mark: slice(100 * n, 100 * n + 12) for n, mark in enumerate(["0 1", "3 0", "2 1", "4 0"], 1)}
    for mark, span in spans.items():
        marks[span] = mark
    write_gesla(tmp_path, hours, level, marks)
    night(tmp_path)
    stored = tidemend.open_station(tmp_path / "store", "port")
    flags = {mark: set(stored["flag"].values[span]) for mark, span in spans.items()}
    assert flags == {
        "0 1": {Flag.PROBABLY_GOOD},
        "3 0": {Flag.SUSPECT},
        "2 1": {Flag.RECONSTRUCTED},
        "4 0": {Flag.RECONSTRUCTED},
    }
    np.testing.assert_allclose(stored["raw"], level, atol=1e-6)
    np.testing.assert_array_equal(np.isnan(stored["observed"]), np.isin(marks, ["2 1", "4 0"]))
    readings = tidemend.open_station(tmp_path / "store", "port", group="readings")
    assert pd.Series(readings["quality"]).map(Quality).value_counts().drop(Quality.FINAL).tolist() == [12] * 4

    write_gesla(tmp_path, hours, level, marks, corrections=[{"kind": "accept", "start": iso(hours[0])}])
    night(tmp_path)
    observed = tidemend.open_station(tmp_path / "store", "port")["observed"]
    np.testing.assert_array_equal(np.isnan(observed), marks == "2 1")  # no decision makes it a measurement


@pytest.mark.parametrize("suffix", ["csv", "parquet", "nc"])
@pytest.mark.parametrize("stations", ["port", "--all"])
def test_an_export_that_is_read_again_gives_no_fill_as_an_observation(store, tmp_path, stations, suffix):
    command("export", stations, "--store", store, "-o", tmp_path / f"filled.{suffix}")
    exported = table(command("export", "port", "--store", store))
    again = table(command("inspect", tmp_path / f"filled.{suffix}", "--rows", "--units", "m"))
    assert len(again) == exported["flag"].isin([1, 2]).sum() < len(exported) - 1000


def test_a_file_whose_every_value_is_marked_says_so(tmp_path):
    hours, level = record(60)
    write_gesla(tmp_path, hours, level, ["4 0"] * len(hours))
    with pytest.raises(TidemendError, match="every reading of port is marked as bad"):
        night(tmp_path)


@pytest.mark.parametrize(
    ("name", "own", "other"),
    [
        ("bodc", "P012", "P013"),
        ("noaa", '"id": "1"', '"id": "2"'),
        ("gesla", "NAME Port", "NAME Cape"),
        ("jma", "TB", "CC"),
        ("usgs", "USGS\t1", "USGS\t2"),
        ("usgs_csv", "USGS-01", "USGS-02"),
        ("zrxp", "SANR42", "SANR43"),
        ("dia", "VLISSGN", "HOEKVHLD"),
    ],
)
def test_files_that_name_different_stations_are_not_joined(name, own, other):
    sample = PROVIDERS[name]()
    files = [InputFile("a", sample.data, ""), InputFile("b", sample.content.replace(own, other).encode(), "")]
    with pytest.raises(TidemendError, match="a and b are not of one series: they name the"):
        read_source(TableSource(kind="table", path="a", **sample.settings), files)


@pytest.mark.parametrize(
    ("paths", "options", "said"),
    [
        ("cases/two_stations_*", [], "JMA station 'CC' and 'TB'"),
        ("replies/noaa_water_temperature.json", ["--units=m", "--timezone=UTC"], "no measured water levels"),
        ("providers/ea_archive.csv", ["--units=m"], "its column 'measure' tells apart"),
        ("providers/crms_0002.csv", ["--level=13", "--timezone=UTC"], "times in -06:00, but"),
        ("providers/cdec_martinez.csv", ["--units=m", "--timezone=-08:00"], "level in ft, but"),
        ("providers/smhi_arko.csv", ["--units=m"], "level in cm, but"),
        ("providers/mike_viken.dfs0", [], "DHI's MIKE"),
    ],
)
def test_real_files_that_would_be_misread_are_refused(shared, paths, options, said):
    assert said in refusal("inspect", *sorted(shared.glob(paths)), *options)


def test_noaas_inferred_values_are_no_measurements_in_any_kind_of_file(shared):
    path = shared / "providers" / "noaa_bob_hall_2012.csv"
    frame = pd.read_csv(path)
    hourly = frame.iloc[:, [0, 1, 2, 3, 6]].to_csv(header=["Date Time", "Water Level", "Sigma", "I", "L"], index=False)
    for data in (path.read_bytes().upper(), frame.to_parquet(), hourly.encode()):
        assert (read(data, units="m", timezone="UTC").quality == Quality.ESTIMATED).sum() == 513
    rows = (f'<wl t="{t}" v="{v}" s="{s}" f="{i},0,0,0" q="v"/>' for t, v, s, i in frame.iloc[:, :4].to_numpy())
    as_xml = read(text("<data>", *rows, "</data>").encode(), units="m", timezone="UTC", level="v")
    assert (as_xml.quality == Quality.ESTIMATED).sum() == 513


def test_a_loggers_samples_keep_their_stamps_and_the_catalog_may_say_so_of_averages():
    content, hours = PROVIDERS["toa5"]().content, np.delete(to_hours(TIMES), ABSENT)
    np.testing.assert_array_equal(read(content.replace('"Avg"', '"Smp"').encode(), timezone="UTC").hours, hours + 0.5)
    np.testing.assert_array_equal(read(content.encode(), timezone="UTC", stamps="middle").hours, hours + 0.5)


def netcdf(level_attributes=(), **variables):
    level = ("TIME", LEVELS, {"units": "m", **dict(level_attributes)})
    return xr.Dataset({"SLEV": level, **variables}, {"TIME": TIMES}, {"data_mode": "M"})


def test_copernicus_gives_a_mode_for_each_value():
    dataset = netcdf(SLEV_DM=("TIME", [b"D"] * 40 + [b"R"] * 32)).expand_dims("DEPTH", 1)
    assert read(bytes(dataset.to_netcdf(engine="scipy"))).quality.tolist() == [0] * 40 + [1] * 32


def test_ioos_digits_of_single_tests_are_no_flag():
    qartod = {"flag_values": [1, 4], "flag_meanings": "PASS FAIL"}
    flags = {"h_qc_agg": ("TIME", [1] * 71 + [4], qartod), "h_qc_tests": ("TIME", ["22212111222"] * 72)}
    dataset = netcdf({"ancillary_variables": " ".join(flags)}, **flags)
    assert read(bytes(dataset.to_netcdf(engine="scipy"))).quality.tolist() == [0] * 71 + [4]


def test_cfs_means_stand_in_the_middle_of_their_bounds():
    dataset = netcdf({"cell_methods": "TIME: mean"}, ends=(("TIME", "two"), np.arange(72)[:, None] + [-1.0, 0]))
    dataset["TIME"] = ("TIME", np.arange(72.0), {"units": "hours since 2020-03-07", "bounds": "ends"})
    np.testing.assert_array_equal(read(bytes(dataset.to_netcdf(engine="scipy"))).hours, to_hours(TIMES) - 0.5)


def test_jmas_tide_table_does_not_pass_for_observations():
    def month(centimetres):
        days = zip(
            pd.date_range("2020-03-01", periods=31), centimetres.round().astype(int).reshape(-1, 24), strict=True
        )
        return text(*("".join(f"{cell:3}" for cell in row) + f"{day:%y} 3{day.day:2}TK" for day, row in days)).encode()

    hours = np.arange(31 * 24)
    waves = {12.4206: 50, 12: 24, 23.9345: 25, 25.8193: 20, 327.86: 2, 354.37: 2, 8766: 10}
    tide = 120 + sum(size * np.cos(2 * np.pi * hours / period) for period, size in waves.items())
    with pytest.raises(TidemendError, match="one of JMA's tide tables"):
        read(month(tide))
    assert len(read(month(tide + np.cos(2 * np.pi * hours / 100))).hours) == len(hours)  # a centimetre of weather


@pytest.mark.parametrize(("sensor", "step"), [("PRS", 1), ("RAD", 3), ("ENC", 6), ("PRD", 15)])
def test_each_sensor_of_uhslcs_monthly_file(sensor, step):
    data = uhslc_monthly(PRD=15, PRS=1, RAD=3, ENC=6).encode()
    readings = read(data, level=sensor, ignore_header=sensor == "PRD", missing=[])
    minutes = np.arange(0, 2 * 1440, step)
    np.testing.assert_allclose((readings.hours - to_hours(TIMES[0])) * 60, minutes, atol=1e-6)
    np.testing.assert_allclose(readings.level * 1000, minutes)
    assert set(readings.quality) == {Quality.PROVISIONAL}


@pytest.mark.parametrize(
    ("content", "level", "message"),
    [
        (uhslc_monthly(PRD=15, PRS=6, RAD=6), None, "the sensors RAD, PRS. List each"),
        (uhslc_monthly(PRD=15, RAD=6), "PRD", "PRD is the predicted tide"),
        (uhslc_monthly(RAD=6), "ENC", "it has only RAD"),
        (uhslc_monthly(year=14, RAD=6), None, "imperial units"),
    ],
    ids=["several", "prediction", "absent", "imperial"],
)
def test_what_a_monthly_file_leaves_open_is_not_guessed(content, level, message):
    with pytest.raises(TidemendError, match=message):
        read(content.encode(), level=level)


def test_rows_under_a_broken_header_are_not_given_to_the_sensor_before():
    content = uhslc_monthly(RAD=6, ENC=3).replace("sabENC    PLAT", "sabENC    ?")
    assert len(read(content.encode(), missing=[]).hours) == 2 * 240


def test_inspect_lists_each_monthly_sensor_as_a_source_and_they_judge_each_other(shared, tmp_path):
    entry = command("inspect", shared / "providers" / "uhslc_sabang_ssaba1811.dat").partition("\n\n")[2]
    [station] = yaml.safe_load(entry)["stations"].values()
    assert [source["name"] for source in station["sources"]] == ["RAD", "ENC", "PRS"]
    write_catalog(tmp_path, stations={"port": station})
    station = ingested(tmp_path)
    assert harmonize_readings(station.station, station.series).is_witnessed.mean() > 0.9


def test_uhslcs_hourly_month_and_erddaps_netcdf_are_sources_of_its_kind(shared):
    def series(data, **settings):
        return read_source(UhslcSource(kind="uhslc", path="a", **settings), [InputFile("a", data, "")])

    february = (shared / "providers" / "uhslc_rodrigues_th1052202.dat").read_bytes()
    [both] = series(february + february.replace(b"2022 2", b"2022 3").replace(b"RAD", b"PRS"))
    assert len(both.hours) == 2 * 672
    [month] = series(february)
    assert (len(month.hours), month.level[0], *month.position) == pytest.approx((672, 2.284, -19.68, 63.422))
    research, fast = series(erddap_netcdf())
    np.testing.assert_array_equal(np.r_[research.hours, fast.hours], to_hours(TIMES))
    np.testing.assert_allclose(np.r_[research.level, fast.level], LEVELS)
    assert (len(research.hours), research.position) == (48, pytest.approx((21.3, -157.9)))
    two = erddap_netcdf([57] * 40 + [58] * 32)
    with pytest.raises(TidemendError, match=r"different stations.*`where`"):
        series(two)
    assert len(series(two, where={"uhslc_id": 57})[0].hours) == 40


def test_geslas_doubt_of_the_datum_and_a_drivers_credit_reach_the_store(tmp_path):
    hours, level = record(60)
    as_series(hours, np.cos(hours / 50)).rename("pressure").to_csv(tmp_path / "air.csv")
    drivers = [{"kind": "table", "path": "air.csv", "timezone": "UTC", "credit": "The Met Office"}]
    write_gesla(tmp_path, hours[:1000], level[:1000], ["1 1"] * 1000, drivers=drivers)
    port = tmp_path / "port"
    port.write_text(port.read_text().replace("# NULL", "# OVERALL RECORD QUALITY Possible datum issues\n# NULL"))
    ingested(tmp_path)
    write_gesla(tmp_path, hours[900:], level[900:], ["1 1"] * 540, drivers=drivers)  # only the archive has the doubt
    result = night(tmp_path)
    about = tidemend.open_station(tmp_path / "store", "port").attrs
    assert (about["fit_for_trends"], about["credit"]) == (0, "A Bureau; The Met Office")
    assert any("possible datum issues" in finding.evidence for finding in found(result, "input"))

    write_gesla(tmp_path, hours, level, ["1 1"] * len(hours))
    assert not ingested(tmp_path).series[0].is_datum_doubted
