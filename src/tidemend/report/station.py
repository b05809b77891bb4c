"""Gather what a station's page shows."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from tidemend.products.harmonic_check import LIMIT_METRES, LIMIT_SHARE
from tidemend.records.flags import Check, Route, fails, meanings
from tidemend.records.hours import HOURS_PER_DAY, to_hours
from tidemend.report import record_plots, skill_plots
from tidemend.report.evidence_plots import Evidence
from tidemend.report.findings import findings_of, headline, in_words
from tidemend.report.plots import Plots
from tidemend.report.products import products_section
from tidemend.report.sensor_plots import Sensors
from tidemend.report.skill import skill_section
from tidemend.report.viewer import viewer_data
from tidemend.store.deciding import applied_decisions, as_found, offered
from tidemend.store.reading import has_group, load_group, load_upgraded
from tidemend.store.series import described_series
from tidemend.store.tide import tide_of
from tidemend.updates.provenance import Provenance

# These keep half a century under 10 MB.
_MOST_GAP_ROWS, _MOST_EVIDENCE_PLOTS = 15_000, 40


def _completeness(hourly: pd.DataFrame) -> list[tuple[int, list[float | None]]]:
    """Of each whole month, so the record's first and last are not complete unless it fills them."""
    counts = hourly["observed"].resample("MS").count()
    share = (counts / counts.index.days_in_month / HOURS_PER_DAY).groupby([counts.index.year, counts.index.month]).sum()
    return [(year, [share.get((year, month)) for month in range(1, 13)]) for year in share.index.unique(0)]


def _constituent_rows(harmonics: xr.Dataset) -> list[dict[str, Any]]:
    harmonics = harmonics.drop_dims("year", errors="ignore")
    table = (
        harmonics.isel(series=0)
        .to_dataframe()
        .join(harmonics[["amplitude", "phase"]].isel(series=1).to_dataframe().add_prefix("filled_"))
    )
    return table.sort_values("amplitude", ascending=False).reset_index().to_dict("records")


def _guides(path: Path) -> dict[str, list[str]]:
    """Those that the fills use, and the others that were offered."""
    group = load_upgraded(path, "guides", only="neighbour")
    offered = group["neighbour"].values.tolist() + [driver["name"] for driver in json.loads(group.attrs["drivers"])]
    model = json.loads(load_upgraded(path, "models", only="nothing").attrs["layout"])["fill"]
    used = [guide["name"] for guide in model["guides"]] if model else []
    return {"used": used, "unused": [name for name in offered if name not in used]}


def _filled_by(gaps: pd.DataFrame) -> pd.Series:
    """A route only offers a gap to a network, which has no part in the fill unless it has a weight."""
    is_offered = gaps["route"].str.startswith("scenario")
    words = gaps["route"].replace({Route.NONE.label: "nothing", Route.GAUSSIAN.label: "Gaussian estimate"})
    words = words.mask(is_offered, "Gaussian estimate")
    return words.mask(is_offered & (gaps["lstm_weight"] > 0), "LSTM, " + gaps["route"].str.replace("_", " "))


def station_page(path: Path, last_page: Path) -> dict[str, Any]:
    """The plots whose inputs have not changed are those of the `last_page`."""
    plots = Plots(last_page)
    root = load_group(path)
    about, hourly = root.attrs, root.to_dataframe()
    gaps, harmonics = load_upgraded(path, "gaps").to_dataframe(), load_group(path, "harmonics")
    gaps["filled_by"] = _filled_by(gaps)
    comparisons = {"Whole record": harmonics}
    if has_group(path, "harmonics_in_gaps"):
        comparisons["Within hidden gaps"] = load_group(path, "harmonics_in_gaps")
    decisions = applied_decisions(about)
    findings = as_found(findings_of(about), decisions)
    difference = load_group(path, "network")["difference"].to_series() if has_group(path, "network") else None
    provenance, prediction = Provenance.of(about), tide_of(root)
    listed = gaps.nlargest(_MOST_GAP_ROWS, "hours").assign(
        first=lambda rows: to_hours(rows["start"]) - to_hours(hourly.index[:1]),
        start=lambda rows: np.datetime_as_string(rows["start"].to_numpy()),  # thousands of Timestamps are slow to print
    )
    sources = described_series(path)
    blames_a_sensor = len(sources) > 1 and any(
        finding.source and (finding.is_open or finding.id in decisions) for finding in findings
    )
    sensors = Sensors(path, sources) if blames_a_sensor else None
    evidence = Evidence(plots, hourly, prediction.tide, difference, sensors)
    has_fills = bool((gaps["route"] != Route.NONE.label).any()) or len(comparisons) > 1
    return {
        "about": about,
        "summary": json.loads(about["summary"]),
        "hours": len(hourly),
        "empty_hours": int(hourly["filled"].isna().sum()),
        "viewer": viewer_data(hourly, findings, difference),
        "prediction": prediction,
        "headline": headline,
        "has_fills": has_fills,
        "completeness": _completeness(hourly),
        "gap_count": len(gaps),
        "routes": gaps.groupby("filled_by")
        .agg(
            gaps=("hours", "size"),
            hours=("hours", "sum"),
            longest=("hours", "max"),
            error=("expected_error", "median"),
        )
        .reset_index()
        .to_dict("records"),
        "gaps": list(listed.itertuples()),
        "close_ups": record_plots.close_ups(plots, hourly, gaps),
        "findings": [(f, evidence.plot(f) if n < _MOST_EVIDENCE_PLOTS else None) for n, f in enumerate(findings)],
        "decisions": decisions,
        "offered": offered,
        "in_words": in_words,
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
        "constituent_plot": plots.draw(skill_plots.constituents, harmonics),
        "error_plot": plots.draw(skill_plots.complex_errors, comparisons) if has_fills else None,
        "m2_plot": plots.draw(skill_plots.m2_by_year, harmonics),
        "skill": skill_section(plots, load_group(path, "skill"), gaps) if has_group(path, "skill") else None,
        "guides": _guides(path),
        **products_section(plots, path),
        "plot_index": plots.index,
        "sources": sources,
        "provenance": provenance,
        "settings": yaml.safe_dump(provenance.settings[about["station"]], sort_keys=False, allow_unicode=True),
    }
