"""The same three days of readings, written in each provider's format."""

import json
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.records.readings import Quality

TIMES = pd.date_range("2020-03-07", periods=72, freq="h")  # UTC; America's clocks change on the second day
LEVELS = np.round(1.2 * np.sin(np.arange(len(TIMES)) * 0.506) + 1.4, 2)
CENTIMETRES = np.round(LEVELS * 100).astype(int)
ABSENT, MARKED = 5, 10  # the row without a value, and the first of those with marks
FINAL, PROVISIONAL, DOUBTFUL = Quality.FINAL, Quality.PROVISIONAL, Quality.DOUBTFUL
INTERPOLATED, ESTIMATED, BAD = Quality.INTERPOLATED, Quality.ESTIMATED, Quality.BAD


@dataclass(frozen=True)
class Sample:
    content: bytes | str
    verdicts: tuple = ()  # of the marked rows
    position: tuple | None = None
    datum: str | None = None
    settings: dict = field(default_factory=dict)  # what the format does not state

    @property
    def data(self):
        return self.content if isinstance(self.content, bytes) else self.content.encode()


def rows(values, absent, usual="", marks=(), hours_east=0):
    """Each row's time on the file's clock, its value and its mark."""
    for row, (time, value) in enumerate(zip(TIMES + pd.Timedelta(hours=hours_east), values, strict=True)):
        mark = marks[row - MARKED] if 0 <= row - MARKED < len(marks) else usual
        yield time, absent if row == ABSENT else value, mark


def text(*lines):
    return "\n".join(lines) + "\n"


def copernicus():
    _, levels, flags = zip(*rows(LEVELS, np.nan, 1, (2, 3, 4, 8, 0)), strict=True)
    meanings = (
        "no_qc_performed good_data probably_good_data bad_data_that_are_potentially_correctable bad_data "
        "value_changed not_used nominal_value interpolated_value missing_value"
    )
    about = {"standard_name": "water_surface_height_above_reference_datum", "units": "m", "sea_level_datum": "NAP"}
    on_depths = ("TIME", "DEPTH")
    dataset = xr.Dataset(
        {
            "SLEV": (on_depths, np.c_[np.full(72, np.nan), levels].astype("f4"), about),
            "SLEV_QC": (on_depths, np.c_[[9] * 72, flags], {"flag_values": np.arange(10), "flag_meanings": meanings}),
            "TEMP": (on_depths, np.full((72, 2), 9.0), {"standard_name": "sea_water_temperature"}),
        },
        {"TIME": TIMES, "LATITUDE": [51.98], "LONGITUDE": [4.12]},
    )
    content = bytes(
        dataset.to_netcdf(engine="scipy", encoding={"TIME": {"units": "days since 1950-01-01", "dtype": "f8"}})
    )
    return Sample(content, (PROVISIONAL, DOUBTFUL, BAD, INTERPOLATED, PROVISIONAL), (51.98, 4.12), "NAP")


def plain_cf():
    _, levels, flags = zip(*rows(CENTIMETRES, np.nan, 1, (2, 3, 4)), strict=True)
    about = {"standard_name": "sea_surface_height_above_geoid", "units": "centimeters", "ancillary_variables": "h_qc"}
    qartod = {"flag_values": [1, 2, 3, 4, 9], "flag_meanings": "PASS NOT_EVALUATED SUSPECT FAIL MISSING"}
    minutes = ("obs", np.arange(72) * 60.0, {"units": "minutes since 2020-03-07 02:00:00 +02:00"})
    dataset = xr.Dataset(
        {"h": ("obs", list(levels), about), "h_qc": ("obs", list(flags), qartod), "t": minutes, "lat": -4, "lon": 350}
    )
    return Sample(bytes(dataset.to_netcdf(engine="netcdf4")), (PROVISIONAL, DOUBTFUL, BAD), (-4, -10))


def noaa():
    marks = [("0,0,0,0", "p"), ("0,0,1,0", "p"), ("1,0,0,0", "v"), ("1,0,0,0", "p")]
    data = [
        {"t": f"{time:%Y-%m-%d %H:%M}", "v": str(level), "s": "0.01", "f": flags, "q": tier}
        for time, level, (flags, tier) in rows(LEVELS, "", ("0,0,0,0", "v"), marks)
    ]
    content = json.dumps({"metadata": {"id": "1", "name": "Port", "lat": "47.6", "lon": "-122.3"}, "data": data})
    verdicts = (PROVISIONAL, DOUBTFUL, ESTIMATED, PROVISIONAL)
    return Sample(content, verdicts, (47.6, -122.3), settings={"units": "m", "timezone": "UTC"})


def gesla():
    keys = ["FORMAT VERSION 5.0 Web: https://gesla.org", "SITE NAME Port", "CONTRIBUTOR A Bureau", "LATITUDE -17.29"]
    keys += ["LONGITUDE 123.61", "TIME ZONE HOURS 8", "DATUM INFORMATION Chart Datum", "NULL VALUE -99.9999"]
    marked = rows(LEVELS, -99.9999, "1 1", ("0 1", "2 1", "3 0", "4 0", "1 0"), hours_east=8)
    content = text(*(f"# {key}" for key in keys), *(f"{t:%Y/%m/%d %H:%M:%S} {v:10.4f} {mark}" for t, v, mark in marked))
    return Sample(content, (PROVISIONAL, INTERPOLATED, DOUBTFUL, BAD, BAD), (-17.29, 123.61), "Chart Datum")


def bodc():
    marked = enumerate(rows(LEVELS, -99, " ", "MT"), 1)
    content = text(
        "Port:              P012",
        "Latitude:          51.11439",
        "Longitude:         1.32267",
        "Datum information: The data refer to Admiralty Chart Datum (ACD)",
        "  Cycle    Date      Time     ASLVBG02   Residual",
        " Number yyyy mm dd hh mi ssf         f          f",
        *(f"{n:6}) {time:%Y/%m/%d %H:%M:%S} {level:10.4f}{mark} {0.1:9.4f}{mark}" for n, (time, level, mark) in marked),
    )
    return Sample(content, (BAD, INTERPOLATED), (51.11439, 1.32267), "Admiralty Chart Datum (ACD)")


def usgs():
    local = TIMES.tz_localize("UTC").tz_convert("America/Los_Angeles")
    marked = zip(local, rows((LEVELS / 0.3048).round(6), "Eqp", "A", ("P", "A:e", "A:<")), strict=True)
    content = text(
        "#    TS_ID       Parameter Description",
        "#    11       00060     Discharge, cubic feet per second",
        "#    12       62620     Estuary or ocean water surface elevation above NAVD 1988, feet",
        "agency_cd\tsite_no\tdatetime\ttz_cd\t11_00060\t11_00060_cd\t12_62620\t12_62620_cd",
        "5s\t15s\t20d\t6s\t14n\t10s\t14n\t10s",
        *(f"USGS\t1\t{time:%Y-%m-%d %H:%M\t%Z}\t{time.hour}00\tP\t{feet}\t{mark}" for time, (_, feet, mark) in marked),
    )
    return Sample(content, (PROVISIONAL, ESTIMATED, DOUBTFUL), datum="NAVD 1988")


def toa5():
    marked = enumerate(rows(CENTIMETRES, -7999, hours_east=1 / 2))  # an hour's average is stamped at its end
    content = text(
        '"TOA5","Port","CR1000","1234","CR1000.Std.32","CPU:tide.CR1","5678","Hourly"',
        '"TIMESTAMP","RECORD","BattV_Min","Level_Avg"',
        '"TS","RN","Volts","cm"',
        '"","","Min","Avg"',
        *(f'"{time:%Y-%m-%d %H:%M:%S}",{n},{12 + n % 7 / 10},{level}' for n, (time, level, _) in marked),
    )
    return Sample(content, settings={"timezone": "UTC"})


def zrxp():
    content = text(
        "#ZRXPVERSION2209.265|*|SANR42|*|SNAMEPort|*|TZUTC+1|*|",
        "#CUNITcm|*|RINVAL-555|*|LAYOUT(timestamp,status,value)|*|",
        *(f"{time:%Y%m%d%H%M%S} 200 {level}" for time, level, _ in rows(CENTIMETRES, -555, hours_east=1)),
    )
    return Sample(content)


def dia():
    values = "".join(
        f"{level}/{99 if level < 0 else code}:" for _, level, code in rows(CENTIMETRES, -999999999, 0, (25, 3))
    )
    content = text(
        "[IDT;*DIF*;A;CENT;20200401]",
        "[W3H]",
        "PAR;WATHTE;Waterhoogte;J",
        "EHD;I;cm",
        "HDH;NAP;T.o.v. Normaal Amsterdams Peil",
        "LOC;VLISSGN;Vlissingen;P;RD;3048000;38522000",
        "TYP;TE",
        "[RKS]",
        "TYD;20200307;0100;20200310;0000;60;min",
        "[TPS]",
        "STA;20200307;1300;20200307;1300;O",
        "[WRD]",
        *(values[start : start + 60] for start in range(0, len(values), 60)),
    )
    return Sample(content, (ESTIMATED, DOUBTFUL, PROVISIONAL), (51.4423, 3.5961), "NAP")


def jma():
    cells = pd.Series({time: f"{level:3}" for time, level, _ in rows(CENTIMETRES, 999, hours_east=9)})
    days = cells.reindex(pd.date_range("2020-03-07", periods=96, freq="h"), fill_value="999").resample("D").sum()
    return Sample(text(*(f"{levels}{day:%y}{day.month:2}{day.day:2}TB{'9' * 56}" for day, levels in days.items())))


def own_export():
    lines = (f"{time:%Y-%m-%dT%H:%M:%SZ},{level},{flag},,," for time, level, flag in rows(LEVELS, "", 1, (2, 3, 8)))
    content = text("time,level,flag,fill_method,lower,upper", *lines)
    return Sample(content, (PROVISIONAL, DOUBTFUL, INTERPOLATED), settings={"units": "m"})


def noaa_csv():
    marked = rows(LEVELS, "", "0,0,0,0,v", ("0,0,0,0,p", "0,0,1,0,p", "1,0,0,0,v", "1,0,0,0,p"))
    content = text(
        "Date Time, Water Level, Sigma, O or I (for verified), F, R, L, Quality ",
        *(f"{time:%Y-%m-%d %H:%M},{level},0.01,{mark}" for time, level, mark in marked),
    )
    return Sample(content, (PROVISIONAL, DOUBTFUL, ESTIMATED, PROVISIONAL), settings={"units": "m", "timezone": "UTC"})


def usgs_csv():
    marks = ("Provisional,", "Approved,['ESTIMATED']", "Approved,LESSTHAN")
    content = text(
        "x,y,id,time_series_id,monitoring_location_id,parameter_code,time,value,unit_of_measure,approval_status,qualifier",
        *(
            f",,{time.value % 997}f,ab1,USGS-01,00065,{time}+00:00,{feet},ft,{mark}"
            for time, feet, mark in rows((LEVELS / 0.3048).round(6), "", "Approved,", marks)
        ),
    )
    return Sample(content, (PROVISIONAL, ESTIMATED, DOUBTFUL))


def geojson():
    features = [
        {
            "geometry": {"type": "Point", "coordinates": [12.46, 56.09]},
            "properties": {"created": "2025-09-08T15:08:30.18Z", "value": level, "observed": f"{time:%FT%T}Z"},
        }
        for time, level, _ in rows(CENTIMETRES.tolist(), None)
    ]
    content = json.dumps({"unit": "cm", "features": features[::-1], "links": [{"rel": "self"}]}, indent=1)
    return Sample(content, position=(56.09, 12.46))


def xml():
    content = text(
        '<tide><location code="BGO" latitude="60.4" longitude="5.32"><data type="observation" unit="cm">',
        *(f'<level value="{level}" time="{t:%FT%T}+01:00"/>' for t, level, _ in rows(CENTIMETRES, "", hours_east=1)),
        "</data></location></tide>",
    )
    return Sample(content, position=(60.4, 5.32))


def parquet():
    levels = [level for _, level, _ in rows(LEVELS, np.nan)]
    frame = pd.DataFrame(
        {"raw": np.float32(levels), "note": 'a\t"b"\n'}, TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo")
    )
    return Sample(frame.assign(shape=b"\xff").to_parquet(), settings={"units": "m"})


PROVIDERS = {
    make.__name__: make
    for make in (
        *(copernicus, plain_cf, noaa, noaa_csv, gesla, bodc, usgs, usgs_csv, toa5, zrxp, dia, jma, own_export),
        *(geojson, xml, parquet),
    )
}


def uhslc_monthly(year=20, **minutes):
    """The raw layout, with a sensor for each keyword. Its readings count the minutes since TIMES began."""
    lines = []
    for sensor, step in minutes.items():
        lines.append(f"123sab{sensor}    PLAT=05 53.3N LONG=095 18.9E TMZONE=GMT    REF=0783 {step:2} MAR {year}  031 ")
        width = 4 if step < 5 else 5
        for number, values in enumerate(np.arange(0, 2 * 1440, step).reshape(-1, 60 // width)):
            day, minute = divmod(values[0], 1440)
            place = minute // 60 if sensor == "PRD" else number % (1440 // step // len(values))
            lines.append(f"s 123{sensor}  {year} 3 {7 + day:2}{place:3}" + "".join(f"{v:{width}}" for v in values))
        lines.append("9" * 80)
    return text(*lines)


def erddap(fields="uhslc_id,version,quality", cells=("57,B,4",) * 72, *, one_header_row=False):
    names = f"sea_level (millimeters),time (UTC),{fields}"
    header = (
        [names] if one_header_row else [f"sea_level,time,{fields}", "millimeters,UTC" + "," * (fields.count(",") + 1)]
    )
    lines = zip(rows(CENTIMETRES * 10, "NaN"), cells, strict=True)
    return text(*header, *(f"{level},{time:%Y-%m-%dT%H:%M:%SZ},{rest}" for (time, level, _), rest in lines))


def erddap_netcdf(numbers=(57,) * 72):
    """As ERDDAP gives a table: classic NetCDF on the one dimension `row`."""
    columns = {"sea_level": np.int16(CENTIMETRES * 10), "time": TIMES, "uhslc_id": np.int16(numbers)}
    columns |= {"version": [b"B"] * 72, "record_id": np.int16(numbers) * 10 + 2, "latitude": np.float32([21.3] * 72)}
    columns |= {"longitude": np.float32([202.1] * 72), "last_rq_date": [TIMES[47]] * 72}
    encoding = {"sea_level": {"_FillValue": -32767}, "uhslc_id": {"_FillValue": 32767}}
    encoding |= {name: {"units": "seconds since 1970-01-01", "dtype": "f8"} for name in ("time", "last_rq_date")}
    dataset = xr.Dataset({name: ("row", np.asarray(values)) for name, values in columns.items()})
    return bytes(dataset.to_netcdf(engine="scipy", encoding=encoding))


def uhslc_csv(scale=10):
    return text(
        *(f"{time:%Y,%-m,%-d,%-H},{level}" for time, level, _ in rows(CENTIMETRES * scale, CENTIMETRES[5] * scale))
    )


def uhslc_dat(header="223DAKAR   2020  LAT=14 40.0N  LONG=017 25.0W  TIMEZONE=GMT"):
    cells = np.reshape([f"{level:5}" for _, level, _ in rows(CENTIMETRES * 10, 9999)], (-1, 12))
    halves = zip(TIMES[::12], cells, strict=True)
    return text(
        header, *(f"223DAKAR   {t.year}{t.month:2}{t.day:2}{t.hour // 12 + 1}{''.join(row)}" for t, row in halves)
    )
