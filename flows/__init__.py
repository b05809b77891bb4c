"""The order of the steps. Only `pipeline.py` and `evaluation.py`, the Prefect flows, import Prefect."""

from tidemend.runtime import telemetry

telemetry.opt_out()
