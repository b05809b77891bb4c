"""Which method fills a gap."""

import numpy as np

from tidemend.catalog.settings import SCENARIOS, Fill
from tidemend.records.arrays import Array
from tidemend.records.flags import Route
from tidemend.records.spans import run_lengths


def route_lengths(lengths: Array, settings: Fill) -> Array:
    """The Route for each gap length, in hours."""
    empty = (lengths == 0) | (lengths > settings.max_gap) | (settings.method == "none")
    by_length = np.select(
        [lengths <= settings.scenario_1_up_to, lengths <= settings.scenario_2_up_to],
        [Route.SCENARIO_1, Route.SCENARIO_2],
        Route.SCENARIO_3,
    )
    network = Route.of_scenario(settings.scenario) if settings.scenario else by_length
    routes = np.select([empty, lengths < settings.interpolation_below], [Route.NONE, Route.INTERPOLATION], network)
    return routes.astype(np.uint8)


def route_hours(missing: Array, settings: Fill) -> Array:
    """The Route for each hour, from which are `missing`: that of its gap, or NONE."""
    return route_lengths(run_lengths(missing), settings)


def scenarios_needed(missing: Array, settings: Fill) -> tuple[int, ...]:
    """The scenarios that some gap is routed to."""
    routes = route_hours(missing, settings)
    return tuple(scenario for scenario in SCENARIOS if (routes == Route.of_scenario(scenario)).any())
