"""Prefect tasks: thin calls into the library, a file for each stage."""
