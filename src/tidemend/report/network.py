"""Gather what the network's page shows."""

import math
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tidemend.report.findings import findings_of, headline
from tidemend.store.outcomes import Status, status
from tidemend.store.versions import entries

_MAP_WIDTH, _MAP_HEIGHT, _MAP_MARGIN = 400, 260, 90
_LEAST_MAP_DEGREES = 0.2
_GRID_DEGREES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60)
_MOST_GRID_LINES = 6


@dataclass(frozen=True)
class _Row:
    status: Status
    decisions: list[str]  # the headlines of its open findings
    position: tuple[float, float] | None  # latitude, longitude

    @property
    def state(self) -> str:
        return "bad" if not self.status.healthy else "waiting" if self.decisions else "good"


def network_page(store: Path) -> dict[str, Any]:
    rows = []
    for entry in entries(store):
        now = status(entry)
        about = (entry.attributes() or {}) if now.version else {}
        decisions = [headline(f) for f in findings_of(about) if f.is_open and not entry.is_retired]
        rows.append(_Row(now, decisions, (about["latitude"], about["longitude"]) if "longitude" in about else None))
    rows.sort(key=lambda row: (row.status.healthy, -len(row.decisions)))
    return {"rows": rows, "map": _map([(row, row.position) for row in rows if row.position])}


def _map(placed: list[tuple[_Row, tuple[float, float]]]) -> dict[str, Any] | None:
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
        "meridians": [(x(degrees), _label((degrees + 180) % 360 - 180, "WE")) for degrees in meridians],
        "parallels": [(y(degrees), _label(degrees, "SN")) for degrees in parallels],
    }


def _label(degrees: float, hemispheres: str) -> str:
    return f"{abs(round(degrees, 1)):g}°{hemispheres[degrees > 0] if round(degrees, 1) else ''}"
