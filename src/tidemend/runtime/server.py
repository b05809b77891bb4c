"""Run a Prefect server of our own, on loopback, unless PREFECT_API_URL names one.

Prefect reads its settings when it is imported, so nothing here imports it before they are set. Run as a module, this
is the server's process.
"""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from filelock import FileLock

from tidemend.errors import TidemendError
from tidemend.runtime import telemetry

_START_SECONDS, _DRAIN_SECONDS = 180, 15


@contextmanager
def prefect_server(
    store: Path, *, ui_port: int | None = None, meanwhile: Callable[[], None] = lambda: None
) -> Iterator[str]:
    """Yield the API's URL, which is also put in the environment. With `ui_port`, the UI and the scheduler run too.

    `meanwhile` is called once the environment is set, while the server starts.
    """
    telemetry.opt_out()
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    if url := os.environ.get("PREFECT_API_URL"):
        try:
            httpx.get(f"{url.rstrip('/')}/health", timeout=30)
        except (httpx.ConnectError, httpx.TimeoutException, httpx.UnsupportedProtocol) as error:
            # A server with a private certificate is Prefect's to judge, by its own TLS settings.
            if "SSL" not in str(error):
                raise TidemendError(
                    f"cannot reach PREFECT_API_URL, {url} ({error}). Unset it, and tidemend runs a server itself"
                ) from error
        meanwhile()
        yield url
        return
    home = store.with_name(f"{store.name}.prefect")
    try:
        home.mkdir(parents=True, exist_ok=True)
        listener = socket.create_server(("127.0.0.1", ui_port or 0))
    except OSError as error:
        raise TidemendError(
            f"cannot start a Prefect server with its state in {home}"
            + (f" on port {ui_port}" if ui_port else "")
            + f": {error.strerror}"
        ) from error
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    url = f"{origin}/api"
    bypass = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    os.environ.update(PREFECT_HOME=str(home), PREFECT_API_URL=url, NO_PROXY=bypass, no_proxy=bypass)
    settings = {
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,  # or any web page could start flows
        "PREFECT_UI_API_URL": "/api",
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": str(ui_port is not None),
    }
    command = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        str(listener.fileno()),
        str(int(ui_port is not None)),
    ]
    with (home / "server.log").open("ab") as log, FileLock(home / "start.lock"):  # one process at a time migrates
        with listener:
            process = subprocess.Popen(
                command,
                env=os.environ | settings,
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        meanwhile()
        try:
            httpx.get(
                f"{url}/health", timeout=_START_SECONDS
            ).raise_for_status()  # the socket queues this until it is up
        except httpx.HTTPError as error:
            process.kill()
            raise TidemendError(f"the Prefect server did not start; see {home / 'server.log'}") from error
    try:
        yield url
        if ui_port is None:
            _drain(url)
    finally:
        del os.environ["PREFECT_API_URL"]
        process.communicate()


def _drain(url: str) -> None:
    """Task records reach the database some time after their tasks end."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all()
    APILogWorker.drain_all()
    deadline, before = time.monotonic() + _DRAIN_SECONDS, None
    while time.monotonic() < deadline:
        latest = httpx.post(
            f"{url}/task_runs/filter", json={"sort": "EXPECTED_START_TIME_DESC", "limit": 20}, timeout=_DRAIN_SECONDS
        ).json()
        now = [(run["id"], run["state_type"]) for run in latest if run["flow_run_id"] == latest[0]["flow_run_id"]]
        if now == before and not {"PENDING", "RUNNING"} & {state for _, state in now}:
            return
        before = now
        time.sleep(0.3)


def _serve(descriptor: int, with_ui: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    app = TrustedHostMiddleware(create_app(ephemeral=not with_ui, final=True), ["127.0.0.1", "localhost"])
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=1))

    def stop_with_parent() -> None:
        sys.stdin.read()  # returns when the parent closes the pipe, or is killed
        server.should_exit = True
        time.sleep(3)
        os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([socket.socket(fileno=descriptor)])
    os._exit(0)  # the database is closed, and tearing down the interpreter takes seconds


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2] == "1")
