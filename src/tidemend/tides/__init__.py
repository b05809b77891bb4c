"""Harmonic fit and prediction, comparison, means and datums."""
