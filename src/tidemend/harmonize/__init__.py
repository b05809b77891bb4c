"""From a station's readings to one hourly series on one datum."""
