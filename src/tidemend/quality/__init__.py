"""Per-hour checks and the Great Expectations gates."""
