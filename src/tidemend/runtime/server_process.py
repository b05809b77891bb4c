"""The process of tidemend's own Prefect server, which is this module run as a script. It ends with its parent."""

import os
import socket
import sys
import threading
import time

import uvicorn
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_SHUTDOWN_SECONDS = 3


class SameOriginOnly:
    """Refuse what another site's page has a browser send. CORS would hide only the answer, and not on websockets."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] in ("http", "websocket"):
            headers = Headers(scope=scope)
            # Compared with the Host, since a tunnel may give the server another port.
            own = {f"{scheme}://{headers.get('host')}" for scheme in ("http", "https")}
            if not own.issuperset(headers.getlist("origin")):
                refusal = PlainTextResponse("Requests from other sites are refused", 403)
                answer = refusal if scope["type"] == "http" else WebSocketClose()
        await answer(scope, receive, send)


def _serve(descriptor: int, with_ui: bool) -> None:
    from prefect.server.api.server import create_app

    app = SameOriginOnly(create_app(ephemeral=not with_ui, final=True))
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
    _serve(int(sys.argv[1]), sys.argv[2] == "1")
