"""Commands that take something out of the store."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from typer import Argument, Option

from tidemend.catalog.fields import Units
from tidemend.catalog.zones import parse_zone
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_STORE
from tidemend.disk import replacing
from tidemend.errors import TidemendError
from tidemend.records.hours import HOURS_PER_YEAR, hour_of
from tidemend.store.versions import Entry

_MOST_YEARS_PREDICTED = 100


def _write(text: str, output: Path | None) -> None:
    if output and output.suffix == ".nc":
        raise TidemendError("this command writes CSV, not NetCDF")
    if output:
        with replacing(output) as scratch:
            scratch.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)


def export(
    station: options.StationId,
    product: Annotated[
        Literal["hourly", "daily", "monthly", "psmsl", "constituents"], Option(help="What to export.")
    ] = "hourly",
    start: options.Start = None,
    end: options.End = None,
    observed_only: Annotated[bool, Option("--observed-only", help="Leave out every reconstructed hour.")] = False,
    output: options.Output = None,
    store: options.Store = DEFAULT_STORE,
    version: options.Version = None,
) -> None:
    """Write a station's data as CSV, or as CF NetCDF if the output ends in .nc. Times are UTC."""
    from tidemend.exports.csv_files import to_csv
    from tidemend.exports.netcdf import to_netcdf
    from tidemend.exports.selection import Selection, select

    first, last = (
        np.datetime64(time.replace(tzinfo=None)) if time else None for time in map(options.moment, (start, end))
    )
    dataset = select(Entry(store, "stations", station).path(version), Selection(product, first, last, observed_only))
    if output and output.suffix == ".nc":
        to_netcdf(dataset, output)
    else:
        _write(to_csv(dataset, product), output)


def predict(
    station: options.StationId,
    start: options.Start = None,
    end: options.End = None,
    timezone: Annotated[str, Option(help="Zone of the span and of the times printed.")] = "UTC",
    hourly: Annotated[bool, Option("--hourly", help="The hourly tide, not high and low waters.")] = False,
    output: options.Output = None,
    store: options.Store = DEFAULT_STORE,
    version: options.Version = None,
) -> None:
    """Write a station's tide table as CSV, by default for seven days from today. Not for navigation."""
    from tidemend.exports.tide_table import tide_table

    try:
        zone = parse_zone(timezone)
    except ValueError as error:
        raise TidemendError(str(error)) from None
    today = datetime.now(zone).replace(hour=0, minute=0, second=0, microsecond=0).astimezone(UTC)
    begin = options.moment(start, zone) or today
    first, last = hour_of(begin), hour_of(options.moment(end, zone) or begin + timedelta(weeks=1))
    if not 0 < last - first <= _MOST_YEARS_PREDICTED * HOURS_PER_YEAR:
        raise TidemendError(f"--end must come after --start, by at most {_MOST_YEARS_PREDICTED} years")
    path = Entry(store, "stations", station).path(version)
    _write(tide_table(path, first, last, zone=zone, hourly=hourly), output)


def forecast(
    run: Annotated[str, Argument(help="A wave run's id.")],
    file: Annotated[Path, Argument(help="A table at full scale: time in seconds, then a column for each probe.")],
    tolerance: Annotated[
        float | None, Option(min=0, help="Largest error to trust, in metres: the half-width of the 95% interval.")
    ] = None,
    units: Annotated[Units, Option(help="Units of the file's elevations.")] = "m",
    output: options.Output = None,
    store: options.Store = DEFAULT_STORE,
) -> None:
    """Forecast the waves that follow the last rows of a file, as CSV."""
    from tidemend import open_forecaster
    from tidemend.exports.csv_files import with_header
    from tidemend.sources.tank.basin import read_history

    forecaster = open_forecaster(store, run)
    result = forecaster.predict(read_history(file, units, forecaster.step_s), tolerance_m=tolerance)
    table = (
        result[["mean", "lower", "upper"]]
        .assign(trusted=result["lead"] <= result["horizon"])
        .to_dataframe(["probe", "lead"])
    )
    horizons = " / ".join(f"{probe} {seconds:g}" for probe, seconds in result["horizon"].to_series().items())
    about = {
        "run": run,
        "model": result.attrs["model"],
        "units": "m and s",
        "horizon": horizons,
        "dropped": " ".join(result.attrs["dropped"]),
    }
    if result["unfamiliar_sea"]:
        about["warning"] = "this sea is unlike the one that the model was trained on"
        print(f"Warning: {about['warning']}", file=sys.stderr)
    _write(with_header(table.round(4).reset_index(), about), output)
