"""What a version says of each series of readings, which can be had without reading any."""

import json
from pathlib import Path
from typing import Any

from tidemend.records.hours import hour_of


def described_series(version: Path) -> list[dict[str, Any]]:
    return json.loads(json.loads((version / "readings" / ".zattrs").read_bytes())["sources"])


def readings_within(series: dict[str, Any], from_hour: float, to_hour: float) -> float:
    """About how many, if they are evenly spread."""
    first, last = hour_of(series["first"]), hour_of(series["last"])
    shared_hours = max(0, min(last, to_hour) - max(first, from_hour))
    return series["readings"] * shared_hours / max(1, last - first)
