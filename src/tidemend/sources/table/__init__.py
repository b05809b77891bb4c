"""One general reader for time-and-level tables."""
