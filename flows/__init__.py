"""Prefect flows: the order of the steps."""

from tidemend.runtime import telemetry

telemetry.opt_out()
