"""Apply what a table's further columns say of each row: its series, its station, its units and its zone."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tidemend.catalog.feeds import TableFormat
from tidemend.catalog.zones import standard_offset
from tidemend.records.arrays import Array
from tidemend.records.hours import MINUTES_PER_HOUR
from tidemend.sources.parsed import Parsed, Stated
from tidemend.sources.table import statements
from tidemend.sources.table.columns import column_of
from tidemend.sources.table.layout import Layout
from tidemend.sources.table.series import refuse_several_series, several_series, texts_among


def with_label_columns(
    parsed: Parsed, layout: Layout, marks: Mapping[int, Array], cells: list[str], given: TableFormat
) -> Parsed:
    """`marks` has, by column, the place among the `cells` of each value's text."""
    has_value = np.isfinite(parsed.values)
    if not marks or not has_value.any():
        return parsed
    names = [name or str(number) for number, name in enumerate(layout.names, 1)]
    zones = {names[c]: codes for c, codes in marks.items() if re.fullmatch(statements.ZONE, statements.words(names[c]))}
    labels = {names[c]: codes[has_value] for c, codes in marks.items() if names[c] not in zones}

    picked = [names[column_of(layout.names, name, "`where`")] for name in given.where]
    unpicked = {name: codes for name, codes in labels.items() if name not in picked}
    seconds, values = parsed.seconds[has_value], parsed.values[has_value]
    refuse_several_series(unpicked, cells, seconds, values, may_repeat=bool(given.repeats))

    texts = {name: texts_among(codes, cells) for name, codes in labels.items()}
    constants = {name: min(each) for name, each in texts.items() if len(each) == 1}
    stated = _with_units(statements.with_columns(parsed.stated, constants), layout, texts)
    return _in_zones(replace(parsed, stated=stated), zones, cells, given.timezone)


def _with_units(stated: Stated, layout: Layout, texts: Mapping[str, set[str]]) -> Stated:
    column = statements.unit_column(layout.names, layout.levels[0])
    if not column or not texts.get(column):
        return stated
    meanings = {statements.with_unit(stated, text, layout.names[layout.levels[0]]) for text in texts[column]}
    if len(meanings) > 1:
        raise several_series(column, texts[column])
    return meanings.pop()


def _in_zones(parsed: Parsed, columns: Mapping[str, Array], cells: list[str], given: str | None) -> Parsed:
    """By the first column that names any. One zone for all rows is held against the `given` one, as a header's is."""
    for name in sorted(columns, key=lambda name: "offset" not in name.lower()):  # an offset is the more exact
        codes, places = np.unique(columns[name], return_inverse=True)
        zones = [statements.zone_named(name, cells[code], given) for code in codes]
        distinct = set(filter(None, zones))
        if len(distinct) == 1:
            return replace(parsed, stated=replace(parsed.stated, zone=distinct.pop()))
        if distinct:
            minutes = np.array([standard_offset(zone) * MINUTES_PER_HOUR if zone else np.nan for zone in zones])
            offsets = np.where(np.isnan(parsed.offset_minutes), minutes[places], parsed.offset_minutes)
            return replace(parsed, offset_minutes=offsets, has_zone_column=True)
    return parsed
