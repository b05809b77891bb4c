"""Prefect tasks: a thin call into the library for each stage."""
