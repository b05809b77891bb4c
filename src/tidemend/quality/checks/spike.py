"""Readings that jump off the curve and back: spikes, drop-outs, and a second track beside the true one.

Jumps cut a series into pieces. Of all the ways to pass from its first piece to its last, the best one leaves out
the fewest readings and keeps the fewest jumps. It may leave pieces out only where their jumps cancel.
"""

from dataclasses import replace

import numpy as np

from tidemend.quality.jumps import Jumps, measure_jumps
from tidemend.quality.series import Series
from tidemend.records.arrays import Array
from tidemend.records.events import Event
from tidemend.records.flags import Check
from tidemend.records.hours import HOURS_PER_DAY, iso
from tidemend.records.spans import runs

_JUMP_HOURS = 1.9  # to keep the largest jump is as bad as to leave out the readings of this long
_WORTH_A_READING = 2.5  # to keep a change of so many deviations is as bad as to leave out one reading
_MOST_PIECES = 16  # in a row can be left out
_SHOULDER_SHARE = 0.25  # of a peak's height: if its readings differ by more, it has the shape of a surge


def find(series: Series, least: float) -> list[Event]:
    """The spikes of `least` metres or more, which are rejected, and the readings that may as well be the sea's."""
    if len(series) < HOURS_PER_DAY:
        return []
    failed = _judge(series, least)
    if Check.SPIKE in failed:  # many spikes make the sea seem rough, and so hide each other
        failed = _judge(replace(series, is_sound=failed != Check.SPIKE), least)
    texts = {
        Check.SPIKE: "jump off the curve and back, and are rejected",
        Check.RATE_OF_CHANGE: "jump faster than this sea moves. They stay as suspect",
    }
    events = []
    for bit, text in texts.items():
        if len(at := np.flatnonzero(failed == bit)):
            farthest = at[np.argsort(-np.abs(series.residual[at] - np.median(series.residual)))[:3]]
            named = ", ".join(f"{series.level[one]:.2f} m at {iso(series.hours[one])}" for one in farthest)
            events.append(series.scattered_event(at, bit, "jumps", f"{text}. The farthest out: {named}."))
    return events


def _judge(series: Series, least: float) -> Array:
    """The check that each reading fails, or 0."""
    jumps = measure_jumps(series, least)
    is_skipped = _off_the_best_path(series, jumps)
    stretch = np.r_[0, np.cumsum(jumps.is_gap)]
    failed = np.zeros(len(series), np.uint16)
    for first, stop in runs(is_skipped):
        sides = [side for side in (first - 1, stop) if 0 <= side < len(series)]
        for part in np.split(np.arange(first, stop), np.flatnonzero(jumps.is_gap[first : stop - 1]) + 1):
            beside = [side for side in sides if stretch[side] == stretch[part[0]]]
            if not beside or (len(beside) == 2 and _crowns_a_surge(series, first, stop)):
                continue
            curve = np.interp(series.hours[part], series.hours[beside], series.residual[beside])
            distance = np.abs(series.residual[part] - curve)
            limit = jumps.limit[max(0, part[0] - 1) : part[-1] + 1].min()
            is_far = distance > limit
            has_come_back = len(beside) == 2 and not _may_be_a_surge(series, first, stop, limit)
            is_spike = has_come_back | (distance > series.beyond_any_sea)
            failed[part[is_far]] = np.where(is_spike[is_far], Check.SPIKE, Check.RATE_OF_CHANGE)
    is_sudden = jumps.stands_alone(1) & ~is_skipped[1:] & ~is_skipped[:-1]
    failed[1:][is_sudden] = Check.RATE_OF_CHANGE
    return failed


def _off_the_best_path(series: Series, jumps: Jumps) -> Array:
    """Which readings it leaves out. Costs are counted in readings."""
    cuts = np.flatnonzero((np.abs(jumps.size) > jumps.limit / 2) | jumps.is_gap)
    # Cut n leads into piece n + 1, which begins at bounds[n]. The first and the last piece are empty, as gaps are.
    bounds = np.r_[0, cuts + 1, len(series), len(series)].tolist()
    is_gap = [True, *jumps.is_gap[cuts].tolist(), True]
    scale = [1.0, *np.maximum(_WORTH_A_READING * jumps.deviation, jumps.limit / 8)[cuts].tolist(), 1.0]
    before, after = ([0.0, *jumps.unsloped[at].tolist(), 0.0] for at in (cuts, cuts + 1))
    most = _JUMP_HOURS / min(series.spacing, 1)

    cost, previous = [0.0], [0]
    for cut in range(len(bounds) - 1):
        way_back = after[cut] - before[cut]
        best, best_from = cost[cut] + (0 if is_gap[cut] else min((way_back / scale[cut]) ** 4, most)), cut
        jumped, has_gap = way_back, is_gap[cut]
        for other in range(cut - 1, max(-1, cut - 1 - _MOST_PIECES), -1):
            way_out, skipped = after[other] - before[other], bounds[cut] - bounds[other]
            if skipped > 2 * most:
                break
            jumped += way_out
            has_gap = has_gap or is_gap[other]
            left = 0 if has_gap else min(abs(jumped), abs(after[cut] - before[other]))
            skipping = cost[other] + skipped + (left / scale[cut]) ** 2 / (skipped + 1)
            if skipping < best and (has_gap or 2 * left < min(abs(way_out), abs(way_back))):
                best, best_from = skipping, other
        cost.append(best)
        previous.append(best_from)

    is_skipped, piece = np.zeros(len(series), bool), len(bounds) - 1
    while piece:
        is_skipped[bounds[previous[piece]] : bounds[piece - 1]] = True
        piece = previous[piece]
    return is_skipped


def _crowns_a_surge(series: Series, first: int, stop: int) -> bool:
    """Whether sparse readings jump by less than the surge that they stand on. It may be sharp and ragged."""
    base = series.residual[[first - 1, stop]].min()
    heights = series.residual[first:stop] - base
    is_on_surge = _is_sparse(series, first) and base > series.highest_usual_residual
    return bool(is_on_surge and np.abs(heights).max() < base)


def _is_sparse(series: Series, first: int) -> bool:
    return bool(series.hours[first] - series.hours[first - 1] >= 1 / 2)


def _may_be_a_surge(series: Series, first: int, stop: int, limit: float) -> bool:
    """Between sparse readings a surge can rise and fall in jumps. They are small, or it has shoulders."""
    residual, sides = series.residual, [first - 1, stop]
    heights = residual[first:stop] - residual[sides].mean()
    if not _is_sparse(series, first) or heights.min() <= 0:
        return False
    if heights.max() < 2 * limit:
        return True
    shoulders = residual[sides] - residual.take([first - 2, stop + 1], mode="clip")
    return bool(max(np.ptp(heights), shoulders.min()) > _SHOULDER_SHARE * heights.max())
