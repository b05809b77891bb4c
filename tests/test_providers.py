import numpy as np
import pandas as pd
import pytest
import yaml
from provider_files import ABSENT, LEVELS, MARKED, PROVIDERS, TIMES, gesla, noaa, text, usgs, zrxp
from support import GAUSSIAN, as_series, command, night, record, table, write_catalog

import tidemend
from tidemend.catalog.entries import TableSource
from tidemend.errors import TidemendError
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


def test_an_export_that_is_read_again_gives_no_fill_as_an_observation(store, tmp_path):
    command("export", "port", "--store", store, "-o", tmp_path / "filled.csv")
    exported, again = (
        table((tmp_path / "filled.csv").read_text()),
        table(command("inspect", tmp_path / "filled.csv", "--rows", "--units", "m")),
    )
    assert len(again) == exported["flag"].isin([1, 2]).sum() < len(exported) - 1000


def test_a_file_whose_every_value_is_marked_says_so(tmp_path):
    hours, level = record(60)
    write_gesla(tmp_path, hours, level, ["4 0"] * len(hours))
    with pytest.raises(TidemendError, match="every reading of port is marked as bad"):
        night(tmp_path)
