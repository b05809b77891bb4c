"""Runs of consecutive elements, such as gaps, as masks and as rows of indices [start, stop)."""

from collections.abc import Sequence

import numpy as np

from tidemend.records.arrays import Array


def runs(mask: Array) -> Array:
    """A row [start, stop) for each run of True."""
    return np.flatnonzero(np.diff(np.asarray(mask, np.int8), prepend=0, append=0)).reshape(-1, 2)


def run_lengths(mask: Array) -> Array:
    """For each element, the length of the run of True that it lies in, or 0."""
    lengths = np.diff(runs(mask)).ravel()
    result = np.zeros(len(mask), int)
    result[mask] = np.repeat(lengths, lengths)
    return result


def span_lengths(spans: Array, size: int) -> Array:
    """For each of `size` elements, the length of the span [start, stop) that it lies in, or 0."""
    lengths = np.zeros(size, int)
    for start, stop in spans:
        lengths[start:stop] = stop - start
    return lengths


def first_valid(series: Sequence[Array]) -> Array:
    """The first of several series of one shape, with its gaps taken from the next that has a value."""
    result = series[0]
    for other in series[1:]:
        result = np.where(np.isnan(result), other, result)
    return result


def straight_line(values: Array) -> Array:
    """An evenly sampled series with a straight line across each gap."""
    known = np.isfinite(values)
    return np.interp(np.arange(len(values)), np.flatnonzero(known), values[known])


def nearest_index(times: Array, wanted: Array) -> Array:
    """For each of the `wanted` times, the index of the nearest of the sorted `times`."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def clusters(indices: Array, widest_break: float) -> list[Array]:
    """Sorted `indices`, split wherever two are more than `widest_break` apart."""
    return np.split(indices, np.flatnonzero(np.diff(indices) > widest_break) + 1) if len(indices) else []


def grown(seeds: Array, through: Array, widest_break: float = 1) -> list[Array]:
    """The indices of the `seeds`, with those that join them `through` a second mask, as clusters."""
    return [part for part in clusters(np.flatnonzero(seeds | through), widest_break) if seeds[part].any()]


def covered(spans: Array, size: int) -> Array:
    """Which of `size` elements lie in one of the spans [start, stop)."""
    return span_lengths(spans, size) > 0


def best_span(benefit: Array) -> tuple[int, int]:
    """The span [start, stop) in which the `benefit` has the largest sum. NaN counts as 0."""
    total = np.r_[0, np.cumsum(np.nan_to_num(benefit))]
    stop = int(np.argmax(total - np.minimum.accumulate(total)))
    return stop - int(np.argmin(total[stop::-1])), stop


def best_division(values: Array) -> int:
    """The index of the last value before a rise: the place that best divides them into low ones and high ones."""
    return int(np.argmin(np.cumsum(values - values.mean())[:-1]))


def highest_between(values: Array, edges: Array) -> Array:
    """The index of the first greatest value from each of the rising `edges` up to the next."""
    inside = values[edges[0] : edges[-1]]
    greatest = np.maximum.reduceat(inside, edges[:-1] - edges[0])
    candidates = edges[0] + np.flatnonzero(inside == np.repeat(greatest, np.diff(edges)))
    return candidates[np.searchsorted(candidates, edges[:-1])]
