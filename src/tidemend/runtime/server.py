"""Run a Prefect server of our own, on loopback, unless PREFECT_API_URL or Prefect's settings name one.

Prefect reads its settings when it is imported, so nothing here imports it before they are set.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import certifi
import httpx
from filelock import FileLock

from tidemend.disk import REPORTS_URL, require_room, write_atomically
from tidemend.errors import TidemendError
from tidemend.runtime import telemetry
from tidemend.runtime.environment import check_proxies, configured, state_folder

_START_SECONDS, _REACH_SECONDS, _DRAIN_SECONDS = 180, 30, 15
_RECORDING_SECONDS = 1
_LATEST_TASK_RUNS = 20


@dataclass(frozen=True)
class Server:
    url: str  # of its API
    process: subprocess.Popen[bytes] | None = None  # if it is our own
    log: Path | None = None


@contextmanager
def prefect_server(
    store: Path, *, ui_port: int | None = None, meanwhile: Callable[[], None] = lambda: None
) -> Iterator[Server]:
    """Its URL is also put in the environment. With `ui_port`, the UI and the scheduler run too.

    `meanwhile` is called once the environment is set, while the server starts.
    """
    telemetry.opt_out()
    check_proxies()
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    url, password = configured()
    if url and _answers(url):
        meanwhile()
        yield Server(url)
        return
    if password:
        os.environ.update(PREFECT_API_AUTH_STRING=password, PREFECT_SERVER_API_AUTH_STRING=password)
    home = state_folder(store)
    require_room(home)
    with FileLock(home / "start.lock"):  # one process at a time migrates the database
        server = _start(home, ui_port, store)
        os.environ.setdefault("PREFECT_API_SSL_CERT_FILE", str(_one_certificate(home)))
        meanwhile()
        _wait_until_up(server)
    try:
        yield server
    finally:
        if ui_port is None:
            with suppress(httpx.HTTPError):  # if it has died, the run has its own error to tell
                _drain()
        del os.environ["PREFECT_API_URL"]
        assert server.process
        server.process.communicate()


def _answers(url: str) -> bool:
    obstacle = obstacle_to(url)
    if obstacle and os.environ.get("PREFECT_API_URL"):
        raise TidemendError(
            f"cannot reach PREFECT_API_URL, {url} ({obstacle}). Unset it, and tidemend runs a server itself"
        )
    if obstacle:  # `prefect server start` leaves its address in the profile, long after that server has gone
        print(f"The server in Prefect's settings, {url}, is not there ({obstacle}). Starting one.", file=sys.stderr)
    return not obstacle


def obstacle_to(url: str) -> str | None:
    """Why the API at that address does not answer, or None if it does."""
    try:
        httpx.get(f"{url.rstrip('/')}/health", timeout=_REACH_SECONDS)
    except (httpx.TransportError, httpx.InvalidURL) as error:
        # A server with a private certificate is Prefect's to judge, by its own TLS settings.
        return None if "SSL" in str(error) else str(error) or type(error).__name__
    return None


def _start(home: Path, ui_port: int | None, store: Path) -> Server:
    try:
        listener = socket.create_server(("127.0.0.1", ui_port or 0))
    except OSError as error:
        raise TidemendError(f"cannot start a Prefect server on port {ui_port}: {error.strerror}") from error
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    bypass = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    os.environ.update(PREFECT_HOME=str(home), PREFECT_API_URL=url, NO_PROXY=bypass, no_proxy=bypass)
    os.environ.setdefault(REPORTS_URL, "/reports")  # without a host, since a tunnel may give the UI any
    settings = {
        # Never the database that Prefect's settings name: it may be a team's, and a server migrates its database.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{home}/prefect.db",
        "PREFECT_UI_API_URL": "/api",
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": str(ui_port is not None),
        # By default each change of each task's state is a transaction of its own.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": str(_RECORDING_SECONDS),
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
    }
    script = ["-m", "tidemend.runtime.server_process", str(listener.fileno()), *([str(store)] if ui_port else [])]
    with listener, (home / "server.log").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", *script],
            env=os.environ | settings,
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    return Server(url, process, home / "server.log")


def _one_certificate(home: Path) -> Path:
    """Prefect loads its certificates anew for every task, though our own server is plain HTTP. One is quick to load."""
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----\n")
    write_atomically(home / "certificate.pem", first + end)
    return home / "certificate.pem"


def _wait_until_up(server: Server) -> None:
    assert server.process and server.log
    try:
        httpx.get(f"{server.url}/health", timeout=_START_SECONDS).raise_for_status()  # the socket queues the request
    except httpx.HTTPError as error:
        server.process.kill()
        require_room(server.log.parent)
        raise TidemendError(
            f"the Prefect server did not start; see {server.log}. If its database is damaged, delete "
            f"{server.log.parent}, which holds only the history of runs"
        ) from error


def _drain() -> None:
    """Task records reach the database some time after their tasks end, and Prefect has no public way to wait."""
    from prefect import get_client
    from prefect.client.schemas.sorting import TaskRunSort
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=_DRAIN_SECONDS)
    APILogWorker.drain_all(timeout=_DRAIN_SECONDS)
    deadline, before = time.monotonic() + _DRAIN_SECONDS, None
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            latest = client.read_task_runs(sort=TaskRunSort.EXPECTED_START_TIME_DESC, limit=_LATEST_TASK_RUNS)
            now = [(run.id, run.state_name) for run in latest if run.flow_run_id == latest[0].flow_run_id]
            if now == before and not {"Pending", "Running"} & {state for _, state in now}:
                return
            before = now
            time.sleep(0.3)
