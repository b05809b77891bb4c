"""Prefect reports its usage unless it is told otherwise before it is imported."""

import os

_SWITCHES = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}


def opt_out() -> None:
    """Turn the reports off in this process and those that it starts, unless the user has set the switches."""
    for name, value in _SWITCHES.items():
        os.environ.setdefault(name, value)
