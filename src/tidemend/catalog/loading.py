"""Read a catalog from its YAML file, with the decisions that lie beside it."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from tidemend.catalog.decisions import Decisions
from tidemend.catalog.entries import Catalog
from tidemend.catalog.fields import explain
from tidemend.catalog.yaml_files import parse, read_text
from tidemend.errors import TidemendError


def load_written_catalog(path: Path) -> Catalog:
    """Without the decisions."""
    try:
        return Catalog.model_validate(parse(read_text(path, "catalog"), path) or {})
    except ValidationError as error:
        raise TidemendError(f"{path}: {explain(error)}") from error


def load_catalog(path: Path) -> Catalog:
    """Each decision that stands is one of its station's corrections."""
    catalog, decisions = load_written_catalog(path), Decisions.beside(path)
    stations = dict(catalog.stations)
    for name, standing in decisions.standing().items():
        if name in stations:
            stations[name] = decisions.applied_to(stations[name], standing.values())
    return catalog.model_copy(update={"stations": stations})


def alert_addresses(path: Path) -> tuple[str, ...]:
    """A catalog's `notify`, even if its other keys are wrong. That is when an alert is needed most."""
    with suppress(TidemendError, ValidationError, KeyError, TypeError):
        return Catalog(notify=parse(read_text(path, "catalog"), path)["notify"]).notify
    return ()
