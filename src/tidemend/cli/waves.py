"""Commands that use a trained wave forecaster."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tidemend.catalog.fields import Units
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_STORE
from tidemend.cli.output import write_text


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
    write_text(with_header(table.round(4).reset_index(), about), output)
