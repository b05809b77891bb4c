"""How a flow tells whoever started it in this process how it is getting on."""

from collections.abc import Callable
from contextvars import ContextVar

from tidemend.store.outcomes import Outcome

# The entry, what is being done, and the share that is finished; at the end, its outcome.
Listener = Callable[[str, str, float, Outcome | None], None]
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tell(label: str, doing: str, share: float, outcome: Outcome | None = None) -> None:
    if listen := listener.get():
        listen(label, doing, share, outcome)
