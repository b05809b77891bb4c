"""Where a neighbour's files fail tonight, what is stored of it stands in, so that the fills that it guided stay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tidemend.quality.network.witness import Witness
from tidemend.records.arrays import Array
from tidemend.records.hours import realign
from tidemend.records.record import Guide, GuideKind
from tidemend.tides.fit import fit_tide
from tidemend.updates.published import Published


@dataclass(frozen=True)
class Witnesses:
    present: tuple[Witness, ...]
    warnings: tuple[str, ...]


def with_stand_ins(witnesses: Sequence[Witness], lost: Mapping[str, str], published: Published | None) -> Witnesses:
    """`lost` gives the reason for each neighbour that has no witness."""
    guides = [guide for guide in published.record.guides if guide.kind == GuideKind.GAUGE] if published else []
    stored = {guide.name: guide for guide in guides if np.isfinite(guide.values).any()}
    latitude = published.record.latitude if published else 0.0
    present, warnings = {witness.name: witness for witness in witnesses}, []
    for name, witness in present.items():
        if name in stored and (lacking := _lacking(witness, stored[name]).sum()):
            present[name] = _completed(witness, _as_witness(stored[name], latitude))
            warnings.append(f"the neighbour {name} no longer gives {lacking:,} hours, so the stored ones are used")
    for name, reason in lost.items():
        if name in stored:
            present[name] = _as_witness(stored[name], latitude)
            warnings.append(f"used the stored readings of the neighbour {name}: {reason}")
        else:
            warnings.append(f"went on without the neighbour {name}: {reason}")
    order = {neighbour.id: place for place, neighbour in enumerate(published.neighbours if published else ())}
    in_order = sorted(present.values(), key=lambda witness: order.get(witness.name, len(order)))
    return Witnesses(tuple(in_order), tuple(warnings))


def _hours(first_hour: int, values: Array) -> Array:
    return first_hour + np.arange(len(values))


def _lacking(witness: Witness, guide: Guide) -> Array:
    """Which of a guide's hours the neighbour has no reading for. One that it now rejects is no loss."""
    has_reading = realign(witness.has_reading, witness.first_hour, _hours(guide.first_hour, guide.values)) == 1
    return np.isfinite(guide.values) & ~has_reading


def _as_witness(guide: Guide, latitude: float) -> Witness:
    hours = _hours(guide.first_hour, guide.values)
    surge = guide.values - fit_tide(hours, guide.values, latitude=latitude).daily_and_faster(hours)
    return Witness(guide.name, guide.first_hour, guide.values, surge, np.isfinite(guide.values))


def _completed(witness: Witness, stored: Witness) -> Witness:
    """It adds only what is newer than the stored hours, since part of a record is checked less well than all."""
    hours = np.arange(stored.first_hour, max(each.first_hour + len(each.level) for each in (witness, stored)))
    is_newer = hours > stored.first_hour + np.flatnonzero(stored.has_reading)[-1]
    level = np.where(is_newer, *(realign(each.level, each.first_hour, hours) for each in (witness, stored)))
    surge = np.where(is_newer, witness.surge_on(hours), stored.surge_on(hours))
    return Witness(witness.name, stored.first_hour, level, surge, np.isfinite(surge))
