"""What the review draws of a span: each source's readings, the tide, the neighbours, and a correction's result."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from tidemend.catalog.entries import Correction
from tidemend.errors import TidemendError
from tidemend.harmonize.corrections import corrected
from tidemend.records.arrays import Array
from tidemend.records.flags import Flag
from tidemend.records.hours import HOURS_PER_MONTH, SECONDS_PER_HOUR, to_hours, to_time
from tidemend.records.readings import Readings
from tidemend.review.page import Review
from tidemend.store.reading import FORMAT_VERSION, load_group
from tidemend.store.series import described_series, readings_within
from tidemend.store.tide import stored_tide
from tidemend.store.versions import Entry

_COLUMNS = 1000  # of a plot. Each shows the lowest and the highest of its readings
_MOST_READINGS = 1_000_000  # in a span. Beyond that its hours are shown
_MOST_NEIGHBOURS = 3
_GAP_SPACINGS = 3.5  # a line is broken where its readings are farther apart
_TOO_MANY = "This span has too many readings to draw, so these are its hours. Zoom in to see the readings."

_VERDICTS = ((Flag.SUSPECT, "suspect"), (Flag.BAD, "rejected"))

_Line = dict[str, Any]
_Span = tuple[float, float]


def readings_view(review: Review, start: float, end: float, correction: Correction | None) -> dict[str, Any]:
    """The lines of the `level` and of the `residual`, from one hour to another. Times are in seconds since 1970."""
    if review.about["format_version"] < FORMAT_VERSION:
        raise TidemendError("this version has no verdicts on its readings. Run the station again")
    if end <= start:
        raise TidemendError("the end must come after the start")
    span, tide = (start, end), stored_tide(review.about).tide
    is_hourly = sum(readings_within(each, start, end) for each in described_series(review.version)) > _MOST_READINGS
    level, residual = [], []
    for source, readings in _hours(review, span) if is_hourly else _readings(review, span):
        parts = [(readings.name, "source", readings)]
        parts += [(role, role, readings.part(readings.quality == flag)) for flag, role in _VERDICTS]
        if correction and (is_hourly or correction.source in (None, source)):
            parts.append(("corrected", "corrected", _moved_by(correction, readings)))
        for label, role, part in (each for each in parts if len(each[2].hours)):
            level.append(_line(label, role, part.hours, part.level, span))
            residual.append(_line(label, role, part.hours, part.level - tide.predict(part.hours), span))
    if level and end - start <= HOURS_PER_MONTH:  # in a longer span it would be a solid band
        hours = np.linspace(start, end, 2 * _COLUMNS)
        level.insert(0, _line("tide", "tide", hours, tide.predict(hours), span))
    return {
        "level": level,
        "residual": [*_neighbours(review, span), *residual],
        "marked": [_seconds(correction.start), _seconds(correction.end)] if correction else None,
        "note": _TOO_MANY if is_hourly else "" if level else "There is no reading in this span.",
    }


def _between(by: str, span: _Span) -> tuple[str, np.datetime64, np.datetime64]:
    return by, to_time(span[0]), to_time(span[1])


def _readings(review: Review, span: _Span) -> Iterator[tuple[str, Readings]]:
    """Each series by its source's name, on the station's datum and clock. Its `quality` holds tidemend's flags."""
    arrays = ("level", "source", "flag", "added", "added_seconds")
    group = load_group(review.version, "readings", only=arrays, between=_between("reading_time", span))
    hours = to_hours(group["reading_time"].values) + group["added_seconds"].values / SECONDS_PER_HOUR
    level = group["level"].values + group["added"].values
    for number, described in enumerate(json.loads(group.attrs["sources"]), 1):
        own = np.flatnonzero(group["source"].values == number)
        own = own[np.argsort(hours[own], kind="stable")]
        name = review.station.source_names[described["place"] - 1]
        label = review.station.feeds[name].name or described["name"]
        yield name, Readings(label, hours[own], level[own], group["flag"].values[own])


def _hours(review: Review, span: _Span) -> Iterator[tuple[str, Readings]]:
    root = load_group(review.version, only=("raw", "flag"), between=_between("time", span))
    flag = np.where(root["flag"] > Flag.SUSPECT, Flag.BAD, root["flag"])
    hours = Readings("hours", to_hours(root["time"].values), root["raw"].values, flag)
    yield hours.name, hours.part(np.isfinite(hours.level))


def _moved_by(correction: Correction, readings: Readings) -> Readings:
    """Those that the correction changes, as it leaves them."""
    mended, places = corrected(readings, [correction.model_copy(update={"source": None})])
    has_other_time = np.abs(mended.hours - readings.hours[places]) * SECONDS_PER_HOUR > 1
    return mended.part(has_other_time | (mended.level != readings.level[places]))


def _neighbours(review: Review, span: _Span) -> Iterator[_Line]:
    """The residuals of those that judge or guide the station."""
    used = [each["id"] for each in json.loads(review.about["neighbours"]) if each["judges"] or each["guides"]]
    for name in used[:_MOST_NEIGHBOURS]:
        with suppress(TidemendError):  # it has published nothing
            path = Entry(review.entry.store, "stations", name).path()
            root = load_group(path, only=("observed", "tide"), between=_between("time", span))
            residual = root["observed"].values - root["tide"].values
            if (is_known := np.isfinite(residual)).any():
                yield _line(name, "neighbour", to_hours(root["time"].values)[is_known], residual[is_known], span)


def _line(label: str, role: str, hours: Array, values: Array, span: _Span) -> _Line:
    """A null breaks it at each gap."""
    column_hours = (span[1] - span[0]) / _COLUMNS
    widest = _GAP_SPACINGS * max(np.median(np.diff(hours)) if len(hours) > 1 else 0, column_hours)
    if len(hours) > 2 * _COLUMNS:
        by_column = pd.Series(values).groupby((hours - span[0]) // column_hours)
        chosen = np.union1d(by_column.idxmin(), by_column.idxmax())
        hours, values = hours[chosen], values[chosen]
    breaks = np.flatnonzero(np.diff(hours) > widest) + 1
    seconds = np.insert(hours, breaks, hours[breaks] - widest / 2) * SECONDS_PER_HOUR
    points = [None if np.isnan(value) else value for value in np.insert(values, breaks, np.nan).round(4).tolist()]
    return {"label": label, "role": role, "seconds": seconds.round().tolist(), "metres": points}


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
