"""What is derived from a filled record: the harmonic check, means and datums."""
