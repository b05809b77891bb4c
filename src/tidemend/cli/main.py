"""The entry point. Commands import what they need when they run, so that --help and inspect start at once."""

import sys

import typer
from pydantic import ValidationError

from tidemend import __version__
from tidemend.catalog.fields import explain
from tidemend.cli import deciding, demo, files, forgetting, operate, products, research, runs, services, serving, waves
from tidemend.errors import TidemendError
from tidemend.records.text import printable

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _command in (
    demo.demo,
    files.inspect,
    files.fill,
    services.find,
    services.probe,
    runs.run,
    runs.backfill,
    serving.serve,
    operate.status,
    deciding.findings,
    deciding.decide,
    operate.versions,
    operate.diff,
    operate.verify,
    operate.retire,
    forgetting.forget,
    products.export,
    products.predict,
    waves.forecast,
    waves.score,
    research.evaluate,
    research.tune,
):
    app.command()(_command)


@app.callback(invoke_without_command=True)
def _about(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Harmonize, validate and fill tide-gauge records, and forecast wave-tank seas."""
    if version:
        print(__version__)


def main() -> None:
    try:
        app()
    except ValidationError as error:
        sys.exit(printable(f"Error: {explain(error)}"))
    except (TidemendError, OSError) as error:
        sys.exit(printable(f"Error: {error}"))
