"""Which method fills a gap. The values are those of the store's `fill_method`."""

import numpy as np

from tidemend.series import Array, run_lengths
from tidemend.settings import Fill

ROUTES = ("none", "interpolation", "scenario_1", "scenario_2", "scenario_3", "gaussian")
NONE, INTERPOLATION, GAUSSIAN = 0, 1, 5


def route_of(scenario: int) -> int:
    return INTERPOLATION + scenario


def route_lengths(hours: Array, settings: Fill) -> Array:
    """The route for each gap length."""
    by_length = 1 + (hours > settings.scenario_1_up_to).astype(int) + (hours > settings.scenario_2_up_to)
    routes = np.where(
        hours < settings.interpolation_below, INTERPOLATION, INTERPOLATION + (settings.scenario or by_length)
    )
    empty = (hours == 0) | (hours > settings.max_gap) | (settings.method == "none")
    return np.where(empty, NONE, routes).astype(np.uint8)


def route_hours(missing: Array, settings: Fill) -> Array:
    """The route for each hour: that of its gap, or NONE."""
    return route_lengths(run_lengths(missing), settings)


def scenarios_needed(missing: Array, settings: Fill) -> tuple[int, ...]:
    routes = route_hours(missing, settings)
    return tuple(scenario for scenario in (1, 2, 3) if (routes == route_of(scenario)).any())
