import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tidemend.catalog.feeds import TableSource
from tidemend.errors import TidemendError
from tidemend.records.hours import hour_of, to_hours
from tidemend.sources.files import read_file
from tidemend.sources.station import read_source

TIMES = pd.date_range("2020-02-10", periods=24 * 25, freq="h")
LEVELS = np.round(1.2 * np.sin(np.arange(len(TIMES)) * 0.506) + 0.4, 2)


def read(folder, content, name="gauge.csv", **settings):
    path = folder / name
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_source(
        TableSource(kind="table", path=name, **{"units": "m", "timezone": "UTC"} | settings), [read_file(path)]
    )[0]


def lines(pattern="%Y-%m-%d %H:%M,", times=TIMES, levels=LEVELS):
    return [f"{time:{pattern}}{level}" for time, level in zip(times, levels, strict=False)]


def table(rows, header="time,level"):
    return "\n".join([header, *rows]) + "\n"


def assert_whole(readings):
    np.testing.assert_array_equal(readings.hours, to_hours(TIMES))
    np.testing.assert_allclose(readings.level, LEVELS)
    assert not readings.warnings


@given(
    separator=st.sampled_from([",", ";", "\t", "|", "  "]),
    date=st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%Y%m%d", "%y-%m-%d", "%d %B %Y"]
    ),
    clock=st.sampled_from(["%H:%M", "%H:%M:%S", "%I:%M %p", "%Hh%M", "%H.%M"]),
    two_columns=st.booleans(),
    decimal_comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    titled=st.booleans(),
    shuffle=st.none() | st.integers(0, 99),
)
def test_any_saving_gives_the_same_rows(
    tmp_path_factory, separator, date, clock, two_columns, decimal_comma, encoding, line_end, titled, shuffle
):
    between = separator if two_columns else " "
    cells = [str(level).replace(".", ",") if decimal_comma else level for level in LEVELS]
    rows = lines(
        f"{date}{between}{clock}{separator}",
        levels=[f'"{c}"' if decimal_comma and separator == "," else c for c in cells],
    )
    if shuffle is not None:
        np.random.default_rng(shuffle).shuffle(rows)
    title, footer = (
        (["Marégraphe de São Tomé", "Relevé 2020", ""], ["", f"Moyenne{separator}0"]) if titled else ([], [])
    )
    text = line_end.join([*title, f"Date{between}Heure{separator}Niveau", *rows, *footer])
    assert_whole(read(tmp_path_factory.mktemp("table"), text.encode(encoding)))


@pytest.mark.parametrize(
    ("february", "march"),
    [("févr.", "mars"), ("de fevereiro de", "de março de"), ("febrero", "marzo"), ("FEBBRAIO", "mar")],
)
def test_month_names(tmp_path, february, march):
    text = table(lines("%d %b %Y %H:%M;"), "data;nivel").replace("Feb", february).replace("Mar", march)
    assert_whole(read(tmp_path, text.encode("cp1252")))


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("year,month,day,hour,minute,level", "%Y,%m,%d,%H,%M,"),
        ("dia,mes,ano,hora,nivel", "%d,%m,%Y,%H,"),
        ("", "%Y %m %d %H "),
        ("", "%Y%m%d%H%M "),
        ("time;date;level", "%H:%M;%d/%m/%Y;"),
        ("date,hhmm,level", "%Y-%m-%d,%H%M,"),
        ("time,level", "%Y-%m-%dT%H:%M:%S.000Z,"),
        ("date,time,level", "%Y-%m-%d 00:00:00,%H:%M,"),
    ],
)
def test_time_in_any_columns(tmp_path, header, pattern):
    assert_whole(read(tmp_path, table(lines(pattern), header)))


@pytest.mark.parametrize("clock", ["%H.%M", "%H"])
def test_a_decimal_comma_between_spaces_is_no_separator(tmp_path, clock):
    assert_whole(read(tmp_path, table(lines(f"%Y-%m-%d {clock} "), "").replace(".", ",").replace(",00 ", ".00 ")))


def test_gzip_and_workbook(tmp_path):
    assert_whole(read(tmp_path, gzip.compress(table(lines()).encode()), "gauge.csv.gz"))
    with pd.ExcelWriter(tmp_path / "gauge.xlsx") as book:
        pd.DataFrame({"About": ["Notes on the gauge"]}).to_excel(book, sheet_name="notes")
        columns = {"Date": TIMES.normalize(), "Heure": TIMES.time, "Hauteur (cm)": LEVELS * 100}
        pd.DataFrame(columns).to_excel(book, sheet_name="2020", startrow=3, index=False)
    assert_whole(read(tmp_path, None, "gauge.xlsx", units=None))


@pytest.mark.parametrize("midnight", ["24:00", "00:00"])
def test_midnight_dated_to_the_day_that_ends(tmp_path, midnight):
    rows = lines()
    for row in range(24, len(rows), 24):
        rows[row] = f"{TIMES[row - 1]:%Y-%m-%d} {midnight},{LEVELS[row]}"
    assert_whole(read(tmp_path, table(rows)))


def test_a_day_per_row(tmp_path):
    rows = [
        f"{day:%Y-%m-%d};" + ";".join(map(str, values))
        for day, values in zip(TIMES[::24], LEVELS.reshape(-1, 24), strict=True)
    ]
    assert_whole(read(tmp_path, table(rows, "day;" + ";".join(f"{hour}h" for hour in range(24)))))
    assert read(tmp_path, table(rows, "day;" + ";".join(map(str, range(1, 25))))).hours[0] == hour_of(
        "2020-02-10 01:00"
    )
    with pytest.raises(TidemendError, match="first_hour"):
        read(tmp_path, table(rows, ""))
    assert_whole(read(tmp_path, table(rows, ""), first_hour=0))


@pytest.mark.parametrize("start", ["2021-03-20", "2021-10-20"])
@pytest.mark.parametrize("direction", [1, -1])
def test_summer_time(tmp_path, start, direction):
    utc = pd.date_range(start, periods=len(LEVELS), freq="30min" if start < "2021-04" else "h", tz="UTC")
    result = read(tmp_path, table(lines(times=utc.tz_convert("Europe/Rome"))[::direction]), timezone="Europe/Rome")
    np.testing.assert_array_equal(result.hours, to_hours(utc.tz_localize(None)))
    np.testing.assert_allclose(result.level, LEVELS)


def test_a_clock_without_summer_time_is_not_read_as_if_it_had_it(tmp_path):
    with pytest.raises(TidemendError, match="fixed offset"):
        read(tmp_path, table(lines(times=TIMES + pd.Timedelta(days=35))), timezone="Europe/Rome")


def test_sentinels_and_marks_are_no_readings_but_a_level_like_one_is(tmp_path):
    centimetres = np.round(LEVELS * 100).astype(int).astype(object)
    centimetres[centimetres < -70] = -99  # a real low water
    absent = {3: -99, 15: -9999, 40: "NaN", 52: "", 60: 999999999, 70: -999999, 80: 9999.99}
    centimetres[[27, *absent]] = ["123M", *absent.values()]
    result = read(tmp_path, table(lines(levels=centimetres)), units="cm")
    np.testing.assert_array_equal(np.setdiff1d(to_hours(TIMES), result.hours), to_hours(TIMES[list(absent)]))
    assert result.hours[~result.is_sound].tolist() == [to_hours(TIMES)[27]]


def test_repeats_a_centimetre_apart_merge_and_a_setting_settles_larger_differences(tmp_path):
    assert_whole(read(tmp_path, table([*lines(), *lines(levels=(LEVELS + 0.01).round(2))])))
    text = table([*lines(levels=(LEVELS - 0.1).round(2)), *lines(levels=(LEVELS + 0.1).round(2))])
    with pytest.raises(TidemendError, match="set `repeats`"):
        read(tmp_path, text)
    for repeats, shift in {"first": -0.1, "last": 0.1, "mean": 0}.items():
        np.testing.assert_allclose(read(tmp_path, text, repeats=repeats).level, LEVELS + shift, atol=1e-9)


def test_the_first_day_back_after_a_long_outage_stays(tmp_path):
    back = lines(times=TIMES[:20] + pd.Timedelta(days=100))
    assert len(read(tmp_path, table([*lines(), *back])).hours) == len(TIMES) + 20


@pytest.mark.parametrize(
    "content",
    [
        table([f"{'x,' * 20}{row}" for row in lines()], "".join(f"c{n}," for n in range(20)) + "time,level"),
        table([f"{row},0" for row in lines()], "time,value,mark"),
        table([f"{row},{n % 7 // 5},12.5" for n, row in enumerate(lines())], ""),
        table([f"{row},{n % 9}.5" for n, row in enumerate(lines())], "time,level,volts\nTS,m,V\nSmp,Smp,Smp"),
        table([f"{row},{'1.5' * (n == 1)}" for n, row in enumerate(lines())], "time,level (m),reference level (m)"),
        table(lines("%Y-%m-%d %H:%M +0000,")),
        table(lines("%Y-%m-%d;%H.000;"), "date;hour;level"),
        pd.DataFrame({"Time (UTC)": TIMES, "rad(m)": LEVELS}).to_html(index=False),
    ],
    ids=[
        "late dates",
        "zeros",
        "flags and a constant",
        "header lines",
        "a reference",
        "offset",
        "decimal hours",
        "html",
    ],
)
def test_the_level_and_the_time_are_found_among_other_columns(tmp_path, content):
    assert_whole(read(tmp_path, content, "gauge.xls"))


@pytest.mark.parametrize("header", ["data\tora\taltezza", ""])
def test_decimal_hours(tmp_path, header):
    times = pd.date_range(TIMES[0], periods=600, freq="10min")
    rows = [f"{t:%Y-%m-%d}\t{t.hour + t.minute // 10 * 0.166:06.3f}\t{v}" for t, v in zip(times, LEVELS, strict=True)]
    np.testing.assert_allclose(read(tmp_path, table(rows, header)).hours, to_hours(times), rtol=0, atol=1e-6)


def numbered(first, per_hour):
    return [f"{first + per_hour * n:.6f},{level}" for n, level in enumerate(LEVELS)]


@pytest.mark.parametrize(
    ("content", "settings", "refusal"),
    [
        (table(lines("%Y-%m-%d %H:%M!"), "time!level"), {"separator": "!"}, "separator"),
        (table(lines("%j/%Y %H,")), {"time_format": "%j/%Y %H"}, "time_format"),
        (table(numbered(43871, 1 / 24)), {"time_format": "excel"}, "to excel"),
        (table(numbered(737831, 1 / 24)), {"time_format": "matlab"}, "to matlab"),
        (table(numbered(1581292800, 3600)), {"time_format": "unix"}, "to unix"),
        (table(lines(), "time (UTC+2),level (cm)"), {"ignore_header": True}, "ignore_header"),
        (
            table([f"{row},{row[17:]}1" for row in lines()], "время,уровень,прогноз").encode("cp1251"),
            {"encoding": "cp1251", "level": "уровень"},
            "Set `level`",
        ),
        (
            table([f"{row},{row[17:]}1" for row in lines()], "t,a,b\ntime,level,level"),
            {"header_row": 1, "level": "a"},
            "Set `level`",
        ),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_refusal_names_a_setting_that_works(tmp_path, content, settings, refusal):
    with pytest.raises(TidemendError, match=refusal):
        read(tmp_path, content)
    assert_whole(read(tmp_path, content, **settings))


def test_an_inverted_sensor_with_a_column_of_flags(tmp_path):
    rows = [f"{row},{'x' if n == 7 else n % 2}" for n, row in enumerate(lines(levels=-LEVELS))]
    result = read(tmp_path, table(rows, "time,range,state"), inverted=True, flag="state", good_flags=[0, 1])
    assert_whole(result)
    assert np.flatnonzero(~result.is_sound).tolist() == [7]


@pytest.mark.parametrize(
    ("title", "stamp", "hours_east"),
    [
        ("Periode: 10-02-2020 00:00 - 06-03-2020 00:00 ( UTC +01:00:00 )\nUnit: m", "", 1),
        ("# unité : m ; temps : UTC", "", 0),
        ("Unit: m", " +0000", 0),
        ("Unit: m", "-0330", -3.5),
    ],
)
def test_what_a_file_states_is_found_and_held_against_a_wrong_setting(tmp_path, title, stamp, hours_east):
    text = table(lines(f"%Y-%m-%d %H:%M{stamp};"), f"{title}\nDate;Valeur")
    assert read(tmp_path, text, units=None, timezone=None).hours[0] == to_hours(TIMES)[0] - hours_east
    with pytest.raises(TidemendError, match="level in m, but"):
        read(tmp_path, text, units="cm", timezone=None)


def test_a_header_with_two_zones_decides_nothing(tmp_path):
    text = table(lines(), "Time zone: UT(GMT)/BST\ntime,level")
    assert_whole(read(tmp_path, text, timezone="Europe/London"))
    with pytest.raises(TidemendError, match="Set `timezone`"):
        read(tmp_path, text, timezone=None)


def test_repeats_merge_and_conflicts_and_strays_are_reported(tmp_path):
    rows = [*lines(), lines()[5], "2020-02-10 07:00,9.5", "2002-02-11 00:00,1.0", "2020-02-31 00:00,1.0"]
    result = read(tmp_path, table(rows))
    np.testing.assert_array_equal(result.hours, np.delete(to_hours(TIMES), 7))
    warnings = " ".join(result.warnings)
    assert all(f"line {number}" in warnings for number in (9, 603, 604, 605))
    assert "merged 1 repeat(s)" in result.notes


def test_a_header_supplies_units_and_zone(tmp_path):
    result = read(tmp_path, table(lines(), "Time (GMT-03:00),Level [ft]"), units=None, timezone=None)
    assert (result.hours[0], result.level[0]) == (hour_of("2020-02-10 03:00"), pytest.approx(0.4 * 0.3048))


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (table(lines()), {"units": None}, "Set `units`"),
        (table(lines()), {"timezone": None}, "Set `timezone`"),
        (table(lines(), "time,level (cm)"), {}, "level in cm, but `units`"),
        (table(lines(), "time (UTC),level"), {"timezone": "+01:00"}, "times in UTC, but `timezone`"),
        (table(lines("%d/%m/%Y %H:%M,")[:72]), {}, "Set `date_order`"),
        (table([f"{row},{row[-4:].strip(',')}1" for row in lines()], "time,radar,pressure"), {}, "Set `level`"),
        (table(lines(levels=[f"{level:.2f}".replace(".", ",") for level in LEVELS])), {}, "decimal mark"),
        (
            table(lines("%Y-%m-%d %H:%M;", levels=[f"1,{n + 100}" for n in range(600)]), "t;h"),
            {"units": "mm"},
            "Set `decimal`",
        ),
        (table(lines("%Y-%m-%d,", pd.date_range("2020-01-01", periods=99))), {}, "daily values"),
        (table(lines("%Y-%m-%d,")), {}, "no time of day"),
        (table(lines("%Y-%m-%d %I:%M,")), {}, "conflicting levels"),
        (table(lines()), {"level": "Hauteur"}, "not exactly one of its columns"),
        ("<html><body>Service unavailable</body></html>", {}, "no rows"),
        ("", {}, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 32 else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, settings, message):
    with pytest.raises(TidemendError, match=message) as refusal:
        read(tmp_path, content, **settings)
    assert "gauge.csv" in str(refusal.value)


def test_date_order_settles_an_ambiguous_file(tmp_path):
    assert read(tmp_path, table(lines("%d/%m/%Y %H:%M,")[:72]), date_order="dmy").hours[0] == hour_of("2020-02-10")


@pytest.mark.parametrize(
    ("units", "cell", "cut"), [("m", "{:.3f}", "2"), ("m", "{:.3f}", "2.1"), ("m", "{:g}", "2"), ("mm", "{:.0f}", "21")]
)
def test_a_half_written_last_line_is_no_reading(tmp_path, units, cell, cut):
    levels = (2.106 + 0.7 * np.sin(np.arange(-599, 1) * 0.506)).round(3) * (1000 if units == "mm" else 1)
    text = table(lines(levels=map(cell.format, levels))).rstrip()
    whole, short = read(tmp_path, text, units=units), read(tmp_path, text[: text.rindex(",") + 1] + cut, units=units)
    assert (len(whole.hours), whole.warnings, len(short.hours)) == (600, (), 599)
    assert "half-written" in short.warnings[0]
