"""UTide's constituents and basis functions, evaluated cheaply.

UTide computes nodal corrections for every sample, which takes gigabytes on decades of hours. They change over
years, so here they are computed for an anchor every two days and only the phase is advanced from there.
"""

from enum import IntEnum
from functools import lru_cache

import numpy as np
from utide import ut_constants
from utide.harmonics import linearized_freqs, ut_E

from tidemend.records.arrays import Array
from tidemend.records.hours import HOURS_PER_DAY, TIDAL_DAY_HOURS

ANCHOR_HOURS = 48
_ANCHORS_PER_PAGE = 512
_DAY_OF_1970 = 719163  # UTide counts days from the year 1
_DAY_OF_2000 = _DAY_OF_1970 + 30 * 365.25
_LEAST_LATITUDE = 5.0  # UTide moves latitudes nearer the equator out to this, but divides by zero on the equator
_FULL_NODAL_CORRECTIONS = [0, 0, 0, 0]  # UTide's switches for leaving out or linearizing them

NAMES: tuple[str, ...] = tuple(str(name) for name in ut_constants.const.name)
_PLACES = {name: place for place, name in enumerate(NAMES)}
FREQUENCY_CPH: Array = linearized_freqs(_DAY_OF_2000)

# Of two constituents that a record cannot separate, the earlier is fitted. The leaders are the large lines of the
# tidal potential, the seasons and the first overtides; the rest follow by the span that Rayleigh's criterion asks of
# them.
LEADERS = tuple("M2 K1 S2 O1 SA SSA N2 M4 MS4 Q1 MN4 M6 K2 P1 NU2 MU2 L2 2N2 T2".split())  # noqa: SIM905
_SEPARATION = ut_constants.const.df
STANDARD: tuple[str, ...] = tuple(
    dict.fromkeys([*LEADERS, *(NAMES[i] for i in np.argsort(-_SEPARATION, kind="stable") if _SEPARATION[i] > 0)])
)
EXTENDED: tuple[str, ...] = STANDARD + tuple(name for name in NAMES if name not in (*STANDARD, "Z0"))


class Species(IntEnum):
    """A family of constituents, by its cycles a day."""

    LONG_PERIOD = 0
    DIURNAL = 1
    SEMIDIURNAL = 2
    QUARTER_DIURNAL = 4
    SIXTH_DIURNAL = 6


def indices(names: tuple[str, ...]) -> Array:
    """Each named constituent's place in NAMES and FREQUENCY_CPH."""
    return np.array([_PLACES[name] for name in names], int)


def species(names: tuple[str, ...]) -> Array:
    """Each named constituent's whole number of cycles a tidal day."""
    return np.round(FREQUENCY_CPH[indices(names)] * TIDAL_DAY_HOURS).astype(int)


@lru_cache(maxsize=64)
def _page(latitude: float, page: int) -> Array:
    centres = (page * _ANCHORS_PER_PAGE + np.arange(_ANCHORS_PER_PAGE) + 0.5) * ANCHOR_HOURS
    days = centres / HOURS_PER_DAY + _DAY_OF_1970
    every = np.arange(len(NAMES))
    return ut_E(days, days[0], FREQUENCY_CPH, every, latitude or _LEAST_LATITUDE, _FULL_NODAL_CORRECTIONS, [])


def at_anchors(first: int, last: int, names: tuple[str, ...], latitude: float) -> Array:
    """f·exp(i(V + u)) at the centres of anchors `first` to `last`: an anchor a row, a constituent a column."""
    pages = range(first // _ANCHORS_PER_PAGE, last // _ANCHORS_PER_PAGE + 1)
    table = np.concatenate([_page(latitude, page)[:, indices(names)] for page in pages])
    start = first - pages[0] * _ANCHORS_PER_PAGE
    return table[start : start + last - first + 1]


def advance(hours_into_anchor: Array, names: tuple[str, ...]) -> Array:
    """Time × constituent: the turn exp(iω·Δt) of each constituent's phase from an anchor's centre."""
    return np.exp(2j * np.pi * np.outer(hours_into_anchor - ANCHOR_HOURS / 2, FREQUENCY_CPH[indices(names)]))


def design(hours: Array, names: tuple[str, ...], latitude: float) -> Array:
    """The least-squares design matrix: a row for each of `hours`, and a cosine and a sine column a constituent."""
    anchor = (hours // ANCHOR_HOURS).astype(int)
    offsets, which = np.unique(hours - anchor * ANCHOR_HOURS, return_inverse=True)
    table = at_anchors(anchor.min(), anchor.max(), names, latitude)
    return np.ascontiguousarray(table[anchor - anchor.min()] * advance(offsets, names)[which]).view(float)
