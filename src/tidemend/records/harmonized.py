"""A station's sources as one hourly series, before any check."""

from dataclasses import dataclass

from tidemend.records.arrays import Array
from tidemend.records.findings import Finding

LEVEL_DECIMALS = 4  # levels are kept to a tenth of a millimetre


@dataclass(frozen=True)
class Harmonized:
    """Every array lies on `hours`, which run from the first reading to the last. Levels are metres on `datum`."""

    hours: Array
    raw: Array  # NaN where there is no reading
    source: Array  # the series that gave the hour, from 1; 0 for none
    regridded: Array  # computed from readings at other times
    quality: Array  # the provider's
    off_hour_level: Array  # for hours without `raw`: the level that a reading within half an hour implies
    untied: Array  # tied to no benchmark, says the provider
    rejected: Array  # by the catalog
    accepted: Array  # by the catalog
    datum: str
    fit_for_trends: bool
    findings: tuple[Finding, ...]
