"""A run's summary and findings as Markdown, for the Prefect UI."""

import json
import re
from collections.abc import Sequence

from tidemend.records.findings import Finding
from tidemend.store.outcomes import status
from tidemend.store.versions import Entry


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def text(cell: object) -> str:
        """Users' names and notes stay text."""
        return re.sub(r"[\\`*_\[\]<>|&!~]", lambda match: f"&#{ord(match[0])};", " ".join(str(cell or "").split()))

    return "\n".join("| " + " | ".join(map(text, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def summary_markdown(entries: Sequence[Entry]) -> str:
    rows = [
        (s.id, s.outcome, s.version, s.last_observation, s.summary, " ".join([s.message, *s.warnings]))
        for s in map(status, entries)
    ]
    return _table(["Entry", "Outcome", "Version", "Last observation", "Summary", "Notes"], rows)


def findings_markdown(entries: Sequence[Entry]) -> str:
    found = [
        (entry.id, Finding(**item))
        for entry in entries
        if status(entry).open_findings
        for item in json.loads((entry.attributes() or {}).get("findings", "[]"))
    ]
    rows = [(name, f.kind, f.start, f.end, f.size, f.evidence) for name, f in found if f.is_open]
    return (
        _table(["Station", "Kind", "Start", "End", "Size", "Evidence"], rows)
        if rows
        else "No finding needs a decision."
    )
