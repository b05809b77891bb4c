"""How a run tells whoever started it in this process how it is getting on."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, str, float], None]  # the entry, what is being done, and the share that is finished
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tell(label: str, doing: str, share: float) -> None:
    if listen := listener.get():
        listen(label, doing, share)
