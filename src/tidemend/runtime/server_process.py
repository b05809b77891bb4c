"""The process of tidemend's own Prefect server, which is this module run as a script. It ends with its parent."""

import base64
import gc
import hmac
import os
import socket
import sys
import threading
import time
from pathlib import Path

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tidemend.runtime.middleware import RetryWhenBusy, SameOriginOnly

_SHUTDOWN_SECONDS = 3
# A report changes every night, and needs to ask nothing of anyone, least of all of the API beside it.
_REPORT_HEADERS = {"Cache-Control": "no-cache", "Content-Security-Policy": "connect-src 'none'; form-action 'none'"}


def _reports(folder: Path) -> ASGIApp:
    """The folder's pages, behind the password that Prefect's own API has."""
    folder.mkdir(parents=True, exist_ok=True)
    files, password = StaticFiles(directory=folder, html=True), os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    expected = b"Basic " + base64.b64encode((password or "").encode())

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPORT_HEADERS)
            await send(message)

        given = Headers(scope=scope).get("authorization", "").encode("latin-1")
        answer: ASGIApp = files
        if password and not hmac.compare_digest(given, expected):
            answer = PlainTextResponse("Give Prefect's password", 401, {"WWW-Authenticate": 'Basic realm="tidemend"'})
        await answer(scope, receive, send_guarded)

    return serve


def _serve(descriptor: int, reports: str | None = None) -> None:
    """With a folder of `reports`, those and the UI are served too."""
    gc.disable()  # as in `import_for_good`
    from prefect.server.api.server import create_app

    api = create_app(ephemeral=not reports, final=True)
    gc.freeze()
    gc.enable()
    if reports:
        api.router.routes.insert(0, Mount("/reports", _reports(Path(reports))))
    app = SameOriginOnly(RetryWhenBusy(api))
    guarded = TrustedHostMiddleware(app, ["127.0.0.1", "localhost"])  # against a site whose name is pointed here
    server = uvicorn.Server(uvicorn.Config(guarded, log_level="error", lifespan="on", timeout_graceful_shutdown=1))

    def stop_with_parent() -> None:
        sys.stdin.read()  # returns when the parent closes the pipe, or is killed
        server.should_exit = True
        time.sleep(_SHUTDOWN_SECONDS)
        os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([socket.socket(fileno=descriptor)])
    os._exit(0)  # the database is closed, and tearing down the interpreter takes seconds


if __name__ == "__main__":
    _serve(int(sys.argv[1]), *sys.argv[2:])
