"""The schema and atomic publishing: the only code that writes Zarr."""
