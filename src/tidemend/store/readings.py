"""The group that holds the readings which a version was made of, each with its verdict."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tidemend.harmonize.corrections import corrected
from tidemend.records.arrays import Array
from tidemend.records.flags import Check, Flag, flag_attributes, meanings
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import SECONDS_PER_HOUR, iso, to_time, to_times
from tidemend.records.readings import Quality, Readings
from tidemend.stages.station import Result
from tidemend.store.reading import load_group


def readings_group(result: Result, previous: Path | None) -> xr.Dataset:
    """In time order. On a night it has the rows since the edge, and its attributes count those of `previous` too."""
    series, checked = result.ingested.series, result.checked
    added, added_seconds = _corrections(result)
    about_added = "what its source's offset and the catalog's corrections add to"
    numbers = np.arange(1, len(series) + 1, dtype=np.uint8)
    verdicts = [checked.verdicts(number, len(r.hours)) for number, r in enumerate(series)]
    flags, failed = map(np.concatenate, zip(*verdicts, strict=True))
    verdict_flags = {name: value for name, value in meanings(Flag).items() if value <= Flag.BAD}
    variables: dict[str, tuple[Array, dict[str, Any]]] = {
        "reading_time": (to_times(np.concatenate([r.hours for r in series])), {}),
        "level": (
            np.concatenate([r.level for r in series]),
            {"long_name": "level as read, on its source's zero", "units": "m"},
        ),
        "source": (np.repeat(numbers, [len(r.hours) for r in series]), {}),
        "quality": (
            np.concatenate([r.quality for r in series]),
            flag_attributes("what the provider says of it", meanings(Quality)),
        ),
        "flag": (flags, flag_attributes("tidemend's verdict on it", verdict_flags)),
        "failed_checks": (failed, flag_attributes("checks that it failed", meanings(Check), "flag_masks")),
        "kept": (
            np.concatenate([np.isin(r.hours, r.kept_hours) for r in series]),
            {"long_name": "the source's files no longer hold it"},
        ),
        "added": (added, {"long_name": f"{about_added} the level", "units": "m"}),
        "added_seconds": (added_seconds, {"long_name": f"{about_added} the time, in s"}),
    }
    times = variables["reading_time"][0]
    rows = np.argsort(times, kind="stable")
    rows = rows if result.edge is None else rows[times[rows] >= to_times(result.edge)]
    columns = {name: ("reading", values[rows], about) for name, (values, about) in variables.items()}
    return xr.Dataset(columns, attrs={"sources": json.dumps(_described(series, _extents(result, previous)))})


def _corrections(result: Result) -> tuple[Array, Array]:
    """The metres and the seconds that put each reading on the station's datum and clock."""
    metres, seconds = [], []
    for as_read, offset in zip(result.ingested.series, result.checked.basis.offsets, strict=True):
        readings, places = corrected(as_read, result.ingested.station.numbered_corrections)
        metres.append(np.full(len(as_read.hours), offset))
        metres[-1][places] += readings.level - as_read.level[places]
        seconds.append(np.zeros(len(as_read.hours), np.int64))
        seconds[-1][places] = np.round((readings.hours - as_read.hours[places]) * SECONDS_PER_HOUR)
    return np.concatenate(metres).round(LEVEL_DECIMALS), np.concatenate(seconds)


def _extents(result: Result, previous: Path | None) -> list[dict[str, Any]]:
    """For each series: the number of its readings, and the times of the first and the last."""
    series = result.ingested.series
    if result.edge is None or previous is None:
        return [
            {"readings": len(each.hours), "first": iso(each.hours[0]), "last": iso(each.hours[-1])} for each in series
        ]
    replaced = load_group(previous, "readings", only="source", between=("reading_time", to_time(result.edge), None))
    extents = []
    for number, (readings, before) in enumerate(zip(series, json.loads(replaced.attrs["sources"]), strict=True), 1):
        count = (to_times(readings.hours) >= to_times(result.edge)).sum() - (replaced["source"].values == number).sum()
        last = iso(readings.hours[-1]) if len(readings.hours) else before["last"]
        extents.append({"readings": before["readings"] + int(count), "first": before["first"], "last": last})
    return extents


def _described(series: Sequence[Readings], extents: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {
            "name": readings.name,
            "datum": readings.datum,
            **extent,
            "notes": readings.notes,
            "place": readings.source,
            "credit": readings.credit,
            "untied": readings.untied,
            "identity": readings.identity,
            "is_datum_doubted": readings.is_datum_doubted,
            "moved_hours": readings.moved_hours,
        }
        for readings, extent in zip(series, extents, strict=True)
    ]
