"""Requests to servers. One `Web` serves all the stations of a run, and so keeps each host's limits for them all."""

import logging
import math
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from functools import cache, partial
from time import monotonic
from urllib.parse import quote

import httpx
from bs4 import BeautifulSoup

from tidemend.environment import filled_in, mask_log, masked
from tidemend.errors import TidemendError
from tidemend.version import __version__

DEADLINE_SECONDS = 600  # for a whole reply, however steadily it drips
_TIMEOUT = httpx.Timeout(150, connect=10)  # ERDDAP may think for two minutes
_TRIES, _MOST_REDIRECTS = 3, 5
_FIRST_PAUSE_SECONDS, _PAUSE_WHEN_TOO_MANY_SECONDS = 1, 60
_LONGEST_PAUSE_SECONDS = 120  # a server that asks for more is not asked again in this run
_MOST_FAILURES_IN_A_ROW = 3  # of requests, each with all its tries. The host then counts as down
_SHOWN_CHARACTERS, _READ_BYTES = 300, 2**16  # of an error's body

for _name in ("httpx", "httpcore.http11"):  # they log each address, and the headers of each reply
    logging.getLogger(_name).addFilter(mask_log)


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: Mapping[str, str]

    @property
    def words(self) -> str:
        """Its body as one line of plain text."""
        text = self.body[:_READ_BYTES].decode("latin-1")
        if text.lstrip().startswith("<"):
            text = BeautifulSoup(text, "html.parser").get_text(" ")
        return masked(" ".join(text.split()))

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.words[:_SHOWN_CHARACTERS]}".removesuffix(": ")


def _usual_pause(reply: Reply) -> float | None:
    """The seconds to wait before asking again, or None if the reply is the server's last word."""
    if reply.status == httpx.codes.TOO_MANY_REQUESTS:
        return _PAUSE_WHEN_TOO_MANY_SECONDS
    return (
        0 if reply.status >= httpx.codes.INTERNAL_SERVER_ERROR or reply.status == httpx.codes.REQUEST_TIMEOUT else None
    )


@dataclass(frozen=True)
class Manners:
    """What a service asks of its users."""

    at_once: int = 2
    seconds_apart: float = 0.0  # from one request of weight 1 to the next
    most_weight: float = math.inf  # of all the requests of a run
    most_bytes: int = 10**8  # of a reply
    # Given a reply and the usual pause after it, the pause to make. An infinite one closes the host for the run.
    pause: Callable[[Reply, float | None], float | None] = lambda reply, usual: usual


@dataclass
class _Host:
    slots: threading.Semaphore
    lock: threading.Lock = field(default_factory=threading.Lock)
    free_at: float = 0.0  # on the monotonic clock
    weight: float = 0.0
    failures: int = 0
    closed: str = ""  # why it is not asked again

    def hold_off(self, seconds: float) -> None:
        with self.lock:
            self.free_at = max(self.free_at, monotonic() + seconds)

    def wait_for_turn(self, manners: Manners, weight: float) -> None:
        with self.lock:
            if self.weight + weight > manners.most_weight:
                self.closed = self.closed or "this run has used up its allowance"
            if self.closed:
                raise TidemendError(f"the server is not asked again in this run: {self.closed}")
            self.weight += weight
            now = monotonic()
            turn = max(now, self.free_at)
            self.free_at = turn + weight * manners.seconds_apart
        if turn > now:
            wait(turn - now)


def wait(seconds: float) -> None:
    time.sleep(seconds)


class Web:
    def __init__(self) -> None:
        self._hosts: dict[bytes, _Host] = {}

    def get(self, url: str, manners: Manners, *, headers: Mapping[str, str] | None = None, weight: float = 1) -> Reply:
        """The server's last word, of any status. Raises TidemendError, with no secret in it, if it gives none.

        ${NAME} in the `url` and the `headers` is taken from the environment.
        """
        try:
            address = httpx.URL(filled_in(url, partial(quote, safe="")))
        except httpx.InvalidURL as error:
            raise TidemendError(f"that is no address: {masked(str(error))}") from None
        filled = {name: filled_in(value) for name, value in (headers or {}).items()}
        host = self._hosts.setdefault(address.netloc, _Host(threading.Semaphore(manners.at_once)))
        with host.slots:
            for attempt in range(_TRIES):
                host.wait_for_turn(manners, weight)
                try:
                    reply = _ask(address, filled, manners.most_bytes)
                except httpx.RequestError as error:
                    problem, pause = masked(str(error) or type(error).__name__), 0.0
                else:
                    if (asked := manners.pause(reply, _usual_pause(reply))) is None:
                        host.failures = 0
                        return reply
                    problem, pause = str(reply), _retry_after(reply) or asked
                if pause > _LONGEST_PAUSE_SECONDS:
                    host.closed = problem
                    break
                host.hold_off(max(pause, _FIRST_PAUSE_SECONDS * 2**attempt * (attempt + 1 < _TRIES)))
        host.failures += 1
        if host.failures >= _MOST_FAILURES_IN_A_ROW:
            host.closed = host.closed or problem
        raise TidemendError(problem)


def _retry_after(reply: Reply) -> float:
    """The seconds of that header, which is a number or a date."""
    asked = reply.headers.get("Retry-After", "")
    date = parsedate_tz(asked)
    return float(asked) if asked.isdecimal() else mktime_tz(date) - time.time() if date else 0.0


def _ask(address: httpx.URL, headers: Mapping[str, str], most_bytes: int) -> Reply:
    with _client_until_deadline() as client:
        request = client.build_request("GET", address, headers=headers)
        for _ in range(_MOST_REDIRECTS):
            response = client.send(request, stream=True)
            if not response.next_request:
                return Reply(response.status_code, _body(response, most_bytes), response.headers)
            response.close()
            request = response.next_request
            if (request.url.scheme, request.url.netloc) != (address.scheme, address.netloc):
                _drop_secrets(request)
    raise TidemendError(f"it was redirected over {_MOST_REDIRECTS} times")


def _drop_secrets(request: httpx.Request) -> None:
    if masked(str(request.url)) != str(request.url):
        raise TidemendError(f"it was redirected to {request.url.host} with its key, which goes to no other host")
    for name in [name for name, value in request.headers.items() if masked(value) != value]:
        del request.headers[name]


def _body(response: httpx.Response, most_bytes: int) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > most_bytes:
            raise TidemendError(f"the reply holds over {most_bytes / 1e6:,g} MB, the limit for one")
    return bytes(body)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@contextmanager
def _client_until_deadline() -> Iterator[httpx.Client]:
    """The timeouts of httpx start anew with each byte, so a timer closes its connections."""
    headers = {"User-Agent": f"tidemend/{__version__}"}
    with httpx.Client(timeout=_TIMEOUT, verify=_certificates(), headers=headers) as client:
        timer = threading.Timer(DEADLINE_SECONDS, client.close)
        timer.daemon = True
        timer.start()
        try:
            yield client
        except httpx.TransportError:
            if not client.is_closed:
                raise
        finally:
            timer.cancel()
        if client.is_closed:
            raise TidemendError(f"the reply took over {DEADLINE_SECONDS:g} seconds")
