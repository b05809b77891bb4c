"""Put published fills back, so that the past does not move without a cause, and say where it has got worse."""

import numpy as np
import pandas as pd

from tidemend.records.arrays import Array
from tidemend.records.hours import realign
from tidemend.records.record import Filled, Record
from tidemend.records.spans import covered
from tidemend.updates.published import Published


def with_published_fills(filled: Filled, hours: Array, published: Published, kept_gaps: pd.DataFrame) -> Filled:
    """`filled`, which lies on `hours`, with the published fills in those rows of its gap table."""
    starts = kept_gaps.index.to_numpy() - hours[0]
    kept = covered(np.c_[starts, starts + kept_gaps["length"]], len(hours))

    def merged(now: Array, before: Array) -> Array:
        return np.where(kept, realign(before, published.record.hours[0], hours), now).astype(now.dtype)

    old = published.filled
    return Filled(
        level=merged(filled.level, old.level),
        lower=merged(filled.lower, old.lower),
        upper=merged(filled.upper, old.upper),
        routes=merged(filled.routes, old.routes),
    )


def lost_guides(gaps: pd.DataFrame, published: Published, record: Record) -> list[str]:
    """A warning for each guide that published fills drew on, and that the `record` no longer has."""
    both = published.gaps.loc[published.gaps.index.intersection(gaps.index)]
    warnings = []
    present = {guide.name for guide in record.guides}
    for name in (guide.name for guide in published.record.guides if guide.name not in present):
        guided = both.index[[name in names.split(", ") for names in both["guides"]]]
        if len(guided):
            before = 1000 * both.loc[guided, "expected_error"].max()
            now = 1000 * gaps.loc[guided, "expected_error"].max()
            warnings.append(
                f"{name} no longer guides the fills, so {len(guided):,} published gap(s) were filled again without it. "
                f"Their largest expected error was {before:.0f} mm, and is now {now:.0f} mm"
            )
    return warnings
