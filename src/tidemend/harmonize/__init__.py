"""One hourly series on one datum, and what is wrong with it."""
