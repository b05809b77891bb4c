"""The option that gives `tidemend fill` its drivers."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tidemend.catalog.feeds import TableLayout
from tidemend.cli.reading import parse_where
from tidemend.records.drivers import QUANTITIES

Drivers = Annotated[
    list[str] | None,
    Option(
        "--driver",
        metavar="FILE[,KEY=VALUE...]",
        help="Weather or a river: ERA5, or a table as in met.csv,pressure=Baro,timezone=UTC. May be repeated.",
    ),
]


def driver_entry(text: str) -> dict[str, Any]:
    """The catalog's entry for one --driver. Its keys are the quantities, and the settings of a table."""
    keys = "|".join([*QUANTITIES, *TableLayout.model_fields, "credit"])
    name, *pairs = re.split(rf",(?=(?:{keys})=)", text)
    path, given = str(Path(name).expanduser().absolute()), dict(pair.split("=", 1) for pair in pairs)
    if given.keys() <= {"credit"} and Path(name.removesuffix(".gz")).suffix.lower() in (".nc", ".nc4", ".zip", ".grib"):
        return {"kind": "era5", "path": path, **given}
    columns = {quantity: given.pop(quantity) for quantity in QUANTITIES if quantity in given}
    time = {"time": given["time"].split(",")} if "time" in given else {}
    conditions = [pair.removeprefix("where=") for pair in pairs if pair.startswith("where=")]
    where = {"where": parse_where(conditions)} if conditions else {}
    return {"kind": "table", "path": path, **given, **time, **where, **({"columns": columns} if columns else {})}
