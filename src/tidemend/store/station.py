"""A station's version as groups, and what a later run reads back from them."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import xarray as xr

from tidemend.products.analysis import Analysis
from tidemend.products.recent import RecentProducts
from tidemend.quality.assessment import Neighbour
from tidemend.quality.diagnosis import Diagnosis
from tidemend.records.finding_ids import stored_findings
from tidemend.records.flags import is_doubtful
from tidemend.records.harmonized import LEVEL_DECIMALS
from tidemend.records.hours import HOURS_PER_DAY, to_hours, to_time, to_times
from tidemend.records.record import Filled, Record
from tidemend.stages.station import Result
from tidemend.store.analysis import analysis_groups, means_groups
from tidemend.store.deciding import applied_decisions, as_found
from tidemend.store.fill_model import load_trained, models_group, skill_group
from tidemend.store.fine import fine_group, load_fine
from tidemend.store.guides import guides_group, stored_guides, stored_small_changes
from tidemend.store.hourly import hourly_dataset
from tidemend.store.long_term import high_low_group
from tidemend.store.parts import Continued, Group, Kept
from tidemend.store.reading import has_group, load_group, load_upgraded
from tidemend.store.readings import readings_group
from tidemend.store.settled import load_assessment, settled_group
from tidemend.updates.published import Published

_LONG_TERM = ("harmonics", "harmonics_in_gaps", "datums", "annual", "trend", "extremes", "low_extremes", "peaks")


def station_groups(result: Result, previous: Path | None) -> dict[str, Group]:
    """By name; the root's is empty. On a night, some go on from those of the `previous` version."""
    trained, checked, edge = result.fills.trained, result.checked, result.edge
    readings = readings_group(result, previous)
    groups: dict[str, Group] = {
        "": hourly_dataset(result),
        "readings": _since(edge, readings, "reading_time"),
        "settled": settled_group(result, readings.attrs["sources"]),
        "gaps": gaps_group(result.fills.gaps),
        "guides": guides_group(result.record, result.fills.small_changes),
    }
    if edge is not None and result.fills.has_published_models:
        groups |= {"models": Kept(), "skill": Kept()}
    else:
        groups |= {"models": models_group(trained), **({"skill": skill_group(trained)} if trained else {})}
    if checked.basis.has_fine:
        groups["fine"] = _since(edge, fine_group(checked.fine), "reading_time")
    if checked.diagnosis.network_difference is not None:
        groups["network"] = _since(edge and edge - edge % HOURS_PER_DAY, _network(checked.diagnosis), "day")
    products = result.analysis
    return groups | (analysis_groups(products) if isinstance(products, Analysis) else _recent_groups(products))


def _since(hour: int | None, group: xr.Dataset, by: str) -> Group:
    """The group itself, or its rows from an hour on as the end of the published ones."""
    if hour is None:
        return group
    since = to_time(hour)
    return Continued(group.isel({group[by].dims[0]: group[by].values >= since}), by, since)


def _recent_groups(products: RecentProducts) -> dict[str, Group]:
    means, turns = means_groups(products.means), products.high_low
    has_turns = turns is not None and not turns.empty
    return {
        **dict.fromkeys(_LONG_TERM, Kept()),
        "daily": _since(products.first_month, means["daily"], "day"),
        "monthly": _since(products.first_month, means["monthly"], "month"),
        "high_low": _since(products.first_turn, high_low_group(turns, ""), "predicted_time") if has_turns else Kept(),
    }


def load_published(path: Path) -> Published:
    guides, gaps = load_upgraded(path, "guides"), load_upgraded(path, "gaps").to_dataframe()
    assessment = load_assessment(path) if has_group(path, "settled") else None
    root = load_group(path, only=("filled", "lower", "upper", "fill_method", "flag", "tide") if assessment else ())
    record = assessment.record if assessment else _record(root, guides)
    record = replace(record, guides=stored_guides(guides, int(record.hours[0])))
    gaps = gaps.assign(start=to_hours(gaps["start"]).astype(int)).set_index("start").rename(columns={"hours": "length"})
    return Published(
        record=record,
        filled=Filled(*(root[name].values for name in ("filled", "lower", "upper", "fill_method"))),
        gaps=gaps,
        trained=load_trained(path),
        neighbours=tuple(Neighbour(**neighbour) for neighbour in json.loads(root.attrs.get("neighbours", "[]"))),
        small_changes=stored_small_changes(guides),
        version=root.attrs["version"],
        tide=root["tide"].values,
        flag=root["flag"].values,
        findings=tuple(as_found(stored_findings(root.attrs), applied_decisions(root.attrs))),
        assessment=assessment and replace(assessment, record=record),
        load_fine=partial(load_fine, path),
    )


def _record(root: xr.Dataset, guides: xr.Dataset) -> Record:
    """That of a version of an older format."""
    return Record(
        hours=to_hours(root["time"].values).astype(int),
        latitude=root.attrs["latitude"],
        observed=root["observed"].values,
        raw=root["raw"].values,
        is_doubtful=is_doubtful(root["flag"].values, root["failed_checks"].values),
        off_hour_level=guides["hints"].values,
        fault_offset=root["fault_offset"].values,
    )


def _network(found: Diagnosis) -> xr.Dataset:
    daily = pd.Series(found.network_difference, to_times(found.harmonized.hours)).resample("D").mean()
    about = {"long_name": "daily mean level less what the neighbours predict", "units": "m"}
    difference = xr.Variable("day", daily.to_numpy().round(LEVEL_DECIMALS), about)
    return xr.Dataset({"difference": difference}, {"day": daily.index.to_numpy()})


def gaps_group(gaps: pd.DataFrame) -> xr.Dataset:
    gaps = gaps.rename(columns={"length": "hours"})
    columns = {name: ("gap", gaps[name].to_numpy(str if name in ("route", "guides") else None)) for name in gaps}
    return xr.Dataset({"start": ("gap", to_times(gaps.index)), **columns})
