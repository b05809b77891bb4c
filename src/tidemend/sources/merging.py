"""Sort readings, merge repeats, and account for every line that gives none."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, combinations

import numpy as np
import pandas as pd

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.drivers import DriverReadings
from tidemend.records.hours import HOURS_PER_DAY, SECONDS_PER_HOUR, iso
from tidemend.records.readings import Identity, Readings, disagreement
from tidemend.records.spans import clusters

_EXAMPLES = 5  # in a message
_SAME_LEVEL_M = 0.0105  # two sampling rates, or stamps that have lost their seconds, give repeats this far apart
_MOST_CONFLICTING_SHARE = 0.02  # more means that the times were misread, or that two gauges are mixed
STRAY_GAP_HOURS = 60 * HOURS_PER_DAY
_MOST_STRAY_SHARE = 0.25  # more is the record itself, however short
_DAILY_SPACING_HOURS = 23  # the day on which summer time begins


@dataclass(frozen=True)
class FileRows:
    """One file's readings in its own order, before repeats are merged."""

    readings: Readings
    lines: Array  # the number of each reading's line
    omitted: int = 0  # how many more the file has, if these are an excerpt
    counts: Mapping[str, int] = field(default_factory=dict)  # of the file's values, by what they are: blank, marked

    def part(self, chosen: Array) -> "FileRows":
        return FileRows(self.readings.part(chosen), self.lines[chosen])

    def followed_by(self, more: "FileRows") -> "FileRows":
        """With `more` rows of the same file."""
        ours, theirs = self.readings, more.readings
        readings = replace(
            ours,
            hours=np.r_[ours.hours, theirs.hours],
            level=np.r_[ours.level, theirs.level],
            quality=np.r_[ours.quality, theirs.quality],
        )
        return FileRows(readings, np.r_[self.lines, more.lines], self.omitted, _counts_of([self, more]))


def _counts_of(files: Iterable[FileRows]) -> Counter[str]:
    return sum((Counter(file.counts) for file in files), Counter())


def count_notes(files: Iterable[FileRows]) -> list[str]:
    return [f"{count:,} values are {what}" for what, count in sorted(_counts_of(files).items())]


def skipped(lines: Array, reason: str, *, word: str = "line") -> list[str]:
    """A sentence on some skipped lines, or nothing if there are none."""
    lines = np.unique(lines)
    shown = ", ".join(map(str, lines[:_EXAMPLES])) + (", ..." if len(lines) > _EXAMPLES else "")
    return [f"skipped {len(lines):,} {word}{'s' * (len(lines) > 1)} {reason} ({word} {shown})"] if len(lines) else []


def refuse_daily_values(hours: Array) -> None:
    spacing = np.diff(np.unique(hours))
    if len(spacing) and np.median(spacing) >= _DAILY_SPACING_HOURS:
        if len(hours) > 2 * (len(spacing) + 1):
            raise TidemendError("found its dates, but no time of day. Name the columns of both with `time` (--time)")
        raise TidemendError(
            "it holds daily values or coarser, which cannot show the tide. Give hourly or finer readings"
        )


def are_too_many_conflicts(conflicts: int, readings: int) -> bool:
    return conflicts > max(_EXAMPLES, _MOST_CONFLICTING_SHARE * readings)


def common_identity(parts: Sequence[Readings | DriverReadings], advice: str) -> Identity:
    """All that the files say they are of. Raises TidemendError with the `advice` if two disagree."""
    distinct = {part.identity: part.name for part in parts}
    for (one, name), (other, other_name) in combinations(distinct.items(), 2):
        if difference := disagreement(one, other):
            raise TidemendError(f"{name} and {other_name} are not of one series: they name the {difference}. {advice}")
    return tuple(dict(chain(*distinct)).items())


def merge(files: Sequence[FileRows], *, word: str = "line", repeats: str | None = None) -> Readings:
    """The files of one source as one series.

    Of the values at one time, those count that the provider rates best. If they conflict, none is trusted, unless
    `repeats` says to take the first, the last or their mean.
    """
    parts = [file.readings for file in files]
    name = parts[0].name if len(parts) == 1 else f"{parts[0].name} to {parts[-1].name}"
    hours = np.concatenate([part.hours for part in parts])
    if not len(hours):
        raise TidemendError(f"{name} holds no readings: every level is missing")
    identity = common_identity(
        parts, "Give each station its own entry. If it is one gauge, add `ignore_header` (--ignore-header)"
    )
    if len(datums := {part.datum for part in parts if part.datum}) > 1:
        raise TidemendError(f"{name} are on the datums {' and '.join(sorted(datums))}. List them as different sources")
    quality = np.concatenate([part.quality for part in parts])
    order = np.lexsort((quality, hours))
    is_first = np.diff(hours[order], prepend=-np.inf) > 0
    order = order[quality[order] == quality[order][is_first][np.cumsum(is_first) - 1]]
    hours, quality, level = hours[order], quality[order], np.concatenate([part.level for part in parts])[order]
    count = len(hours) + sum(file.omitted for file in files)
    lines = np.concatenate([file.lines for file in files])
    file_ends = np.cumsum([len(part.hours) for part in parts])

    def where(row: int) -> str:
        return f"{parts[np.searchsorted(file_ends, order[row], side='right')].name} {word} {lines[order[row]]}"

    warnings = [f"{part.name}: {warning}" for part in parts for warning in part.warnings]
    notes = [*dict.fromkeys(note for part in parts for note in part.notes), *count_notes(files)]
    repeat = np.r_[False, np.diff(hours) == 0]
    clashes = np.flatnonzero(repeat & (np.abs(np.diff(level, prepend=0)) > _SAME_LEVEL_M) & (repeats is None))
    if len(clashes):
        examples = "; ".join(
            f"{iso(hours[row])} is {level[row - 1]:g} m on {where(row - 1)} and {level[row]:g} m on {where(row)}"
            for row in clashes[:_EXAMPLES]
        )
        if are_too_many_conflicts(len(clashes), count):
            raise TidemendError(
                f"{name}: {len(clashes):,} times have conflicting levels: {examples}. "
                "Check `time` and `timezone`. List different gauges as different sources, and pick one series of "
                "a long table with `where` (--where). "
                "If they are of one gauge, set `repeats` (--repeats) to first, last or mean"
            )
        warnings.append(f"left out {len(np.unique(hours[clashes]))} time(s) with conflicting levels: {examples}")
    if repeat.sum() > len(clashes):
        notes.append(f"merged {repeat.sum() - len(clashes):,} repeat(s)")
    if repeats and repeat.any():
        level = pd.Series(level).groupby(hours).transform(repeats).to_numpy()
    keep = ~repeat & ~np.isin(hours, hours[clashes])
    strays = np.flatnonzero(_strays(hours, order, count))
    if len(strays):
        examples = "; ".join(f"{iso(hours[row])} on {where(row)}" for row in strays[:_EXAMPLES])
        warnings.append(f"left out {len(strays)} reading(s) dated far from all others, as if mistyped: {examples}")
        keep[strays] = False
    ahead = np.flatnonzero(keep & (hours > time.time() / SECONDS_PER_HOUR + HOURS_PER_DAY))
    if len(ahead):
        examples = "; ".join(f"{iso(hours[row])} on {where(row)}" for row in ahead[:_EXAMPLES])
        warnings.append(f"{len(ahead):,} reading(s) are dated over a day in the future: {examples}")
    if not keep.any():
        raise TidemendError(f"{name} holds no usable reading: {'; '.join(warnings)}")
    return replace(
        parts[0],
        name=name,
        hours=hours[keep],
        level=level[keep],
        quality=quality[keep],
        datum=next(iter(datums), None),
        position=next((part.position for part in parts if part.position), None),
        identity=identity,
        is_datum_doubted=any(part.is_datum_doubted for part in parts),
        untied=tuple(span for part in parts for span in part.untied),
        notes=tuple(notes),
        warnings=tuple(warnings),
    )


def record_proper(hours: Array) -> tuple[float, float]:
    """The first and the last hour of the stretches of sorted `hours` that last over a day. No stray lies between."""
    long = [each for each in clusters(hours, STRAY_GAP_HOURS) if each[-1] - each[0] > HOURS_PER_DAY]
    return (long[0][0], long[-1][-1]) if long else (np.inf, -np.inf)


def _strays(hours: Array, places: Array, count: int) -> Array:
    """Readings of a single day, months before or after the record proper. `places` give the files' own order.

    A gauge's first day back after an outage is none: it is where the files end, and its time has come.
    """
    starts = np.flatnonzero(np.diff(hours, prepend=-np.inf) > STRAY_GAP_HOURS)
    sizes = np.diff(starts, append=len(hours))
    lasts_over_a_day = hours[starts + sizes - 1] - hours[starts] > HOURS_PER_DAY
    proper = np.flatnonzero(lasts_over_a_day | (sizes > _MOST_STRAY_SHARE * count))
    if not len(proper):
        return np.zeros(len(hours), bool)
    numbers = np.arange(len(starts))
    is_stray = (numbers < proper[0]) | (numbers > proper[-1])
    latest, earlier = places[starts[-1] :], places[: starts[-1]]
    if is_stray[-1] and hours[-1] < time.time() / SECONDS_PER_HOUR + HOURS_PER_DAY:
        is_stray[-1] = not (latest.min() > earlier.max() or latest.max() < earlier.min())
    return np.repeat(is_stray, sizes)
