"""A report takes over the plots of the last one, and never a stale one."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import GAUSSIAN, night, record, station_entry, with_gaps, write_catalog

from tidemend.report import plots, sensor_plots
from tidemend.report.pages import report
from tidemend.report.plots import Plots
from tidemend.report.sensor_plots import Sensors, between_sensors
from tidemend.store.reading import FORMAT_VERSION, groups, load_group
from tidemend.store.versions import Entry

START = pd.Timestamp("2020-01-01")


@pytest.fixture
def drawn(monkeypatch):
    """It gets an item for each plot that is drawn anew."""
    calls, style = [], plots.style
    monkeypatch.setattr(plots, "style", lambda: calls.append(1) or style())
    return calls


def images(entry):
    return {name: image for image, name in re.findall(r'<img src="([^"]*)" alt="([^"]*)"', entry.report.read_text())}


def test_only_the_plots_whose_inputs_changed_or_that_were_damaged_are_drawn_again(tmp_path, drawn):
    hours, level = record(40)
    station = station_entry(tmp_path / "port.csv", hours, with_gaps(level, (300, 12)), fill=GAUSSIAN)
    write_catalog(tmp_path, stations={"port": station})
    night(tmp_path, draws=True)
    entry = Entry(tmp_path / "store", "stations", "port")
    before, close_ups = images(entry), "Close-ups of the longest gaps"

    changed = {name: load_group(entry.path(), name) for name in ("", *groups(entry.path()))}
    changed[""].attrs["version"] = 2
    changed[""]["filled"][305] += 0.1
    changed[""]["filled"][-1] += 0.1  # no plot shows it
    entry.publish(changed, keep=9)
    drawn.clear()
    report(entry)
    assert len(drawn) == 1
    assert [name for name, image in images(entry).items() if image != before[name]] == [close_ups]

    whole = entry.report.read_text()
    entry.report.write_text(whole.replace(images(entry)[close_ups], before[close_ups]))
    report(entry)
    assert (len(drawn), entry.report.read_text()) == (2, whole)


def described(dataset):
    return str(dataset.to_dict())


def test_a_plot_is_known_by_its_values_names_and_software(tmp_path, drawn, monkeypatch):
    (tmp_path / "page.html").write_text('<script id="plots" type="application/json">{"cut sh</script>')
    page, dataset = Plots(tmp_path / "page.html"), xr.Dataset({"a": ("x", [1.0, 2.0])}, {"x": ["b", "c"]})
    others = [dataset + 1e-9, dataset.assign_coords(x=["b", "d"]), dataset.assign_attrs(a=1), dataset.rename(a="b")]
    for each in (dataset, dataset.copy(deep=True), *others):
        assert page.draw(described, each) == described(each)
    assert len(drawn) == 1 + len(others)
    monkeypatch.setattr(plots, "_software", lambda: "a later release")
    page.draw(described, dataset)
    assert len(drawn) == 2 + len(others)


def sensors(entry, days, raised_day=None):
    """Two that read every ten minutes and differ by a metre."""
    times = pd.date_range(START, periods=days * 144, freq="10min").repeat(2)
    source = np.tile(np.uint8([1, 2]), days * 144)
    level = source + 0.5 * ((times.day_of_year == raised_day) & (source == 1))
    columns = {"reading_time": times.to_numpy(), "level": level, "source": source}
    readings = xr.Dataset({name: ("reading", values) for name, values in columns.items()})
    about = {"format_version": FORMAT_VERSION, "version": entry.next_version(), "run": "any"}
    entry.publish({"": xr.Dataset(attrs=about), "readings": readings}, keep=9, previous=entry.current_path())
    extent = {"readings": days * 144, "first": f"{times[0]:%FT%TZ}", "last": f"{times[-1]:%FT%TZ}"}
    return Sensors(entry.path(), [extent | {"place": 1}, extent | {"place": 2}])


def test_the_plot_of_sensors_follows_the_readings_in_its_window_alone(tmp_path, drawn):
    entry, page = Entry(tmp_path, "stations", "port"), Plots(tmp_path / "absent.html")
    span = START, START + pd.Timedelta(days=5)
    versions = sensors(entry, 300), sensors(entry, 301), sensors(entry, 301, raised_day=3)
    first, longer, revised = (page.draw(between_sensors, each.window(*span), 1, *span) for each in versions)
    assert (len(drawn), first == longer, first == revised) == (2, True, False)
    before = START - pd.Timedelta(days=9), START - pd.Timedelta(days=5)
    assert between_sensors(versions[0].window(*before), 1, *before) is None


def test_stretches_stand_for_a_window_of_too_many_readings(tmp_path, monkeypatch):
    monkeypatch.setattr(sensor_plots, "_MOST_READINGS", 12 * 260)
    end = START + pd.Timedelta(days=99)
    levels = sensors(Entry(tmp_path, "stations", "port"), 100).window(START, end).hourly_levels()
    assert (levels.index[0], levels.index[-1], len(levels)) == (START, end, pytest.approx(260, abs=13))
    assert (levels[2] - levels[1] == 1).all()
