"""What the archive makes of files that roll, change or break, and of edits of the catalog. Only ingest runs here."""

import re
import time

import numpy as np
import pandas as pd
import pytest
import yaml
from support import as_series, command, ingested, record, refusal, with_gaps, write_catalog, write_table

import tidemend
from tidemend import synthetic
from tidemend.errors import TidemendError
from tidemend.harmonize.station import harmonize_readings
from tidemend.records.archived import State
from tidemend.records.hours import iso
from tidemend.records.readings import Quality
from tidemend.store.archive import Archive

HOURS, LEVEL = record(120)
TABLE = {"kind": "table", "units": "m", "timezone": "UTC"}
LIVE = TABLE | {"path": "live.csv"}
STORED, ROLLED = slice(0, 2000), slice(1000, 2024)
OTHER_PORT = (synthetic.sea_level(HOURS + 1003, seed=5) * 1.5).round(3)
AIR = {"kind": "table", "path": "air.csv", "timezone": "UTC", "columns": {"pressure": 2}}
PRESSURE = synthetic.estuary(HOURS).drivers["pressure"].round(1).to_numpy()


class Port:
    """A station whose first night has read `STORED` from live.csv."""

    def __init__(self, folder):
        self.folder, self.store = folder, folder / "store"
        self.write(STORED)
        self.night()

    def write(self, span, level=LEVEL, hours=HOURS, file="live.csv"):
        write_table(self.folder / file, hours[span], level[span])

    def night(self, *sources, accept_revision=False, **entry):
        write_catalog(self.folder, stations={"port": {"latitude": 4, "sources": list(sources or [LIVE])} | entry})
        return ingested(self.folder, accept_revision=accept_revision)

    def refusal(self, *sources, **entry):
        with pytest.raises(TidemendError) as caught:
            self.night(*sources, **entry)
        return str(caught.value)

    def rows(self):
        return tidemend.open_archive(self.store, "port")

    def forget(self, source, *options):
        return command("forget", "port", "--source", source, "--store", self.store, "--yes", *options)


@pytest.fixture
def port(tmp_path):
    return Port(tmp_path)


@pytest.fixture
def rolled(port):
    port.write(ROLLED)
    port.night()
    return port


def said(station):
    return " ".join([*(finding.evidence for finding in station.findings), *station.series[0].warnings])


def raw(station):
    return harmonize_readings(station.station, station.series).raw


def quoted(message, after):
    """What a message says to put into the catalog."""
    return yaml.safe_load(re.search(f"{after} `(.*?)`", message)[1])


@pytest.mark.parametrize("held", [ROLLED, slice(0, 500), np.r_[0:700, 1444:2024], slice(2000, 2024)])
def test_readings_that_leave_a_file_stay_in_use(port, held):
    port.write(held)
    station = port.night()
    gone = np.setdiff1d(HOURS[STORED], HOURS[held])
    np.testing.assert_array_equal(station.series[0].level, LEVEL[: max(2000, np.arange(9999)[held][-1] + 1)])
    np.testing.assert_array_equal(station.series[0].kept_hours, gone)
    assert f"the archive gives {len(gone):,} reading(s)" in said(station)


def test_a_night_adds_only_what_is_new_and_changes_no_batch(port):
    def batches():
        return {path.name: path.read_bytes() for path in (port.store / "archive" / "port").glob("*.gz")}

    before = batches()
    port.write(slice(0, 2024))
    port.night(), port.night()
    assert batches().items() > before.items()
    assert port.rows().groupby("batch").size().tolist() == [2000, 24]


@pytest.mark.parametrize("held", [STORED, ROLLED, slice(1976, 2024)])
@pytest.mark.parametrize(
    ("level", "late", "cause"),
    [
        ((LEVEL / 0.3048).round(3), 0, "by a factor of 3.28"),
        ((LEVEL + 0.04).round(3), 0, r"by \+0.040 m, as if on another zero"),
        (LEVEL, 1, "stamped 1 h later"),
        (LEVEL, -0.5, "stamped 0.5 h earlier"),
        (OTHER_PORT, 0, "another station"),
    ],
    ids=["feet", "zero", "hour", "half an hour", "station"],
)
def test_a_large_revision_is_archived_and_waits_with_its_cause_until_accepted(port, held, level, late, cause):
    port.write(held, level, HOURS + late)
    named = cause if held.stop - held.start > 100 else ""
    assert re.search(f"{named}.*--accept-revision", port.refusal())
    np.testing.assert_array_equal(port.rows().query("use == 'waiting'")["value"], level[held])
    station = port.night(accept_revision=True)
    [accepted] = station.series
    np.testing.assert_array_equal(accepted.level[-48:], level[held][-48:])
    assert len(accepted.hours) == pytest.approx(held.stop, abs=1)
    assert not [finding for finding in station.findings if finding.is_open]
    np.testing.assert_array_equal(port.rows().query("batch == 1")["value"], LEVEL[STORED])


def test_another_stations_file_is_refused_even_without_an_overlap(port):
    port.write(slice(2100, None), OTHER_PORT)
    assert "do not overlap the stored ones, and miss their tide" in port.refusal()
    port.write(slice(2100, None))
    assert len(port.night().series[0].hours) == len(HOURS) - 100


def test_a_contradiction_goes_on_waiting_after_it_has_rolled_off_and_is_then_taken_whole(port):
    higher = (LEVEL + 0.3).round(3)
    for first in (1900, 1980, 2060):
        port.write(slice(first, first + 120), higher)
        assert "another zero" in port.refusal()
    np.testing.assert_array_equal(
        port.night(accept_revision=True).series[0].level, np.r_[LEVEL[:1900], higher[1900:2180]]
    )


def test_a_wrong_file_that_was_put_right_is_not_taken_by_a_later_consent(port):
    port.write(STORED, OTHER_PORT)
    port.refusal()
    port.write(ROLLED)
    port.night()
    port.write(ROLLED, (LEVEL + 0.3).round(3))
    np.testing.assert_array_equal(port.night(accept_revision=True).series[0].level[:1000], LEVEL[:1000])


def test_a_revision_of_final_readings_is_open_until_it_is_accepted_or_undone(port):
    higher = (LEVEL + 0.06 * ((HOURS[1000] <= HOURS) & (HOURS[1480] > HOURS))).round(3)
    port.write(STORED, higher)
    station = port.night()
    [finding] = station.findings
    np.testing.assert_array_equal(station.series[0].level, higher[STORED])
    assert (finding.kind, finding.is_open, finding.size) == ("revision", True, 0.06)
    assert (finding.start, finding.end) == (iso(HOURS[1000]), iso(HOURS[1480]))
    assert port.rows().groupby("batch")["value"].sum().round(3).tolist() == [
        LEVEL[STORED].sum().round(3),
        higher[1000:1480].sum().round(3),
    ]
    port.write(slice(1900, 2024), higher)
    assert finding in port.night().findings
    assert finding not in port.night(corrections=[finding.dismissal]).findings
    port.write(slice(0, 2024))
    assert not port.night().findings


def test_rounding_is_no_revision_but_small_steps_add_up(port):
    port.write(STORED, LEVEL.round(2))
    assert not port.night().findings
    kinds = []
    for step in (1, 2):
        port.write(STORED, (LEVEL + 0.004 * step).round(3))
        kinds.append([finding.kind for finding in port.night().findings])
    assert kinds == [[], ["revision"]]


def test_provisional_readings_may_be_relevelled_promoted_and_withdrawn(tmp_path, uhslc):
    def night(level, final_hours):
        uhslc.put("h057", HOURS, level, last_research_hour=HOURS[final_hours - 1])
        return ingested(tmp_path)

    source = {"kind": "uhslc", "id": 57, "tier": "fast"}
    write_catalog(tmp_path, stations={"port": {"sources": [source]}}, uhslc_url=uhslc.url)
    night(LEVEL, 500)
    station = night(with_gaps(LEVEL + 0.06 * (HOURS[500] <= HOURS), (900, 1), (2500, 1)), 2000)
    research, provisional = station.series
    assert (len(research.hours), len(provisional.hours)) == (1999, len(HOURS) - 1999)
    assert provisional.hours[provisional.quality == Quality.BAD].tolist() == HOURS[[900, 2500]].tolist()
    assert not [finding for finding in station.findings if finding.is_open]
    with pytest.raises(TidemendError, match="another station"):
        night(OTHER_PORT, 2000)


def test_new_settings_may_revise_what_the_files_hold_but_not_beside_readings_that_they_do_not(port):
    local = LIVE | {"timezone": "+01:00"}
    station = port.night(local)
    np.testing.assert_array_equal(station.series[0].hours, HOURS[STORED] - 1)
    assert not station.findings
    port.night()
    port.write(ROLLED)
    assert "999 older readings are only in the archive" in port.refusal(local)
    port.write(ROLLED, (LEVEL * 100).round(1))
    np.testing.assert_allclose(port.night(LIVE | {"units": "cm"}).series[0].level, LEVEL[:2024])


def test_a_value_that_is_now_read_as_missing_leaves_the_record_but_not_the_archive(port):
    station = port.night(LIVE | {"missing": [float(LEVEL[7])]})
    assert LEVEL[7] not in station.series[0].level
    assert LEVEL[7] in port.rows()["value"].values


def test_a_source_that_leaves_the_catalog_is_kept_or_forgotten_and_no_other_is_touched(rolled):
    rolled.write(slice(2100, 2148), file="staff.csv")
    rolled.night(LIVE, TABLE | {"path": "staff.csv", "offset": 0})
    (rolled.folder / "staff.csv").unlink()
    message = rolled.refusal()
    assert "no longer lists staff.csv, of which the archive holds 48 reading(s)" in message
    kept = rolled.night(LIVE, quoted(message, "with the source") | {"offset": 0})
    assert [len(series.kept_hours) for series in kept.series] == [1000, 48]

    arguments = re.search("`tidemend (forget .*?)`", message)[1].split()
    asked = refusal(*arguments, "--store", rolled.store)
    assert re.search(r"removes 48 reading\(s\) .* of staff.csv(?s:.*)Remove them\?", asked)
    assert "staff.csv" in rolled.rows()["source"].values
    command(*arguments, "--store", rolled.store, input="y\n")
    assert set(rolled.rows()["source"]) == {"live.csv"}
    assert len(list((rolled.store / "archive" / "port").glob("*.gz"))) == 2
    np.testing.assert_array_equal(raw(rolled.night()), LEVEL[:2024])


def test_a_source_whose_hours_another_covers_may_leave_and_come_back(rolled):
    staff = TABLE | {"path": "staff.csv"}
    rolled.write(slice(100, 200), LEVEL + 1, file="staff.csv")
    rolled.night(LIVE, staff)
    assert len(rolled.night().series) == 1
    rolled.write(slice(200, 300), LEVEL + 1, file="staff.csv")
    assert len(rolled.night(LIVE, staff).series[1].hours) == 200


def test_forget_takes_a_span_and_says_what_the_files_will_bring_back(rolled):
    told = rolled.forget("live.csv", "--start", iso(HOURS[990]), "--end", iso(HOURS[1005]))
    assert re.search(r"removes 15 reading(?s:.*)10 of them were no longer(?s:.*)5 were still there", told)
    np.testing.assert_array_equal(raw(rolled.night()), with_gaps(LEVEL[:2024], (990, 10)))
    options = ("--store", rolled.store, "--yes")
    assert "it has 'live.csv'" in refusal("forget", "port", "--source", "lvie.csv", *options)
    assert "none in that span" in refusal("forget", "port", "--source", "live.csv", "--end", "2001-01-01", *options)
    assert "no station prot" in refusal("forget", "prot", "--source", "live.csv", *options)


@pytest.mark.parametrize("first_new", [1700, 2024])
def test_a_new_gauges_offset_does_not_move_the_old_readings_and_the_correction_is_offered(rolled, first_new):
    level = (LEVEL + 1.5 * (HOURS[first_new] <= HOURS)).round(3)
    rolled.write(slice(1500, 2024), level)
    rolled.night(accept_revision=True)
    rolled.write(slice(1600, 2100), level)
    message = rolled.refusal(LIVE | {"offset": -1.5})
    assert "would move 1,600 reading(s)" in message
    correction = quoted(message, "add the correction")
    np.testing.assert_allclose(raw(rolled.night(corrections=[correction])), LEVEL[:2100], atol=1e-6)
    np.testing.assert_allclose(raw(rolled.night(LIVE | {"offset": -1.5}, accept_revision=True)), level[:2100] - 1.5)


def test_an_offset_may_move_readings_that_the_files_all_hold(port):
    np.testing.assert_allclose(raw(port.night(LIVE | {"offset": -1.5})), LEVEL[STORED] - 1.5, atol=1e-6)


def test_a_source_put_first_does_not_move_the_record_to_its_zero(rolled):
    rolled.write(slice(0, 300), LEVEL + 0.8, file="old.csv")
    old = TABLE | {"path": "old.csv"}
    assert "by +0.800 m" in rolled.refusal(old, LIVE)
    np.testing.assert_allclose(raw(rolled.night(old, LIVE | {"datum": "CD"}, datum="CD")), LEVEL[:2024], atol=1e-6)


def test_a_source_put_first_on_the_night_that_the_file_is_renamed_takes_nothing_of_it(rolled):
    rolled.write(slice(0, 300), LEVEL + 0.8, file="old.csv")
    rolled.write(slice(1024, 2048), file="renamed.csv")
    station = rolled.night(TABLE | {"path": "old.csv", "offset": -0.8}, TABLE | {"path": "renamed.csv"})
    assert [len(series.hours) for series in station.series] == [300, 2048]
    np.testing.assert_allclose(raw(station), LEVEL[:2048], atol=1e-6)


def test_a_new_path_in_doubt_is_refused_with_the_line_to_add_and_its_nights_are_not_lost(rolled):
    moved = TABLE | {"path": "2019.csv"}
    for first in (2024, 2048):
        rolled.write(slice(first, first + 24), file="2019.csv")
        message = rolled.refusal(moved)
    rolled.write(slice(2072, 2096), file="2019.csv")
    np.testing.assert_array_equal(raw(rolled.night(moved | quoted(message, "add"))), LEVEL[:2096])
    assert set(rolled.rows()["source"]) == {"live.csv"}


def test_a_name_may_be_given_changed_and_dropped(rolled):
    for named in ({"name": "radar"}, {"name": "north radar"}, {}):
        assert len(rolled.night(LIVE | named).series[0].hours) == 2024
        assert set(rolled.rows()["source"]) == {named.get("name", "live.csv")}


def test_two_columns_of_one_file_keep_their_own_readings_in_any_order(tmp_path):
    def night(span, *columns):
        table = pd.DataFrame({"a": as_series(HOURS, LEVEL), "b": as_series(HOURS, LEVEL + 1).round(3)})
        table[span].to_csv(tmp_path / "live.csv")
        sources = [LIVE | {"level": column, "offset": -1 * (column == "b")} for column in columns]
        write_catalog(tmp_path, stations={"port": {"latitude": 4, "sources": sources}})
        return [(len(series.hours), series.level[0]) for series in ingested(tmp_path).series]

    night(STORED, "a")
    assert night(ROLLED, "a", "b")[0] == (2024, LEVEL[0])
    assert night(slice(1500, 2048), "b", "a") == [(1048, round(LEVEL[1000] + 1, 3)), (2048, LEVEL[0])]


def test_a_second_column_does_not_inherit_the_path_of_one_that_gets_a_name(port):
    table = pd.DataFrame({"level": as_series(HOURS, LEVEL), "spare": as_series(HOURS, LEVEL + 1).round(3)})
    first = LIVE | {"level": "level"}
    port.night(first)
    table[2000:2048].to_csv(port.folder / "live.csv")
    station = port.night(first | {"name": "main"}, LIVE | {"level": "spare"})
    assert [len(series.hours) for series in station.series] == [2048, 48]


def test_one_file_may_be_listed_twice(port):
    for _ in range(2):
        assert [len(series.hours) for series in port.night(LIVE, LIVE | {"credit": "the port"}).series] == [2000, 2000]


def test_a_correction_does_not_pass_to_another_source_with_the_order(rolled):
    rolled.write(ROLLED, file="staff.csv")
    staff, correction = TABLE | {"path": "staff.csv"}, {"kind": "reject", "source": 2, "end": "2018-03-01"}
    rolled.night(LIVE, staff, corrections=[correction])
    named = correction | quoted(rolled.refusal(staff, LIVE, corrections=[correction]), "Write")
    station = rolled.night(staff, LIVE, corrections=[named])
    assert harmonize_readings(station.station, station.series).source[[1100, 2000]].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("entry", "path", "span", "cause"),
    [
        ({"latitude": 51}, "live.csv", slice(2100, 2200), "another place"),
        ({"latitude": 51}, "theirs.csv", STORED, "another place"),
        ({}, "theirs.csv", STORED, "no longer lists"),
    ],
)
def test_another_catalog_cannot_use_the_id_for_another_gauge(port, entry, path, span, cause):
    port.write(span, OTHER_PORT, file=path)
    assert cause in port.refusal(TABLE | {"path": path}, **entry)
    assert np.isin(OTHER_PORT[span], port.rows()["value"]).all()
    port.write(slice(2000, 2024))
    np.testing.assert_array_equal(raw(port.night()), LEVEL[:2024])


def test_a_wrong_position_may_be_mended(rolled):
    assert rolled.night(latitude=-4).latitude == -4


def test_a_stamp_in_the_future_is_named_and_stays_out_when_its_time_comes(tmp_path, monkeypatch):
    now = time.time() // 3600
    hours, level = np.r_[now - 48 : now, now + 480], LEVEL[:49]
    write_catalog(
        tmp_path, stations={"port": {"latitude": 4, "sources": [write_table(tmp_path / "a.csv", hours, level)]}}
    )
    station = ingested(tmp_path)
    assert len(station.series[0].hours) == 48
    assert f"{iso(hours[-1])} on a.csv line 50" in said(station)

    def later(*arguments):
        rows = as_rows(*arguments)
        rows["arrived"] += np.timedelta64(21, "D")
        return rows

    as_rows = tidemend.sources.delivering.as_rows
    monkeypatch.setattr("tidemend.sources.delivering.as_rows", later)
    write_table(tmp_path / "a.csv", np.r_[hours, now + 100], LEVEL[:50])
    assert ingested(tmp_path).series[0].hours[-2:].tolist() == [now - 1, now + 100]


def test_a_clock_that_runs_days_ahead_is_mended_by_a_correction(tmp_path):
    entry = {
        "latitude": 4,
        "sources": [write_table(tmp_path / "a.csv", time.time() // 3600 + np.arange(72), LEVEL[:72])],
    }
    write_catalog(tmp_path, stations={"port": entry})
    assert len(ingested(tmp_path).series[0].hours) == 25
    write_catalog(tmp_path, stations={"port": entry | {"corrections": [{"kind": "clock", "add_minutes": -72 * 60}]}})
    assert len(ingested(tmp_path).series[0].hours) == 72


def test_misdated_days_leave_the_record_when_the_file_is_mended(port):
    port.write(slice(0, 2048), hours=HOURS - 1024 * 168 * (HOURS[2000] <= HOURS))
    assert port.night().series[0].hours[0] < HOURS[0]
    port.write(slice(500, 2072))
    np.testing.assert_array_equal(raw(port.night()), LEVEL[:2072])
    assert (port.rows()["state"] == State.SUPERSEDED).sum() == 48


def test_an_old_campaign_stays_when_its_file_goes(port):
    port.write(slice(0, 48), OTHER_PORT, HOURS - 1024 * 168, file="live_1998.csv")
    port.night(TABLE | {"path": "live*.csv"})
    (port.folder / "live_1998.csv").unlink()
    port.write(slice(0, 2048))
    assert len(port.night(TABLE | {"path": "live*.csv"}).series[0].hours) == 2096


@pytest.mark.parametrize("text", ["", "\n", "time,level\n", "time,le", "\ufefftime,level\r\n"])
def test_a_new_file_without_readings_does_not_fail_the_station(port, text):
    (port.folder / "live_2.csv").write_text(text)
    station = port.night(TABLE | {"path": "live*.csv"})
    assert (len(station.series[0].hours), said(station)) == (2000, "live_2.csv holds no readings yet")


def test_a_broken_file_fails_the_station_and_the_other_files_and_sources_are_archived(port):
    (port.folder / "live_2.csv").write_text("<html>Bad gateway</html>")
    port.write(slice(2000, 2024))
    port.write(slice(0, 99), file="staff.csv")
    sources = (
        TABLE | {"path": "lost.csv"},
        TABLE | {"path": "live*.csv", "name": "live.csv"},
        TABLE | {"path": "staff.csv"},
    )
    for _ in range(2):
        assert re.search("no file matches .*lost.csv; live_2.csv", port.refusal(*sources))
    assert port.rows().groupby("source")["time"].nunique().to_dict() == {"live.csv": 2024, "staff.csv": 99}


@pytest.fixture
def driven(port):
    for span in (STORED, ROLLED):
        port.write(span, PRESSURE, file="air.csv")
        port.night(drivers=[AIR])
    return port


def pressure(station):
    return station.drivers[0].series["pressure"].to_numpy()


@pytest.mark.parametrize("edit", [{"missing": [-1]}, {"name": "barometer"}, {"path": "moved.csv"}, {"path": "a*.csv"}])
def test_an_edit_of_a_rolling_drivers_entry_keeps_its_history(driven, edit):
    for file in ("air.csv", "moved.csv"):
        driven.write(slice(1500, 2048), PRESSURE, file=file)
    assert not driven.night().drivers
    np.testing.assert_array_equal(pressure(driven.night(drivers=[AIR | edit])), PRESSURE[:2048])


def test_a_driver_in_doubt_is_refused_with_the_line_to_add(driven):
    driven.write(slice(2024, 2048), PRESSURE, file="moved.csv")
    moved = AIR | {"path": "moved.csv"}
    named = moved | quoted(driven.refusal(drivers=[moved]), "add")
    np.testing.assert_array_equal(pressure(driven.night(drivers=[named])), PRESSURE[:2048])


def test_a_driver_in_other_units_waits_and_is_never_mixed_with_the_old_values(driven):
    driven.write(slice(1500, 2048), PRESSURE * 100, file="air.csv")
    np.testing.assert_array_equal(pressure(driven.night(drivers=[AIR])), PRESSURE[:2024])
    np.testing.assert_allclose(pressure(driven.night(drivers=[AIR], accept_revision=True)), 100 * PRESSURE[1500:2048])


@pytest.mark.parametrize("how", ["deleted", "one bit"])
@pytest.mark.parametrize("pattern", ["index.json", "*.gz"])
def test_a_damaged_archive_is_named_and_never_taken_for_an_empty_one(rolled, pattern, how):
    path = next((rolled.store / "archive" / "port").glob(pattern))
    content = path.read_bytes()
    path.unlink()
    if how == "one bit":
        at = content.find(b"live.csv") if pattern == "index.json" else 99
        path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    assert "is damaged" in rolled.refusal()
    assert "0 archive(s) are whole, and 1 damaged" in refusal("verify", "--store", rolled.store)
    path.write_bytes(content)
    assert len(rolled.night().series[0].hours) == 2024


def test_an_archive_of_a_later_format_is_refused(port):
    archive = Archive(port.store, "port")
    archive.commit(archive.index().model_copy(update={"format_version": 99}))
    assert "needs a newer tidemend" in port.refusal()


def test_two_rain_gauges_are_not_taken_for_one_because_most_hours_are_dry(port):
    def rain(seed):
        return np.random.default_rng(seed).exponential(1, len(HOURS)).round(1) * (HOURS % 100 < 10)

    entry = AIR | {"columns": {"precipitation": 2}}
    port.write(STORED, rain(0), file="air.csv")
    port.night(drivers=[entry])
    port.write(ROLLED, rain(1), file="hill.csv")
    station = port.night(drivers=[entry | {"path": "hill.csv"}])
    np.testing.assert_array_equal(station.drivers[0].series["precipitation"], rain(1)[ROLLED])
