"""Turn a person's word on a station's findings into decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from tidemend.catalog.decisions import Decision, Decisions
from tidemend.catalog.entries import Correction, Verdict
from tidemend.catalog.loading import load_written_catalog
from tidemend.errors import TidemendError
from tidemend.records.finding_ids import new_id, stored_findings
from tidemend.records.findings import Finding
from tidemend.store.outcomes import last_outcome
from tidemend.store.versions import Entry
from tidemend.updates.provenance import Provenance

_SIZES = {"offset": "add", "drift": "add", "clock": "add_minutes"}  # the key that holds a correction's size
_AS_RECORDED = {"kind", "start", "end", "size", "source", "evidence"}  # of a finding, in its decision


def catalog_of(entry: Entry) -> Path | None:
    """The one that its last run took it from."""
    last = last_outcome(entry)
    return (entry.store.resolve() / last.catalog).resolve() if last and last.catalog else None


def offered(finding: Finding) -> dict[Verdict, dict[str, Any]]:
    """The correction that each verdict would make of it."""
    choices: dict[Verdict, dict[str, Any]] = {}
    if mending := finding.correction:
        if mending["kind"] != "reject":
            choices["correct"] = mending
        choices["reject"] = {"kind": "reject"} | {
            key: mending[key] for key in ("start", "end", "source") if key in mending
        }
    if finding.dismissal:
        choices["accept"] = finding.dismissal
    return choices


def changed(correction: Mapping[str, Any], changes: Mapping[str, Any]) -> Correction:
    """With another `start`, `end` or `size`."""
    keys = {"start": "start", "end": "end", "size": _SIZES.get(correction["kind"], "")}
    if "size" in changes and not keys["size"]:
        raise TidemendError(f"a correction of the kind {correction['kind']} has no size")
    return Correction.model_validate({**correction, **{keys[key]: value for key, value in changes.items()}, "note": ""})


def applied_decisions(attributes: Mapping[Any, Any]) -> dict[str, Correction]:
    """Those that a station's version has, by the finding's id."""
    settings = Provenance.of(dict(attributes)).settings[attributes["station"]]
    corrections = [Correction.model_validate(each) for each in settings.get("corrections", []) if "decided" in each]
    return {each.decided.id: each for each in corrections if each.decided}


def as_found(findings: Sequence[Finding], decisions: Mapping[str, Correction]) -> list[Finding]:
    """A version's findings, with each one that is decided as it was found, in place of its correction's entry."""
    shown = []
    for finding in findings:
        decided = decisions[finding.id].decided if finding.id in decisions else None
        if decided and decided.finding:
            lasting = {"id": finding.id, "first_version": finding.first_version, "applied": True}
            finding = decided.finding.model_copy(update=lasting)
        shown.append(finding)
    return shown


@dataclass(frozen=True)
class Decider:
    """A person who decides at one station."""

    entry: Entry
    catalog: Path
    who: str
    why: str = ""

    @property
    def _decisions(self) -> Decisions:
        return Decisions.beside(self.catalog)

    def decide(
        self, ids: Sequence[str], verdict: Verdict | Literal["undo"], changes: Mapping[str, Any] | None = None
    ) -> list[Decision]:
        """Record the same verdict on each finding, or on none of them if one cannot have it."""
        findings = {finding.id: finding for finding in stored_findings(self.entry.attributes() or {})}
        with self._decisions.adding() as added:
            standing = self._decisions.standing().get(self.entry.id, {})
            for name in dict.fromkeys(ids):
                earlier, finding = standing.get(name), findings.get(name)
                if verdict == "undo":
                    if not earlier:
                        raise TidemendError(f"{self.entry.id} has no decision {name} to undo")
                    added.append(self._decision(name, verdict))
                elif earlier:
                    raise TidemendError(
                        f"{earlier.who} has already decided {name} ({earlier.verdict}, {earlier.when:%Y-%m-%d %H:%M} "
                        "UTC). Undo that first"
                    )
                elif finding and finding.is_open:
                    added.append(self._on(finding, verdict, changes or {}))
                else:
                    raise TidemendError(f"{self.entry.id} has no open finding {name}. `tidemend findings` lists them")
            self._check(added)
        return added

    def mark(self, correction: Correction) -> Decision:
        """Record a correction of a span that no check has found."""
        taken = {finding.id for finding in stored_findings(self.entry.attributes() or {})}
        with self._decisions.adding() as added:
            standing = self._decisions.standing().get(self.entry.id, {})
            if same := [each for each in standing.values() if each.correction == correction]:
                raise TidemendError(f"{same[0].who} has already marked that span in the same way")
            verdict: Verdict = correction.kind if correction.kind in ("accept", "reject") else "correct"
            added.append(self._decision(new_id(correction, taken | set(standing)), verdict, correction=correction))
            self._check(added)
        return added[0]

    def _on(self, finding: Finding, verdict: Verdict, changes: Mapping[str, Any]) -> Decision:
        choices = offered(finding)
        if verdict == "correct" and (finding.correction or {}).get("kind") == "reject":
            verdict = "reject"  # that is what mends it
        if verdict not in choices:
            raise TidemendError(
                f"the {finding.kind} finding {finding.id} cannot be decided by {verdict}: "
                f"{'choose ' + ' or '.join(choices) if choices else 'it needs a change of the catalog'}"
            )
        as_found = Finding(**finding.model_dump(include=_AS_RECORDED))
        return self._decision(finding.id, verdict, correction=changed(choices[verdict], changes), finding=as_found)

    def _decision(self, name: str, verdict: Verdict | Literal["undo"], **more: Any) -> Decision:
        now = datetime.now(UTC).replace(microsecond=0)
        return Decision(station=self.entry.id, id=name, verdict=verdict, who=self.who, when=now, why=self.why, **more)

    def _check(self, added: Sequence[Decision]) -> None:
        """A decision that a run could not apply would stop every station."""
        station = load_written_catalog(self.catalog).stations.get(self.entry.id)
        if station is None:
            raise TidemendError(f"{self.catalog} does not list {self.entry.id}, so no run would apply the decision")
        self._decisions.applied_to(station, [each for each in added if each.correction])


def hand_on_decisions(catalog: Path, old_id: str, new_id: str) -> None:
    """Give a renamed station the decisions of its old id."""
    decisions = Decisions.beside(catalog)
    if decisions.standing().get(old_id):
        with decisions.adding() as added:
            added += [each.model_copy(update={"station": new_id}) for each in decisions.standing()[old_id].values()]
