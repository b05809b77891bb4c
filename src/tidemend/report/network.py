"""Gather what the network's page shows."""

import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tidemend.records.flags import Flag
from tidemend.report.findings import headline
from tidemend.report.morning import Morning
from tidemend.store.health import Health
from tidemend.store.lapses import schedule_of
from tidemend.store.silence import now

_WEEK_HEIGHT = 20
_MAP_WIDTH, _MAP_HEIGHT, _MAP_MARGIN = 440, 260, 120
_LABEL_WIDTH, _LABEL_HEIGHT = 50, 14  # of a line of the grid
_LEAST_MAP_DEGREES = 0.2
_GRID_DEGREES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60)
_MOST_GRID_LINES = 6


def network_page(store: Path, network: Sequence[Health]) -> dict[str, Any]:
    rows = sorted(network, key=lambda row: (row.status.healthy, -max((f.weight for f in row.waiting), default=-1)))
    placed = [
        (row, (row.attributes["latitude"], row.attributes["longitude"]))
        for row in rows
        if "longitude" in row.attributes
    ]
    waiting = sorted(((row, finding) for row in rows for finding in row.waiting), key=lambda pair: -pair[1].weight)
    schedule = schedule_of(store)
    return {
        "rows": rows,
        "morning": Morning(network),
        "waiting": waiting,
        "map": _map(placed),
        "overdue_hour": min((hour for hour in schedule.overdue_hours if hour > now()), default=None)
        if schedule
        else None,
        "state_of": _state,
        "week_plot": _week_plot,
        "headline": headline,
    }


def _state(row: Health) -> str:
    return "bad" if not row.status.healthy else "waiting" if row.waiting else "good"


def _week_plot(row: Health) -> dict[str, str]:
    """SVG paths in a box of a unit for each hour: the `line` of its observations, and marks for its other hours."""
    observed = [level for level, flag in row.week if level is not None and flag <= Flag.SUSPECT]
    low, high = min(observed, default=0), max(observed, default=0)
    paths, is_drawing = {"line": "", "suspect": "", "rejected": ""}, False
    for hour, (level, flag) in enumerate(row.week):
        if level is not None and flag <= Flag.SUSPECT:
            y = round(1 + (high - level) / max(high - low, 1) * _WEEK_HEIGHT)
            paths["line"] += f" {hour} {y}" if is_drawing else f"M{hour} {y} {hour} {y}"
        is_drawing = level is not None and flag <= Flag.SUSPECT
        if flag in (Flag.SUSPECT, Flag.BAD):
            paths["suspect" if flag == Flag.SUSPECT else "rejected"] += f"M{hour} {_WEEK_HEIGHT + 5}h1"
    return paths


def _map(placed: list[tuple[Health, tuple[float, float]]]) -> dict[str, Any] | None:
    """Stations and a grid of degrees, in the picture's units. It is cut at the widest stretch without a station."""
    if not placed:
        return None
    around = sorted(longitude % 360 for _, (_, longitude) in placed)
    west = max(zip(around, [around[-1] - 360, *around], strict=False), key=lambda pair: pair[0] - pair[1])[0]
    points = [(row, latitude, west + (longitude % 360 - west) % 360) for row, (latitude, longitude) in placed]
    south, north = (bound(latitude for _, latitude, _ in points) for bound in (min, max))
    east = max(longitude for *_, longitude in points)
    squeeze = max(math.cos(math.radians((south + north) / 2)), _LEAST_MAP_DEGREES)
    scale = min(
        (_MAP_WIDTH - 2 * _MAP_MARGIN) / max((east - west) * squeeze, _LEAST_MAP_DEGREES),
        (_MAP_HEIGHT - _MAP_MARGIN / 2) / max(north - south, _LEAST_MAP_DEGREES),
    )

    def x(longitude: float) -> float:
        return round(_MAP_WIDTH / 2 + (longitude - (west + east) / 2) * squeeze * scale, 1)

    def y(latitude: float) -> float:
        return round(_MAP_HEIGHT / 2 - (latitude - (south + north) / 2) * scale, 1)

    def grid(middle: float, extent: float) -> list[float]:
        step = next((step for step in _GRID_DEGREES if extent / step <= _MOST_GRID_LINES), _GRID_DEGREES[-1])
        return [
            n * step for n in range(math.ceil((middle - extent / 2) / step), int((middle + extent / 2) // step) + 1)
        ]

    meridians = grid((west + east) / 2, _MAP_WIDTH / scale / squeeze)
    parallels = [degrees for degrees in grid((south + north) / 2, _MAP_HEIGHT / scale) if abs(degrees) <= 90]
    return {
        "width": _MAP_WIDTH,
        "height": _MAP_HEIGHT,
        "middle": statistics.median(x(longitude) for *_, longitude in points),  # labels point away from it
        "stations": [(row, x(longitude), y(latitude)) for row, latitude, longitude in reversed(points)],
        "meridians": [
            (x(degrees), _label((degrees + 180) % 360 - 180, "WE"))
            for degrees in meridians
            if x(degrees) < _MAP_WIDTH - _LABEL_WIDTH
        ],
        "parallels": [(y(degrees), _label(degrees, "SN")) for degrees in parallels if y(degrees) > _LABEL_HEIGHT],
    }


def _label(degrees: float, hemispheres: str) -> str:
    return f"{abs(round(degrees, 1)):g}°{hemispheres[degrees > 0] if round(degrees, 1) else ''}"
