"""JSON, XML and Parquet, long tables, and what a table states in columns of its own."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from provider_files import LEVELS, TIMES, text
from pyarrow import parquet
from pydantic import ValidationError
from support import command, table

from tidemend.catalog.feeds import TableSource
from tidemend.errors import TidemendError
from tidemend.records.hours import to_hours
from tidemend.sources import trees
from tidemend.sources.files import InputFile
from tidemend.sources.station import read_source

STAMPS = TIMES.strftime("%Y-%m-%dT%H:%M:%S").tolist()
FRAME = pd.DataFrame({"time": STAMPS, "value": LEVELS})
RECORDS = FRAME.to_dict("records")
OTHER = FRAME.assign(value=(LEVELS + 3).round(2))
LATER = OTHER.assign(time=(TIMES + pd.Timedelta(seconds=45)).strftime("%Y-%m-%dT%H:%M:%S"))


def read(*contents, **settings):
    data = (content if isinstance(content, bytes) else content.encode() for content in contents)
    files = [InputFile(f"file{number}", each, "") for number, each in enumerate(data, 1)]
    return read_source(TableSource(kind="table", path="a", **{"units": "m", "timezone": "UTC"} | settings), files)[0]


def assert_whole(readings, hours_later=0):
    np.testing.assert_array_equal(readings.hours, to_hours(TIMES) + hours_later)
    np.testing.assert_allclose(readings.level, LEVELS)
    assert not readings.warnings


def long(column, first, second, other=OTHER):
    return pd.concat([FRAME.assign(**{column: first}), other.assign(**{column: second})])


def elements(frame):
    return [f'<value at="{time}">{value}</value>' for time, value in frame.to_numpy()]


SHAPES = {
    "a list": json.dumps(RECORDS),
    "lines": FRAME.to_json(orient="records", lines=True),
    "under data": json.dumps({"data": RECORDS, "made": "2024-05-01T10:00:00Z"}),
    "by day": json.dumps({"a": RECORDS[:24], "b": RECORDS[24:]}),
    "columns": json.dumps({"elevation": 3.5, "hourly": FRAME.to_dict("list")}),
    "rows": FRAME.to_json(orient="split", index=False),
    "rows with an index": FRAME.set_index("time").to_json(orient="split"),
    "by number": FRAME.to_json(),
    "by time": FRAME.set_index("time").to_json(orient="index"),
    "beside a prediction": json.dumps([{"predicted": {"level": n % 9 + 0.5}} | each for n, each in enumerate(RECORDS)]),
    "pairs": FRAME.to_json(orient="values"),
    "with flags": json.dumps(
        [each | {"flags": [{"code": 1}, {"code": 2}] * (n % 3)} for n, each in enumerate(RECORDS)]
    ),
    "child elements": FRAME.to_xml(index=False, namespaces={"": "urn:example"}),
    "a day of one": "<a><day>{}</day><!-- next --><day>{}</day></a>".format(
        "".join(elements(FRAME)[:-1]), elements(FRAME)[-1]
    ),
    "some with attributes": FRAME.to_xml(index=False).replace("<value>2.", '<value qc="ok">2.'),
    "latin-1": '<?xml version="1.0" encoding="ISO-8859-1"?><å>%s</å>'.replace("%s", "".join(elements(FRAME))).encode(
        "latin-1"
    ),
    "parquet": FRAME.assign(time=TIMES, site=pd.Categorical(["A"] * len(TIMES)))
    .set_axis(np.arange(72) ** 2)
    .to_parquet(),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_records_of_any_shape_give_the_same_rows(shape):
    assert_whole(read(SHAPES[shape]))


def test_erddaps_json_states_its_units_and_zone():
    about = {"columnNames": ["time", "h"], "columnTypes": ["String", "float"], "columnUnits": ["UTC", "m"]}
    content = json.dumps({"table": about | {"rows": FRAME.to_numpy().tolist()}})
    assert_whole(read(content, units=None, timezone=None))


def on_stations():
    levels = (("station", "time"), [OTHER["value"], LEVELS], {"units": "m"})
    return bytes(xr.Dataset({"sea_level": levels}, {"time": TIMES, "station": ["B", "A"]}).to_netcdf(engine="scipy"))


@pytest.mark.parametrize(
    ("content", "where"),
    [
        (long("what", "A", "B").to_csv(index=False), {"what": "A"}),
        (long("sensor", "rad", "prs", LATER).to_json(orient="records"), {"sensor": "rad"}),
        (long("station_id", 7, 8, OTHER.assign(time=TIMES + pd.Timedelta(days=3))).to_csv(), {"station_id": 7}),
        (long("site", "A", "B").assign(elevation=[2] * 72 + [5] * 72).to_parquet(index=False), {"site": "A"}),
        (json.dumps({"seen": RECORDS, "predicted": OTHER.to_dict("records")}), {"list": "seen"}),
        (
            '<a><b type="seen">{}</b><b type="forecast">{}</b></a>'.format(
                *map("".join, map(elements, (FRAME, LATER)))
            ),
            {"type": "seen"},
        ),
        (long("gauge", 1, 2).to_csv(index=False), {"gauge": 1}),
        (long("parameter", "h", "T", OTHER.assign(time=TIMES + pd.Timedelta(days=3))).to_csv(), {"parameter": "h"}),
        (on_stations(), {"station": "A"}),
    ],
    ids=["any", "sensors in turn", "stations", "parquet", "lists", "forecast", "numbers", "parameters", "netcdf"],
)
def test_a_long_table_is_not_mixed_and_where_picks_a_series(content, where):
    [column] = where
    with pytest.raises(TidemendError, match=rf"series.*{column}.*`where`") as refusal:
        read(content)
    assert "mean" not in str(refusal.value)
    assert_whole(read(content, where=where))
    with pytest.raises(TidemendError, match="asks for 'none', but it has only"):
        read(content, where={column: "none"})


def test_a_sensor_that_follows_another_is_the_same_series_and_so_is_a_renamed_station_once_it_is_said():
    assert_whole(read(FRAME.assign(sensor=["float"] * 30 + ["radar"] * 42, type=["H", "L"] * 36).to_csv(index=False)))
    assert_whole(read(FRAME.assign(site=["Old"] * 30 + ["New"] * 42).to_csv(), where={"site": ["Old", "New"]}))


def test_another_spelling_or_a_half_written_name_is_no_other_station():
    content = FRAME.assign(station="Dover").to_csv(index=False)
    assert_whole(read(content.replace("Dover", "DOVER.", 1)[:-3]))


def test_the_option_picks_a_series_and_a_file_without_it_is_skipped(tmp_path):
    long("id", "a=1", "b").to_csv(tmp_path / "1.csv", index=False)
    OTHER.assign(id="b").to_csv(tmp_path / "2.csv", index=False)
    options = ("--units", "m", "--timezone", "UTC", "--where", "id=a=1")
    np.testing.assert_allclose(table(command("inspect", *tmp_path.iterdir(), "--rows", *options))["level"], LEVELS)


@pytest.mark.parametrize(
    "template",
    [
        "Station: {} 2020\n{}",
        "Station_Number,{}\nDatum,CD\n{}",
        "Stationsnamn,Stationsid\nPort,{}\n\n{}",
    ],
)
def test_tables_that_name_different_stations_are_not_joined(template):
    first, second = (part.to_csv(index=False) for part in (FRAME[:30], FRAME[30:]))
    assert_whole(read(template.format("A", first), template.replace("2020", "2021").format("a", second)))
    with pytest.raises(TidemendError, match=r"file1 and file2 .* 'A' and 'B'"):
        read(template.format("A", first), template.format("B", second))
    assert_whole(read(template.format("A", first), template.format("B", second), ignore_header=True))


@pytest.mark.parametrize(
    "content",
    [
        FRAME.assign(UNITS="METERS").to_csv(index=False),
        "Parameter,Unit\nSea level,m\n\n" + FRAME.to_csv(index=False),
        json.dumps({"hourly_units": {"time": "iso8601", "value": "m"}, "hourly": FRAME.to_dict("list")}),
        json.dumps({"location": {"code": "A"}, "unit": {"code": "m"}, "points": RECORDS}),
    ],
    ids=["a column", "under a heading", "by field", "nested"],
)
def test_units_beside_the_readings_are_found_and_held_against_a_wrong_setting(content):
    assert_whole(read(content, units=None))
    with pytest.raises(TidemendError, match="level in m, but"):
        read(content, units="ft")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"unit": "degC"}, "no measured water levels.*degC"),
        ({"type": "prediction"}, "no measured water levels.*prediction"),
        ({"unit": ["m"] * 30 + ["ft"] * 42}, "several series.*'ft', 'm'"),
    ],
)
def test_a_column_may_show_that_they_are_not_levels_in_one_unit(columns, message):
    with pytest.raises(TidemendError, match=message):
        read(FRAME.assign(**columns).to_csv(index=False))


def test_a_position_beside_whole_millimetres_is_no_thousands_mark():
    readings = read(FRAME.assign(value=(LEVELS * 1000).round().astype(int), lat=51.649, lon=9.903).to_csv(), units="mm")
    assert_whole(readings)
    assert readings.position == pytest.approx((51.649, 9.903))


def test_a_zone_in_a_column_or_a_heading_is_heeded():
    central = FRAME.assign(**{"Time Zone": "CST"}).to_csv(index=False)
    assert_whole(read(central, timezone=None), 6)
    assert_whole(read(central, timezone="Asia/Shanghai"), -8)
    assert_whole(read(FRAME.assign(utc_offset_seconds=-12600).to_json(orient="records"), timezone=None), 3.5)
    for content in (central, FRAME.to_csv(index=False, header=["time (CST)", "value"])):
        with pytest.raises(TidemendError, match="times in -06:00, but"):
            read(content)
    local = TIMES.tz_localize("UTC").tz_convert("America/Los_Angeles")
    assert_whole(read(FRAME.assign(time=local.tz_localize(None), tz=local.strftime("%Z")).to_csv(), timezone=None))


@pytest.mark.parametrize(
    ("time_format", "counts"),
    [
        ("days since 1700-01-01", (116943 + np.arange(72) / 24).round(7)),
        ("hours since 2020-03-07 02:00:00 +02:00", np.arange(72)),
        ("milliseconds since 1970-01-01T00:00:00Z", 1583539200000 + np.arange(72) * 3_600_000),
    ],
)
def test_times_as_a_count_since_a_date(time_format, counts):
    frame = FRAME.assign(time=counts)
    assert_whole(read(frame[["value", "time"]].to_csv(index=False, header=False), time_format=time_format))
    assert_whole(read(frame.to_csv(header=[f"time ({time_format})", "level"], index=False)))


@pytest.mark.parametrize("time_format", ["days since 0001-01-01", "days since 2020-13-01", "weeks since 2020-01-01"])
def test_a_count_that_has_no_one_meaning_is_refused(time_format):
    with pytest.raises(ValidationError, match="count such as"):
        read("", time_format=time_format)


def test_stamps_move_to_the_middle_of_their_intervals():
    content = FRAME.to_csv(index=False)
    assert_whole(read(content, stamps="start"), 0.5)
    assert_whole(read(content, stamps="end", interval_minutes=30), -0.25)
    times = TIMES[:20].append(pd.date_range(TIMES[30], periods=52, freq="10min"))
    moved = read(FRAME.assign(time=times).to_csv(), stamps="end").hours - to_hours(times)
    np.testing.assert_allclose(moved[[0, 15, 25, -1]] * 60, [-30, -30, -5, -5], atol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"DHI_DFS_ MIKE Zero\x1a" + bytes(range(256)), "DHI's MIKE"),
        (np.random.default_rng(0).bytes(50_000), "a binary file"),
        (b"PK\x03\x04" + b"PK\x05\x06" + bytes(18), "a zip archive"),
        (FRAME.to_csv(index=False).replace("2020", "1670"), "dated before 1700"),
        (FRAME.to_json(orient="records")[:900], "not a readable JSON file"),
        ('{"error": true, "reason": "Too many requests"}', "no list of records.*Too many requests"),
        ("[" * 100_000, "not a readable JSON file"),
        (SHAPES["parquet"][:-20], "not a readable Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_a_file_that_is_not_read_is_told_what_it_is(content, message):
    with pytest.raises(TidemendError, match=f"^file1.*{message}"):
        read(content)


def constant_parquet(rows, cell):
    column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [cell])
    parquet.write_table(pa.table({"a": column}), content := io.BytesIO(), store_schema=False)
    return content.getvalue()


def with_entities(*declarations):
    return text(f"<!DOCTYPE a [{''.join(declarations)}]>", '<a><b time="2020-01-01 00:00">&e9;</b></a>')


LIMITS = {
    "rows": (lambda: constant_parquet(15_000_001, "x"), "limits for a Parquet file are 15,000,000 rows"),
    "cells that unpack": (lambda: constant_parquet(9000, "x" * 500_000), "over 1 GB"),
    "entities": (
        lambda: with_entities('<!ENTITY e0 "x">', *(f'<!ENTITY e{n + 1} "' + f"&e{n};" * 20 + '">' for n in range(9))),
        "entit",
    ),
    "an entity from a file": (lambda: with_entities('<!ENTITY e9 SYSTEM "other.txt">'), "declares XML entities"),
    "fields": (lambda: json.dumps([{f"k{n}": 1} for n in range(1001)]), "over 1,000 fields"),
    "size": (lambda: b"[{" + b" " * trees.MOST_BYTES, "over 100 MB"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_refused_and_the_next_file_is_read(name):
    make, message = LIMITS[name]
    with pytest.raises(TidemendError, match=message):
        read(make())
    assert_whole(read(SHAPES["a list"]))
