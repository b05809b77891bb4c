"""Prefect tasks on Dask: the executor that `run`, `backfill`, `serve` and the demo give the stages to."""
