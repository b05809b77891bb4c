"""Find what must be added to each series to put it on the station's datum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidemend.catalog import Placement
from tidemend.errors import TidemendError
from tidemend.findings import Finding
from tidemend.series import HOURS_PER_YEAR, Z95, Array, iso, robust_deviation
from tidemend.tides.fit import fit_tide_robustly

_LEAST_OVERLAP_HOURS = 24
_LEAST_HOURS_TO_MATCH = 336


@dataclass(frozen=True)
class Piece:
    name: str
    datum: str | None  # as declared
    zero: str  # pieces with the same one are never shifted against each other
    placement: Placement
    level: Array  # on the station's hours


@dataclass(frozen=True)
class Join:
    offsets: list[float]
    findings: list[Finding]
    estimated: bool  # means were matched, which erases real change


def join(pieces: Sequence[Piece], hours: Array, *, datum: str | None, latitude: float) -> Join:
    offsets: dict[int, float] = {}
    findings: list[Finding] = []
    estimated = False

    def settle(number: int, offset: float, evidence: str) -> None:
        """Place a piece, and with it the others on its zero."""
        for other, piece in enumerate(pieces):
            if other == number or (
                other not in offsets and piece.zero == pieces[number].zero and piece.placement.offset is None
            ):
                offsets[other] = offset
                span = hours[np.isfinite(piece.level)]
                if evidence and len(span):
                    text = f"{piece.name}: {evidence}"
                    findings.append(
                        Finding(
                            kind="offset",
                            start=iso(span[0]),
                            end=iso(span[-1]),
                            size=round(offset, 4),
                            applied=True,
                            evidence=text,
                        )
                    )

    # The station's own datum is never shifted. Undeclared, it is the first source's.
    on_datum = [n for n, p in enumerate(pieces) if (p.datum == datum if datum else p.zero == pieces[0].zero)]
    for number in on_datum or [0] * (pieces[0].datum is None):
        if pieces[number].placement.offset is None:
            settle(number, 0.0, "")
    for number, piece in enumerate(pieces):
        if piece.placement.offset is not None:
            settle(number, piece.placement.offset, "the catalog declares this offset.")
    if not offsets:
        raise TidemendError(
            f"no source is on the station's datum {datum!r}: give one of them that `datum`, or an `offset` to it"
        )

    while waiting := [number for number in range(len(pieces)) if number not in offsets]:
        joined = first_valid([pieces[number].level + offsets[number] for number in sorted(offsets)])
        levels = {
            n: first_valid([pieces[m].level for m in waiting if pieces[m].zero == pieces[n].zero]) for n in waiting
        }
        number = max(waiting, key=lambda n: int(np.isfinite(joined + levels[n]).sum()))
        if np.isfinite(joined + levels[number]).sum() >= _LEAST_OVERLAP_HOURS:
            settle(number, *_by_overlap(pieces[number].name, joined, levels[number]))
            continue
        number = min(waiting, key=lambda n: _separation(joined, levels[n])[0])
        declared = pieces[number].datum and (datum or pieces[0].datum)
        settle(number, *_by_means(pieces[number], joined, levels[number], hours, latitude, bool(declared)))
        estimated = True
    return Join([offsets[number] for number in range(len(pieces))], findings, estimated)


def first_valid(series: Sequence[Array]) -> Array:
    result = series[0]
    for other in series[1:]:
        result = np.where(np.isnan(result), other, result)
    return result


def _by_overlap(name: str, joined: Array, level: Array) -> tuple[float, str]:
    both = np.isfinite(joined + level)
    difference = (joined - level)[both]
    offset, scatter = float(np.median(difference)), robust_deviation(difference)
    if scatter > max(0.05, 0.3 * robust_deviation(joined[both])):
        raise TidemendError(
            f"{name} disagrees with the other sources where they overlap, by {offset:+.2f} ± {scatter:.2f} m. "
            "Check its `timezone` and `units`; if they are right, declare its `offset`"
        )
    return offset, f"the median difference over {both.sum():,} hours of overlap, which scatter by {scatter:.3f} m."


def _separation(one: Array, other: Array) -> tuple[float, int]:
    """The hours between two series where they come closest, and the index of that place."""
    ours, theirs = np.flatnonzero(np.isfinite(one)), np.flatnonzero(np.isfinite(other))
    if not len(ours) or not len(theirs):
        return np.inf, 0
    closest = ours[np.searchsorted((ours[1:] + ours[:-1]) / 2, theirs)]
    best = np.argmin(np.abs(closest - theirs))
    return float(abs(closest[best] - theirs[best])), int(closest[best] + theirs[best]) // 2


def _by_means(
    piece: Piece, joined: Array, level: Array, hours: Array, latitude: float, declared: bool
) -> tuple[float, str]:
    """The paper's comparison of mean and variance, on the year of each side that is nearest to the other."""
    apart, place = _separation(joined, level)
    choices = "Give it an `offset` from levelling, or the same `datum` if they share a zero, or make two stations"
    if min(np.isfinite(joined).sum(), np.isfinite(level).sum()) < _LEAST_HOURS_TO_MATCH:
        raise TidemendError(
            f"{piece.name} does not overlap the other sources, and there is too little data to compare means. {choices}"
        )
    sides = [np.flatnonzero(np.isfinite(series)) for series in (joined, level)]
    sides = [side[np.argsort(np.abs(side - place), kind="stable")[:HOURS_PER_YEAR]] for side in sides]
    offset = float(joined[sides[0]].mean() - level[sides[1]].mean())
    for _ in range(4):  # the seasonal tide and the offset are found in turn
        whole = first_valid([joined, level + offset])
        residual = whole - fit_tide_robustly(hours, whole, latitude=latitude).predict(hours)
        residual = np.clip(residual, *np.nanpercentile(residual, [0.5, 99.5]))
        offset += float(residual[sides[0]].mean() - residual[sides[1]].mean())
    months = [pd.Series(residual[side]).groupby(side // 720).mean() for side in sides]
    # Months resemble their neighbours, so a third count as independent; and the sea moves by itself in the meantime.
    variance = sum(max(month.var(ddof=0), 0.03**2) / max(1, len(month) / 3) for month in months)
    seasons_unseen = (
        min(len(side) for side in sides) < HOURS_PER_YEAR / 2 and np.isfinite(whole).sum() < 2 * HOURS_PER_YEAR
    )
    margin = Z95 * np.sqrt(variance + (0.003 * apart / HOURS_PER_YEAR) ** 2 + 0.05**2 * seasons_unseen)
    ratio = float(np.std(level[sides[1]]) / (np.std(joined[sides[0]]) + 1e-9))
    estimate = (
        f"matching de-tided means across {apart / 24:,.0f} days gives {offset:+.3f} ± {margin:.3f} m (95%), "
        f"and a variance ratio of {ratio**2:.2f}"
    )
    obstacle = (
        "their variances differ too much for one place: check `units`" if not 0.6 < ratio < 1 / 0.6
        else "they are a year or more apart" if apart >= HOURS_PER_YEAR
        else "" if declared else "their datums are not both declared"
    )  # fmt: skip
    if obstacle and piece.placement.join != "match_means":
        raise TidemendError(
            f"{piece.name} does not overlap the other sources and {obstacle}; {estimate}. "
            f"{choices}; or accept the estimate, which erases real sea-level change, with `join: match_means`"
        )
    return offset, f"estimated: {estimate}. This erases real sea-level change, so the record is unfit for trends."
