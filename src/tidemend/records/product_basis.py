"""What tells a night whether a station's long-term products still hold."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProductBasis:
    settings: str  # those that they follow, as JSON
    month: int  # its first hour: the means of all months before it were complete
    highest: float | None  # metres. A reading beyond these would be one of their peaks; none if they have no peaks
    lowest: float | None
    last_peak_hour: float
    datums: dict[str, float | str]  # the metres of each above the station's zero, or why it is withheld
