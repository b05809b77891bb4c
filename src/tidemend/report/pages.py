"""Write the HTML pages."""

from pathlib import Path
from typing import Any

from tidemend.catalog.entries import USUAL_INDENT
from tidemend.disk import write_atomically
from tidemend.report.network import network_page
from tidemend.report.rendering import render
from tidemend.store.versions import Entry


def _stamp(attributes: dict[str, Any], indent: int) -> str:
    return f"<!-- version {attributes['version']} of run {attributes['run']}, for an indent of {indent} -->"


def is_drawn(entry: Entry, indent: int) -> bool:
    """Whether the report is that of the current version."""
    if not entry.report.exists():
        return False
    with entry.report.open("rb") as page:
        return _stamp(entry.attributes() or {}, indent).encode() in page.read(200)


def report(entry: Entry, indent: int = USUAL_INDENT) -> None:
    """Draw the current version's page. Its corrections fit a catalog with that `indent` before a station's keys."""
    # Only where pages are drawn is matplotlib loaded.
    from tidemend.report.station import station_page
    from tidemend.report.wave_run import wave_page

    if entry.kind == "stations":
        template, content = "station.html", station_page(entry.path(), entry.report)
    else:
        template, content = "waves.html", wave_page(entry.path())
    page = render(template, content | {"indent": indent})
    write_atomically(entry.report, f"<!doctype html>\n{_stamp(content['about'], indent)}\n{page}")


def write_index(store: Path) -> None:
    page = render("index.html", network_page(store))
    write_atomically(store / "reports" / "index.html", f"<!doctype html>\n{page}")
