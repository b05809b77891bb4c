"""Which of a source's blocks must be read to give its recent readings, and all that is said of the whole source."""

from collections.abc import Sequence

from tidemend.catalog.entries import Correction
from tidemend.records.archived import ArchivedSource, Block
from tidemend.records.hours import HOURS_PER_DAY, MINUTES_PER_HOUR
from tidemend.sources.uhslc.parts import FAST_DELIVERY


def blocks_since(
    source: ArchivedSource, since: int, corrections: Sequence[Correction]
) -> tuple[list[Block], list[Block]]:
    """Those to read, and the others. Of the others, only the number of the rows that have left the files matters."""
    forward_minutes = sum(max(0, each.add_minutes or 0, each.from_minutes or 0) for each in corrections)
    fast = {series for series, description in source.descriptions.items() if FAST_DELIVERY in description.name}

    def is_needed(block: Block) -> bool:
        may_be_ahead = block.lead_hours + forward_minutes / MINUTES_PER_HOUR >= HOURS_PER_DAY
        compares_tiers = bool(fast.intersection(block.series)) and not fast.issuperset(block.series)
        return block.extent.last >= since or block.has_revisions or may_be_ahead or compares_tiers

    chosen, others = [], []
    seen_series: set[str] = set()
    has_seen_observations = False
    for block in reversed(source.blocks):
        if is_needed(block):
            chosen.append(block)
        # One older block shows that a series exists, or that there are observations, whatever the others hold.
        elif not seen_series.issuperset(block.series) or (block.has_observations and not has_seen_observations):
            chosen.append(block)
            seen_series.update(block.series)
            has_seen_observations |= block.has_observations
        else:
            others.append(block)
    return chosen[::-1], others
