"""Commands that use a trained wave forecaster."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tidemend.catalog.fields import Units
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_CATALOG, DEFAULT_STORE
from tidemend.cli.output import write_text
from tidemend.errors import TidemendError
from tidemend.records.text import printable

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from tidemend.catalog.entries import WaveRun

RunId = Annotated[str, Argument(help="The id of the wave run that trained the forecaster.")]
Scale = Annotated[
    float | None,
    Option(help="The file's Froude scale, or 1 for full scale. By default the run's or 1, as the waves' period shows."),
]
FileUnits = Annotated[
    Units | None, Option(help="Units of the file's elevations. By default those it states, or else the run's or m.")
]
Positions = Annotated[
    Path | None,
    Option(help="A file with each probe's x in metres, one a line. By default HOS-NWT's prob.inp, or else the run's."),
]


def forecast(
    run: RunId,
    file: Annotated[Path, Argument(help="HOS-NWT's probes.dat, or a table: seconds, then a column for each probe.")],
    tolerance: Annotated[
        float | None,
        Option(min=0, help="The 95% interval's largest half-width to trust, in metres at the file's scale."),
    ] = None,
    scale: Scale = None,
    units: FileUnits = None,
    positions: Positions = None,
    output: options.Output = None,
    store: options.Store = DEFAULT_STORE,
) -> None:
    """Forecast the waves that follow the last rows of a file, as CSV at the file's scale."""
    from tidemend import open_forecaster
    from tidemend.sources.tank.wave_run import read_recording

    tank, known_units = read_recording(file, units, positions)
    result = open_forecaster(store, run).predict(
        tank.to_frame(), tolerance, scale=scale, units=known_units, positions=tank.positions
    )
    table = (
        result[["mean", "lower", "upper"]]
        .assign(trusted=result["lead"] <= result["horizon"])
        .to_dataframe(["probe", "lead"])
    )
    horizons = " / ".join(f"{probe} {seconds:g}" for probe, seconds in result["horizon"].to_series().items())
    about = {"horizon": horizons, "dropped": " ".join(result.attrs["dropped"])}
    _write(table.reset_index(), run, result, about, output)


def score(
    run: RunId,
    other: Annotated[
        str, Argument(help="The run to score on: a file as for `forecast`, or the id of a wave run in the catalog.")
    ],
    scale: Scale = None,
    units: FileUnits = None,
    positions: Positions = None,
    start_up: Annotated[
        float | None, Option(min=0, help="Seconds to leave out at the start. By default as when training.")
    ] = None,
    forecasts: Annotated[int, Option(min=1, max=2000, help="How many forecasts to spread over the run.")] = 200,
    output: options.Output = None,
    catalog: options.CatalogFile = DEFAULT_CATALOG,
    store: options.Store = DEFAULT_STORE,
) -> None:
    """Score a trained wave forecaster on another run, as CSV at that run's scale."""
    from tidemend import open_forecaster
    from tidemend.sources.tank.wave_run import read_recording, read_tank, wave_files
    from tidemend.waves.sea import start_up_s

    known_units: str | None
    if Path(other).is_file():
        tank, known_units = read_recording(Path(other), units, positions)
    else:
        entry = _entry(catalog, other)
        if units or positions:
            raise TidemendError(f"the catalog describes {other}. Leave out --units and --positions")
        tank, known_units = read_tank(entry, wave_files(entry, catalog.parent)), "m"
        scale = entry.scale if scale is None else scale
        start_up = entry.start_up_s if start_up is None else start_up
    forecaster = open_forecaster(store, run)
    if start_up is None:
        as_trained = forecaster.screen.positions / (scale or forecaster.scale)
        start_up = start_up_s(tank, as_trained if tank.positions is None else tank.positions)

    result = forecaster.score(
        tank.after(start_up).to_frame(), scale=scale, units=known_units, positions=tank.positions, forecasts=forecasts
    )
    found = result.attrs
    about = {
        "scored_on": other,
        "forecasts": f"{found['forecasts']} of {result['lead'].values[-1]:.3g} s, after a start-up of {start_up:.3g} s",
        "hs": f"{found['hs']:.3g}, and {found['trained_hs']:.3g} in training",
        "unfamiliar_sea": f"{found['unfamiliar_share']:.1%} of the forecasts",
        "dropped_a_probe": f"{found['dropped_share']:.1%} of the forecasts",
    }
    table = result[["mae", "flat_sea", "coverage", "horizon", "trusted_mae"]].to_dataframe()
    table.loc["mean"] = table.mean()
    _write(table.round({"coverage": 3, "horizon": 2}).reset_index(), run, result, about, output)


def _entry(catalog: Path, run_id: str) -> WaveRun:
    from tidemend.catalog.loading import load_catalog

    runs = load_catalog(catalog).wave_runs if catalog.exists() else {}
    if run_id not in runs:
        raise TidemendError(f"{run_id} is not a file, and not a wave run in {catalog}")
    return runs[run_id]


def _write(table: pd.DataFrame, run: str, result: xr.Dataset, about: dict[str, Any], output: Path | None) -> None:
    """Write a table under a header that says how the input was read. Warnings go there and to the terminal."""
    from tidemend.exports.csv_files import with_header

    scale, warnings = result.attrs["scale"], result.attrs["warnings"]
    header = {
        "run": run,
        "model": result.attrs["model"],
        "scale": "full" if scale == 1 else f"1:{scale:g}",
        "input_units": result.attrs["input_units"],
        "probes": f"matched by {result.attrs['matched_by']}",
        "units": "m and s",
        **about,
        "warning": " / ".join(warnings),
    }
    for warning in warnings:
        print(printable(f"Warning: {warning}"), file=sys.stderr)
    write_text(with_header(table.round(4 if scale == 1 else 6), header), output)
