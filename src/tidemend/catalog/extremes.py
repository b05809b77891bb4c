"""How a station's return levels are estimated. docs/products.md says what each key means."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tidemend.catalog.fields import ONE_OR_SEVERAL, Moment, Strict, Year

Distribution = Literal["gev", "gumbel", "pot"]


class KnownPeak(Strict):
    """A level that the gauge's record lacks, such as a flood mark. It is in metres on the station's datum."""

    time: Moment
    level: float
    note: str = ""

    @model_validator(mode="after")
    def _has_happened(self) -> Self:
        if self.time > datetime.now(UTC):
            raise ValueError("a known peak's `time` lies in the future")
        return self


class Extremes(Strict):
    distribution: Distribution = "gev"
    known_peaks: tuple[KnownPeak, ...] = Field((), max_length=1000)
    storms_a_year: float = Field(3, ge=1, le=12)  # that pass the threshold of `pot`
    design_years: Annotated[tuple[Year, ...], ONE_OR_SEVERAL] = Field((2050,), max_length=10)

    @model_validator(mode="after")
    def _threshold_where_needed(self) -> Self:
        if "storms_a_year" in self.departures() and self.distribution != "pot":
            raise ValueError("`storms_a_year` belongs to distribution pot")
        return self
