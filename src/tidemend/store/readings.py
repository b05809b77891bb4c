"""The group that holds a station's readings, and the reading of a station that draws on it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tidemend.errors import TidemendError
from tidemend.records.flags import meanings
from tidemend.records.hours import iso, to_hours, to_times
from tidemend.records.readings import Quality, Readings, uniform_quality
from tidemend.sources.station import Ingested, StationInputs, read_station
from tidemend.sources.uhslc.parts import FAST_DELIVERY
from tidemend.store.checksums import Damaged
from tidemend.store.reading import load_group, read_attributes
from tidemend.updates.decision import Request
from tidemend.updates.provenance import Provenance
from tidemend.updates.retention import Intake, with_stored_readings

_PROVISIONAL = ", provisional"


@dataclass(frozen=True)
class Ingest:
    """What a station's first pass starts from."""

    inputs: StationInputs
    stored: Path | None  # its current version
    request: Request = Request()  # noqa: RUF009 (it is frozen)

    def run(self) -> Ingested:
        """Read its files, and add the stored readings that they no longer hold."""
        ingested = read_station(self.inputs)
        if self.stored is None:
            return ingested
        try:
            stored = load_intake(self.stored)
        except Damaged as damage:
            return self._without_stored(ingested, damage)
        series = with_stored_readings(_intake(ingested), stored, self.request, latitude=ingested.latitude)
        return replace(ingested, series=series)

    def _without_stored(self, ingested: Ingested, damage: Damaged) -> Ingested:
        if not self.request.accept_fewer:
            raise TidemendError(
                f"{damage.version} is damaged ({damage.fault}), and it may hold readings that the files no longer do. "
                f"Copy it back from a backup; or go back with `tidemend versions {ingested.id} --restore N`; "
                "or run this station with --accept-fewer to rebuild it from the files alone"
            )
        first, *others = ingested.series
        warning = "any readings that only the damaged version held are lost"
        return replace(ingested, series=(replace(first, warnings=(*first.warnings, warning)), *others))


def _intake(ingested: Ingested) -> Intake:
    sources = tuple(source.model_dump(mode="json", exclude_unset=True) for source in ingested.station.placements)
    return Intake(ingested.series, sources, tuple(digest for _, digest in ingested.hashes))


def readings_group(ingested: Ingested) -> xr.Dataset:
    intake, series = _intake(ingested), ingested.series
    numbers, qualities = np.arange(1, len(series) + 1, dtype=np.uint8), meanings(Quality)
    variables = {
        "reading_time": (to_times(np.concatenate([r.hours for r in series])), {}),
        "level": (
            np.concatenate([r.level for r in series]),
            {"long_name": "level as read, on its source's zero", "units": "m"},
        ),
        "source": (np.repeat(numbers, [len(r.hours) for r in series]), {}),
        "quality": (
            np.concatenate([r.quality for r in series]),
            {
                "long_name": "what the provider says of it",
                "flag_values": list(qualities.values()),
                "flag_meanings": " ".join(qualities),
            },
        ),
        "kept": (
            np.concatenate([np.isin(r.hours, r.kept_hours) for r in series]),
            {"long_name": "the source's files no longer hold it"},
        ),
    }
    about = [
        {
            "name": readings.name,
            "datum": readings.datum,
            "readings": len(readings.hours),
            "first": iso(readings.hours[0]),
            "last": iso(readings.hours[-1]),
            "notes": readings.notes,
            "place": readings.source,
            "credit": readings.credit,
            "untied": readings.untied,
        }
        for readings in series
    ]
    made_of = {"sources": intake.sources, "digests": intake.digests}
    attributes = {"sources": json.dumps(about), "made_of": json.dumps(made_of)}
    return xr.Dataset({name: ("reading", *variable) for name, variable in variables.items()}, attrs=attributes)


def load_intake(path: Path) -> Intake:
    group = load_group(path, "readings")
    if "made_of" not in group.attrs:
        group = _upgraded(group, read_attributes(path))
    hours, series = to_hours(group["reading_time"].values), []
    for number, about in enumerate(json.loads(group.attrs["sources"]), 1):
        own = group["source"].values == number
        readings = Readings(
            about["name"],
            hours[own],
            group["level"].values[own],
            group["quality"].values[own],
            source=about["place"],
            datum=about["datum"],
            untied=tuple(map(tuple, about.get("untied", ()))),
            credit=about.get("credit"),
            notes=tuple(about["notes"]),
            kept_hours=hours[own & group["kept"].values],
        )
        series.append(readings)
    made_of = json.loads(group.attrs["made_of"])
    return Intake(tuple(series), tuple(made_of["sources"]), tuple(made_of["digests"]))


def _upgraded(group: xr.Dataset, root: dict[str, Any]) -> xr.Dataset:
    """Formats 1 and 2 give a series' tier only in its name, and its place in the catalog only by the order."""
    provenance, about = Provenance.of(root), json.loads(group.attrs["sources"])
    sources, place = provenance.settings[root["station"]]["sources"], 0
    for number, series in enumerate(about):
        has_spare_series = len(about) - number > len(sources) - place
        kinds_to_come = [source["kind"] for source in sources[max(0, place - 1) :]]
        is_tier = FAST_DELIVERY in series["name"] or series["name"].endswith(_PROVISIONAL)
        continues = has_spare_series and kinds_to_come[0] == "uhslc" and (is_tier or "uhslc" not in kinds_to_come[1:])
        place = series["place"] = min(len(sources), place + (not place or not continues))
    quality = uniform_quality(group.sizes["reading"])
    provisional = [number for number, series in enumerate(about, 1) if series["name"].endswith(_PROVISIONAL)]
    quality[np.isin(group["source"].values, provisional)] = Quality.PROVISIONAL
    made_of = {"sources": sources, "digests": [digest for _, digest in provenance.inputs[root["station"]]]}
    group = group.assign(quality=("reading", quality), kept=("reading", np.zeros(len(quality), bool)))
    return group.assign_attrs(sources=json.dumps(about), made_of=json.dumps(made_of))
