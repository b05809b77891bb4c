"""How a run tells whoever started it in this process how it is getting on."""

import math
import threading
from collections.abc import Callable
from contextvars import ContextVar
from statistics import fmean

Listener = Callable[[str, str, float], None]  # the entry, what is being done, and the share that is finished
WHOLE_RUN = ""  # in place of an entry
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tell(label: str, doing: str, share: float) -> None:
    if listen := listener.get():
        listen(label, doing, share)


class Pace:
    """How far a run of many entries has come. Any thread may tell it of one that has ended."""

    def __init__(self, count: int, width: int) -> None:
        """`width` entries are in hand at once."""
        self.count, self.width = count, width
        self._ended = 0
        self._seconds: list[float] = []  # of those that had work to do
        self._lock = threading.Lock()

    def after(self, seconds: float | None) -> tuple[str, float]:
        """Words and a share, once one more has ended. One that was already done has no `seconds`."""
        with self._lock:
            self._ended += 1
            self._seconds += [] if seconds is None else [seconds]
            said, left = f"{self._ended:,} of {self.count:,} done", self.count - self._ended
            if left and self._seconds:
                minutes = math.ceil(fmean(self._seconds) * math.ceil(left / self.width) / 60)
                said += f", about {minutes // 60} h {minutes % 60} min left".replace(" 0 h", "")
            return said, self._ended / self.count
