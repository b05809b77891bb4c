"""Positions on the Earth, as latitude and longitude in degrees."""

import math

_EARTH_RADIUS_KM = 6371


def distance_km(one: tuple[float, float], other: tuple[float, float]) -> float:
    """Along the great circle."""
    north, east = map(math.radians, one)
    other_north, other_east = map(math.radians, other)
    along = math.sin((north - other_north) / 2) ** 2
    across = math.cos(north) * math.cos(other_north) * math.sin((east - other_east) / 2) ** 2
    return 2 * _EARTH_RADIUS_KM * math.asin(min(1, math.sqrt(along + across)))
