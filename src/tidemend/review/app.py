"""The review's addresses. Whoever mounts them guards them by origin and password."""

import getpass
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from tidemend.catalog.entries import Verdict
from tidemend.catalog.fields import Moment, Strict, explain
from tidemend.errors import TidemendError
from tidemend.records.hours import hour_of
from tidemend.review import runs
from tidemend.review.page import Review
from tidemend.store.deciding import Decider, changed
from tidemend.store.outcomes import last_outcome
from tidemend.store.versions import Entry

_MOST_BYTES = 2**16  # of a request
_SEE_OTHER, _BAD_REQUEST, _NOT_FOUND, _TOO_LARGE = 303, 400, 404, 413


class _Choice(Strict):
    """What a card of the page holds."""

    id: str | None = None  # the finding's; none for a span that no check found
    verdict: Verdict | Literal["undo"] = "correct"
    kind: Literal["reject", "offset", "clock", "accept"] | None = None  # of the correction, for such a span
    source: str | None = None
    changes: dict[Literal["start", "end", "size"], float | str | None] = Field(default_factory=dict)

    def as_mark(self) -> dict[str, Any]:
        if not self.kind or not (self.changes.get("start") or self.changes.get("end")):
            raise TidemendError("choose what to do with the span, and give its start or its end")
        return {"kind": self.kind, "source": self.source}


class _Word(_Choice):
    version: int  # that the page showed
    who: str = ""
    why: str = ""


class _View(_Choice):
    start: Moment
    end: Moment


def review_app(store: Path) -> Starlette:
    def route(path: str, answer: Callable[[Review, Request, Any], Response], method: str) -> Route:
        return Route(f"/{{station}}{path}", _endpoint(store, answer), methods=[method])

    Thread(target=import_module, args=["tidemend.review.readings"], daemon=True).start()  # that takes seconds
    return Starlette(
        routes=[
            route("", _page, "GET"),
            route("/readings", _readings, "POST"),
            route("/decisions", _decide, "POST"),
            route("/runs", _apply, "POST"),
            route("/runs/{run:uuid}", _progress, "GET"),
        ]
    )


def _endpoint(
    store: Path, answer: Callable[[Review, Request, Any], Response]
) -> Callable[[Request], Awaitable[Response]]:
    def respond(request: Request, body: bytes) -> Response:
        try:
            entry = Entry(store, "stations", request.path_params["station"])
            if not entry.current_version():
                return PlainTextResponse(f"There is no published station {entry.id}", _NOT_FOUND)
            return answer(Review(entry), request, body)
        except ValidationError as error:
            return PlainTextResponse(explain(error), _BAD_REQUEST)
        except TidemendError as error:
            return PlainTextResponse(str(error), _BAD_REQUEST)

    async def endpoint(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MOST_BYTES:
                raise HTTPException(_TOO_LARGE, f"A request may hold {_MOST_BYTES:,} bytes")
        return await run_in_threadpool(respond, request, body)

    return endpoint


def _page(review: Review, request: Request, body: bytes) -> Response:
    return HTMLResponse(review.page())


def _readings(review: Review, request: Request, body: bytes) -> Response:
    from tidemend.review.readings import readings_view

    view, correction = _View.model_validate_json(body), None
    with suppress(TidemendError, ValidationError):  # one that is only half typed is not drawn
        if proposed := review.proposed(view.id) if view.id else view.as_mark():
            correction = changed(proposed, dict[str, Any](view.changes.items()))
    return JSONResponse(readings_view(review, hour_of(view.start), hour_of(view.end), correction))


def _decide(review: Review, request: Request, body: bytes) -> Response:
    word = _Word.model_validate_json(body)
    decider = Decider(review.entry, review.catalog, word.who.strip() or getpass.getuser(), word.why.strip())
    changes = dict[str, Any](word.changes.items())
    if word.id is None:
        name = decider.mark(changed(word.as_mark(), changes)).id
    elif word.verdict != "undo" and word.version != review.entry.current_version():
        raise TidemendError("the station has a new version, in which this finding may differ. Load the page again")
    else:
        [name] = (each.id for each in decider.decide([word.id], word.verdict, changes))
    return JSONResponse(Review(review.entry).parts(name))


def _apply(review: Review, request: Request, body: bytes) -> Response:
    run = runs.start(review.entry, review.catalog)
    return RedirectResponse(f"/review/{quote(review.entry.id)}/runs/{run}", _SEE_OTHER)


def _progress(review: Review, request: Request, body: bytes) -> Response:
    run = runs.state_of(request.path_params["run"])
    last = last_outcome(review.entry)
    if run.has_ended and (run.is_completed or (last and last.is_only_silent and not review.unapplied)):
        return RedirectResponse(f"/reports/stations/{quote(review.entry.id)}.html", _SEE_OTHER)
    return HTMLResponse(review.progress_page(run))
