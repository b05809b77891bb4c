"""The reports in a browser: offline, on a phone, and as a place to work from."""

import pytest
from support import (
    NO_FILL,
    PHONE,
    assert_it_fits_a_phone,
    command,
    night,
    record,
    station_entry,
    station_with_faults,
    write_catalog,
)

from tidemend.report.pages import is_drawn, report, write_index
from tidemend.store.versions import Entry


def open_report(page, entry, name):
    """Draw it, and reach it from the network's page with no request to anywhere and every image shown."""
    if not is_drawn(entry):
        report(entry)
    write_index(entry.store)
    problems = []
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    page.goto((entry.store / "reports" / "index.html").as_uri())
    page.locator("#entries").get_by_role("link", name=name, exact=True).click()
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


def test_the_pages_read_on_a_phone_and_a_touch_gives_a_value(store, released, page):
    phone = page.context.browser.new_page(viewport=PHONE, has_touch=True)
    open_report(phone, Entry(store, "stations", "port"), "Port")
    assert_it_fits_a_phone(phone)
    phone.tap("#residual")
    assert "UTC: " in phone.inner_text("#readout")
    phone.get_by_role("button", name="zoom in").tap()
    assert "UTC: " not in phone.inner_text("#readout")
    plot = phone.locator(".plot img").first
    plot.tap()
    assert plot.bounding_box()["width"] > 1.5 * PHONE["width"]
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
    assert "Step in the level" in page.inner_text(".finding:target h3")


def test_a_report_that_is_opened_as_a_file_gives_commands_that_decide(tmp_path, page):
    station_with_faults(tmp_path)
    open_report(page, entry := Entry(tmp_path / "store", "stations", "port"), "port")
    assert not page.locator("a[href^='/review']:visible").count()
    step = page.locator(".finding", has_text="Step in the level")
    step.get_by_role("link", name="Show it in the record").click()
    assert page.locator("#series").get_attribute("data-span") == "2018-04-22 00:00 to 2018-05-20 00:00"
    correct, *_ = step.locator("pre").first.inner_text().splitlines()
    command(*correct.split()[1:], "--why", "The bracket slipped", "--store", entry.store)
    night(tmp_path, draws=True)
    page.reload()
    assert "Step in the level of +0.4" in step.inner_text()
    assert "The bracket slipped" in step.locator(".decided").inner_text()
    assert step.locator("img").count() == 1


def test_a_fill_whose_network_has_no_weight_is_not_shown_as_a_networks(store, page):
    entry = Entry(store, "stations", "port")
    gaps = entry.open("gaps").to_dataframe()
    assert set(gaps["route"]) > {"scenario_1"} and not gaps["lstm_weight"].any()
    open_report(page, entry, "Port")
    rows = page.locator("tr:has(a[data-gap]) td:nth-child(3)").all_inner_texts()
    assert {row.partition(",")[0] for row in rows} == {"interpolation", "Gaussian estimate"}
