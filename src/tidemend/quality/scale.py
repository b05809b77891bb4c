"""Signs in a record itself that its sensor is upside down, or its units too small.

A tide looks as plausible either way, so these rest on what every sea does beside the tide. Where that is not enough,
only neighbours can tell: see `network/scale.py`.
"""

import numpy as np

from tidemend.quality.limits import CLEAR
from tidemend.records.arrays import Array
from tidemend.records.findings import Finding, FindingKind, dismissal
from tidemend.records.hours import HOURS_PER_MONTH, HOURS_PER_YEAR
from tidemend.tides.basis import Species
from tidemend.tides.fit import Tide, noise_variance

# The least standard deviation that the weather and the seasons give a sea in a year, by latitude: under half of that
# at the quietest gauges. A shorter record may show as little as this share of it.
_LATITUDES, _LEAST_WEATHER_M, _SHORT_RECORD_SHARE = (20, 45), (0.012, 0.035), 0.5
_TAIL_PERCENT, _LEAST_TAIL_RATIO = 0.5, 0.75  # surges reach farther up than down, or at least nearly as far
# In the tropics the fortnightly tide Mf follows its forcing, to within this many degrees.
_MF_DEGREES = 60


def scale_finding(factor: float | None, evidence: str) -> Finding:
    return Finding(kind=FindingKind.SCALE, size=factor, evidence=evidence, dismissal=dismissal(FindingKind.SCALE))


def doubt_scale(hours: Array, level: Array, tide: Tide) -> list[Finding]:
    """A `scale` finding or none, for a sound `level` in metres on consecutive `hours`, with NaN in its gaps."""
    residual = level - tide.predict(hours)
    known = np.isfinite(residual)
    if known.sum() < HOURS_PER_MONTH:
        return []
    weather = float(np.std((residual + tide.of_species(Species.LONG_PERIOD).predict(hours))[known]))
    is_long = np.ptp(hours[known]) >= 0.9 * HOURS_PER_YEAR
    least = np.interp(abs(tide.latitude), _LATITUDES, _LEAST_WEATHER_M) * (1 if is_long else _SHORT_RECORD_SHARE)
    if weather < least:
        evidence = (
            f"Apart from the tide the level varies by only {weather * 1000:.0f} mm, and a sea at this latitude by "
            f"{least * 1000:.0f} mm or more. Check `units`, and that these are readings and not a tide table."
        )
        return [scale_finding(None, evidence)]
    if sign := is_long and (_surges_point_down(residual[known]) or _mf_is_reversed(residual, tide)):
        return [scale_finding(-1, f"{sign} The sensor may be inverted: it may give the distance down to the water.")]
    return []


def _surges_point_down(residual: Array) -> str | None:
    low, middle, high = np.percentile(residual, [_TAIL_PERCENT, 50, 100 - _TAIL_PERCENT])
    if high - middle >= _LEAST_TAIL_RATIO * (middle - low):
        return None
    return f"Surges reach {middle - low:.2f} m down but only {high - middle:.2f} m up, the reverse of most seas."


def _mf_is_reversed(residual: Array, tide: Tide) -> str | None:
    if abs(tide.latitude) > _LATITUDES[0] or "MF" not in tide.names:
        return None
    place = tide.names.index("MF")
    is_clear = tide.amplitude[place] >= CLEAR * np.sqrt(noise_variance(tide, residual)[place] / 2)
    if not is_clear or abs(tide.phase_degrees[place] - 180) > _MF_DEGREES:
        return None
    return f"The fortnightly tide Mf has a phase of {tide.phase_degrees[place]:.0f}°, and in the tropics it is near 0°."
