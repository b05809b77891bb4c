"""The group that holds the readings which a version was made of, each with its verdict."""

import json

import numpy as np
import xarray as xr

from tidemend.quality.station import Checked
from tidemend.records.flags import Check, Flag, flag_attributes, meanings
from tidemend.records.hours import iso, to_times
from tidemend.records.readings import Quality, Readings


def readings_group(series: tuple[Readings, ...], checked: Checked) -> xr.Dataset:
    numbers = np.arange(1, len(series) + 1, dtype=np.uint8)
    verdicts = [checked.verdicts(number, len(r.hours)) for number, r in enumerate(series)]
    flags, failed = map(np.concatenate, zip(*verdicts, strict=True))
    verdict_flags = {name: value for name, value in meanings(Flag).items() if value <= Flag.BAD}
    variables = {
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
            "identity": readings.identity,
            "is_datum_doubted": readings.is_datum_doubted,
            "moved_hours": readings.moved_hours,
        }
        for readings in series
    ]
    attributes = {"sources": json.dumps(about)}
    return xr.Dataset({name: ("reading", *variable) for name, variable in variables.items()}, attrs=attributes)
