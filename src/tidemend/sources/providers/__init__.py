"""A module for each provider's format. `sources/formats.py` lists them, and says what each has."""
