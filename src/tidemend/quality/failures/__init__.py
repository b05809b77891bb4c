"""Spans in which a gauge was broken, and extremes that cannot be told from a fault. A module for each symptom."""
