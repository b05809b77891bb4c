"""Every reader gets cut and altered files, and gives readings or a TidemendError."""

import io
import os
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from provider_files import LEVELS, PROVIDERS, TIMES, erddap, erddap_netcdf, uhslc_csv, uhslc_dat, uhslc_monthly

from tidemend.catalog.feeds import TableDriver, TableSource, UhslcSource
from tidemend.errors import TidemendError
from tidemend.sources import netcdf
from tidemend.sources.drivers.table import read_driver_table
from tidemend.sources.files import InputFile
from tidemend.sources.station import read_source
from tidemend.sources.uhslc.formats import is_self_describing
from tidemend.sources.uhslc.tables import resembles_csv

EXAMPLES = int(os.environ.get("TIDEMEND_TEST_EXAMPLES", 25))
FRAME = pd.DataFrame({"time": TIMES, "level": LEVELS, "qc": 1})
GIVEN = {"units": "m", "timezone": "Europe/Rome"}
PIECES = [*(bytes([byte]) for byte in b'09-.,;:/"#|<[{e \t\n\r\0\xff'), b"", b"9" * 30, b"nan", b"inf", "²".encode()]


def workbook():
    FRAME.to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


def uhslc_netcdf():
    fields = {"sea_level": (("record_id", "time"), [LEVELS * 1000]), "quality": (("record_id", "time"), [[4] * 72])}
    return bytes(xr.Dataset(fields, {"time": TIMES, "record_id": [572]}).to_netcdf(engine="scipy"))


def source(**settings):
    return TableSource(kind="table", path="h057b", **settings)


@cache
def samples():
    matlab = FRAME.assign(time=737857 + np.arange(72) / 24)
    decimal_hours = FRAME.assign(time=TIMES.strftime("%d/%m/%Y"), qc=LEVELS, level=TIMES.hour + 0.75)
    days = pd.DataFrame(LEVELS.reshape(3, 24), TIMES[::24])
    uhslc = UhslcSource(kind="uhslc", path="h057b")
    texts = {
        "table": (FRAME.to_csv(index=False), source(**GIVEN, flag="qc", good_flags="1")),
        "html": (FRAME.to_html(index=False), source(**GIVEN)),
        "matlab": (matlab.to_csv(index=False, sep=" "), source(**GIVEN, time_format="matlab")),
        "pattern": (
            FRAME.to_csv(sep="!"),
            source(**GIVEN, separator="!", time_format="%Y-%m-%d %H:%M:%S", header_row=1),
        ),
        "decimal hours": (
            decimal_hours.to_csv(sep="\t", header=["date", "hour", "level"]),
            source(**GIVEN, date_order="dmy"),
        ),
        "a day a row": (days.to_csv(sep=";"), source(**GIVEN)),
        "driver": (FRAME.to_csv(), TableDriver(kind="table", path="a", timezone="UTC", columns={"pressure": "level"})),
        "erddap": (erddap("record_id,last_rq_date,latitude", ["570,2020-03-08T00:00:00Z,4"] * 72), uhslc),
        "uhslc monthly": (uhslc_monthly(PRD=15, ENC=6), source()),
        "long table": (
            FRAME.assign(site=["A", "B"] * 36, unit="m", tz="CET", time=np.arange(72) / 24).to_csv(index=False),
            source(where={"site": "A"}, time_format="days since 2020-01-01", stamps="end"),
        ),
        "uhslc csv": (uhslc_csv(), uhslc),
        "uhslc dat": (uhslc_dat(), uhslc),
    }
    return {
        **{name: (make().data, source(**make().settings)) for name, make in PROVIDERS.items()},
        **{name: (content.encode(), entry) for name, (content, entry) in texts.items()},
        "workbook": (workbook(), source(**GIVEN)),
        "erddap netcdf": (erddap_netcdf(), uhslc),
        "uhslc netcdf": (uhslc_netcdf(), uhslc),
    }


def read(data, entry):
    file = InputFile("h057b", data, "")
    if isinstance(entry, TableDriver):
        return read_driver_table(file, entry)
    is_self_describing(file), resembles_csv(file)  # `inspect` asks these first, so they too must only refuse
    series = read_source(entry, [file])
    for readings in series:
        assert len(readings.hours) == len(readings.level) == len(readings.quality) > 0
        assert np.isfinite(readings.level + readings.hours).all() and (np.diff(readings.hours) > 0).all()
    return series


def altered(data, draw):
    for _ in range(draw.randint(1, 4)):
        # Most of what a reader decides, it decides near the top.
        at = draw.randrange(min(len(data), draw.choice([100, 600, 10**6])) + 1)
        lines = data.splitlines(keepends=True)
        line = draw.randrange(min(len(lines), draw.choice([12, 10**6])) + 1)
        data = draw.choice(
            [
                data[:at],
                data[:at] + draw.choice(PIECES) + data[at + draw.choice([0, 1, 1, 3, 40]) :],
                data[:at] + draw.choice(PIECES) + data[at + 1 :],
                data.replace(draw.choice(PIECES) or b"1", draw.choice(PIECES)),
                b"".join(lines[:line] + lines[line + 1 :]),
                b"".join(lines[: line + 1] + lines[line:]),
            ]
        )
    return data


@pytest.mark.parametrize("name", samples())
def test_readings_or_a_refusal(name):
    data, entry = samples()[name]
    assert read(data, entry)
    whole = InputFile("h057b", data, "")
    assert (is_self_describing(whole) or resembles_csv(whole)) == isinstance(entry, UhslcSource)

    @settings(max_examples=EXAMPLES)
    @given(st.randoms(use_true_random=True))
    def check(draw):
        with suppress(TidemendError):
            read(altered(data, draw), entry)

    check()


def test_a_netcdf_file_on_which_hdf5_loops_is_refused_and_the_next_is_read(monkeypatch):
    """HDF5 has no checksum on its global heap, and never gets past an object of no size there."""
    data, entry = samples()["plain_cf"]
    first_object = data.index(b"GCOL") + 16
    with monkeypatch.context() as patch, pytest.raises(TidemendError, match=r"h057b.* never finishes.* damaged"):
        patch.setattr(netcdf, "_LEAST_SECONDS", 1)
        read(data[:first_object] + bytes(64) + data[first_object + 64 :], entry)
    assert read(data, entry)
