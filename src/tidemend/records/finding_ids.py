"""Ids for findings, which stay the same from version to version while a finding's edges move."""

import hashlib
import json
import math
import re
from collections.abc import Container, Mapping, Sequence
from itertools import count, product
from typing import Any

from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_MONTH, hour_of

_LETTERS = "bcdfghjkmnpqrstvwxz"  # they spell no word, and none looks like a digit
_DIGITS = "23456789"
_SHAPE = (_LETTERS, _LETTERS, _DIGITS, _LETTERS, _LETTERS)


def new_id(seed: object, taken: Container[str] = ()) -> str:
    """The same `seed` gives the same id, unless that is `taken`."""
    digests = (hashlib.sha256(f"{seed} {attempt}".encode()).digest() for attempt in count())
    ids = ("".join(marks[byte % len(marks)] for marks, byte in zip(_SHAPE, each, strict=False)) for each in digests)
    return next(each for each in ids if each not in taken)


def identified(findings: Sequence[Finding], published: Sequence[Finding] = (), version: int = 0) -> list[Finding]:
    """The findings of a `version`. Each that continues a `published` one has its id, and the others get new ones."""
    # A decision's entry has the id of the finding that it settles.
    named = {place: each.id for place, each in enumerate(findings) if each.kind == FindingKind.CORRECTION and each.id}
    taken = set(named.values())
    for place, earlier in _likeliest_pairs(findings, published):
        if place not in named and earlier.id not in taken:
            named[place] = earlier.id
            taken.add(earlier.id)
    first_versions = {each.id: each.first_version for each in published}
    taken.update(first_versions)
    result = []
    for place, finding in enumerate(findings):
        name = named.get(place) or new_id((_family(finding), finding.start), taken)
        taken.add(name)
        result.append(finding.model_copy(update={"id": name, "first_version": first_versions.get(name, version)}))
    return result


def stored_findings(attributes: Mapping[Any, Any]) -> list[Finding]:
    """Those of a version. Older formats have no ids, and get those that the next version will take over."""
    findings = [Finding(**item) for item in json.loads(attributes.get("findings", "[]"))]
    return findings if all(finding.id for finding in findings) else identified(findings)


def _family(finding: Finding) -> tuple[str, int | None, str]:
    """Only findings of one family can be the same. An extreme is often named a failure a night later."""
    kind = FindingKind.FAILURE if finding.kind == FindingKind.EXTREME else finding.kind
    has_only_words = kind in (FindingKind.INPUT, FindingKind.CORRECTION)
    return kind.value, finding.source, re.sub(r"[\d,]", "", finding.evidence) if has_only_words else ""


def _likeliest_pairs(findings: Sequence[Finding], published: Sequence[Finding]) -> list[tuple[int, Finding]]:
    """Each with the place of a finding, and a published one that meets it. The nearest come first."""
    families: dict[object, tuple[list[int], list[int]]] = {}
    for side, some in enumerate((findings, published)):
        for place, finding in enumerate(some):
            families.setdefault(_family(finding), ([], []))[side].append(place)
    spans, earlier_spans = list(map(_span, findings)), list(map(_span, published))
    pairs = []
    for places, earlier_places in families.values():
        for place, earlier in product(places, earlier_places):
            (first, last), (first_then, last_then) = spans[place], earlier_spans[earlier]
            if first <= last_then and first_then <= last:
                pairs.append((0 if first == first_then else abs(first - first_then), place, earlier))
    return [(place, published[earlier]) for _, place, earlier in sorted(pairs)]


def _span(finding: Finding) -> tuple[float, float]:
    start = hour_of(finding.start) if finding.start else -math.inf
    if finding.kind == FindingKind.STEP:  # daily means may date it a fortnight out
        return start - HOURS_PER_MONTH / 2, start + HOURS_PER_MONTH / 2
    return start, hour_of(finding.end) if finding.end else math.inf
