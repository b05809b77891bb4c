"""Fetching from services, all acted out by a local server."""

import json
import logging
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fake_services import KEY, NO_DATA, NO_ROWS, NOW, FakeServices, sea
from support import GAUSSIAN, Watching, as_series, command, ingested, night, refusal, write_catalog

import tidemend
from tidemend.catalog.entries import Catalog
from tidemend.catalog.loading import load_catalog
from tidemend.errors import TidemendError
from tidemend.flows.run import Run
from tidemend.flows.turns import run_catalog
from tidemend.records.hours import hour_of, iso, to_times
from tidemend.records.readings import Quality
from tidemend.sources import web
from tidemend.stages.executor import Inline
from tidemend.stages.progress import listener
from tidemend.store.ingesting import read_archive
from tidemend.updates.decision import Request

SINCE = NOW - 60 * 24
IOC = {"kind": "ioc", "code": "abcd", "sensor": "rad"}
NOAA = {"kind": "noaa", "id": 8454000}
ERDDAP = {
    "kind": "erddap",
    "url": "URL/erddap",
    "dataset": "gauges",
    "level": "sea_level",
    "where": {"station_id": "W 1"},
}
MONTHLY = {"kind": "table", "url": "URL/{year}/{month}.csv", "units": "m", "timezone": "UTC"}
WEATHER = {"kind": "open_meteo"}
EACH = pytest.mark.parametrize("source", [IOC, NOAA, ERDDAP], ids=lambda source: source["kind"])


class Port:
    def __init__(self, folder, services):
        self.folder, self.store, self.services = folder, folder / "store", services

    def entry(self, *sources, **settings):
        sources = [{"since": iso(SINCE)} | source for source in sources]
        return json.loads(json.dumps({"sources": sources, **settings}).replace("URL", self.services.url))

    def write(self, *sources, **settings):
        write_catalog(self.folder, stations={"port": self.entry(*sources, **settings)})

    def night(self):
        """Its readings and the warnings. The server's list of requests starts anew."""
        self.services.asked.clear()
        archived = Run(load_catalog(self.folder / "catalog.yaml"), self.folder, self.store, Inline()).archived("port")
        if archived.problem:
            raise TidemendError(archived.problem)
        return read_archive(archived), " ".join(archived.warnings)

    def put_months(self, until):
        hours = np.arange(SINCE, until, dtype=float)
        for month, level in as_series(hours, sea(hours)).groupby(to_times(hours).astype("M8[M]")):
            self.services.files[f"/{month:%Y/%m}.csv"] = level.to_csv()


@pytest.fixture
def port(tmp_path, services):
    return Port(tmp_path, services)


def only(path, *answer):
    return lambda asked: path in asked.path + asked.query and answer


def for_readings(answer):
    """A fault of every request but those for lists."""
    return lambda asked: not any(word in asked.path + asked.query for word in ("stationlist", "info")) and answer(asked)


def test_a_short_catalog_gives_a_filled_station_with_weather_and_its_second_night_asks_for_little(port, services):
    services.end, services.holes = NOW - 24, [(NOW - 900, NOW - 870)]
    port.write({"kind": "ioc", "code": "abcd", "since": iso(NOW - 100 * 24)}, drivers=[WEATHER], fill=GAUSSIAN)
    progress = []
    token = listener.set(lambda label, doing, share: progress.append(doing))
    night(port.folder, draws=True)
    listener.reset(token)
    assert sum(doing.startswith("fetching ioc abcd prs, 20") for doing in progress) >= 4
    root = tidemend.open_station(port.store, "port")
    assert (root.attrs["latitude"], root.attrs["longitude"], set(root["flag"].values)) == (4, 9.6, {2, 8})
    assert np.abs(root["filled"] - sea(np.arange(NOW - 100 * 24, NOW - 23))).max() < 0.1
    assert set(tidemend.open_archive(port.store, "port")["source"]) == {"ioc abcd rad", "ioc abcd prs", "open_meteo"}
    exported = command("export", "port", "--store", port.store)
    for text in (exported, (port.store / "reports" / "stations" / "port.html").read_text()):
        assert "doi:10.14284/482. Not for commercial use" in text and "Weather data by" in text
    assert '<a href="https://open-meteo.com/"' in text

    services.end = NOW
    services.asked.clear()
    assert night(port.folder).record.hours[-1] == NOW
    assert len(services.asked) <= 2 * 3
    assert (
        min(hour_of(each.values.get("timestart") or each.values["start_date"]) for each in services.asked) > NOW - 950
    )


def test_the_sensors_keep_their_order_when_a_better_one_comes_and_take_the_entrys_corrections(port, services):
    services.sensors = ["prs"]
    corrections = [{"kind": "reject", "source": 1}, {"kind": "accept", "source": "pier prs"}]
    port.write({"kind": "ioc", "code": "abcd", "name": "pier"}, corrections=corrections)
    port.night()
    services.sensors = ["rad", "prs"]
    shutil.rmtree(port.store / "cache")
    station = port.night()[0].station
    assert station.source_names == ["pier prs", "pier rad"]
    assert [correction.source for correction in station.corrections] == ["pier prs", "pier rad", "pier prs"]
    shutil.rmtree(port.store / "cache")
    services.fault = only("", 503, "")
    assert len(port.night()[0].series) == 2


def test_noaa_gives_hours_before_1996_and_its_verdicts(port):
    port.write(NOAA | {"since": "1994-06-01", "until": "1996-01-20"})
    [series] = port.night()[0].series
    assert set(np.diff(series.hours[series.hours <= hour_of("1996-01-01")])) == {1, 2}
    assert np.median(np.diff(series.hours[series.hours >= hour_of("1996-01-01")])) == pytest.approx(0.1)
    np.testing.assert_array_equal(series.quality == Quality.ESTIMATED, series.hours % 500 == 0)
    np.testing.assert_allclose(series.level, sea(series.hours), atol=1e-9)
    port.night()
    assert not port.services.asked


def test_preliminary_levels_are_fetched_again_until_they_are_verified(port, services):
    port.write(NOAA)
    for _ in range(4):
        [series] = port.night()[0].series
        np.testing.assert_array_equal(series.quality == Quality.PROVISIONAL, series.hours >= NOW - 500)
    assert len(services.asked) == 2
    services.verified_until = NOW + 1
    station, _ = port.night()
    np.testing.assert_allclose(station.series[0].level, sea(station.series[0].hours), atol=1e-9)
    assert not station.findings
    services.verified_until = NOW - 500
    assert Quality.PROVISIONAL not in port.night()[0].series[0].quality
    assert len(services.asked) == 1


def test_erddap_takes_units_position_flags_and_licence_from_its_metadata(port):
    port.write(ERDDAP)
    station, _ = port.night()
    [series] = station.series
    np.testing.assert_allclose(series.level, sea(series.hours), atol=1e-9)
    assert not (series.hours % 1).any() and station.station.position == (4, -9.5)
    assert [set(series.quality[series.hours % 500 == n]) for n in range(5)] == [{0}, set(), {1}, {2}, {4}]
    assert series.credit == "Port Autonome d'Écosse, ERDDAP dataset gauges. Its licence: Free to use, if you cite us."


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (ERDDAP | {"where": {}}, "Pick one with `where`"),
        (ERDDAP | {"level": "tide"}, "no variable tide; it has time, station_id"),
        (ERDDAP | {"units": "m"}, "in mm, and the catalog says m"),
        (ERDDAP | {"dataset": "other"}, "HTTP 404: No"),
        (IOC | {"code": "blri"}, "code 'blri' not found"),
        (IOC | {"sensor": "bat"}, "measures no level"),
        ({"kind": "ioc", "code": "blri"}, "no station with the code blri"),
        (IOC | {"key": "${UNSET}"}, "UNSET is not set"),
        (IOC | {"key": "abc123"}, r"write \$\{NAME\} here"),
        (MONTHLY | {"url": "URL/a.csv?api_key=abc123"}, "holds a key or a password"),
        (MONTHLY | {"url": "http://127.0.0.1:8o80/a.csv"}, "Port could not be cast"),
        (MONTHLY | {"url": "URL/{month}.csv"}, "may hold {year}"),
        (MONTHLY, "has no readings in the time"),
    ],
)
def test_a_wrong_entry_is_told_by_its_cause(port, source, said):
    port.write(source)
    with pytest.raises(TidemendError, match=said) as caught:
        port.night()
    assert "abc123" not in str(caught.value)


def cut_short(services):
    def fault(asked):
        status, body = services.answer(asked)
        text = body if isinstance(body, str) else json.dumps(body)
        return status, text[: len(text) // 2].rstrip("\n0123456789")

    return fault


@EACH
def test_no_bad_reply_erases_or_changes_a_reading_even_if_the_cache_is_lost(port, services, source):
    port.write(source)
    [before] = port.night()[0].series
    nothing = {"ioc": (200, []), "noaa": (200, NO_DATA), "erddap": (404, NO_ROWS)}[source["kind"]]
    errors = [
        (200, "<html>Down for <b>maintenance</b></html>"),
        (200, [{"error": "Incorrect code"}]),
        (200, {"error": {"message": "Something else"}}),
        (200, "null"),
        (200, '[{"slevel": 1', {"Content-Length": 999}),
        (403, {"message": "Forbidden"}),
        (504, ""),
    ]
    for fault in [*(lambda _, each=each: each for each in [nothing, *errors]), cut_short(services)]:
        services.fault = for_readings(fault)
        station, warnings = port.night()
        np.testing.assert_array_equal(station.series[0].level, before.level)
        assert warnings.startswith("stale: ") != (fault(services.asked[0]) == nothing)
    services.fault, services.holes = None, [(NOW - 900, NOW - 300)]
    shutil.rmtree(port.store / "cache")
    [after] = port.night()[0].series
    np.testing.assert_array_equal([after.level, after.quality], [before.level, before.quality])


@EACH
def test_holes_are_asked_for_again_and_ever_more_seldom(port, services, source):
    services.verified_until, services.holes = NOW + 1, [(NOW - 1300, NOW - 1290), (NOW - 400, NOW - 100)]
    port.write(source)
    port.night()
    services.holes = services.holes[:1]
    [series] = port.night()[0].series
    assert np.diff(series.hours).max() == pytest.approx(10, abs=1.01)
    for _ in range(3):
        port.night()
    assert len(services.asked) == 1


@EACH
def test_a_first_fetch_that_is_interrupted_goes_on_where_it_stopped(port, services, source):
    services.minutes, services.verified_until = 60, NOW + 1
    port.write(source | {"since": iso(NOW - (130 if source is NOAA else 450) * 24)})
    services.fault = for_readings(lambda _: len(services.asked) > 3 and (500, "Broken"))
    station, warnings = port.night()
    first_part = {each.query for each in services.asked[:3]}
    assert "HTTP 500: Broken" in warnings and station.series[0].hours[-1] >= NOW - 1
    services.fault = None
    [series] = port.night()[0].series
    assert not first_part & {each.query for each in services.asked[1:]}
    assert series.hours[0] <= NOW - 130 * 24 + 1 and np.diff(series.hours).max() <= 2


def test_a_damaged_month_of_the_cache_is_fetched_again(port):
    port.write(IOC)
    [before] = port.night()[0].series
    sorted((port.store / "cache").rglob("20*.gz"))[1].write_bytes(b"damaged")
    station, warnings = port.night()
    np.testing.assert_array_equal(station.series[0].level, before.level)
    assert not warnings and not len(station.series[0].kept_hours)


def test_a_null_of_the_weather_replaces_no_value_and_the_station_goes_on_without_any(port, services):
    port.write(IOC, drivers=[WEATHER])
    services.fault = only("/v1/", 200, '{"hourly": {"time": [Unexpected error while streaming data: timeout')
    station, warnings = port.night()
    assert not station.drivers and "went on without open_meteo" in warnings
    services.fault = None
    [before] = port.night()[0].drivers
    assert before.series["pressure"].index[[0, -1]].tolist() == [SINCE, NOW - 5 * 24]
    services.holes = [(NOW - 200, NOW - 150)]
    assert port.night()[0].drivers[0].series["pressure"].equals(before.series["pressure"])
    port.write(IOC)
    port.night()
    assert not any("/v1/" in each.path for each in services.asked)


def test_files_by_month_are_fetched_once_and_a_bad_or_late_one_costs_nothing(port, services):
    port.put_months(NOW - 24)
    late = min(services.files)
    text = services.files.pop(late)
    port.write(MONTHLY | {"url": MONTHLY["url"] + "?" + "long" * 100}, latitude=4)
    assert port.night()[0].series[0].hours[0] > SINCE
    port.put_months(NOW)
    np.testing.assert_array_equal(port.night()[0].series[0].hours, np.arange(SINCE, NOW))
    assert services.files[late] == text
    services.files = dict.fromkeys(services.files, "<html>Please log in</html>")
    station, warnings = port.night()
    assert len(station.series[0].hours) == NOW - SINCE and warnings.startswith("stale: ")
    assert late not in [each.path for each in services.asked]


@pytest.mark.parametrize(
    ("source", "answer", "waits", "requests"),
    [
        (ERDDAP, (408, "Please make just one request at a time."), 2, 3),
        (ERDDAP, (429, "Too Many Requests"), 60, 3),
        (ERDDAP, (403, "Your IP address is on this ERDDAP's request blacklist."), None, 1),
        (NOAA, (403, {"message": "Forbidden"}), None, 1),
        (NOAA, (504, "", {"Retry-After": "45"}), 45, 3),
        (WEATHER, (429, {"reason": "Minutely API request limit exceeded."}), 60, 3),
        (WEATHER, (429, {"reason": "Daily API request limit exceeded."}), None, 1),
        (WEATHER, (503, {"reason": "The service is overloaded"}), 1, 3),
    ],
)
def test_a_busy_service_is_waited_for_and_one_that_refuses_is_left_alone(
    port, services, pauses, source, answer, waits, requests
):
    """Of five stations. After three have failed, or one has been refused, the others do not ask."""
    path = {"erddap": "tabledap", "noaa": "datagetter", "open_meteo": "/v1/"}[source["kind"]]
    services.fault = only(path, *answer)
    hours = np.arange(NOW - 500, NOW)
    as_series(hours, sea(hours)).to_csv(port.folder / "own.csv")
    own = {"sources": [{"kind": "table", "path": "own.csv", "units": "m", "timezone": "UTC"}], "drivers": [WEATHER]}
    entry = own | {"latitude": 4, "longitude": 9} if source is WEATHER else port.entry(source)
    run = Run(Catalog(stations={f"s{n}": entry for n in range(5)}), port.folder, port.store, Inline())
    for archived in map(run.archived, run.catalog.stations):
        assert f"HTTP {answer[0]}" in archived.problem + " ".join(archived.warnings)
    assert sum(path in each.path for each in services.asked) == (3 * requests if waits else 1)
    assert not waits or max(pauses) >= waits - 0.5


def test_stations_that_fetch_at_once_ask_an_erddap_one_at_a_time_and_two_seconds_apart(port, services, pauses):
    services.fault = lambda _: time.sleep(0.05)
    stations = {f"s{n}": port.entry(ERDDAP | {"units": "mm" if n else None, "url": "URL" + "/" * n}) for n in range(3)}
    run = Run(Catalog(stations=stations), port.folder, port.store, Inline())
    started = web.monotonic()
    with ThreadPoolExecutor(3) as threads:
        assert not any(archived.problem for archived in threads.map(run.archived, stations))
    assert services.most_at_once == 1
    assert web.monotonic() - started >= 2 * (len(services.asked) - 1) > 2


def test_a_span_that_is_too_much_is_halved_and_a_reply_has_a_limit(port, services):
    def too_much(asked):
        return services.answer(asked)[1].count("\n") > 400 and (
            413,
            "Payload Too Large: Your query produced too much data.",
        )

    services.fault = for_readings(too_much)
    port.write(ERDDAP)
    assert np.diff(port.night()[0].series[0].hours).max() == 2
    services.fault, services.files["/large"] = None, "x" * 2000
    with pytest.raises(TidemendError, match=r"over 0\.001 MB"):
        web.Web().get(f"{services.url}/large", web.Manners(most_bytes=1000))


def test_a_service_that_is_down_stops_no_station(port, services):
    stations = {"a": port.entry(IOC, fill={"method": "none"}), "b": port.entry(NOAA, fill={"method": "none"})}
    catalog = write_catalog(port.folder, stations=stations)
    services.end = NOW - 24
    run_catalog(catalog, port.store, Watching(), Request())
    services.end, services.fault = NOW, only("service.php", 404, "<h1>Moved</h1>")
    down, up = run_catalog(catalog, port.store, Watching(), Request())
    assert (up.result, down.result in ("current", "published")) == ("published", True)
    assert down.warnings[0] == "stale: could not fetch ioc abcd rad: HTTP 404: Moved"


def test_a_key_goes_to_its_service_and_nowhere_else(port, services, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("KEY", KEY)
    port.put_months(NOW)
    table = MONTHLY | {"url": "URL/{year}/{month}.csv?token=${KEY}"}
    port.write(IOC | {"key": "${KEY}"}, table, drivers=[WEATHER | {"key": "${KEY}"}], fill={"method": "none"})
    assert len(night(port.folder, draws=True).ingested.series[0].hours) > 8000
    assert all(
        KEY in (each.headers.get("x-api-key"), each.values.get("token"))
        for each in services.asked
        if "stationlist" not in each.query
    )

    with FakeServices() as elsewhere:
        services.fault = lambda asked: (302, "", {"Location": f"{elsewhere.url}{asked.path}?{asked.query}"})
        warnings = port.night()[1]
    assert "with its key, which goes to no other host" in warnings and elsewhere.asked
    services.fault = lambda asked: (400, f"Bad request {asked.query} {asked.headers}")
    warnings += " ".join(
        each
        for outcome in run_catalog(port.folder / "catalog.yaml", port.store, Watching(), Request())
        for each in outcome.warnings
    )
    assert "token=${KEY}" in warnings
    stored = [bytes(path) + (path.read_bytes() if path.is_file() else b"") for path in port.store.rglob("*")]
    assert b"s3cret" not in b"".join(stored) + f"{warnings} {caplog.text} {elsewhere.asked}".encode()


def test_find_lists_the_gauges_near_a_place_with_entries_that_work(port, services, uhslc, monkeypatch):
    monkeypatch.setenv("TIDEMEND_UHSLC_URL", uhslc.url)
    lines = command("find", "--near", "4.1,9.6").splitlines()
    assert [line for line in lines if line.startswith("  - ")] == [
        "  - {kind: noaa, id: '8454000'}",
        "  - {kind: ioc, code: abcd}",
    ]
    assert lines[0].startswith("11.0 km: Pier") and "the same gauge as ioc abcd" in lines[2]
    assert "{kind: uhslc, id: 57}" in command("find", "--near", "4,-9.5", "--within", 1)
    services.fault = only("mdapi", 404, "")
    said = refusal("find", "--near", "4,9.6")
    assert "gauges of noaa are missing" in said and "code: abcd" in said
    assert "is no place" in refusal("find", "--near", "94,9")


def test_probe_says_what_each_service_gives_and_stores_nothing(port, services):
    port.write({"kind": "ioc", "code": "abcd"}, NOAA, drivers=[WEATHER])
    said = command("probe", "port", "--catalog", port.folder / "catalog.yaml")
    for words in ("ioc abcd prs: level: 2,01", "noaa 8454000: credit: NOAA", "open_meteo: pressure: 21"):
        assert words in said
    services.fault = only("datagetter", 200, NO_DATA)
    assert "noaa 8454000 has no readings" in refusal("probe", "port", "--catalog", port.folder / "catalog.yaml")
    assert not port.store.exists()


@pytest.mark.parametrize(
    ("source", "file", "status", "said"),
    [
        (NOAA, "noaa_error_no_data.json", 200, "has no readings"),
        (NOAA, "noaa_error_no_predictions.json", 200, "NOAA says: No Predictions"),
        (NOAA, "noaa_predictions.json", 200, "is not NOAA's levels"),
        (NOAA | {"id": 8723970}, "noaa_water_temperature.json", 200, "does not hold the levels"),
        (NOAA, "noaa_water_level_interval_ignored.json", 200, "does not hold the levels of station 8454000"),
        (IOC, "ioc_bgraph_table.html", 200, "is no JSON"),
        (ERDDAP, "erddap_400_unknown_variable.txt", 400, "Unrecognized variable"),
        (ERDDAP, "erddap_404_no_stations.txt", 404, "no matching stations"),
        (ERDDAP, "erddap_404_unknown_dataset_old.html", 404, "unknown datasetID"),
        (ERDDAP, "erddap_500_no_rows_old.html", 500, "has no readings"),
        (ERDDAP, "erddap_500_outside_range_old.html", 500, "has no readings"),
        (ERDDAP, "erddap_500_unknown_constraint_old.html", 500, "Unrecognized constraint"),
        (ERDDAP, "erddap_rows.csvp", 200, "is not ERDDAP's table"),
    ],
)
def test_recorded_replies_without_levels_give_none_and_are_not_asked_for_twice(
    port, shared, source, file, status, said
):
    port.services.fault = for_readings(lambda _: (status, (shared / "replies" / file).read_bytes()))
    port.write(source)
    with pytest.raises(TidemendError, match=said):
        port.night()
    assert len({each.query for each in port.services.asked}) == len(port.services.asked)


def test_recorded_levels_lists_and_metadata_are_read(port, services, shared, uhslc, monkeypatch):
    def recorded(path, file):
        services.fault = only(path, 200, (shared / "replies" / file).read_bytes())

    recorded("datagetter", "noaa_water_level_verified.json")
    port.write({"kind": "noaa", "id": 9447130, "since": "2015-01-01", "until": "2015-01-04"})
    station = ingested(port.folder)
    assert (len(station.series[0].level), station.series[0].level[0], station.latitude) == (481, 1.798, 47.6026)
    recorded("/v1/", "open_meteo_archive_hourly.json")
    port.write({"kind": "noaa", "id": 9447130, "since": "2015-01-01", "until": "2015-01-04"}, drivers=[WEATHER])
    assert "another time zone, or other units" in port.night()[1]
    recorded("mdapi", "noaa_mdapi_stations.json")
    monkeypatch.setenv("TIDEMEND_UHSLC_URL", uhslc.url)
    assert command("find", "--near", "0,0", "--within", 20_000).count("kind: noaa") == 12
    recorded("/info/", "erddap_info.csv")
    write_catalog(port.folder, stations={"buoy": port.entry(ERDDAP | {"level": "dominant_wave_period", "where": {}})})
    with pytest.raises(TidemendError, match="dominant_wave_period has the units 's'"):
        ingested(port.folder, "buoy")
