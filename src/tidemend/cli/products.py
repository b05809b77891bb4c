"""Commands that take something out of the store."""

import sys
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from typer import Argument, Option

from tidemend.catalog.fields import Units
from tidemend.catalog.zones import moment, parse_zone
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_STORE
from tidemend.cli.output import write_text
from tidemend.errors import TidemendError
from tidemend.exports.products import PERIODS, Product
from tidemend.records.hours import step_minutes
from tidemend.records.text import printable
from tidemend.store.versions import Entry, station_paths

if TYPE_CHECKING:
    from tidemend.exports.stations import Export

Step = Annotated[str | None, Option("--step", help="The level at this step, such as 10min.")]
Datum = Annotated[
    str | None,
    Option(
        "--datum",
        help="A tidal datum such as LAT or MLLW; or a name with the metres by which its zero lies above the station's, "
        "such as NAVD88=0.75. By default the station's own.",
    ),
]
Timezone = Annotated[str, Option("--timezone", help="Zone of the span and of the times that are written.")]


def export(
    stations: Annotated[list[str] | None, Argument(metavar="STATION...", help="The ids of one or more.")] = None,
    every: Annotated[bool, Option("--all", help="All the published stations.")] = False,
    product: Annotated[Product, Option(help="What to export.")] = "hourly",
    start: options.Start = None,
    end: options.End = None,
    step: Step = None,
    observed_only: Annotated[bool, Option("--observed-only", help="Leave out every reconstructed hour.")] = False,
    datum: Datum = None,
    units: Annotated[Units | None, Option(help="Of the levels. By default m.")] = None,
    timezone: Timezone = "UTC",
    output: options.Output = None,
    store: options.Store = DEFAULT_STORE,
    version: options.Version = None,
) -> None:
    """Write stations' data as CSV, or as CF NetCDF or Parquet if the output ends in .nc or .parquet."""
    from tidemend.exports.selection import Selection
    from tidemend.exports.stations import Export

    if bool(stations) == every:
        raise TidemendError("name one or more stations, or else give --all")
    is_network = every or len(stations or ()) > 1
    if is_network and (version or product == "gesla" or "=" in (datum or "")):
        raise TidemendError("--version, --product gesla and a --datum with its height are for one station at a time")
    try:
        zone = parse_zone(timezone)
    except ValueError as error:
        raise TidemendError(str(error)) from None
    of_span = UTC if product in PERIODS else zone
    first, last = (np.datetime64(moment(text, of_span).replace(tzinfo=None)) if text else None for text in (start, end))
    wanted = Selection(product, first, last, observed_only, step_minutes(step) if step else None, datum, units, zone)
    if stations and version is not None:
        paths = {stations[0]: Entry(store, "stations", stations[0]).path(version)}
    else:
        paths = station_paths(store, stations or None)
    chosen = Export(paths, wanted, is_network=is_network, may_leave_out=every)
    for station, reason in chosen.left_out.items():
        print(printable(f"Left out {station}: {reason}"), file=sys.stderr)
    for station, row in chosen.first_rows.items():
        if reason := row.attrs.get("withheld", ""):
            print(printable(f"Withheld{f' at {station}' * is_network}: {reason}"), file=sys.stderr)
    _write(chosen, output)


def _write(chosen: "Export", output: Path | None) -> None:
    from tidemend.exports.csv_files import to_csv
    from tidemend.exports.gesla import to_gesla
    from tidemend.exports.netcdf import to_netcdf
    from tidemend.exports.parquet import to_parquet

    if chosen.wanted.product == "gesla":
        write_text(map(to_gesla, chosen.datasets()), output)
    elif output and output.suffix.lower() == ".nc":
        to_netcdf(chosen, output)
    elif output and output.suffix.lower() == ".parquet":
        to_parquet(chosen, output)
    else:
        write_text(to_csv(chosen), output)


def predict(
    station: options.StationId,
    start: options.Start = None,
    end: options.End = None,
    timezone: Timezone = "UTC",
    hourly: Annotated[bool, Option("--hourly", help="The hourly tide, not high and low waters.")] = False,
    step: Step = None,
    datum: Datum = None,
    units: Annotated[Units, Option(help="Of the levels.")] = "m",
    output: options.Output = None,
    store: options.Store = DEFAULT_STORE,
    version: options.Version = None,
) -> None:
    """Write a station's tide table, by default for seven days from today. Not for navigation.

    It is CSV, or a page to print if the output ends in .html.
    """
    from tidemend import api
    from tidemend.exports.csv_files import with_header
    from tidemend.report.tide_table import tide_table_page
    from tidemend.store.reading import load_group

    is_page = output is not None and output.suffix in (".html", ".htm")
    if is_page and (hourly or step):
        raise TidemendError("the page is of high and low waters: leave out --hourly and --step")
    path = Entry(store, "stations", station).path(version)
    groups = {"hourly": load_group(path), "datums": load_group(path, "datums")}
    step = step or ("1h" if hourly else None)
    table = api.predict(groups, start, end, timezone=timezone, step=step, datum=datum, units=units)
    if is_page:
        return write_text(tide_table_page(table), output)
    times = [time.isoformat(timespec="minutes") for time in table["time"]]
    write_text(with_header(table.assign(time=times), table.attrs), output)
