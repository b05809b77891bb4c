"""Commands that compare and tune the fill methods. They publish nothing."""

from typing import Annotated

import yaml
from typer import Option

from tidemend.catalog.loading import load_catalog
from tidemend.catalog.selection import select
from tidemend.cli import options
from tidemend.cli.options import DEFAULT_CATALOG, DEFAULT_STORE
from tidemend.errors import TidemendError

_METHODS = ("hybrid", "paper_1", "paper_2", "paper_3")


def evaluate(
    station: options.StationId,
    catalog: options.CatalogFile = DEFAULT_CATALOG,
    store: options.Store = DEFAULT_STORE,
    trials: Annotated[int, Option(min=2, max=10, help="Independent placings of the gaps.")] = 5,
    gaps: Annotated[int, Option(min=1, max=100, help="Gaps of each length in a trial, where there is room.")] = 30,
    methods: Annotated[
        list[str] | None, Option("--method", help=f"One of {', '.join(_METHODS)}; may be repeated. By default all.")
    ] = None,
    workers: options.Workers = None,
    dask_address: options.DaskAddress = None,
) -> None:
    """Run the paper's experiment: score each method on gaps injected into a station's record."""
    from tidemend.cli.running import running
    from tidemend.cli.terminal import print_table

    select(load_catalog(catalog), [station], [])
    if set(methods or ()) - set(_METHODS):
        raise TidemendError(f"--method is one of {', '.join(_METHODS)}")
    with running(store.resolve(), dask_address):
        from tidemend.flows.evaluation import evaluation

        tables = evaluation(station, str(catalog), str(store), trials, gaps, methods, workers, dask_address)  # type: ignore[arg-type]
    digits = {"rmse": 3, "relative_rmse": 1, "mape": 1, "r2": 3}
    header = ["RMSE (m)", "Relative RMSE (%)", "MAPE (%)", "R²", "Gaussian fallback"]
    print(f"Injected gaps: mean ± standard deviation over {trials} trials")
    print_table(
        ["Hours", "Gaps", "Method", *header],
        (
            [
                row["gap_hours"],
                row["gaps"],
                row["method"],
                *(f"{row[f'{m}_mean']:.{d}f} ± {row[f'{m}_std']:.{d}f}" for m, d in digits.items()),
                f"{row['gaussian_fallback']:.0%}",
            ]
            for row in tables["injected_gaps"].to_dict("records")
        ),
    )
    print("One growing gap")
    print_table(
        ["Days", "Method", *header],
        (
            [
                row["gap_days"],
                row["method"],
                *(f"{row[m]:.{d}f}" for m, d in digits.items()),
                f"{row['gaussian_fallback']:.0%}",
            ]
            for row in tables["growing_gap"].to_dict("records")
        ),
    )
    print(f"Tables: {store / 'evaluations' / station}")


def tune(
    station: options.StationId,
    scenario: Annotated[int, Option(min=1, max=3, help="The scenario to tune.")] = 1,
    minutes: Annotated[float, Option(min=0, help="The time budget.")] = 15,
    catalog: options.CatalogFile = DEFAULT_CATALOG,
    store: options.Store = DEFAULT_STORE,
) -> None:
    """Search for a scenario's LSTM settings, and print them for the catalog."""
    from tidemend.cli.terminal import say
    from tidemend.fill import tuning
    from tidemend.flows.run import Run
    from tidemend.flows.station import guided_record
    from tidemend.stages.executor import Inline

    listed = load_catalog(catalog)
    select(listed, [station], [])
    settings = listed.stations[station].fill
    if settings.method == "none":
        raise TidemendError(f"{station} has `method: none`, so there is nothing to tune")
    record, warnings = guided_record(Run(listed, catalog.absolute().parent, store, Inline()), station)
    for warning in warnings:
        say(warning, is_error=True)
    tuned = tuning.tune(
        record,
        settings,
        scenario,
        seconds=60 * minutes,
        on_trial=lambda n, error: print(f"# trial {n}: RMSE {error * 1000:.1f} mm", flush=True),
    )
    print(
        f"# The best of {tuned.trials} trials gave {tuned.rmse * 1000:.1f} mm, "
        f"and the present settings {tuned.present_rmse * 1000:.1f} mm. For {station}:"
    )
    fill, name = settings.model_dump(mode="json", exclude_unset=True), f"scenario_{scenario}"
    print(yaml.safe_dump({"fill": fill | {name: fill.get(name, {}) | tuned.settings}}, sort_keys=False), end="")
