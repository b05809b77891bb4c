"""What the archive makes of files that are now read otherwise than when their readings came."""

import shutil

import numpy as np
import pytest
from provider_files import text
from support import NO_FILL, as_series, ingested, outcome, record, write_catalog, write_table

import tidemend
from tidemend.errors import TidemendError
from tidemend.records.readings import Quality
from tidemend.store.archive import Archive

HOURS, LEVEL = record(40)
PRESSURE = (1010 + 9 * np.sin(HOURS / 37)).round(1)
EARLIER, ROLLED = slice(0, 600), slice(300, 700)
LIVE = {"kind": "table", "path": "live.csv", "units": "m", "timezone": "UTC"}
AIR = {"kind": "table", "path": "air.csv", "timezone": "UTC", "columns": {"pressure": "1_00025"}}


def enter(folder, source=LIVE, **entry):
    write_catalog(folder, stations={"port": {"latitude": 4, "sources": [source], "fill": NO_FILL, **entry}})


def write(path, span, values, header, row):
    lines = (row.format(time=time, value=value) for time, value in as_series(HOURS[span], values[span]).items())
    path.write_text(text(*header, *lines))


def archive_as_an_earlier_release(folder):
    """It took every stamp as it stood, and kept no note of that."""
    ingested(folder)
    archive = Archive(folder / "store", "port")
    index = archive.index()
    for source in index.sources:
        source.method_version = 4
        source.descriptions = {name: type(each)(name=each.name) for name, each in source.descriptions.items()}
    archive.commit(index)


@pytest.mark.parametrize("span", [EARLIER, ROLLED, slice(600, 700)], ids=["the same", "rolled", "only new"])
def test_a_loggers_archived_averages_move_with_those_in_its_file(tmp_path, span):
    write_table(tmp_path / "live.csv", HOURS[EARLIER], LEVEL[EARLIER])
    enter(tmp_path)
    archive_as_an_earlier_release(tmp_path)
    write(tmp_path / "live.csv", span, LEVEL, ["TOA5,Port", "TIMESTAMP,Level", "TS,m", ",Avg"], "{time},{value}")
    for _ in range(2):  # and only once
        station = ingested(tmp_path, retrain=True)
        np.testing.assert_array_equal(station.series[0].hours, HOURS[: span.stop] - 0.5)
        np.testing.assert_array_equal(station.series[0].level, LEVEL[: span.stop])
    assert not [finding for finding in station.findings if finding.is_open]
    assert len(tidemend.open_archive(tmp_path / "store", "port").query("batch == 1")) == 600


def test_a_drivers_archived_values_move_to_its_own_zone_once_and_the_run_says_so(tmp_path):
    write_table(tmp_path / "live.csv", HOURS, LEVEL)
    write(tmp_path / "air.csv", EARLIER, PRESSURE, ["time,1_00025"], "{time},{value}")
    enter(tmp_path, drivers=[AIR])
    archive_as_an_earlier_release(tmp_path)
    header = ["agency_cd\tsite_no\tdatetime\ttz_cd\t1_00025\t1_00025_cd", "5s\t15s\t20d\t6s\t14n\t10s"]
    write(tmp_path / "air.csv", ROLLED, PRESSURE, header, "USGS\t1\t{time}\tPST\t{value}\tA")
    assert "moved by +480 minutes" in " ".join(outcome(tmp_path).warnings)
    for _ in range(2):
        pressure = ingested(tmp_path).drivers[0].series["pressure"]
        np.testing.assert_array_equal(pressure.index, HOURS[:700] + 8)
        np.testing.assert_allclose(pressure, PRESSURE[:700], rtol=1e-6)
        shutil.rmtree(tmp_path / "store" / "archive")  # the version then starts it again


def test_noaas_archived_values_get_their_verdicts(tmp_path):
    write_table(tmp_path / "live.csv", HOURS[EARLIER], LEVEL[EARLIER])
    enter(tmp_path)
    archive_as_an_earlier_release(tmp_path)
    write(
        tmp_path / "live.csv", slice(590, 700), LEVEL, ["Date Time, Water Level, Sigma, I, L"], "{time},{value},0,1,0"
    )
    assert ingested(tmp_path).series[0].quality.tolist() == [Quality.FINAL] * 590 + [Quality.ESTIMATED] * 110


def test_saying_where_the_stamps_stand_moves_the_archived_readings_and_unsaying_it_moves_them_back(tmp_path):
    enter(tmp_path)
    for span in (EARLIER, ROLLED):
        write_table(tmp_path / "live.csv", HOURS[span], LEVEL[span])
        ingested(tmp_path)
    for source, hours_later in ((LIVE | {"stamps": "start"}, 0.5), (LIVE, 0)):
        enter(tmp_path, source)
        np.testing.assert_array_equal(ingested(tmp_path).series[0].hours, HOURS[:700] + hours_later)


def test_a_file_of_another_station_does_not_continue_the_archive(tmp_path):
    enter(tmp_path)
    write(tmp_path / "live.csv", EARLIER, LEVEL, ["Station: Dover", "time,level"], "{time},{value}")
    ingested(tmp_path)
    write(tmp_path / "live.csv", slice(600, 700), LEVEL, ["Station: Calais", "time,level"], "{time},{value}")
    with pytest.raises(TidemendError, match=r"station 'Dover' and 'Calais'.*--accept-revision"):
        ingested(tmp_path)
    assert len(ingested(tmp_path, accept_revision=True).series[0].hours) == 700
