"""Find what must be added to each series to put it on the station's datum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.catalog.feeds import Placement
from tidemend.errors import TidemendError
from tidemend.harmonize.matching import closest_approach, match_means
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK, HOURS_PER_YEAR, iso
from tidemend.records.spans import first_valid
from tidemend.records.statistics import robust_deviation

_LEAST_OVERLAP_HOURS = HOURS_PER_DAY  # two whole tides
_LEAST_HOURS_TO_MATCH = 2 * HOURS_PER_WEEK  # springs and neaps
# Two gauges at one place differ by a few centimetres. An hour's error of zone gives half the level's own deviation.
_ORDINARY_SCATTER_M, _ORDINARY_SCATTER_SHARE = 0.05, 0.3
_SAME_ZERO_M = 0.02  # between the differences of two fortnights
_LEAST_DEVIATION_RATIO = 0.6  # seasons and springs change it by less, and any two units by more


@dataclass(frozen=True)
class Piece:
    name: str
    datum: str | None  # as declared
    zero: str  # pieces with the same one are never shifted against each other
    placement: Placement
    level: Array  # metres, on the station's hours


@dataclass(frozen=True)
class Join:
    offsets: list[float]  # metres to add to each piece
    findings: list[Finding]
    estimated: bool  # means were matched, which erases real change


@dataclass(frozen=True)
class _Shift:
    metres: float
    evidence: str = ""  # none for the datum itself


def join(pieces: Sequence[Piece], hours: Array, *, datum: str | None, latitude: float) -> Join:
    """Place every piece on `datum`, or without one on the first piece's zero.

    A declared offset goes before an overlap, and an overlap before matched means.
    """
    shifts: dict[int, _Shift] = {}

    def place(number: int, shift: _Shift) -> None:
        """Place a piece, and with it the others on its zero."""
        for other, piece in enumerate(pieces):
            follows = other not in shifts and piece.zero == pieces[number].zero and piece.placement.offset is None
            if other == number or follows:
                shifts[other] = shift

    for number in _on_the_datum(pieces, datum):
        if pieces[number].placement.offset is None:
            place(number, _Shift(0.0))
    for number, piece in enumerate(pieces):
        if piece.placement.offset is not None:
            place(number, _Shift(piece.placement.offset, "the catalog declares this offset."))
    if not shifts:
        raise TidemendError(
            f"no source is on the station's datum {datum!r}: give one of them that `datum`, or an `offset` to it"
        )

    for number, piece in enumerate(pieces):
        if number not in shifts and np.isnan([other.level for other in pieces if other.zero == piece.zero]).all():
            place(number, _Shift(0.0))  # it gives no sound hour, so its zero does not matter

    estimated = False
    while waiting := [number for number in range(len(pieces)) if number not in shifts]:
        joined = first_valid([pieces[number].level + shifts[number].metres for number in sorted(shifts)])
        if np.isnan(joined).all():
            raise TidemendError(
                f"{pieces[next(iter(shifts))].name} sets the station's datum, but none of its readings is sound, so "
                f"nothing ties {pieces[waiting[0]].name} to it. List another source first, or give each an `offset`"
            )
        levels = {
            number: first_valid([pieces[other].level for other in waiting if pieces[other].zero == pieces[number].zero])
            for number in waiting
        }
        overlaps = {number: int(np.isfinite(joined + level).sum()) for number, level in levels.items()}
        number = max(waiting, key=overlaps.__getitem__)
        if overlaps[number] >= _LEAST_OVERLAP_HOURS:
            place(number, _by_overlap(pieces[number].name, joined, levels[number]))
            continue
        number = min(waiting, key=lambda other: closest_approach(joined, levels[other]).apart_hours)
        both_declared = bool(pieces[number].datum and (datum or pieces[0].datum))
        place(number, _by_means(pieces[number], joined, levels[number], hours, latitude, both_declared))
        estimated = True
    findings = [finding for number, shift in shifts.items() if (finding := _finding(pieces[number], shift, hours))]
    return Join([shifts[number].metres for number in range(len(pieces))], findings, estimated)


def _on_the_datum(pieces: Sequence[Piece], datum: str | None) -> list[int]:
    if datum is None:
        return [number for number, piece in enumerate(pieces) if piece.zero == pieces[0].zero]
    declared = [number for number, piece in enumerate(pieces) if piece.datum == datum]
    return [0] if not declared and pieces[0].datum is None else declared


def _finding(piece: Piece, shift: _Shift, hours: Array) -> Finding | None:
    span = hours[np.isfinite(piece.level)]
    if not shift.evidence or not len(span):
        return None
    return Finding(
        kind=FindingKind.OFFSET,
        start=iso(span[0]),
        end=iso(span[-1]),
        size=round(shift.metres, LEVEL_DECIMALS),
        applied=True,
        evidence=f"{piece.name}: {shift.evidence}",
    )


def _by_overlap(name: str, joined: Array, level: Array) -> _Shift:
    """Either may step, drift or fail later, so the offset is that of the first fortnight in which they agree."""
    both = np.isfinite(joined + level)
    difference = (joined - level)[both]
    most_scatter = max(_ORDINARY_SCATTER_M, _ORDINARY_SCATTER_SHARE * robust_deviation(joined[both]))
    fortnights = np.array_split(difference, max(1, len(difference) // _LEAST_HOURS_TO_MATCH))
    agreeing = [fortnight for fortnight in fortnights if robust_deviation(fortnight) <= most_scatter]
    if not agreeing:
        raise TidemendError(
            f"{name} disagrees with the other sources where they overlap, by {np.median(difference):+.2f} ± "
            f"{robust_deviation(difference):.2f} m. Check its `timezone` and `units`; if they are right, declare its "
            "`offset`"
        )
    first = np.median(agreeing[0])
    used = np.concatenate([each for each in agreeing if abs(np.median(each) - first) <= _SAME_ZERO_M])
    evidence = (
        f"the median difference over {len(used):,} hours of overlap, which scatter by {robust_deviation(used):.3f} m."
    )
    return _Shift(float(np.median(used)), evidence)


def _by_means(piece: Piece, joined: Array, level: Array, hours: Array, latitude: float, both_declared: bool) -> _Shift:
    choices = "Give it an `offset` from levelling, or the same `datum` if they share a zero, or make two stations"
    if min(np.isfinite(joined).sum(), np.isfinite(level).sum()) < _LEAST_HOURS_TO_MATCH:
        raise TidemendError(
            f"{piece.name} does not overlap the other sources, and there is too little data to compare means. {choices}"
        )
    match = match_means(hours, joined, level, latitude=latitude)
    estimate = (
        f"matching de-tided means across {match.apart_hours / HOURS_PER_DAY:,.0f} days gives "
        f"{match.offset:+.3f} ± {match.margin:.3f} m (95%), and a variance ratio of {match.deviation_ratio**2:.2f}"
    )
    obstacle = None
    if not _LEAST_DEVIATION_RATIO < match.deviation_ratio < 1 / _LEAST_DEVIATION_RATIO:
        obstacle = "their variances differ too much for one place: check `units`"
    elif match.apart_hours >= HOURS_PER_YEAR:
        obstacle = "they are a year or more apart"
    elif not both_declared:
        obstacle = "their datums are not both declared"
    if obstacle and piece.placement.join != "match_means":
        raise TidemendError(
            f"{piece.name} does not overlap the other sources and {obstacle}; {estimate}. "
            f"{choices}; or accept the estimate, which erases real sea-level change, with `join: match_means`"
        )
    evidence = f"estimated: {estimate}. This erases real sea-level change, so the record is unfit for trends."
    return _Shift(match.offset, evidence)
