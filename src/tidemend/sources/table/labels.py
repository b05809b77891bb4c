"""Apply what a table's further columns say of each row: its series, its station, its units and its zone."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tidemend.catalog.entries import TableFormat
from tidemend.catalog.zones import standard_offset
from tidemend.records.arrays import Array
from tidemend.records.hours import MINUTES_PER_HOUR
from tidemend.sources.parsed import Parsed
from tidemend.sources.table import statements
from tidemend.sources.table.layout import Layout, column_of
from tidemend.sources.table.series import refuse_several_series, several_series, texts_among


def with_label_columns(
    parsed: Parsed, layout: Layout, marks: Mapping[int, Array], cells: list[str], given: TableFormat
) -> Parsed:
    """`marks` has, by column, the place among the `cells` of each value's text."""
    has_value = np.isfinite(parsed.values)
    if not marks or not has_value.any():
        return parsed
    names = {column: layout.names[column] or str(column + 1) for column in marks}
    by_name = {names[column]: codes for column, codes in marks.items()}
    labels = {name: codes[has_value] for name, codes in by_name.items()}
    texts = {name: texts_among(codes, cells) for name, codes in labels.items()}
    zone_columns = [name for name in labels if re.fullmatch(statements.ZONE, statements.words(name))]
    settled = {*zone_columns, *(names.get(column_of(layout.names, name, "")) for name in given.where)}
    open_labels = {name: codes for name, codes in labels.items() if name not in settled}
    seconds, values = parsed.seconds[has_value], parsed.values[has_value]
    refuse_several_series(open_labels, cells, seconds, values, may_repeat=bool(given.repeats))

    constants = {name: min(each) for name, each in texts.items() if len(each) == 1}
    stated = statements.with_columns(parsed.stated, constants)
    unit = statements.unit_column(layout.names, layout.levels[0])
    if unit and texts.get(unit):
        meanings = {statements.with_unit(stated, text, layout.names[layout.levels[0]]) for text in texts[unit]}
        if len(meanings) > 1:
            raise several_series(unit, texts[unit])
        stated = meanings.pop()
    parsed = replace(parsed, stated=stated)
    for name in sorted(zone_columns, key=lambda name: "offset" not in name.lower()):  # an offset is the more exact
        codes, places = np.unique(by_name[name], return_inverse=True)
        zones = [statements.zone_named(name, cells[code], given.timezone) for code in codes]
        if any(zones):
            return _in_zones(parsed, zones, places)
    return parsed


def _in_zones(parsed: Parsed, zones: list[str | None], places: Array) -> Parsed:
    """`places` tells each value's zone. One zone for all is held against the catalog's, as a header's is."""
    distinct = set(filter(None, zones))
    if len(distinct) == 1:
        return replace(parsed, stated=replace(parsed.stated, zone=distinct.pop()))
    minutes = np.array([standard_offset(zone) * MINUTES_PER_HOUR if zone else np.nan for zone in zones])
    offsets = np.where(np.isnan(parsed.offset_minutes), minutes[places], parsed.offset_minutes)
    return replace(parsed, offset_minutes=offsets, has_zone_column=True)
