"""Narrow a delivery to the blocks of the archive that it changes, so that the others are not read."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from tidemend.records.archived import (
    NO_ROWS,
    ArchivedSource,
    Block,
    Delivery,
    Tables,
    as_rows,
    newest,
    overlaid,
    overlap,
)
from tidemend.records.hours import to_hours
from tidemend.store.blocks import content_hash, divided, in_files


def narrowed(source: ArchivedSource, delivery: Delivery) -> tuple[list[Block], Delivery]:
    """The blocks that it changes and those that are needed to judge that; and the delivery with only their rows."""
    starts = [block.extent.first for block in source.blocks[1:]]
    shares = divided(delivery.tables, starts)
    is_spoken_of = np.ones(len(shares), bool)
    if delivery.spans is not None:
        is_spoken_of = overlap(np.r_[-np.inf, starts], np.r_[starts, np.inf], delivery.spans)
    candidates = np.flatnonzero(is_spoken_of).tolist()
    changed = {place for place in candidates if content_hash(shares[place]) != source.blocks[place].in_files}
    places = _with_context(source, changed)
    tables = dict.fromkeys(delivery.tables, NO_ROWS) | overlaid(*(shares[place] for place in places))
    return [source.blocks[place] for place in places], replace(delivery, tables=tables)


def completed(delivery: Delivery, archived: Tables) -> Delivery:
    """With the rows of the files that were not parsed, which are among the `archived` ones."""
    if delivery.spans is None:
        return delivery
    unchanged, tables = in_files(archived), {}
    for series, parsed in delivery.tables.items():
        rows = unchanged.get(series, NO_ROWS)
        hours = to_hours(rows["time"])
        is_outside = ~overlap(hours, hours, delivery.spans)
        again = as_rows(hours[is_outside], rows["value"][is_outside], rows["quality"][is_outside])
        tables[series] = newest([again, parsed])
    return replace(delivery, tables=tables, spans=None)


def _with_context(source: ArchivedSource, changed: Collection[int]) -> Sequence[int]:
    """The places of the changed blocks, and of the others that admission's rules look at."""
    blocks = source.blocks
    places = {place + step for place in changed for step in (-1, 0, 1)} & set(range(len(blocks)))
    # Provisional readings count as withdrawn between the files' first reading and their last.
    still_in_files = [place for place, block in enumerate(blocks) if block.in_files and place not in changed]
    places.update(still_in_files[:1], still_in_files[-1:])
    between = range(min(places, default=0), max(places, default=0))
    places.update(place for place in between if blocks[place].keeps_provisional)
    # A doubt of the datum stays unless the files go back to the first reading.
    for series, description in source.descriptions.items():
        if description.is_datum_doubted:
            places.update([place for place, block in enumerate(blocks) if series in block.series][:1])
    return sorted(places)
