"""Gather what a station's page shows."""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from tidemend.products.datums import DATUMS
from tidemend.products.harmonic_check import LIMIT_METRES, LIMIT_SHARE
from tidemend.records.findings import Finding, FindingKind
from tidemend.records.flags import Check, fails, meanings
from tidemend.records.hours import to_hours
from tidemend.report import record_plots, skill_plots
from tidemend.report.evidence_plots import Evidence
from tidemend.report.figures import style
from tidemend.report.skill import skill_section
from tidemend.store.packing import unpack, unpack_tide
from tidemend.store.reading import has_group, load_gaps, load_group, read_attributes
from tidemend.updates.provenance import Provenance

# These keep half a century under 10 MB.
_MOST_GAP_ROWS, _MOST_EVIDENCE_PLOTS, _MOST_REJECTED_MARKS = 15_000, 40, 20_000
_LEVEL_CODES = 65_000  # they fit 16 bits


def _viewer_data(hourly: pd.DataFrame) -> dict[str, Any]:
    """The hourly series in 16 bits, for the zoomable plot. Code 0 is no value."""
    low, high = (float(bound(hourly[["filled", "lower", "upper"]].to_numpy())) for bound in (np.nanmin, np.nanmax))
    step = (high - low) / _LEVEL_CODES
    rejected = np.flatnonzero(hourly["observed"].isna() & hourly["raw"].notna())[:_MOST_REJECTED_MARKS]

    def packed(values: pd.Series, dtype: str) -> str:
        return base64.b64encode(values.fillna(0).round().to_numpy(dtype).tobytes()).decode()

    return {
        "firstHour": float(to_hours(hourly.index[:1])[0]),
        "low": low - step,
        "step": step,
        "level": packed((hourly["filled"] - low) / step + 1, "<u2"),
        "half": packed((hourly["upper"] - hourly["filled"]) / step, "<u2"),
        "flag": packed(hourly["flag"], "u1"),
        "rejected": [[int(at), float(hourly["raw"].iloc[at])] for at in rejected],
    }


def _completeness(hourly: pd.DataFrame) -> list[tuple[int, list[float | None]]]:
    share = hourly["observed"].notna().groupby([hourly.index.year, hourly.index.month]).mean()
    return [(year, [share.get((year, month)) for month in range(1, 13)]) for year in share.index.unique(0)]


def _constituent_rows(harmonics: xr.Dataset) -> list[dict[str, Any]]:
    harmonics = harmonics.drop_dims("year", errors="ignore")
    table = (
        harmonics.isel(series=0)
        .to_dataframe()
        .join(harmonics[["amplitude", "phase"]].isel(series=1).to_dataframe().add_prefix("filled_"))
    )
    return table.sort_values("amplitude", ascending=False).reset_index().to_dict("records")


def _guides(path: Path, model: dict[str, Any] | None) -> dict[str, list[str]]:
    """Those that the fills use, and the others that were offered. Older formats know only neighbours."""
    group = load_group(path, "guides")
    offered = group["neighbour"].values.tolist() + [d["name"] for d in json.loads(group.attrs.get("drivers", "[]"))]
    used = [*model.get("neighbours", ()), *(guide["name"] for guide in model.get("guides", ()))] if model else []
    return {"used": used, "unused": [name for name in offered if name not in used]}


def _importance(finding: Finding) -> tuple[bool, bool]:
    """Open findings come first, and among them the extremes last, since they change least."""
    return not finding.is_open, finding.kind == FindingKind.EXTREME


def station_page(path: Path) -> dict[str, Any]:
    about, hourly = read_attributes(path), load_group(path).to_dataframe()
    gaps, harmonics, datums = (
        load_gaps(path),
        load_group(path, "harmonics"),
        load_group(path, "datums"),
    )
    daily, monthly, models = load_group(path, "daily"), load_group(path, "monthly"), unpack(load_group(path, "models"))
    comparisons = {"Whole record": harmonics}
    if has_group(path, "harmonics_in_gaps"):
        comparisons["Within hidden gaps"] = load_group(path, "harmonics_in_gaps")
    findings = sorted((Finding(**item) for item in json.loads(about["findings"])), key=_importance)
    difference = load_group(path, "network")["difference"].to_series() if has_group(path, "network") else None
    provenance, tide = Provenance.of(about), unpack_tide(models["tide"])
    listed = gaps.nlargest(_MOST_GAP_ROWS, "hours").assign(
        first=lambda rows: to_hours(rows["start"]) - to_hours(hourly.index[:1])
    )
    evidence = Evidence(hourly, tide, difference)
    with style():
        return {
            "about": about,
            "summary": json.loads(about["summary"]),
            "hours": len(hourly),
            "empty_hours": int(hourly["filled"].isna().sum()),
            "viewer": _viewer_data(hourly),
            "completeness": _completeness(hourly),
            "gap_count": len(gaps),
            "routes": gaps.groupby("route")
            .agg(
                gaps=("hours", "size"),
                hours=("hours", "sum"),
                longest=("hours", "max"),
                error=("expected_error", "median"),
            )
            .reset_index()
            .to_dict("records"),
            "gaps": listed.to_dict("records"),
            "close_ups": record_plots.close_ups(hourly, gaps),
            "findings": [(f, evidence.plot(f) if n < _MOST_EVIDENCE_PLOTS else None) for n, f in enumerate(findings)],
            "scopes": json.loads(about.get("checks", "[]")),
            "neighbours": json.loads(about.get("neighbours", "[]")),
            "open_findings": [finding for finding in findings if finding.is_open],
            "checks": {
                name: int(fails(hourly["failed_checks"], Check(bit)).sum()) for name, bit in meanings(Check).items()
            },
            "expectations": json.loads(about["expectations"]),
            "character": harmonics.attrs,
            "comparisons": {
                title: (bool(found.attrs["passed"]), _constituent_rows(found)) for title, found in comparisons.items()
            },
            "limit": (LIMIT_METRES, LIMIT_SHARE),
            "constituent_plot": skill_plots.constituents(harmonics),
            "error_plot": skill_plots.complex_errors(comparisons),
            "m2_plot": skill_plots.m2_by_year(harmonics),
            "skill": skill_section(load_group(path, "skill"), gaps) if has_group(path, "skill") else None,
            "guides": _guides(path, models["fill"]),
            "means": {
                "days": int(daily["mean"].count()),
                "months": int(monthly["mean"].count()),
                "of_months": monthly.sizes["month"],
                **monthly.attrs,
            },
            "means_plot": record_plots.mean_levels(daily, monthly),
            "datums": [
                {**row, "meaning": DATUMS[row["datum"]]}
                for row in datums.to_dataframe().reset_index().to_dict("records")
            ],
            "epoch": datums.attrs,
            "sources": json.loads(json.loads((path / "readings" / ".zattrs").read_bytes())["sources"]),
            "provenance": provenance,
            "settings": yaml.safe_dump(provenance.settings[about["station"]], sort_keys=False, allow_unicode=True),
        }
