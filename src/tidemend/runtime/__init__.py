"""What a run needs around it: the Prefect server, the Dask cluster, and a way to tell its progress."""
