"""A station's review: a card for each finding and each decision. All that it shows is read afresh for each request."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tidemend.catalog.decisions import Decision, Decisions
from tidemend.catalog.entries import Correction, Station, Verdict
from tidemend.errors import TidemendError
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK, hour_of, iso
from tidemend.report.findings import findings_of, headline, in_words
from tidemend.report.rendering import render
from tidemend.review.runs import RunState
from tidemend.store.deciding import applied_decisions, catalog_of, offered
from tidemend.store.reading import read_attributes
from tidemend.store.silence import last_reading
from tidemend.store.versions import Entry
from tidemend.updates.provenance import Provenance

_AROUND_A_STEP = 2 * HOURS_PER_WEEK
_SHOWN_OF_A_CLOCK = 3 * HOURS_PER_DAY  # in a longer span the tides would be too narrow to show a lag


@dataclass(frozen=True)
class Card:
    id: str
    finding: Finding | None  # none for a span that no check found
    decision: Decision | None  # that stands
    applied: Correction | None  # the decision that the version has

    @property
    def is_unapplied(self) -> bool:
        """Whether the next run will change something."""
        return (self.decision.as_correction() if self.decision else None) != self.applied

    @property
    def choices(self) -> dict[Verdict, dict[str, Any]]:
        return offered(self.finding) if self.finding and not self.decision and not self.applied else {}

    @property
    def proposed(self) -> dict[str, Any] | None:
        """What is drawn over the readings, and what the fields start from."""
        if self.decision and self.decision.correction and not self.applied:
            return self.decision.correction.departures()
        return self.choices.get("correct") or self.choices.get("reject")

    @property
    def view(self) -> tuple[str, str] | None:
        """The span to show at first."""
        marked = self.finding or (self.decision.correction if self.decision else self.applied)
        if not marked or not (marked.start or marked.end):
            return None
        start, end = hour_of(marked.start or marked.end), hour_of(marked.end or marked.start)
        if marked.kind == FindingKind.CLOCK:
            middle = (start + end) / 2
            return iso(middle - _SHOWN_OF_A_CLOCK / 2), iso(middle + _SHOWN_OF_A_CLOCK / 2)
        margin = max(_AROUND_A_STEP if start == end else HOURS_PER_DAY, (end - start) / 4)
        return iso(start - margin), iso(end + margin)


class Review:
    def __init__(self, entry: Entry) -> None:
        self.entry, self.version = entry, entry.path()
        self.about = read_attributes(self.version)

    @cached_property
    def catalog(self) -> Path:
        if not (catalog := catalog_of(self.entry)):
            raise TidemendError(f"no catalog is known to list {self.entry.id}. Give it an entry in one, and run it")
        return catalog

    @cached_property
    def station(self) -> Station:
        return Station.model_validate(Provenance.of(self.about).settings[self.about["station"]])

    @cached_property
    def cards(self) -> dict[str, Card]:
        """By id: those of the open findings, by their effect, and then those of the other decisions."""
        standing = Decisions.beside(self.catalog).standing().get(self.entry.id, {})
        applied = applied_decisions(self.about)
        findings: dict[str, Finding | None] = {each.id: each for each in findings_of(self.about) if each.is_open}
        for name, decision in standing.items():
            findings.setdefault(name, decision.finding)
        for name, correction in applied.items():
            findings.setdefault(name, correction.decided.finding if correction.decided else None)
        return {name: Card(name, each, standing.get(name), applied.get(name)) for name, each in findings.items()}

    @property
    def unapplied(self) -> int:
        return sum(card.is_unapplied for card in self.cards.values())

    def proposed(self, name: str) -> dict[str, Any] | None:
        return self.cards[name].proposed if name in self.cards else None

    def page(self) -> str:
        last = last_reading(self.about) or 0
        return self._render("review/page.html", last_week=(iso(last - HOURS_PER_WEEK), iso(last + 1)))

    def parts(self, name: str) -> dict[str, str]:
        """Those of the page that a decision on that id changes. The card of a mark that is undone is gone."""
        card = self._render("review/card.html", card=self.cards[name]) if name in self.cards else ""
        return {"card": card, "bar": self._render("review/bar.html")}

    def progress_page(self, run: RunState) -> str:
        return self._render("review/run.html", run=run)

    def _render(self, template: str, **more: object) -> str:
        return render(
            template, {"review": self, "about": self.about, "headline": headline, "in_words": in_words, **more}
        )
