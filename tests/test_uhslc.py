import shutil
import time
from contextlib import suppress
from email.utils import formatdate

import numpy as np
import pytest
import yaml
from provider_files import ABSENT, LEVELS, TIMES, copernicus, erddap, uhslc_csv, uhslc_dat
from support import command, ingested, record, refusal, write_catalog

from tidemend.catalog.entries import Catalog
from tidemend.errors import TidemendError
from tidemend.flows.run import Run
from tidemend.records.hours import hour_of, to_hours
from tidemend.records.readings import Quality
from tidemend.sources import web
from tidemend.sources.download import Cache
from tidemend.sources.files import read_file
from tidemend.sources.uhslc.formats import read_uhslc
from tidemend.sources.uhslc.selection import listed_stations
from tidemend.sources.uhslc.server import Uhslc
from tidemend.stages.executor import Inline
from tidemend.store.ingesting import read_archive

HOURS, LEVEL = record(30)
LEVEL = (LEVEL * 1000).round() / 1000


def fetch(uhslc, tmp_path, **source):
    """In a store that has only its cache, so that nothing comes from the archive."""
    shutil.rmtree(tmp_path / "store" / "archive", ignore_errors=True)
    catalog = Catalog(stations={"port": {"sources": [{"kind": "uhslc", "id": 57, **source}]}}, uhslc_url=uhslc.url)
    archived = Run(catalog, tmp_path, tmp_path / "store", Inline()).archived("port")
    if archived.problem:
        raise TidemendError(archived.problem)
    read = read_archive(archived)
    return read.station, read.series, archived.warnings


def test_the_latest_version_comes_with_fast_delivery_that_agrees(uhslc, tmp_path):
    uhslc.put("h057a", HOURS - 9000, LEVEL)
    uhslc.put("h057b", HOURS[:400], LEVEL[:400])
    uhslc.put("h057", HOURS[200:], LEVEL[200:], last_research_hour=HOURS[399])
    station, series, warnings = fetch(uhslc, tmp_path)
    assert (station.name, station.latitude, station.longitude, warnings) == ("Testport", 4.0, -9.5, ())
    assert [r.name for r in series] == ["UHSLC 057b", "UHSLC 057 fast delivery", "UHSLC 057 fast delivery, provisional"]
    assert {r.datum for r in series} == {"UHSLC 057b"}
    np.testing.assert_array_equal(series[2].hours, HOURS[400:])
    np.testing.assert_allclose(series[0].level, LEVEL[:400], atol=1e-6)
    assert [r.datum for r in fetch(uhslc, tmp_path, version="a")[1]] == ["UHSLC 057a"]


@pytest.mark.parametrize(("start", "shift", "reason"), [(200, 0.3, "differ by"), (500, 0, "do not overlap")])
def test_fast_delivery_that_may_be_another_site_is_left_out(uhslc, tmp_path, start, shift, reason):
    uhslc.put("h057b", HOURS[:400], LEVEL[:400])
    uhslc.put("h057", HOURS[start:], LEVEL[start:] + shift)
    [research] = fetch(uhslc, tmp_path)[1]
    assert reason in research.warnings[0] and "`tier: fast`" in research.warnings[0]
    [fast] = fetch(uhslc, tmp_path, tier="fast")[1]
    np.testing.assert_array_equal(fast.hours, HOURS[start:])
    assert [(r.name, r.warnings) for r in fetch(uhslc, tmp_path, tier="research")[1]] == [("UHSLC 057b", ())]


def test_the_quality_field_says_which_values_are_provisional(uhslc, tmp_path):
    uhslc.put("h057", HOURS, LEVEL, quality=np.where(HOURS[300] > HOURS, 4, 3), last_research_hour=HOURS[-1])
    series = fetch(uhslc, tmp_path, tier="fast")[1]
    assert [(len(r.hours), set(r.quality)) for r in series] == [(300, {Quality.FINAL}), (420, {Quality.PROVISIONAL})]


def test_fast_delivery_in_csv_is_provisional(uhslc, tmp_path):
    uhslc.put_csv("h057", HOURS, LEVEL)
    [series] = fetch(uhslc, tmp_path, tier="fast")[1]
    assert set(series.quality) == {Quality.PROVISIONAL}


@pytest.mark.parametrize("fields", [{"uhslc_id": 58}, {"record_id": 582}, {"version": "A"}])
def test_a_download_of_another_record_does_not_enter_the_cache(uhslc, tmp_path, fields):
    uhslc.put("h057b", HOURS, LEVEL, **fields)
    with pytest.raises(TidemendError, match=r"it holds UHSLC 05(8b|7a), and not UHSLC 057b"):
        fetch(uhslc, tmp_path, version="b")
    uhslc.put("h057b", HOURS[:99], LEVEL[:99])
    assert len(fetch(uhslc, tmp_path, version="b")[1][0].hours) == 99


def test_stations_are_taken_from_the_list_by_number_or_country(uhslc, tmp_path):
    archive = Uhslc(uhslc.url, Cache(tmp_path / "cache"))
    assert list(listed_stations(archive, [57], [])) == list(listed_stations(archive, [], ["congo"])) == ["uhslc_057"]
    with pytest.raises(TidemendError, match=r"no country 'Cong'; it has Congo \(the\)"):
        listed_stations(archive, [], ["Cong"])


def test_csv_stands_in_where_there_is_no_netcdf(uhslc, tmp_path):
    uhslc.put_csv("h057b", HOURS, np.where(HOURS % 50, LEVEL, np.nan))
    [series] = fetch(uhslc, tmp_path, version="b")[1]
    np.testing.assert_allclose(series.level, LEVEL[HOURS % 50 > 0])


def test_csv_takes_the_place_of_a_netcdf_file_that_is_withdrawn(uhslc, tmp_path):
    netcdf = uhslc.put("h057b", HOURS[:99], LEVEL[:99])
    fetch(uhslc, tmp_path, version="b")
    netcdf.unlink()
    uhslc.put_csv("h057b", HOURS, LEVEL)
    _, [series], warnings = fetch(uhslc, tmp_path, version="b")
    assert (len(series.hours), warnings) == (len(HOURS), ())


def test_an_unchanged_file_is_not_downloaded_again_and_a_revised_one_is(uhslc, tmp_path):
    uhslc.put("h057b", HOURS, LEVEL)
    fetch(uhslc, tmp_path, version="b")
    fetch(uhslc, tmp_path, version="b")
    assert [code for _, code in uhslc.answers] == [200, 200, 304, 304]
    uhslc.put("h057b", HOURS, LEVEL + 1)
    assert fetch(uhslc, tmp_path, version="b")[1][0].level.mean() == pytest.approx(LEVEL.mean() + 1, abs=1e-3)


def answer(body, status=200, length=None, retry_after=None):
    def fault(handler):
        handler.send_response(status)
        if retry_after:
            handler.send_header("Retry-After", retry_after)
        handler.send_header("Content-Length", str(length or len(body)))
        handler.end_headers()
        handler.wfile.write(body)
        return True

    return fault


@pytest.mark.parametrize("fault", ["outage", "gone", "empty", "html", "cut off", "cut off in transit"])
@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_bad_answer_never_replaces_good_data(uhslc, tmp_path, fault, file_format):
    whole = uhslc.put("h057b", HOURS, LEVEL, file_format=file_format).read_bytes()
    fetch(uhslc, tmp_path, version="b")
    bad = {
        "outage": answer(b"", 503),
        "gone": answer(b"", 404),
        "empty": answer(b""),
        "html": answer(b"<html>Down for maintenance</html>"),
        "cut off": answer(whole[:-600]),
        "cut off in transit": answer(whole[:900], length=len(whole)),
    }[fault]
    uhslc.fault = lambda handler: handler.path.endswith(".nc") and bad(handler)
    _, [series], [warning] = fetch(uhslc, tmp_path, version="b")
    np.testing.assert_allclose(series.level, LEVEL, atol=1e-6)
    assert warning.startswith("stale")


def test_a_download_that_has_shrunk_costs_no_reading(uhslc, tmp_path):
    write_catalog(
        tmp_path, stations={"port": {"sources": [{"kind": "uhslc", "id": 57, "version": "b"}]}}, uhslc_url=uhslc.url
    )
    for count in (len(HOURS), 99):
        uhslc.put("h057b", HOURS[:count], LEVEL[:count])
        [series] = ingested(tmp_path).series
    np.testing.assert_allclose(series.level, LEVEL, atol=1e-6)
    assert len(series.kept_hours) == len(HOURS) - 99


def test_a_passing_fault_is_retried_and_a_lasting_one_without_a_cache_is_an_error(uhslc, tmp_path):
    uhslc.put("h057b", HOURS, LEVEL)
    uhslc.fault = lambda handler: not uhslc.answers and answer(b"", 502)(handler)
    assert fetch(uhslc, tmp_path, version="b")[2] == ()
    with pytest.raises(TidemendError, match=r"h057a.*HTTP 404"):
        fetch(uhslc, tmp_path, version="a")


@pytest.mark.parametrize("asked", ["30", "in 30 seconds", "86400"])
def test_retry_after_is_obeyed(uhslc, tmp_path, pauses, asked):
    header = formatdate(time.time() + 30, usegmt=True) if " " in asked else asked
    uhslc.fault = answer(b"", 429, retry_after=header)
    with pytest.raises(TidemendError, match="HTTP 429"):
        fetch(uhslc, tmp_path)
    assert pauses == ([] if asked == "86400" else [pytest.approx(25, abs=5)] * 2)


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nEndless: "])
def test_a_dripping_reply_has_a_deadline(uhslc, tmp_path, monkeypatch, start):
    def drip(handler):
        with suppress(OSError):
            handler.wfile.write(start)
            while handler.wfile.write(b"x"):
                time.sleep(0.02)
        return True

    monkeypatch.setattr(web, "DEADLINE_SECONDS", 0.3)
    uhslc.fault = drip
    with pytest.raises(TidemendError, match=r"took over 0\.3 seconds"):
        fetch(uhslc, tmp_path)


@pytest.mark.parametrize("name", [".download.json", "h057b.nc"])
def test_an_empty_file_in_the_cache_is_fetched_again(uhslc, tmp_path, name):
    uhslc.put("h057b", HOURS, LEVEL)
    fetch(uhslc, tmp_path, version="b")
    for path in (tmp_path / "store" / "cache").rglob(name):
        path.write_bytes(b"")
    _, [series], warnings = fetch(uhslc, tmp_path, version="b")
    assert (len(series.hours), warnings) == (len(HOURS), ())


def test_the_legacy_format(tmp_path):
    header = "057A Testport           Nowhere             1994 04300S 009300W 0055 3 00000X MM"
    row = "057A Test  199403052" + " 9999" + "".join(f"{value:5}" for value in range(-1000, 10000, 1000))
    (tmp_path / "h057a94.dat").write_text(f"{header}\n{row}\n")
    [series] = read_uhslc([read_file(tmp_path / "h057a94.dat")])
    assert series.hours[0] == hour_of("1994-03-05 07:30")  # 13:00, 5.5 hours east
    assert (series.level.tolist(), series.position) == (list(range(-1, 10)), (-4.5, -9.5))
    assert series.untied


def read(folder, content, name="download"):
    (folder / name).write_text(content)
    return read_uhslc([read_file(folder / name)])


def test_fast_delivery_in_80_columns(tmp_path):
    [series] = read(tmp_path, uhslc_dat())
    np.testing.assert_array_equal(series.hours, np.delete(to_hours(TIMES), ABSENT))
    np.testing.assert_allclose(series.level, np.delete(LEVELS, ABSENT))
    assert (series.name, series.position) == ("UHSLC 223 fast delivery, provisional", (14.667, -17.417))
    assert set(series.quality) == {Quality.PROVISIONAL}


@pytest.mark.parametrize("one_header_row", [False, True])
@pytest.mark.parametrize(
    ("fields", "early", "late", "names"),
    [
        ("uhslc_id,version,quality", "57,A,4", "57,B,4", ["UHSLC 057b", "UHSLC 057a"]),
        ("record_id", "573", "572", ["UHSLC 057b", "UHSLC 057c"]),
        ("record_id,quality", "572,4", "572,3", ["download", "download, provisional"]),
        ("record_id,last_rq_date", *["570,2020-03-08T11:00:00Z"] * 2, ["download", "download, provisional"]),
    ],
)
def test_erddap_keeps_versions_and_tiers_apart(tmp_path, one_header_row, fields, early, late, names):
    series = read(tmp_path, erddap(fields, [early] * 36 + [late] * 36, one_header_row=one_header_row))
    assert [r.name for r in series] == names
    assert [set(r.quality) for r in series] == [{int("provisional" in name)} for name in names]
    assert len({r.datum for r in series}) == (1 if "download" in names else 2)
    in_order = sorted(series, key=lambda r: r.hours[0])
    assert [len(r.hours) for r in in_order] == [35, 36]
    np.testing.assert_allclose(np.concatenate([r.level for r in in_order]), np.delete(LEVELS, ABSENT))


def test_erddap_with_two_stations_is_refused(tmp_path):
    with pytest.raises(TidemendError, match="different stations: UHSLC 057b, UHSLC 058b"):
        read(tmp_path, erddap(cells=["57,B,4"] * 36 + ["58,B,4"] * 36))


def test_inspect_takes_a_file_for_uhslcs_by_its_content(tmp_path):
    def kind(name, content, *options):
        (tmp_path / name).write_bytes(content)
        entry = yaml.safe_load(command("inspect", tmp_path / name, *options).partition("\n\n")[2])
        return next(iter(entry["stations"].values()))["sources"][0]["kind"]

    assert kind("a.csvp", erddap(one_header_row=True).encode()) == kind("b", uhslc_dat().encode()) == "uhslc"
    assert "is a UHSLC file" in refusal("inspect", tmp_path / "b", "--units", "cm")
    assert kind("h001.csv", uhslc_csv().encode()) == "uhslc"
    assert kind("h001.nc", copernicus().data) == "table"
    assert kind("h001.csv", uhslc_csv(scale=1).encode(), "--units", "cm", "--timezone", "UTC") == "table"
    assert "Set `units`" in refusal("inspect", tmp_path / "h001.csv")


def test_erddap_stamps_are_rounded(tmp_path):
    rows = [
        "2024-01-01T22:00:00Z,2342,4",
        "2024-01-01T22:59:59Z,2230,4",
        "2024-01-02T00:00:00Z,NaN,4",
        "2024-01-02T01:00:00Z,9999,4",
    ]
    (tmp_path / "male.csv").write_text("\n".join(["time,sea_level,quality", "UTC,millimeters,", *rows]))
    [series] = read_uhslc([read_file(tmp_path / "male.csv")])
    assert (series.hours - series.hours[0]).tolist() == [0, 1, 3]
    np.testing.assert_allclose(series.level, [2.342, 2.23, 9.999])
