"""What differs between two versions of a station: where, by how much, and in which products."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.records.arrays import Array
from tidemend.records.flags import Flag
from tidemend.records.hours import HOURS_PER_MONTH, iso, to_hours
from tidemend.records.spans import clusters
from tidemend.store.checksums import CheckedFiles, has_manifest
from tidemend.store.reading import has_group, load_group

_LEAST_M = 0.00055  # a smaller change is one of rounding
_LEAST_RATE, _LEAST_PRODUCT_M = 0.01, 0.001  # mm a year, and metres: the last digits that are shown
_SHOWN = 3  # of the spans of one kind of change
# By group: its variable, and the words for one of its values.
_TABLES = {
    "datums": ("mean", "{}"),
    "annual": ("mean", "the mean of {}"),
    "extremes": ("level", "the {}-year level"),
    "low_extremes": ("level", "the {}-year low water"),
}


def changed_hours(old: Path, new: Path, *, unsteady: int = 0) -> Iterator[str]:
    """A phrase for each kind of change to the `old` hours, unless only the last `unsteady` ones have it."""
    before, after = (load_group(path, only=("time", "filled", "flag")) for path in (old, new))
    times = before["time"].values
    shared, ours, theirs = np.intersect1d(times, after["time"].values, assume_unique=True, return_indices=True)
    if len(shared) < len(times):
        yield _where("hours are no longer in the record", to_hours(np.setdiff1d(times, shared)))
    hours = to_hours(shared)
    flag_then, flag_now = before["flag"].values[ours], after["flag"].values[theirs]
    was, now = flag_then <= Flag.SUSPECT, flag_now <= Flag.SUSPECT
    moved = after["filled"].values[theirs] - before["filled"].values[ours]
    has_moved = np.abs(moved) > _LEAST_M
    was_filled, is_filled = flag_then == Flag.RECONSTRUCTED, flag_now == Flag.RECONSTRUCTED
    kinds = {
        "observed hours have another level": was & now & has_moved,
        "hours are no longer observed": was & ~now,
        "hours are newly observed": ~was & now,
        "hours have become suspect": was & (flag_then != Flag.SUSPECT) & (flag_now == Flag.SUSPECT),
        "hours are no longer suspect": (flag_then == Flag.SUSPECT) & (flag_now < Flag.SUSPECT),
        "reconstructed hours have another level": was_filled & is_filled & has_moved,
        "empty hours are now reconstructed": ~was & ~was_filled & is_filled,
        "reconstructed hours are now empty": was_filled & ~is_filled & ~now,
    }
    for words, is_so in kinds.items():
        if is_so[: len(is_so) - unsteady].any():
            yield _where(words, hours[is_so]) + (_how_much(moved[is_so]) if words.endswith("level") else "")


def added_hours(old: Path, new: Path) -> Iterator[str]:
    before, after = (load_group(path, only="time")["time"].values for path in (old, new))
    if len(added := np.setdiff1d(after, before)):
        yield _where("hours are added", to_hours(added))


def _where(words: str, hours: Array) -> str:
    spans = clusters(hours, HOURS_PER_MONTH)
    largest = sorted(sorted(spans, key=len)[-_SHOWN:], key=lambda span: span[0])
    where = ", ".join(
        " to ".join(dict.fromkeys(iso(hour)[:16].replace("T", " ") for hour in span[[0, -1]])) for span in largest
    )
    others = f", and {len(spans) - _SHOWN} smaller span(s)" if len(spans) > _SHOWN else ""
    if len(hours) == 1:
        words = words.replace("hours are", "hour is").replace("hours have", "hour has")
    return f"{len(hours):,} {words} ({where}{others})"


def _how_much(moved: Array) -> str:
    return f": typically by {np.median(np.abs(moved)):.3f} m, and at most by {moved[np.abs(moved).argmax()]:+.3f} m"


def changed_products(old: Path, new: Path) -> Iterator[str]:
    if pair := _differing(old, new, "trend"):
        then, now = (float(group["rate"]) for group in pair)
        if _differ(then, now, _LEAST_RATE):
            yield _change("the trend", then, now, "{:.2f} mm a year")
    for group, (variable, words) in _TABLES.items():
        if pair := _differing(old, new, group):
            table = pd.concat([each[variable].to_series() for each in pair], axis=1, keys=["then", "now"])
            changes = [
                (key, then, now) for key, then, now in table.itertuples() if _differ(then, now, _LEAST_PRODUCT_M)
            ]
            if changes:
                key, then, now = max(changes, key=lambda change: np.nan_to_num(abs(change[2] - change[1]), nan=np.inf))
                others = f", and {len(changes) - 1} more of `{group}` changed" if len(changes) > 1 else ""
                yield _change(words.format(key), then, now, "{:.3f} m") + others


def _differing(old: Path, new: Path, group: str) -> tuple[xr.Dataset, xr.Dataset] | None:
    """The group of both, unless one lacks it or their files are the same."""
    if not (has_group(old, group) and has_group(new, group)):
        return None
    if has_manifest(old) and has_manifest(new):
        before, after = (
            {name: digest for name, digest in CheckedFiles(path).digests.items() if name.startswith(f"{group}/")}
            for path in (old, new)
        )
        if before == after:
            return None
    return load_group(old, group), load_group(new, group)


def _differ(then: float, now: float, least: float) -> bool:
    return math.isnan(then) != math.isnan(now) or abs(now - then) > least


def _change(name: str, then: float, now: float, form: str) -> str:
    if math.isnan(now):
        return f"{name} is now withheld (it was {form.format(then)})"
    return f"{name} is {form.format(now)} ({'it had none' if math.isnan(then) else 'it was ' + form.format(then)})"
