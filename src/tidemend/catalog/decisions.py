"""What people have decided about findings. It is a YAML list beside the catalog, to which entries are only added."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import yaml
from filelock import FileLock
from pydantic import Field, TypeAdapter, ValidationError, model_validator

from tidemend.catalog.entries import Correction, Decided, Station, Verdict
from tidemend.catalog.fields import Id, Moment, Strict, explain
from tidemend.catalog.yaml_files import parse, read_text
from tidemend.disk import replacing
from tidemend.errors import TidemendError
from tidemend.records.findings import Finding

MOST_NAME_LENGTH, MOST_REASON_LENGTH = 100, 2000
_MOST_BYTES = 10**7  # a decision takes about 700
_HEADING = (
    "# Decisions on findings, from `tidemend decide` and the review page. A run applies those that are not undone.\n"
)


class Decision(Strict):
    station: Id
    id: str  # the finding's
    verdict: Verdict | Literal["undo"]
    who: str = Field(min_length=1, max_length=MOST_NAME_LENGTH)
    when: Moment
    why: str = Field("", max_length=MOST_REASON_LENGTH)
    correction: Correction | None = None
    finding: Finding | None = None  # as it was then; none for a span that no check found

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.verdict == "undo") != (self.correction is None):
            raise ValueError("a decision needs its `correction`, and an undo has none")
        return self

    def as_correction(self) -> Correction:
        assert self.correction and self.verdict != "undo"
        decided = Decided(id=self.id, verdict=self.verdict, who=self.who, when=self.when, finding=self.finding)
        return self.correction.model_copy(update={"note": self.why, "decided": decided})


_DECISIONS = TypeAdapter(list[Decision])


@dataclass(frozen=True)
class Decisions:
    path: Path

    @staticmethod
    def beside(catalog: Path) -> "Decisions":
        return Decisions(catalog.with_name(f"{catalog.stem}.decisions.yaml"))

    def standing(self) -> dict[str, dict[str, Decision]]:
        """By station and by the finding's id: the last decision, unless that is an undo."""
        standing: dict[str, dict[str, Decision]] = {}
        for decision in self._parsed(self._text()):
            of_station = standing.setdefault(decision.station, {})
            of_station.pop(decision.id, None)
            if decision.verdict != "undo":
                of_station[decision.id] = decision
        return standing

    def applied_to(self, station: Station, decisions: Iterable[Decision]) -> Station:
        corrections = list(station.corrections)
        for decision in decisions:
            corrections.append(decision.as_correction())
            source = corrections[-1].source
            if source is not None and not station.has_source(str(source)):
                raise TidemendError(
                    f"{self.path}: the decision {decision.id} of {decision.station} is for the source "
                    f"{source!r}, which the catalog does not name. Give it that source's present name"
                )
        return station.model_copy(update={"corrections": tuple(corrections)})

    @contextmanager
    def adding(self) -> Iterator[list[Decision]]:
        """Yield a list to put decisions in. Nobody else adds any meanwhile, and all of them are written or none."""
        added: list[Decision] = []
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock")):
                yield added
                if added:
                    self._append(added)
        except OSError as error:
            raise TidemendError(f"could not write {self.path}: {error.strerror}") from error

    def _append(self, added: Sequence[Decision]) -> None:
        """The earlier text stays as it is, with any comments."""
        before = self._text() or _HEADING.encode()
        entries = [decision.departures() for decision in added]
        more = yaml.safe_dump(entries, sort_keys=False, allow_unicode=True, default_flow_style=None, width=math.inf)
        text = before.rstrip(b"\r\n") + b"\n" + more.encode()
        try:
            is_readable = len(text) <= _MOST_BYTES and self._parsed(text)[-len(added) :] == list(added)
        except TidemendError:
            is_readable = False
        if not is_readable:
            raise TidemendError(
                f"cannot add to {self.path}. It must be UTF-8 and under {_MOST_BYTES / 1e6:g} MB, "
                "and each of its entries must begin a line with '- '"
            )
        with replacing(self.path) as scratch:
            scratch.write_bytes(text)

    def _text(self) -> bytes:
        return read_text(self.path, "file of decisions", _MOST_BYTES) if self.path.exists() else b""

    def _parsed(self, text: bytes) -> list[Decision]:
        try:
            return _DECISIONS.validate_python(parse(text, self.path) or [])
        except ValidationError as error:
            raise TidemendError(f"{self.path}: {explain(error)}") from error
