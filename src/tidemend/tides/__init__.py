"""The harmonic fit and prediction."""
