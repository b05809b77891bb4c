"""A run's summary and findings as Markdown, for the Prefect UI."""

import os
import re
from collections.abc import Sequence
from urllib.parse import quote

from tidemend.disk import REPORTS_URL
from tidemend.report.findings import findings_of
from tidemend.store.outcomes import status
from tidemend.store.versions import Entry


class _Markdown(str):
    """Our own, which is not escaped."""


def _linked(entry: Entry, place: str = "") -> str:
    """Its id, which leads to its report if those are served."""
    if not (base := os.environ.get(REPORTS_URL)) or not entry.report.exists():
        return entry.id
    return _Markdown(f"[{entry.id}]({base.rstrip('/')}/{entry.kind}/{quote(entry.id)}.html{place})")


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def text(cell: object) -> str:
        """Users' names and notes stay text."""
        if isinstance(cell, _Markdown):
            return cell
        return re.sub(r"[\\`*_\[\]<>|&!~]", lambda match: f"&#{ord(match[0])};", " ".join(str(cell or "").split()))

    return "\n".join("| " + " | ".join(map(text, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def summary_markdown(entries: Sequence[Entry]) -> str:
    rows = [
        (_linked(entry), s.outcome, s.version, s.last_observation, s.summary, " ".join([s.message, *s.warnings]))
        for entry, s in zip(entries, map(status, entries), strict=True)
    ]
    return _table(["Entry", "Outcome", "Version", "Last observation", "Summary", "Notes"], rows)


def findings_markdown(entries: Sequence[Entry]) -> str:
    found = [
        (_linked(entry, f"#finding-{number}"), finding)
        for entry in entries
        if status(entry).open_findings
        for number, finding in enumerate(findings_of(entry.attributes() or {}), 1)
    ]
    rows = [(name, f.kind, f.start, f.end, f.size, f.evidence) for name, f in found if f.is_open]
    return (
        _table(["Station", "Kind", "Start", "End", "Size", "Evidence"], rows)
        if rows
        else "No finding needs a decision."
    )
