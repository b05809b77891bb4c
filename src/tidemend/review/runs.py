"""Start a station's run in the Prefect server that the review lives in, and ask how it is going."""

import base64
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx

from tidemend.errors import TidemendError
from tidemend.store.versions import Entry

_DEPLOYMENT = "tidemend/on-demand"
_ENDED = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
_SECONDS = 60


@dataclass(frozen=True)
class RunState:
    id: UUID
    name: str  # of the state
    kind: str
    message: str

    @property
    def has_ended(self) -> bool:
        return self.kind in _ENDED

    @property
    def is_completed(self) -> bool:
        return self.kind == "COMPLETED"


def start(entry: Entry, catalog: Path) -> str:
    """Gives the run's id."""
    deployment = _ask("GET", f"deployments/name/{_DEPLOYMENT}")
    parameters = {"catalog": str(catalog), "stations": [entry.id]}
    run = {"name": f"decisions at {entry.id}", "parameters": parameters}
    return _ask("POST", f"deployments/{deployment['id']}/create_flow_run", run)["id"]


def state_of(run: UUID) -> RunState:
    state = _ask("GET", f"flow_runs/{run}")["state"]
    return RunState(run, state["name"], state["type"], state["message"] or "")


def _ask(method: str, path: str, body: object = None) -> dict[str, Any]:
    secret = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    headers = {"Authorization": f"Basic {base64.b64encode(secret.encode()).decode()}"} if secret else {}
    try:
        # The server is this very process, and speaks plain HTTP.
        with httpx.Client(headers=headers, timeout=_SECONDS, trust_env=False, verify=False) as client:
            return (
                client.request(method, f"{os.environ['PREFECT_API_URL']}/{path}", json=body).raise_for_status().json()
            )
    except httpx.HTTPError as error:
        raise TidemendError(f"Prefect did not answer as it should: {error}") from error
