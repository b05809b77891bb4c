"""The pages that `serve` adds to Prefect's: the reports and the review. They have the password of Prefect's API."""

import base64
import hmac
import os
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tidemend.review.app import review_app

# A report changes every night, and needs to ask nothing of anyone, least of all of the API beside it.
_OF_REPORTS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "connect-src 'none'; form-action 'none'",
    "Set-Cookie": "tidemend-review=1; Path=/reports; SameSite=Strict",  # it tells a page that the review is there
}
# No other site may show the review in a frame, and so steer a click.
_OF_THE_REVIEW = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "connect-src 'self'; form-action 'self'; frame-ancestors 'none'",
}


def site_routes(store: Path) -> list[BaseRoute]:
    (store / "reports").mkdir(parents=True, exist_ok=True)
    return [
        Route("/reports", RedirectResponse("/reports/")),
        Mount("/reports", _guarded(StaticFiles(directory=store / "reports", html=True), _OF_REPORTS)),
        Mount("/review", _guarded(review_app(store), _OF_THE_REVIEW)),
    ]


def _guarded(app: ASGIApp, headers: dict[str, str]) -> ASGIApp:
    password = os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    expected = b"Basic " + base64.b64encode((password or "").encode())

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        given = Headers(scope=scope).get("authorization", "").encode("latin-1")
        answer = app
        if password and not hmac.compare_digest(given, expected):
            answer = PlainTextResponse("Give Prefect's password", 401, {"WWW-Authenticate": 'Basic realm="tidemend"'})
        await answer(scope, receive, send_with_headers)

    return serve
