"""The review in a browser. Only the last test has Prefect behind it."""

import shutil
import socket
import threading

import httpx
import numpy as np
import pandas as pd
import pytest
import uvicorn
from playwright.sync_api import expect
from starlette.applications import Starlette
from support import (
    NO_FILL,
    PHONE,
    assert_it_fits_a_phone,
    listed,
    night,
    posted,
    record,
    served,
    station_with_faults,
    wait_for,
    write_catalog,
    write_table,
)

import tidemend
from tidemend import synthetic
from tidemend.catalog.loading import load_catalog
from tidemend.records.hours import iso
from tidemend.runtime.middleware import SameOriginOnly
from tidemend.runtime.site import site_routes

MARKUP = "</q><img src=x onerror=document.title='ran'>"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    station_with_faults(folder := tmp_path_factory.mktemp("faults"))
    return folder


@pytest.fixture
def folder(published, tmp_path):
    return shutil.copytree(published, tmp_path, symlinks=True, dirs_exist_ok=True)


@pytest.fixture
def site(tmp_path):
    """Starts the pages of the store in `tmp_path`, and gives their address."""
    servers = []

    def start():
        listener = socket.create_server(("127.0.0.1", 0))
        app = SameOriginOnly(Starlette(routes=site_routes(tmp_path / "store")))
        servers.append(uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1)))
        threading.Thread(target=servers[-1].run, args=[[listener]], daemon=True).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield start
    for server in servers:
        server.should_exit = True


def corrections(folder):
    return load_catalog(folder / "catalog.yaml").stations["port"].corrections


def test_what_is_shown_is_what_is_recorded_after_back_a_reload_and_anothers_decision(folder, site, page):
    origin, problems = site(), []
    page.on("pageerror", problems.append)
    page.goto(f"{origin}/review/port")
    step = page.locator(".card", has_text="Step in the level")
    expect(step.locator(".u-legend").first).to_contain_text("corrected")
    assert not corrections(folder) and page.is_disabled("#bar button")
    other = page.context.browser.new_page()
    other.goto(page.url)

    page.fill("#who", "Awa")
    step.get_by_label("Add (m)").fill("-0.39")
    step.get_by_label("Why").fill(MARKUP)
    step.get_by_role("button", name="Correct it").click()
    expect(page.locator("#bar")).to_contain_text("1 to decide, 1 to apply")
    [correction] = corrections(folder)
    assert (correction.add, correction.note, correction.decided.who) == (-0.39, MARKUP, "Awa")
    page.get_by_role("link", name="Network").click()
    for return_to_it in (page.go_back, page.reload):
        return_to_it()
        expect(step.locator(".decided")).to_contain_text("add −0.390 m")
        assert step.locator("q").inner_text() == MARKUP

    theirs = other.locator(".card", has_text="Step in the level")
    theirs.get_by_role("button", name="Accept").click()
    expect(theirs.get_by_role("alert")).to_contain_text("Awa has already decided")
    other.locator(".card", has_text="Gauge failure").get_by_role("button", name="Reject").click()
    expect(other.locator("#bar")).to_contain_text("0 to decide, 2 to apply")
    step.get_by_role("button", name="Undo").click()
    expect(step.get_by_role("button", name="Correct it")).to_be_visible()
    expect(page.locator("#bar")).to_contain_text("1 to decide, 1 to apply")
    assert [each.kind for each in corrections(folder)] == ["reject"]
    page.set_viewport_size(PHONE)
    wait_for(lambda: page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], 5)
    assert_it_fits_a_phone(page)
    assert not problems


def test_a_span_that_no_check_found_is_marked_by_dragging_over_it(folder, site, page):
    page.goto(f"{site()}/review/port#mark")
    mark = page.locator("#mark")
    mark.get_by_role("button", name="Record it").click()
    expect(mark.get_by_role("alert")).to_contain_text("choose what to do")
    plot = mark.locator(".u-over").first
    plot.scroll_into_view_if_needed()
    box, before = plot.bounding_box(), mark.locator(".chart").get_attribute("data-span")
    page.mouse.move(box["x"] + box["width"] / 7, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 2 * box["width"] / 7, box["y"] + 50, steps=3)
    page.mouse.up()
    expect(mark.locator(".chart")).not_to_have_attribute("data-span", before)
    mark.get_by_role("button", name="Take the span shown").click()
    mark.get_by_label("What to do").select_option("reject")
    mark.get_by_role("button", name="Record it").click()
    expect(page.locator("#bar")).to_contain_text("1 to apply")
    night(folder)
    assert tidemend.open_station(folder / "store", "port")["flag"].sel(time="2018-07-14").values.tolist().count(4) >= 22


def test_only_its_own_pages_with_the_password_may_decide(folder, site, monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "keeper:low water")
    origin, password = site(), ("keeper", "low water")
    word = {"version": 1, "kind": "reject", "changes": {"start": "2018-03-01", "end": "2018-03-02"}}

    def status(path, body, auth=password, **headers):
        return httpx.post(f"{origin}/review/{path}", json=body, auth=auth, headers=headers).status_code

    for path in ("port/decisions", "port/runs", "port/readings"):
        assert [status(path, word, auth) for auth in (None, ("keeper", "?"))] == [401, 401]
        assert [status(path, word, Origin=other) for other in ("http://elsewhere.test", "null")] == [403, 403]
    assert status("port/decisions", word | {"why": "x" * 10**5}) == 413
    assert status("port/decisions", word | {"source": "unknown"}) == 400
    assert status("harbour/decisions", word) == 404
    assert not corrections(folder)
    assert status("port/decisions", word, Origin=origin) == 200
    assert (
        "frame-ancestors 'none'" in httpx.get(f"{origin}/review/port", auth=password).headers["content-security-policy"]
    )
    assert httpx.get(f"{origin}/reports").headers["location"] == "/reports/"


def test_a_page_of_another_origin_cannot_decide_or_start_a_run(folder, site, page):
    origin = site()
    page.goto(f"{site()}/anything")  # on another port
    word = '{"version": 1, "kind": "reject", "changes": {"start": "2018-03-01"}}'
    for path in ("decisions", "runs"):
        with page.expect_response(f"**/{path}") as answer:
            send = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).then(() => 0, () => 0)"
            page.evaluate(send, [f"{origin}/review/port/{path}", word])
        assert answer.value.status == 403
    assert not corrections(folder)


def test_each_sensor_is_drawn_at_its_own_resolution_and_thinning_loses_no_spike(tmp_path, site):
    minutes = record(30)[0][0] + np.arange(30 * 24 * 30) / 30
    sea = synthetic.tide().predict(minutes) + np.random.default_rng(0).normal(0, 0.004, len(minutes))
    radar = write_table(tmp_path / "radar.csv", minutes, (sea + 3 * (minutes == minutes[7777])).round(3))
    staff = write_table(tmp_path / "staff.csv", minutes[::5], (sea[::5] + 1).round(3))
    write_catalog(tmp_path, stations={"port": {"latitude": 4, "sources": [radar, staff], "fill": NO_FILL}})
    night(tmp_path)
    origin = site()

    def lines(first, last):
        view = posted(f"{origin}/review/port/readings", start=iso(minutes[first]), end=iso(minutes[last]))
        return {line["label"]: pd.Series(line["metres"], line["seconds"]) for line in view["level"]}

    near, whole = lines(7700, 7800), lines(0, -1)
    assert (len(near["radar.csv"]), len(near["staff.csv"]), len(near["rejected"])) == (100, 20, 1)
    assert (near["staff.csv"] - near["radar.csv"]).abs().max() < 0.005
    assert len(whole["radar.csv"]) <= 2002 and whole["radar.csv"].max() == near["rejected"].item()


@pytest.mark.slow
def test_the_schedule_fires_and_a_decision_goes_from_the_page_to_a_new_version(folder, plain_environment, page):
    with served(folder, plain_environment, cron="* * * * * */10") as (process, origin, deployments):
        api = f"{origin}/api"
        [first, *_] = wait_for(
            lambda: listed(api, "flow_runs", flow_runs={"state": {"type": {"not_any_": ["SCHEDULED"]}}})
        )
        httpx.post(f"{api}/deployments/{deployments['nightly']['id']}/pause_deployment").raise_for_status()
        assert first["auto_scheduled"] and process.stdout.readline().endswith(" completed\n")

        page.set_default_timeout(120_000)
        page.goto(f"{origin}/reports")
        page.locator("li", has_text="Step in the level").get_by_role("link", name="Decide").click()
        page.locator(".card:target").get_by_role("button", name="Correct it").click()
        page.get_by_role("button", name="Apply").click()
        page.wait_for_url("**/reports/stations/port.html")
        assert "version 2" in page.inner_text("h1 + p")
        assert "Step in the level" in page.locator(".finding", has_text="Decided by").inner_text()
        assert not page.locator("pre:visible", has_text="tidemend decide").count()

        page.get_by_role("link", name="Review and decide").click()
        page.get_by_role("button", name="Undo").click()
        expect(page.locator(".decided")).to_contain_text("Undone")
    assert [finding.kind for finding in night(folder).findings if finding.is_open].count("step") == 1
