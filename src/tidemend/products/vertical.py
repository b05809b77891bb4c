"""The datum and the units that a user wants levels in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tidemend.catalog.fields import METRES_IN
from tidemend.errors import TidemendError
from tidemend.products.datums import DATUMS
from tidemend.records.datum_notes import datum_note


class DatumWithheld(TidemendError):
    """The station does not have that tidal datum."""


@dataclass(frozen=True)
class VerticalScale:
    datum: str
    note: str  # what that datum is
    height: float  # of its zero, in metres above the station's
    units: str

    def level(self, metres: Any) -> Any:
        """From metres above the station's zero."""
        return self.length(metres - self.height)

    def length(self, metres: Any) -> Any:
        return metres / METRES_IN[self.units]

    @property
    def attributes(self) -> dict[str, str]:
        return {"datum": self.datum} | ({"datum_note": self.note} if self.note else {})


def vertical_scale(datum: str | None, units: str, own: str, tidal: Mapping[str, float | str]) -> VerticalScale:
    """The scale for a `datum` as users give it: a tidal one such as MLLW, or a name and a height such as NAVD88=0.75.

    `own` is the name of the station's zero. `tidal` has the metres of each tidal datum above it, or why there are none.
    """
    if units not in METRES_IN:
        raise TidemendError(f"{units!r} are no units of a level: give one of {', '.join(METRES_IN)}")
    if datum is None or datum.casefold() == own.casefold():
        return VerticalScale(own, datum_note(own), 0.0, units)
    if given := re.fullmatch(r"(?P<name>[^=]*\w[^=]*?) *= *(?P<metres>[+-]?\d{1,4}(\.\d+)?)", datum):
        height = float(given["metres"])
        return VerticalScale(given["name"], f"given as {height:+g} m above {own}", height, units)
    if (name := datum.upper()) not in DATUMS:
        raise TidemendError(
            f"{datum!r} is no datum. Give one of {', '.join(DATUMS)}; or a name with the metres by which "
            "its zero lies above the station's, such as NAVD88=0.75"
        )
    found = tidal.get(name, "this version was made before tidemend gave it. Run the station again")
    if isinstance(found, str):
        raise DatumWithheld(f"{name} is withheld: {found}")
    note = f"{DATUMS[name]} by this record, {found:+.4f} m above {own}; not an official chart datum"
    return VerticalScale(name, note, found, units)
