"""Commands that take something out of the store."""

import sys
from typing import Annotated

import numpy as np
from typer import Option

from tidemend.cli import options
from tidemend.cli.options import DEFAULT_STORE
from tidemend.cli.output import write_text
from tidemend.errors import TidemendError
from tidemend.exports.products import Product
from tidemend.records.hours import step_minutes
from tidemend.records.text import printable
from tidemend.store.versions import Entry

Step = Annotated[str | None, Option("--step", help="The level at this step, such as 10min.")]


def export(
    station: options.StationId,
    product: Annotated[Product, Option(help="What to export.")] = "hourly",
    start: options.Start = None,
    end: options.End = None,
    step: Step = None,
    observed_only: Annotated[bool, Option("--observed-only", help="Leave out every reconstructed hour.")] = False,
    output: options.Output = None,
    store: options.Store = DEFAULT_STORE,
    version: options.Version = None,
) -> None:
    """Write a station's data as CSV, or as CF NetCDF if the output ends in .nc. Times are UTC."""
    from tidemend.exports.csv_files import to_csv
    from tidemend.exports.gesla import to_gesla
    from tidemend.exports.netcdf import to_netcdf
    from tidemend.exports.selection import Selection, select

    first, last = (
        np.datetime64(time.replace(tzinfo=None)) if time else None for time in map(options.moment, (start, end))
    )
    wanted = Selection(product, first, last, observed_only, step_minutes(step) if step else None)
    dataset = select(Entry(store, "stations", station).path(version), wanted)
    if reason := dataset.attrs.get("withheld"):
        print(printable(f"Withheld: {reason}"), file=sys.stderr)
    if product == "gesla":
        write_text(to_gesla(dataset), output)
    elif output and output.suffix == ".nc":
        to_netcdf(dataset, product, output)
    else:
        write_text(to_csv(dataset, product), output)


def predict(
    station: options.StationId,
    start: options.Start = None,
    end: options.End = None,
    timezone: Annotated[str, Option(help="Zone of the span and of the times printed.")] = "UTC",
    hourly: Annotated[bool, Option("--hourly", help="The hourly tide, not high and low waters.")] = False,
    step: Step = None,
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

    is_page = output is not None and output.suffix in (".html", ".htm")
    if is_page and (hourly or step):
        raise TidemendError("the page is of high and low waters: leave out --hourly and --step")
    root = api.open_station(store, station, version=version)
    table = api.predict(root, start, end, timezone=timezone, step=step or ("1h" if hourly else None))
    if is_page:
        return write_text(tide_table_page(table), output)
    times = [time.isoformat(timespec="minutes") for time in table["time"]]
    write_text(with_header(table.assign(time=times), table.attrs), output)
