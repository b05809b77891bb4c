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
    """For a `level` without NaN."""
    into_anchor = np.arange(basis.ANCHOR_HOURS)
    starts = np.flatnonzero(hours[: max(0, len(hours) - into_anchor[-1])] % basis.ANCHOR_HOURS == 0)
    members = starts[:, None] + into_anchor
    whole = members[(hours[members] == hours[starts, None] + into_anchor).all(axis=1)]
    gram, moment, columns = _of_whole_anchors(hours[whole[:, 0]], level[whole], names, latitude)
    others = np.delete(np.arange(len(hours)), whole.ravel())
    for start in range(0, len(others), _BLOCK_READINGS):
        block = others[start : start + _BLOCK_READINGS]
        design = basis.design(hours[block], names, latitude)
        gram += design.T @ design
        moment += level[block] @ design
        columns += design.sum(axis=0)
    return Sums(gram, moment, columns)


def _of_whole_anchors(first_hours: Array, levels: Array, names: tuple[str, ...], latitude: float) -> Sums:
    """Where an anchor has all its hours, a column is its value there times one fixed turn, so the sums factor."""
    size = 2 * len(names)
    if not len(first_hours) or not size:
        return Sums(np.zeros((size, size)), np.zeros(size), np.zeros(size))
    anchor = (first_hours // basis.ANCHOR_HOURS).astype(int)
    values = basis.at_anchors(anchor.min(), anchor.max(), names, latitude)[anchor - anchor.min()]
    turns = basis.advance(np.arange(basis.ANCHOR_HOURS), names)
    with_itself = (values.T @ values) * (turns.T @ turns) / 2
    with_conjugate = (values.T @ values.conj()) * (turns.T @ turns.conj()) / 2
    gram = np.empty((size, size))
    gram[::2, ::2], gram[1::2, 1::2] = (with_conjugate + with_itself).real, (with_conjugate - with_itself).real
    gram[::2, 1::2], gram[1::2, ::2] = (with_itself - with_conjugate).imag, (with_itself + with_conjugate).imag
    moment = (values * (levels @ turns)).sum(axis=0)
    return Sums(gram, moment.view(float), (values.sum(axis=0) * turns.sum(axis=0)).view(float))
