"""The hourly series as the page's zoomable plots take it."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tidemend.records.findings import Finding, FindingKind
from tidemend.records.hours import hour_of

_MOST_REJECTED_MARKS = 20_000
_LEVEL_CODES = 65_000  # they fit 16 bits
_MARKED = (FindingKind.FAILURE, FindingKind.EXTREME, FindingKind.STEP, FindingKind.DRIFT, FindingKind.CLOCK)


def viewer_data(hourly: pd.DataFrame, findings: Sequence[Finding], difference: pd.Series | None) -> dict[str, Any]:
    """Levels are 16-bit codes, of which 0 is no value. Times count the hours from the first."""
    levels = hourly[["filled", "lower", "upper", "tide"]].to_numpy()
    low, first_hour = float(np.nanmin(levels)), hour_of(hourly.index[0])
    step = float(np.nanmax(levels) - low) / _LEVEL_CODES
    rejected = np.flatnonzero(hourly["observed"].isna() & hourly["raw"].notna())
    rejected = rejected[:: len(rejected) // _MOST_REJECTED_MARKS + 1]

    def packed(values: pd.Series, dtype: str) -> str:
        return base64.b64encode(values.fillna(0).round().to_numpy(dtype).tobytes()).decode()

    def span(finding: Finding) -> list[float]:
        end = finding.end if finding.end and finding.kind != FindingKind.STEP else finding.start
        return [hour_of(finding.start) - first_hour, hour_of(end) - first_hour]

    return {
        "firstHour": first_hour,
        "low": low - step,
        "step": step,
        "level": packed((hourly["filled"] - low) / step + 1, "<u2"),
        "tide": packed((hourly["tide"] - low) / step + 1, "<u2"),
        "half": packed((hourly["upper"] - hourly["filled"]) / step, "<u2"),
        "flag": packed(hourly["flag"], "u1"),
        "rejected": list(zip(rejected.tolist(), hourly["raw"].iloc[rejected].tolist(), strict=True)),
        "findings": [[*span(finding), finding.is_open] for finding in findings if finding.kind in _MARKED],
        "difference": [] if difference is None else difference.round(3).replace(np.nan, None).tolist(),
    }
