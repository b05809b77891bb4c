"""What a source yields."""

from dataclasses import dataclass

from tidemend.series import Array


def is_marked_loss(lost: int, had: int) -> bool:
    """More than a provider's revision removes: over 2%, or three weeks of hours, so that one monthly file counts."""
    return lost > min(max(24, 0.02 * had), 500)


@dataclass(frozen=True)
class Readings:
    """Levels in metres at their own times, which are UTC, sorted and distinct."""

    name: str
    hours: Array
    level: Array
    source: int = 1  # its place in the station's `sources`
    datum: str | None = None
    # Spans (first, last hour) that the provider marks as not tied to a benchmark.
    untied: tuple[tuple[float, float], ...] = ()
    position: tuple[float, float] | None = None  # latitude, longitude
    credit: str | None = None
    notes: tuple[str, ...] = ()  # how it was read
    warnings: tuple[str, ...] = ()  # what was left out, and why
