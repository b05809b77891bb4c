"""Sort readings, merge repeats, and account for every line that gives none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tidemend.errors import TidemendError
from tidemend.readings import Readings
from tidemend.series import Array, iso

_SHOWN = 5
_STRAY_GAP_HOURS = 60 * 24


@dataclass(frozen=True)
class FileRows:
    """One file's readings in its own order, before repeats are merged."""

    readings: Readings
    lines: Array


def skipped(lines: Array, reason: str) -> list[str]:
    """A sentence on some skipped lines, or nothing if there are none."""
    lines = np.unique(lines)
    shown = ", ".join(map(str, lines[:_SHOWN])) + (", ..." if len(lines) > _SHOWN else "")
    return [f"skipped {len(lines):,} line{'s' * (len(lines) > 1)} {reason} (line {shown})"] if len(lines) else []


def merge(files: Sequence[FileRows]) -> Readings:
    """The files of one source as one series. Where two values claim one time, neither is trusted."""
    parts = [file.readings for file in files]
    name = parts[0].name if len(parts) == 1 else f"{parts[0].name} to {parts[-1].name}"
    hours, level = np.concatenate([p.hours for p in parts]), np.concatenate([p.level for p in parts])
    lines = np.concatenate([file.lines for file in files])
    owner = np.repeat(np.arange(len(files), dtype=np.int32), [len(p.hours) for p in parts])
    if not len(hours):
        raise TidemendError(f"{name} holds no readings: every level is missing")
    order = np.argsort(hours, kind="stable")
    hours, level = hours[order], level[order]

    def where(row: int) -> str:
        return f"{parts[owner[order[row]]].name} line {lines[order[row]]}"

    warnings = [f"{part.name}: {warning}" for part in parts for warning in part.warnings]
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    repeat = np.r_[False, np.diff(hours) == 0]
    clashes = np.flatnonzero(repeat & (np.abs(np.diff(level, prepend=0)) > 1e-9))
    if len(clashes):
        examples = "; ".join(
            f"{iso(hours[row])} is {level[row - 1]:g} m on {where(row - 1)} and {level[row]:g} m on {where(row)}"
            for row in clashes[:_SHOWN]
        )
        if len(clashes) > max(_SHOWN, 0.02 * len(hours)):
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
        examples = "; ".join(f"{iso(hours[row])} on {where(row)}" for row in strays[:_SHOWN])
        warnings.append(f"left out {len(strays)} reading(s) dated far from all others, as if mistyped: {examples}")
        keep[strays] = False
    if not keep.any():
        raise TidemendError(f"{name} holds no usable reading: {'; '.join(warnings)}")
    untied = tuple(span for part in parts for span in part.untied)
    return replace(
        parts[0],
        name=name,
        hours=hours[keep],
        level=level[keep],
        untied=untied,
        notes=tuple(notes),
        warnings=tuple(warnings),
    )


def _strays(hours: Array) -> Array:
    """Readings of a single day, months before or after the record proper."""
    starts = np.flatnonzero(np.diff(hours, prepend=-np.inf) > _STRAY_GAP_HOURS)
    sizes = np.diff(starts, append=len(hours))
    proper = np.flatnonzero((hours[starts + sizes - 1] - hours[starts] > 24) | (sizes > len(hours) / 4))
    clusters = np.arange(len(starts))
    return np.repeat((clusters < proper[0]) | (clusters > proper[-1]) if len(proper) else clusters < 0, sizes)
