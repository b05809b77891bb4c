"""Routing and filling of gaps, and the proof of how well it works."""
