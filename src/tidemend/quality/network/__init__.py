"""The second pass: choose a station's neighbours, and judge it by what they predict. Start at `revision.py`."""
