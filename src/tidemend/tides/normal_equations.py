"""The sums that a least-squares fit of a tide needs, without ever holding its whole design matrix."""

from typing import NamedTuple

import numpy as np

from tidemend.records.arrays import Array
from tidemend.tides import basis

_BLOCK_READINGS = 4096  # bounds the memory


class Sums(NamedTuple):
    """Over the readings, with X as `basis.design` gives it and y the levels."""

    gram: Array  # XᵀX
    moment: Array  # Xᵀy
    columns: Array  # Xᵀ1


def sums(hours: Array, level: Array, names: tuple[str, ...], latitude: float) -> Sums:
    """For a `level` without NaN. An anchor that has most of its hours is summed whole, less those that it lacks."""
    anchor, into_anchor = np.divmod(hours, basis.ANCHOR_HOURS)
    is_latest = hours > np.r_[-np.inf, np.maximum.accumulate(hours)[:-1]]  # so that none is taken twice
    on_the_hour = np.flatnonzero(is_latest & (into_anchor == np.round(into_anchor)))
    anchors, counts = np.unique(anchor[on_the_hour], return_counts=True)
    is_whole = 2 * counts > basis.ANCHOR_HOURS
    members, first_hours = on_the_hour[np.repeat(is_whole, counts)], anchors[is_whole] * basis.ANCHOR_HOURS

    levels = np.full((len(first_hours), basis.ANCHOR_HOURS), np.nan)
    rows = np.repeat(np.arange(len(first_hours)), counts[is_whole])
    levels[rows, into_anchor[members].astype(int)] = level[members]
    lacking = (first_hours[:, None] + np.arange(basis.ANCHOR_HOURS))[np.isnan(levels)]

    whole = _of_whole_anchors(first_hours, np.nan_to_num(levels), names, latitude)
    lacked = _of_each_reading(lacking, np.zeros(len(lacking)), names, latitude)
    others = _of_each_reading(np.delete(hours, members), np.delete(level, members), names, latitude)
    return Sums(*(total - less + more for total, less, more in zip(whole, lacked, others, strict=True)))


def _of_none(names: tuple[str, ...]) -> Sums:
    size = 2 * len(names)
    return Sums(np.zeros((size, size)), np.zeros(size), np.zeros(size))


def _of_each_reading(hours: Array, level: Array, names: tuple[str, ...], latitude: float) -> Sums:
    gram, moment, columns = _of_none(names)
    for start in range(0, len(hours), _BLOCK_READINGS):
        block = slice(start, start + _BLOCK_READINGS)
        design = basis.design(hours[block], names, latitude)
        gram += design.T @ design
        moment += level[block] @ design
        columns += design.sum(axis=0)
    return Sums(gram, moment, columns)


def _of_whole_anchors(first_hours: Array, levels: Array, names: tuple[str, ...], latitude: float) -> Sums:
    """Where an anchor has all its hours, a column is its value there times one fixed turn, so the sums factor."""
    if not len(first_hours) or not names:
        return _of_none(names)
    anchor = (first_hours // basis.ANCHOR_HOURS).astype(int)
    values = basis.at_anchors(anchor.min(), anchor.max(), names, latitude)[anchor - anchor.min()]
    turns = basis.advance(np.arange(basis.ANCHOR_HOURS), names)
    with_itself = (values.T @ values) * (turns.T @ turns) / 2
    with_conjugate = (values.T @ values.conj()) * (turns.T @ turns.conj()) / 2
    gram = np.empty((2 * len(names), 2 * len(names)))
    gram[::2, ::2], gram[1::2, 1::2] = (with_conjugate + with_itself).real, (with_conjugate - with_itself).real
    gram[::2, 1::2], gram[1::2, ::2] = (with_itself - with_conjugate).imag, (with_itself + with_conjugate).imag
    moment = (values * (levels @ turns)).sum(axis=0)
    return Sums(gram, moment.view(float), (values.sum(axis=0) * turns.sum(axis=0)).view(float))
