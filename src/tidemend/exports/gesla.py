"""A series in GESLA's text format. Only sound observations are marked for use."""

from datetime import UTC, datetime

import pandas as pd
import xarray as xr

from tidemend.exports.csv_files import as_text
from tidemend.records.flags import Flag

_NULL = -99.9999
_FLAGS = {
    Flag.PROBABLY_GOOD: (0, "no quality control"),
    Flag.GOOD: (1, "correct value"),
    Flag.RECONSTRUCTED: (2, "interpolated value"),
    Flag.SUSPECT: (3, "doubtful value"),
    Flag.BAD: (4, "isolated spike or wrong value"),
    Flag.MISSING: (5, "missing value"),
}
_STAMP = "%Y/%m/%d %H:%M:%S"


def to_gesla(series: xr.Dataset) -> str:
    """Its 41 lines of header are laid out as in the dataset's own files, since readers go by their places."""
    about, times, flag = series.attrs, series.indexes["time"], series["flag"].to_series()
    fields = {
        "FORMAT VERSION": "5.0",
        "SITE NAME": about["title"],
        "SITE CODE": about["station"],
        "COUNTRY": None,
        "CONTRIBUTOR": f"tidemend version {about['version']} of this station",
        "CONTRIBUTOR WEBSITE": None,
        "CONTRIBUTOR CONTACT": None,
        "ORIGINATOR": about["credit"],
        "ORIGINATOR WEBSITE": None,
        "ORIGINATOR CONTACT": None,
        "LATITUDE": about["latitude"],
        "LONGITUDE": about.get("longitude"),
        "COORDINATE SYSTEM": None,
        "START DATE/TIME": times[0].strftime(_STAMP),
        "END DATE/TIME": times[-1].strftime(_STAMP),
        "NUMBER OF YEARS": times[flag <= Flag.SUSPECT].year.nunique(),
        "TIME ZONE HOURS": 0,
        "DATUM INFORMATION": about["datum"],
        "INSTRUMENT": None,
        "PRECISION": None,
        "NULL VALUE": _NULL,
        "GAUGE TYPE": None,
        "OVERALL RECORD QUALITY": "No obvious issues" if about["fit_for_trends"] else "Possible datum issues",
    }
    header = [
        *(f"{name} {_text(value)}" for name, value in fields.items()),
        "",
        f"CREATION DATE UTC {datetime.now(UTC):%Y/%m/%d}",
        "",
        "COLUMN 1 Date yyyy/mm/dd",
        "COLUMN 2 Time hh:mm:ss",
        "COLUMN 3 Observed sea level (m)",
        "COLUMN 4 Observed sea level QC flag",
        "COLUMN 5 Use-in-analysis flag (1 = use, 0 = do not use)",
        "",
        "Quality-control (QC) flags for column 4",
        "",
        *(f"{code} - {meaning}" for code, meaning in _FLAGS.values()),
        "",
    ]
    rows = zip(
        pd.DatetimeIndex(times).strftime(_STAMP),
        series["level"].fillna(_NULL).values.tolist(),
        flag.map({ours.value: code for ours, (code, _) in _FLAGS.items()}),
        flag <= Flag.PROBABLY_GOOD,
        strict=True,
    )
    lines = [f"# {line}".rstrip() for line in header]
    return "\n".join([*lines, *(f"{time} {level:8.4f} {code} {use:d}" for time, level, code, use in rows), ""])


def _text(value: object) -> object:
    return "Unspecified" if value is None else as_text(value) if isinstance(value, str) else value
