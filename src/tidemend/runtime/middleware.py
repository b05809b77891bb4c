"""What tidemend's own server puts in front of Prefect's API."""

import asyncio
import time

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.status import HTTP_503_SERVICE_UNAVAILABLE
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_BUSY_SECONDS, _PAUSE_SECONDS = 20, 0.1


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


class RetryWhenBusy:
    """Prefect answers 503 if another write to SQLite crosses a request's own, and leaves it to the client to ask again.

    Its Python clients do. Its UI does not, so a click on Run would now and then start nothing.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return
        deadline = time.monotonic() + _BUSY_SECONDS
        while not await self._answers(dict(scope), body, receive, send, is_last_try=time.monotonic() > deadline):
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _answers(self, scope: Scope, body: bytes, receive: Receive, send: Send, *, is_last_try: bool) -> bool:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        is_held_back = False

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_unless_busy(message: Message) -> None:
            nonlocal is_held_back
            is_held_back |= message.get("status") == HTTP_503_SERVICE_UNAVAILABLE and not is_last_try
            if not is_held_back:
                await send(message)

        try:
            await self.app(scope, receive_again, send_unless_busy)
        except Exception:  # Starlette raises the database's error after it has answered
            if not is_held_back:
                raise
        return not is_held_back
