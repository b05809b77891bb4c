"""Write the HTML pages."""

import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tidemend.disk import write_atomically
from tidemend.records.findings import catalog_lines
from tidemend.report.station import station_page
from tidemend.report.wave_run import wave_page
from tidemend.store.outcomes import network_status
from tidemend.store.versions import Entry


def _number(value: float | None, spec: str = ",.0f", factor: float = 1) -> str:
    return "–" if value is None or math.isnan(value) else format(value * factor, spec).replace("-", "−")


def _duration(hours: float) -> str:
    return f"{hours:.0f}\u00a0h" if hours < 72 else f"{hours / 24:,.0f}\u00a0days"


_TEMPLATES = Environment(
    loader=PackageLoader("tidemend.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS: dict[str, Any] = {
    "number": _number,
    "mm": lambda metres, spec=",.0f": _number(metres, spec, 1000),
    "percent": lambda share, digits=0: _number(share, f".{digits}%"),
    "duration": _duration,
    "moment": lambda time: str(time or "")[:16].replace("T", " "),
    "catalog_lines": catalog_lines,
    "words": lambda name: str(name).replace("_", " "),
}
_TEMPLATES.filters |= _FILTERS


def _stamp(attributes: dict[str, Any]) -> str:
    return f"<!-- version {attributes['version']} of run {attributes['run']} -->"


def is_drawn(entry: Entry) -> bool:
    """Whether the report is that of the current version."""
    if not entry.report.exists():
        return False
    with entry.report.open("rb") as page:
        return _stamp(entry.attributes() or {}).encode() in page.read(200)


def write_report(entry: Entry) -> None:
    template, gather = ("station.html", station_page) if entry.kind == "stations" else ("waves.html", wave_page)
    content = gather(entry.path())
    page = _TEMPLATES.get_template(template).render(content)
    write_atomically(entry.report, f"<!doctype html>\n{_stamp(content['about'])}\n{page}")


def write_index(store: Path) -> None:
    page = _TEMPLATES.get_template("index.html").render(entries=network_status(store))
    write_atomically(store / "reports" / "index.html", f"<!doctype html>\n{page}")
