"""The Gaussian estimate of the level in a gap, and its spread."""
