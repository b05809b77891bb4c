"""A run's summary and findings as Markdown, for the Prefect UI."""

import os
import re
from collections.abc import Sequence
from urllib.parse import quote

from tidemend.disk import REPORTS_URL
from tidemend.report.morning import Morning
from tidemend.store.health import Health
from tidemend.store.versions import Entry

_MOST_FINDINGS = 200


class _Markdown(str):
    """Our own, which is not escaped."""


def _linked(entry: Entry, place: str = "") -> str:
    """Its id, which leads to its report if those are served."""
    if not (base := os.environ.get(REPORTS_URL)) or not entry.report.exists():
        return entry.id
    return _Markdown(f"[{entry.id}]({base.rstrip('/')}/{entry.kind}/{quote(entry.id)}.html{place})")


def _text(cell: object) -> str:
    """Users' names and notes stay text."""
    if isinstance(cell, _Markdown):
        return cell
    return re.sub(r"[\\`*_\[\]<>|&!~#]", lambda match: f"&#{ord(match[0])};", " ".join(str(cell or "").split()))


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(_text, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def summary_markdown(network: Sequence[Health], entries: Sequence[Entry]) -> str:
    """It opens with the whole network, and then lists the run's own `entries`."""
    verdict, *matters = Morning(network).lines()
    base = os.environ.get(REPORTS_URL)
    link = f" [The network's page]({base.rstrip('/')}/index.html)" if base else ""
    own = set(entries)
    rows = [
        (_linked(entry), s.outcome, s.version, s.last_observation, s.summary, " ".join([s.message, *s.warnings]))
        for entry, s in ((each.entry, each.status) for each in network if each.entry in own)
    ]
    table = _table(["Entry", "Outcome", "Version", "Last observation", "Summary", "Notes"], rows)
    return "\n\n".join([f"**{verdict}**{link}", "\n".join(f"- {_text(line)}" for line in matters), table])


def findings_markdown(network: Sequence[Health]) -> str:
    """Those of the whole network, by their effect."""
    found = [(each.entry, finding) for each in network for finding in each.waiting]
    found.sort(key=lambda pair: -pair[1].weight)
    rows = [
        (_linked(entry, f"#finding-{f.id}"), f.id, f.kind, f.start, f.end, f.size, f.effect or f.evidence)
        for entry, f in found[:_MOST_FINDINGS]
    ]
    if not rows:
        return "No finding needs a decision."
    more = f"\n\n`tidemend findings` lists all {len(found):,}." * (len(found) > _MOST_FINDINGS)
    return _table(["Station", "Id", "Kind", "Start", "End", "Size", "Effect"], rows) + more
