"""The process of tidemend's own Prefect server, which is this module run as a script. It ends with its parent."""

import gc
import os
import socket
import sys
import threading
import time
from pathlib import Path

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware

from tidemend.runtime.middleware import RetryWhenBusy, SameOriginOnly

_SHUTDOWN_SECONDS = 3


def _serve(descriptor: int, store: str | None = None) -> None:
    """With a `store`, its pages and the UI are served too."""
    gc.disable()  # as in `import_for_good`
    from prefect.server.api.server import create_app

    api = create_app(ephemeral=not store, final=True)
    gc.freeze()
    gc.enable()
    if store:
        from tidemend.runtime.site import site_routes

        api.router.routes[:0] = site_routes(Path(store))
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
