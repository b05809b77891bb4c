"""Keep a source's used rows in blocks of time, so that a span can be read without the rest.

A batch is written as one part for each block that it touches. A block that has gathered many parts gets a copy of its
newest rows in their place. The parts stay, as their batches' own.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from tidemend.records.archived import NO_ROWS, Block, Extent, Parts, State, Tables, in_use, only_archived, overlaid
from tidemend.records.arrays import Array
from tidemend.records.hours import to_hours
from tidemend.records.readings import NO_OBSERVATIONS, Quality
from tidemend.updates.revisions import is_revised

_FULL_ROWS, _FULL_DEPTH = 2**14, 32  # a block with so many rows, or parts, grows no longer
_RESTING_DEPTH = 4  # the most parts that are left in a block that batches no longer touch


class Storage(Protocol):
    def write(self, tables: Tables) -> Parts: ...

    def read(self, parts: Parts) -> Tables: ...


def with_rows(storage: Storage, blocks: Sequence[Block], rows: Tables) -> tuple[list[Block], Parts]:
    """Write a batch's rows. Gives the blocks as they then are, and the batch's parts."""
    earliest, *shares = divided(rows, [block.extent.first for block in blocks])
    result = packed(storage, earliest)
    written = [block.tables for block in result]
    for block, share in zip(blocks, shares, strict=True):
        if not share:
            is_untidy = block is not blocks[-1] and block.depth > _RESTING_DEPTH
            result += packed(storage, storage.read(block.tables)) if is_untidy else [block]
            continue
        is_full = block.extent.count + _count(share) > _FULL_ROWS or block.depth >= _FULL_DEPTH
        end = np.nextafter(block.extent.last, np.inf) if is_full else np.inf
        within, beyond = divided(share, [end])
        written.append(storage.write(within))
        result += _deepened(storage, block, within, written[-1]) if within else [block]
        following = packed(storage, beyond)
        written += [each.tables for each in following]
        result += following
    return result, joined(written)


def packed(storage: Storage, tables: Tables) -> list[Block]:
    """Write rows as new blocks of one part each."""
    return [_described(storage.write(piece), piece) for piece in cut(tables)]


def cut(tables: Tables) -> list[Tables]:
    """Into consecutive spans of about a block's rows."""
    hours = np.sort(to_hours(np.concatenate([NO_ROWS["time"], *(rows["time"] for rows in tables.values())])))
    return [piece for piece in divided(tables, hours[_FULL_ROWS::_FULL_ROWS]) if piece]


def divided(tables: Tables, starts: Sequence[float] | Array) -> list[Tables]:
    """The rows before the first of some rising hours, and those from each of them up to the next."""
    pieces: list[Tables] = [{} for _ in range(len(starts) + 1)]
    for series, rows in tables.items():
        places = np.searchsorted(to_hours(rows["time"]), starts)
        for piece, own in zip(pieces, np.split(rows, places), strict=True):
            if len(own):
                piece[series] = own
    return pieces


def joined(layers: Iterable[Parts]) -> Parts:
    parts: Parts = {}
    for layer in layers:
        for series, digests in layer.items():
            parts.setdefault(series, []).extend(digests)
    return parts


def in_files(tables: Tables) -> Tables:
    """The rows that the files hold."""
    held = {series: rows[rows["state"] == State.IN_FILES] for series, rows in tables.items()}
    return {series: rows for series, rows in held.items() if len(rows)}


def content_hash(tables: Tables) -> str:
    """Of all that files say of their rows. It is empty if there are none."""
    content = hashlib.sha256()
    for series, rows in sorted(tables.items()):
        content.update(f"{series} {len(rows)}".encode())
        for column in ("time", "value", "quality"):
            content.update(np.ascontiguousarray(rows[column]).tobytes())
    return content.hexdigest() if tables else ""


def _deepened(storage: Storage, block: Block, rows: Tables, parts: Parts) -> list[Block]:
    """With one more part. It is packed again if rows within its span have made it far too large."""
    tables = overlaid(storage.read(block.tables), rows)
    if _count(tables) > 2 * _FULL_ROWS or block.depth >= 2 * _FULL_DEPTH:
        return packed(storage, tables)
    return [_described(joined([block.tables, parts]), tables)]


def _described(parts: Parts, tables: Tables) -> Block:
    current = in_use(tables)
    rows = np.concatenate([NO_ROWS, *current.values()])
    kept = only_archived(current)
    lead_hours = to_hours(rows["time"]) - to_hours(rows["arrived"])
    is_provisional = rows["quality"] == Quality.PROVISIONAL
    return Block(
        tables=parts,
        extent=Extent.of(np.concatenate([each["time"] for each in tables.values()])),
        series=list(current),
        has_observations=not np.isin(rows["quality"], NO_OBSERVATIONS).all(),
        has_revisions=bool(is_revised(rows).any()),
        lead_hours=lead_hours.max() if len(rows) else 0,
        kept=Extent.of(kept) if len(kept) else None,
        keeps_provisional=bool((is_provisional & (rows["state"] == State.LEFT_FILES)).any()),
        in_files=content_hash(in_files(current)),
    )


def _count(tables: Tables) -> int:
    return sum(map(len, tables.values()))
