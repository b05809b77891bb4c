"""What deciding each open finding would do to a station's results. Findings are ranked by that."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from tidemend.catalog.entries import Correction
from tidemend.harmonize.corrections import metres_added, minutes_added
from tidemend.quality.station import Checked
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import HOURS_PER_YEAR, MINUTES_PER_HOUR, hour_of, to_times
from tidemend.records.readings import Readings

_LEAST_EXTREME_M = 0.005  # a smaller change of an annual extreme is not worth a word
_LEAST_TREND_HOURS = 10 * HOURS_PER_YEAR
_MM_PER_METRE = 1000
_NO_HOUR = "It changes no hour, since another sensor has measured them all."


class _Reach(IntEnum):
    """How far an effect goes. It ranks before the effect's size."""

    NOTHING = 0
    HOURS = 1
    ANNUAL_EXTREME = 2
    WHOLE_RECORD = 3


_Effect = tuple[_Reach, float, str]  # with a size, and in words


def with_effects(
    findings: Sequence[Finding], checked: Checked, series: Sequence[Readings], tide: Array
) -> list[Finding]:
    """`tide` is on the record's hours."""
    results = _Results(checked, np.array([0, *(readings.source for readings in series)]), tide)
    described = []
    for finding in findings:
        if finding.is_open:
            reach, size, words = results.effect_of(finding)
            finding = finding.model_copy(update={"effect": words, "weight": round(reach + size / (1 + size), 6)})
        described.append(finding)
    return described


@dataclass(frozen=True)
class _Results:
    checked: Checked
    places: Array  # in the catalog, by the number of a series
    tide: Array

    def effect_of(self, finding: Finding) -> _Effect:
        match finding.kind:
            case FindingKind.SCALE:
                return _Reach.WHOLE_RECORD, 1000, "If the units or the sign are wrong, so is every result."
            case FindingKind.CENSORED:
                words = "While it is open, the results that it biases are withheld, and no fill is validated."
                return _Reach.WHOLE_RECORD, 0, words
            case FindingKind.STEP | FindingKind.DRIFT if finding.correction:
                return self._of_a_shift(finding, Correction.model_validate(finding.correction))
            case FindingKind.CLOCK:
                return self._of_a_clock(finding)
            case FindingKind.FAILURE | FindingKind.EXTREME:
                return self._of_an_event(finding)
            case FindingKind.REVISION:
                return _Reach.HOURS, abs(finding.size or 0), "The results rest on the new values, whatever is decided."
            case _:
                return _Reach.NOTHING, 0, "Deciding it changes no value."

    def _hours_of(self, finding: Finding, *, is_within: bool = True) -> Array:
        """The indices of those that come from the source which it blames."""
        record = self.checked.record
        span = [hour_of(finding.start), hour_of(finding.end)] if is_within else [-np.inf, np.inf]
        at = np.arange(*np.searchsorted(record.hours, span))
        is_its_own = finding.source is None or self.places[self.checked.source[at]] == finding.source
        return at[is_its_own & np.isfinite(np.asarray(record.raw)[at])]

    def _of_a_shift(self, finding: Finding, correction: Correction) -> _Effect:
        hours, is_observed = self.checked.record.hours, np.isfinite(self.checked.observed)
        at, added = self._hours_of(finding, is_within=False), np.zeros(len(hours))
        added[at] = metres_added(correction, hours[at])
        hours, added = hours[is_observed], added[is_observed]
        if not added.any():
            return _Reach.NOTHING, 0, _NO_HOUR
        words = f"Correcting it moves {np.count_nonzero(added):,} hours, and the mean level by {added.mean():+.3f} m."
        if hours[-1] - hours[0] >= _LEAST_TREND_HOURS:
            rate = np.cov(hours, added)[0, 1] / np.var(hours) * HOURS_PER_YEAR * _MM_PER_METRE
            words += f" The trend changes by about {rate:+.1f} mm a year."
        if self.checked.basis.doubt_of_zero:
            words += " The annual means, the trend and the return levels are withheld while the zero is in doubt."
        return _Reach.WHOLE_RECORD, float(np.abs(added).mean()), words

    def _of_a_clock(self, finding: Finding) -> _Effect:
        at = self._hours_of(finding)
        if not len(at):
            return _Reach.NOTHING, 0, _NO_HOUR
        minutes: Array | float = finding.size or 0.0
        if finding.correction:
            minutes = minutes_added(Correction.model_validate(finding.correction), self.checked.record.hours[at])
        errors = np.abs(np.gradient(self.tide)[at] * minutes / MINUTES_PER_HOUR)
        words = f"{len(at):,} hours are suspect, and wrong by up to {errors.max():.2f} m. The means hardly change."
        return _Reach.HOURS, float(errors.sum()), words

    def _of_an_event(self, finding: Finding) -> _Effect:
        at, raw = self._hours_of(finding), np.asarray(self.checked.record.raw)
        if not len(at):
            return _Reach.NOTHING, 0, _NO_HOUR
        size = float(np.abs(raw[at] - self.tide[at]).sum())
        metres, extreme = self._change_of_an_extreme(at)
        if finding.kind == FindingKind.FAILURE:
            words = f"{len(at):,} hours are rejected, and enter no result."
            return _Reach.HOURS, size, f"{words} Accepting them would move {extreme}." if metres else words
        if metres:
            words = f"Rejecting it would move {extreme}, and the return levels with it."
            return _Reach.ANNUAL_EXTREME, metres, words
        return _Reach.HOURS, size, f"{len(at):,} hours enter no mean. They hold no annual maximum or minimum."

    @cached_property
    def _years(self) -> Array:
        return to_times(self.checked.record.hours).astype("datetime64[Y]")

    def _change_of_an_extreme(self, at: Array) -> tuple[float, str]:
        """The most by which those hours go beyond all others of their year, and that in words."""
        changes = [(0.0, "")]
        for year in np.unique(self._years[at]):
            own = np.asarray(self.checked.record.raw)[at[self._years[at] == year]]
            others = self.checked.observed[np.setdiff1d(np.arange(*np.searchsorted(self._years, [year, year + 1])), at)]
            for name, sign in (("maximum", 1), ("minimum", -1)) if np.isfinite(others).any() else ():
                metres = float(np.max(sign * own) - np.nanmax(sign * others))
                if metres >= _LEAST_EXTREME_M:
                    changes.append((metres, f"the hourly {name} of {year} by {metres:.2f} m"))
        return max(changes)
