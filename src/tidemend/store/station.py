"""The schema of a station's version."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tidemend.analysis import Analysis
from tidemend.catalog import Station
from tidemend.fill.filling import Filled
from tidemend.fill.record import Record
from tidemend.fill.routing import ROUTES
from tidemend.findings import Finding
from tidemend.harmonize.station import Checked
from tidemend.quality.checks import BAD, CHECKS, FLAGS, RECONSTRUCTED, SUSPECT
from tidemend.quality.gate import Verdict
from tidemend.readings import Readings
from tidemend.series import Array, iso, to_hours, to_times
from tidemend.store.analysis import analysis_groups
from tidemend.store.fill_model import Trained, describe, load_trained, skill_group
from tidemend.store.packing import Packer, pack_tide
from tidemend.store.versions import load_group

_LEVEL = {"standard_name": "water_surface_height_above_reference_datum", "units": "m"}


@dataclass(frozen=True)
class Prepared:
    """A station that has been read, harmonized and validated."""

    id: str
    station: Station
    series: Sequence[Readings]
    checked: Checked
    record: Record
    verdicts: Sequence[Verdict]
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Published:
    """What a later run needs of a version."""

    record: Record
    filled: Filled
    gaps: pd.DataFrame
    trained: Trained | None


def final_flags(checked: Checked, filled: Filled) -> Array:
    return np.where(filled.routes > 0, RECONSTRUCTED, checked.flag).astype(np.uint8)


def _codes(name: str, meanings: dict[str, int], kind: str = "flag_values") -> dict[str, Any]:
    return {"long_name": name, kind: list(meanings.values()), "flag_meanings": " ".join(meanings)}


def _hourly(prepared: Prepared, filled: Filled, tide: Array) -> xr.Dataset:
    checked, harmonized = prepared.checked, prepared.checked.harmonized
    sources = {"none": 0} | {
        "_".join(f"{n} {readings.name}".replace(",", "").split()): n for n, readings in enumerate(prepared.series, 1)
    }
    variables = {
        "raw": (harmonized.raw, {"long_name": "harmonized reading before quality control", **_LEVEL}),
        "observed": (
            checked.observed,
            {"long_name": "observed level; never a fill", **_LEVEL, "ancillary_variables": "flag"},
        ),
        "filled": (
            filled.level,
            {
                "long_name": "observed level, or else its reconstruction",
                **_LEVEL,
                "ancillary_variables": "flag fill_method lower upper",
            },
        ),
        "lower": (filled.lower, {"long_name": "lower end of the reconstruction's 95% interval", "units": "m"}),
        "upper": (filled.upper, {"long_name": "upper end of the reconstruction's 95% interval", "units": "m"}),
        "tide": (tide.round(4), {"long_name": "harmonic prediction", "units": "m"}),
        "fault_offset": (
            checked.distortion.round(4),
            {"long_name": "what unresolved steps and clock errors seem to add to the level", "units": "m"},
        ),
        "flag": (final_flags(checked, filled), _codes("quality flag", FLAGS)),
        "fill_method": (filled.routes, _codes("method of reconstruction", {name: n for n, name in enumerate(ROUTES)})),
        "source": (harmonized.source, _codes("source of the reading", sources)),
        "regridded": (
            harmonized.regridded.astype(np.uint8),
            _codes("computed from readings at other times", {"no": 0, "yes": 1}),
        ),
        "failed_checks": (
            checked.failed_checks.astype(np.uint8),
            _codes("checks that the reading failed", CHECKS, "flag_masks"),
        ),
    }
    time = ("time", to_times(harmonized.hours), {"standard_name": "time", "long_name": "time, UTC", "axis": "T"})
    return xr.Dataset({name: ("time", *content) for name, content in variables.items()}, {"time": time})


def _summary(prepared: Prepared, filled: Filled, gaps: pd.DataFrame, findings: Sequence[Finding]) -> dict[str, Any]:
    flag, observed = prepared.checked.flag, prepared.record.hours[~prepared.record.missing]
    completeness, reconstructed = len(observed) / len(flag), float(np.mean(filled.routes > 0))
    done = int((gaps["route"] != "none").sum())
    return {
        "first_observation": iso(observed[0]),
        "last_observation": iso(observed[-1]),
        "observed_hours": len(observed),
        "suspect_hours": int((flag == SUSPECT).sum()),
        "rejected_hours": int((flag == BAD).sum()),
        "completeness": completeness,
        "reconstructed": reconstructed,
        "open_findings": sum(finding.is_open for finding in findings),
        "headline": f"{completeness:.1%} observed, "
        + (f"{done:,} of {len(gaps):,} gaps filled" if len(gaps) else "no gaps"),
    }


def _readings(series: Sequence[Readings]) -> xr.Dataset:
    variables = {
        "reading_time": ("reading", to_times(np.concatenate([readings.hours for readings in series]))),
        "level": (
            "reading",
            np.concatenate([readings.level for readings in series]),
            {"long_name": "level as read, on its source's zero", "units": "m"},
        ),
        "source": (
            "reading",
            np.repeat(np.arange(1, len(series) + 1, dtype=np.uint8), [len(readings.hours) for readings in series]),
        ),
    }
    about = [
        {
            "name": r.name,
            "datum": r.datum,
            "readings": len(r.hours),
            "first": iso(r.hours[0]),
            "last": iso(r.hours[-1]),
            "notes": r.notes,
        }
        for r in series
    ]
    return xr.Dataset(variables, attrs={"sources": json.dumps(about)})


def _guides(record: Record) -> xr.Dataset:
    """What guided the fill besides the station's observations, kept so that a later run can see what changed."""
    levels = np.array(list(record.neighbours.values())).reshape(-1, len(record.hours))
    variables = {
        "neighbour_level": (("neighbour", "time"), levels.round(4)),
        "hints": ("time", np.round(record.hints, 4)),
    }
    return xr.Dataset(variables, {"neighbour": np.array(list(record.neighbours), str)})


def station_groups(
    prepared: Prepared,
    filled: Filled,
    gaps: pd.DataFrame,
    trained: Trained | None,
    analysis: Analysis,
    verdicts: Sequence[Verdict],
) -> dict[str, xr.Dataset]:
    station, harmonized = prepared.station, prepared.checked.harmonized
    findings = [*prepared.findings, *analysis.findings]
    tide = trained.model.gaussian.tide if trained else analysis.whole.truth
    position = {name: value for name in ("latitude", "longitude") if (value := getattr(station, name)) is not None}
    root = _hourly(prepared, filled, tide.predict(harmonized.hours)).assign_attrs(
        title=station.name or prepared.id,
        station=prepared.id,
        datum=harmonized.datum,
        time_zone="UTC",
        credit="; ".join(dict.fromkeys(readings.credit for readings in prepared.series if readings.credit)),
        fit_for_trends=int(harmonized.fit_for_trends),
        findings=json.dumps([finding.model_dump() for finding in findings]),
        expectations=json.dumps([asdict(verdict) for verdict in (*prepared.verdicts, *verdicts)]),
        summary=json.dumps(_summary(prepared, filled, gaps, findings)),
        **position,
    )
    columns = {name: ("gap", gaps[name].to_numpy(str if name == "route" else None)) for name in gaps}
    packer = Packer()
    layout = {"tide": pack_tide(tide, packer), "fill": describe(trained, packer) if trained else None}
    return {
        "": root,
        "readings": _readings(prepared.series),
        "gaps": xr.Dataset({"start": ("gap", to_times(gaps.index)), **columns}),
        "guides": _guides(prepared.record),
        "models": packer.dataset(layout),
        **({"skill": skill_group(trained)} if trained else {}),
        **analysis_groups(analysis, fills_up_to=station.means_use_fills_up_to, censored=prepared.checked.censored),
    }


def load_published(path: Path) -> Published:
    root, guides, gaps = load_group(path), load_group(path, "guides"), load_group(path, "gaps").to_dataframe()
    neighbours = dict(zip(guides["neighbour"].values.tolist(), guides["neighbour_level"].values, strict=True))
    hours = to_hours(root["time"].values).astype(int)
    record = Record(
        hours,
        root.attrs["latitude"],
        root["observed"].values,
        guides["hints"].values,
        root["fault_offset"].values,
        neighbours=neighbours,
    )
    filled = Filled(*(root[name].values for name in ("filled", "lower", "upper", "fill_method")))
    gaps = gaps.assign(start=to_hours(gaps["start"]).astype(int)).set_index("start")
    return Published(record, filled, gaps, load_trained(path))
