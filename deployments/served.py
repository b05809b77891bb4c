"""The nightly, backfill, on-demand and evaluation deployments."""

import os
from typing import Any, cast

from prefect import Flow
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from tidemend.disk import REPORTS_URL
from tidemend.flows.evaluation import evaluation
from tidemend.flows.pipeline import NIGHTLY, pipeline


def deployments(parameters: dict[str, Any], *, cron: str, timezone: str) -> list[RunnerDeployment]:
    """`parameters` are the defaults that all four share: catalog, store and cluster."""
    reports = os.environ.get(REPORTS_URL)
    link = f" See [the network's page]({reports.rstrip('/')}/index.html)." if reports else ""

    def deploy(flow: Flow, name: str, description: str, extra: dict[str, Any], **options: Any) -> RunnerDeployment:
        # A file path as entry point would not load on a worker.
        deployment = flow.to_deployment(
            name,
            description=description + link,
            parameters=parameters | extra,
            entrypoint_type=EntrypointType.MODULE_PATH,
            paused=False,  # stopping the server pauses it
            **options,
        )
        return cast(RunnerDeployment, deployment)

    return [
        deploy(
            pipeline,
            NIGHTLY,
            "Publishes what changed since the last run.",
            {},
            schedule=Cron(cron, timezone=timezone),
        ),
        deploy(pipeline, "backfill", "Reprocesses and retrains, for all of the record or a span.", {"retrain": True}),
        deploy(pipeline, "on-demand", "Runs the catalog, or the entries named.", {}),
        deploy(evaluation, "evaluation", "Scores every fill method on gaps injected at one station.", {}),
    ]
