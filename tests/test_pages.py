"""The reports in a browser: offline, on a phone, and as a place to work from."""

import pytest
from support import NO_FILL, night, record, station_entry, with_gaps, write_catalog

from tidemend.report.pages import is_drawn, report, write_index
from tidemend.store.versions import Entry

PHONE = {"width": 390, "height": 800}


def open_report(page, entry, name, indent=4):
    """Draw it, and reach it from the network's page with no request to anywhere and every image shown."""
    if not is_drawn(entry, indent):
        report(entry, indent)
    write_index(entry.store)
    problems = []
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    page.goto((entry.store / "reports" / "index.html").as_uri())
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()
    assert page.evaluate("document.images.length > 2 && [...document.images].every(image => image.naturalWidth > 0)")
    return problems


def test_a_stations_report_works_offline_by_mouse_and_keyboard(store, page):
    problems = open_report(page, Entry(store, "stations", "port"), "Port")
    assert "gaps are filled" in page.inner_text("#verdict")
    assert "The LSTMs add nothing here" in page.inner_text("#verdict")
    assert "air pressure and wind, or a river's discharge would let it" in page.inner_text("body")
    series = page.locator("#series")
    assert page.locator("#residual").get_attribute("data-span") == "2018-01-01 00:00 to 2018-12-31 23:00"
    page.get_by_role("link", name="2018-01-10 02:00").first.click()
    assert series.get_attribute("data-span") == "2018-01-09 02:00 to 2018-01-13 02:00"
    series.hover()
    assert "reconstructed, ±" in page.inner_text("#readout")

    box = series.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 50)
    assert page.locator("#cursor").bounding_box()["width"] == pytest.approx(box["width"] / 4, abs=15)
    page.mouse.up()
    assert series.get_attribute("data-span").startswith("2018-01-1")

    page.fill("#date", "2018-01-03")
    page.focus("#viewer")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#readout").startswith("2018-01-03 02:00 UTC")
    assert "was rejected" in page.inner_text("#readout")
    assert page.evaluate("[...document.querySelectorAll('table')].every(table => table.tHead)")  # printed on each page
    assert page.pdf().startswith(b"%PDF")
    assert not problems


def assert_it_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    cut = "[...document.querySelectorAll('td, th')].filter(cell => cell.scrollWidth > cell.clientWidth + 1)"
    assert page.evaluate(f"{cut}.map(cell => cell.textContent)") == []
    assert page.evaluate("[...document.images].every(image => image.width > 0.8 * image.naturalWidth)")


def test_the_pages_read_on_a_phone_and_a_touch_gives_a_value(store, released, page):
    phone = page.context.browser.new_page(viewport=PHONE, has_touch=True)
    open_report(phone, Entry(store, "stations", "port"), "Port")
    assert_it_fits_a_phone(phone)
    phone.tap("#residual")
    assert "UTC: " in phone.inner_text("#readout")
    open_report(phone, Entry(released / "store", "waves", "sea"), "sea")
    assert_it_fits_a_phone(phone)
    phone.go_back()
    assert_it_fits_a_phone(phone)


def test_a_wave_report_gives_each_model_its_own_figures(released, page):
    entry = Entry(released / "store", "waves", "sea")
    assert not open_report(page, entry, "sea")
    rows = [row.split("\t")[:2] for row in page.locator("table").first.locator("tr").all_inner_texts()[1:]]
    errors = entry.open("study")["validation_mae"].to_series()
    assert [[name, text.strip()] for name, text in rows] == [[name, f"{mae:.3f}"] for name, mae in errors.items()]
    assert list(errors.index) == ["gaussian", "TiDE", "LSTM"]
    assert "trust it for about" in page.inner_text("#verdict")


def test_names_from_files_stay_text_and_a_report_claims_no_fill_or_month_that_is_not_there(tmp_path, page):
    hours, level = record(200)
    markup = "</script><img src=x onerror=document.title='ran'>"
    level = level + 0.4 * (hours >= hours[3000])
    notes = [{"kind": "reject", "start": "2018-02-01", "end": "2018-02-02", "note": markup}]
    about = {"name": markup, "datum": markup, "longitude": 9, "corrections": notes, "fill": NO_FILL}
    write_catalog(tmp_path, stations={"port": station_entry(tmp_path / "<b>.csv", hours[558:], level[558:], **about)})
    night(tmp_path, retrain=True)
    assert not open_report(page, Entry(tmp_path / "store", "stations", "port"), markup)
    assert page.inner_text("h1") == markup
    assert page.locator("img[src=x]").count() == 0
    assert "Step in the level" in page.inner_text("#verdict")
    assert page.inner_text(".map td") == "25"
    assert "Whole record: passed" not in page.inner_text("body")
    assert "first version; a backfill" in page.inner_text("body")

    page.go_back()
    assert page.locator("img[src=x]").count() == 0
    assert page.locator("#map a.waiting, #map a.bad").count() == 1
    page.get_by_role("link", name="1 decision waits").click()
    page.get_by_role("link", name="Step in the level").click()
    assert page.url.endswith("port.html#finding-1")


CATALOG = """\
stations:
    port:
        latitude: 4
        fill: {method: none}
        corrections:
            - {kind: reject, start: 2018-01-05, end: 2018-01-06}
        sources:
            - {kind: table, path: port.csv, units: m, timezone: UTC}"""


@pytest.mark.parametrize("after", ["port:", "timezone: UTC}"])
def test_two_findings_corrections_paste_into_the_catalog_and_settle_them(tmp_path, page, after):
    hours, level = record(200)
    level = with_gaps(level + 0.4 * (hours >= hours[3000]), (100, 2))
    level[1000:1030] = level[1000]
    station_entry(tmp_path / "port.csv", hours, level)
    (tmp_path / "catalog.yaml").write_text(CATALOG)
    assert [finding.kind for finding in night(tmp_path, draws=True).findings if finding.is_open] in (
        ["step", "failure"],
        ["failure", "step"],
    )
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_report(page, Entry(tmp_path / "store", "stations", "port"), "port", indent=8)
    page.locator("#finding-2").get_by_label("accept them").check()
    page.click("#copy")
    page.get_by_role("button", name="Copied").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")

    (tmp_path / "catalog.yaml").write_text(CATALOG.replace(after, after + copied * 2))
    result = night(tmp_path)
    assert not [finding for finding in result.findings if finding.is_open]
    assert sorted(each.kind for each in result.ingested.station.corrections) == ["accept", "offset", "reject"]


def test_a_fill_whose_network_has_no_weight_is_not_shown_as_a_networks(store, page):
    entry = Entry(store, "stations", "port")
    gaps = entry.open("gaps").to_dataframe()
    assert set(gaps["route"]) > {"scenario_1"} and not gaps["lstm_weight"].any()
    open_report(page, entry, "Port")
    rows = page.locator("tr:has(a[data-gap]) td:nth-child(3)").all_inner_texts()
    assert {row.partition(",")[0] for row in rows} == {"interpolation", "Gaussian estimate"}
