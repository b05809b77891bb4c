"""Write the HTML pages."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import Timeout

from tidemend.disk import write_atomically
from tidemend.report.network import network_page
from tidemend.report.rendering import render
from tidemend.store.health import Health, network_health
from tidemend.store.versions import Entry

# Around the part of a report that says how its entry is now. That changes without a new version.
_NOW, _END_OF_NOW = "<!-- now -->", "<!-- end of now -->"
_HEAD_CHARACTERS = 30_000  # that part lies within them


def _stamp(attributes: Mapping[str, Any]) -> str:
    return f"<!-- version {attributes['version']} of run {attributes['run']} -->"


def is_drawn(entry: Entry) -> bool:
    """Whether the report is that of the current version, and has a place for the entry's troubles."""
    head = _head(entry)
    return _stamp(entry.attributes() or {}) in head and _NOW in head


def _head(entry: Entry) -> str:
    with suppress(OSError), entry.report.open(encoding="utf-8", errors="replace") as page:
        return page.read(_HEAD_CHARACTERS)
    return ""


def report(entry: Entry) -> None:
    """Draw the current version's page."""
    # Only where pages are drawn is matplotlib loaded, and only for waves torch.
    if entry.kind == "stations":
        from tidemend.report.station import station_page

        template, content = "station.html", station_page(entry.path(), entry.report)
    else:
        from tidemend.report.wave_run import wave_page

        template, content = "waves.html", wave_page(entry.path())
    write_atomically(entry.report, f"<!doctype html>\n{_stamp(content['about'])}\n{render(template, content)}")


def write_index(store: Path) -> list[Health]:
    """Write the network's page, and put each entry's troubles at the top of its report. Gives what it shows."""
    network = network_health(store)
    page = render("index.html", network_page(store, network))
    write_atomically(store / "reports" / "index.html", f"<!doctype html>\n{page}")
    for each in network:
        _tell_troubles(each)
    return network


def _tell_troubles(health: Health) -> None:
    entry, head = health.entry, _head(health.entry)
    part = f"{_NOW}{render('troubles.html', {'status': health.status})}{_END_OF_NOW}"
    if _NOW not in head or part in head:
        return
    with suppress(Timeout), entry.lock("run").acquire(blocking=False):  # a run that has it will come here too
        before, _, rest = entry.report.read_text(encoding="utf-8", errors="replace").partition(_NOW)
        write_atomically(entry.report, before + part + rest.partition(_END_OF_NOW)[2])
