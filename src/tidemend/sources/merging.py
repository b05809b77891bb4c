"""Sort readings, merge repeats, and account for every line that gives none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, iso
from tidemend.records.readings import Readings

_EXAMPLES = 5  # in a message
_SAME_LEVEL_M = 1e-9
_MOST_CONFLICTING_SHARE = 0.02  # more means that the times were misread, or that two gauges are mixed
_STRAY_GAP_HOURS = 60 * HOURS_PER_DAY
_MOST_STRAY_SHARE = 0.25  # more is the record itself, however short
_DAILY_SPACING_HOURS = 23  # the day on which summer time begins


@dataclass(frozen=True)
class FileRows:
    """One file's readings in its own order, before repeats are merged."""

    readings: Readings
    lines: Array  # the number of each reading's line


def skipped(lines: Array, reason: str, *, word: str = "line") -> list[str]:
    """A sentence on some skipped lines, or nothing if there are none."""
    lines = np.unique(lines)
    shown = ", ".join(map(str, lines[:_EXAMPLES])) + (", ..." if len(lines) > _EXAMPLES else "")
    return [f"skipped {len(lines):,} {word}{'s' * (len(lines) > 1)} {reason} ({word} {shown})"] if len(lines) else []


def refuse_daily_values(hours: Array) -> None:
    spacing = np.diff(np.unique(hours))
    if len(spacing) and np.median(spacing) >= _DAILY_SPACING_HOURS:
        raise TidemendError(
            "it holds daily values or coarser, which cannot show the tide. Give hourly or finer readings"
        )


def merge(files: Sequence[FileRows], *, word: str = "line") -> Readings:
    """The files of one source as one series. Where two values claim one time, neither is trusted."""
    parts = [file.readings for file in files]
    name = parts[0].name if len(parts) == 1 else f"{parts[0].name} to {parts[-1].name}"
    hours = np.concatenate([part.hours for part in parts])
    if not len(hours):
        raise TidemendError(f"{name} holds no readings: every level is missing")
    order = np.argsort(hours, kind="stable")
    hours = hours[order]
    level = np.concatenate([part.level for part in parts])[order]
    quality = np.concatenate([part.quality for part in parts])[order]
    lines = np.concatenate([file.lines for file in files])
    file_ends = np.cumsum([len(part.hours) for part in parts])

    def where(row: int) -> str:
        return f"{parts[np.searchsorted(file_ends, order[row], side='right')].name} {word} {lines[order[row]]}"

    warnings = [f"{part.name}: {warning}" for part in parts for warning in part.warnings]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    repeat = np.r_[False, np.diff(hours) == 0]
    clashes = np.flatnonzero(repeat & (np.abs(np.diff(level, prepend=0)) > _SAME_LEVEL_M))
    if len(clashes):
        examples = "; ".join(
            f"{iso(hours[row])} is {level[row - 1]:g} m on {where(row - 1)} and {level[row]:g} m on {where(row)}"
            for row in clashes[:_EXAMPLES]
        )
        if len(clashes) > max(_EXAMPLES, _MOST_CONFLICTING_SHARE * len(hours)):
            raise TidemendError(
                f"{name}: {len(clashes):,} times have conflicting levels: {examples}. "
                "Check `time` and `timezone`, and list different gauges as different sources"
            )
        warnings.append(f"left out {len(np.unique(hours[clashes]))} time(s) with conflicting levels: {examples}")
    if repeat.sum() > len(clashes):
        notes.append(f"merged {repeat.sum() - len(clashes):,} identical repeat(s)")
    keep = ~repeat & ~np.isin(hours, hours[clashes])
    strays = np.flatnonzero(_strays(hours))
    if len(strays):
        examples = "; ".join(f"{iso(hours[row])} on {where(row)}" for row in strays[:_EXAMPLES])
        warnings.append(f"left out {len(strays)} reading(s) dated far from all others, as if mistyped: {examples}")
        keep[strays] = False
    if not keep.any():
        raise TidemendError(f"{name} holds no usable reading: {'; '.join(warnings)}")
    return replace(
        parts[0],
        name=name,
        hours=hours[keep],
        level=level[keep],
        quality=quality[keep],
        untied=tuple(span for part in parts for span in part.untied),
        notes=tuple(notes),
        warnings=tuple(warnings),
    )


def _strays(hours: Array) -> Array:
    """Readings of a single day, months before or after the record proper."""
    starts = np.flatnonzero(np.diff(hours, prepend=-np.inf) > _STRAY_GAP_HOURS)
    sizes = np.diff(starts, append=len(hours))
    lasts_over_a_day = hours[starts + sizes - 1] - hours[starts] > HOURS_PER_DAY
    proper = np.flatnonzero(lasts_over_a_day | (sizes > _MOST_STRAY_SHARE * len(hours)))
    if not len(proper):
        return np.zeros(len(hours), bool)
    clusters = np.arange(len(starts))
    return np.repeat((clusters < proper[0]) | (clusters > proper[-1]), sizes)
