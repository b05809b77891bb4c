"""The checks that mark readings. Each has a module that is named by its key in `catalog/checks.py`."""
