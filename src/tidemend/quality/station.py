"""Run every check on one station's harmonized series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.errors import TidemendError
from tidemend.quality.censoring import find_censoring
from tidemend.quality.faults import find_faults
from tidemend.quality.flagging import as_bits, fails, flag_hours, is_rejected
from tidemend.quality.hourly import check_hours
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import Check, Flag
from tidemend.records.harmonized import Harmonized
from tidemend.records.record import Guide, GuideKind, Record
from tidemend.records.spans import first_valid
from tidemend.tides.fit import fit_tide_robustly


@dataclass(frozen=True)
class Checked:
    """A harmonized series after quality control. Every array lies on its hours, and levels are in metres."""

    harmonized: Harmonized
    latitude: float
    flag: Array  # of Flag, before filling
    failed_checks: Array  # sums of Check
    off_hour_level: Array  # where it passed the checks
    fault_offset: Array  # what unresolved steps and clock errors add to the level
    step_uncertainty: Array
    findings: tuple[Finding, ...]

    @property
    def observed(self) -> Array:
        return np.where(self.flag <= Flag.SUSPECT, self.harmonized.raw, np.nan)

    @property
    def censored(self) -> bool:
        return any(finding.kind == FindingKind.CENSORED for finding in self.findings)

    def as_guide(self, name: str) -> Guide:
        """What a neighbour's fill may use of it."""
        return Guide(name, GuideKind.GAUGE, int(self.harmonized.hours[0]), self.observed - self.fault_offset)

    def as_record(self, guides: Sequence[Guide] = ()) -> Record:
        """What its own fill is given."""
        return Record(
            hours=self.harmonized.hours,
            latitude=self.latitude,
            observed=self.observed,
            off_hour_level=self.off_hour_level,
            fault_offset=self.fault_offset,
            step_uncertainty=self.step_uncertainty,
            censored=self.censored,
            guides=tuple(guides),
        )


def check_station(
    harmonized: Harmonized, *, latitude: float, valid_range: tuple[float, float] | None = None
) -> Checked:
    """Judge single hours first, and then look for lasting faults in what is left."""
    hours, raw = harmonized.hours, harmonized.raw
    level = np.where(harmonized.rejected, np.nan, first_valid([raw, harmonized.off_hour_level]))
    if np.isnan(level).all():
        raise TidemendError("the catalog's corrections reject every reading")
    tide = fit_tide_robustly(hours, level, latitude=latitude)
    failed = as_bits(
        {
            **check_hours(level, tide.predict(hours), valid_range=valid_range),
            Check.REJECTED_IN_CATALOG: harmonized.rejected,
        }
    )
    rejected = is_rejected(failed, harmonized)
    faults = find_faults(
        hours, np.where(rejected, np.nan, raw), tide, untied=harmonized.untied, accepted=harmonized.accepted
    )
    failed |= as_bits(
        {
            Check.STEP: faults.step_offset != 0,
            Check.CLOCK: faults.mistimed,
            Check.NO_BENCHMARK: harmonized.untied & ~harmonized.accepted,
        }
    )
    flag = flag_hours(failed, harmonized)
    censoring = find_censoring(hours, flag > Flag.SUSPECT, faults.tide.predict(hours))
    return Checked(
        harmonized=harmonized,
        latitude=latitude,
        flag=flag,
        failed_checks=failed * np.isfinite(raw),
        off_hour_level=np.where(rejected | fails(failed, Check.RATE_OF_CHANGE), np.nan, harmonized.off_hour_level),
        fault_offset=faults.step_offset + faults.clock_offset,
        step_uncertainty=faults.step_uncertainty,
        findings=(*harmonized.findings, *faults.findings, *censoring),
    )
