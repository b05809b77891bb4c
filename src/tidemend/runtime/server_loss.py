"""End a command with the cause when its Prefect server goes, wherever in Prefect that is first felt."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tidemend.errors import TidemendError
from tidemend.runtime.server import Server, obstacle_to
from tidemend.runtime.stopping import stop


@contextmanager
def stops_without(server: Server) -> Iterator[None]:
    """Within it, the death of our own server stops the process at once, and any server's absence explains an error."""
    is_done = threading.Event()
    death = f"the Prefect server has died, so nothing can run. Its log is {server.log}"

    def stop_on_death() -> None:
        assert server.process
        server.process.wait()
        if not is_done.is_set():
            stop(f"Error: {death}", 1)

    if server.process:
        threading.Thread(target=stop_on_death, daemon=True).start()
    try:
        yield
    except Exception as error:  # Prefect raises several kinds, by the call that met the closed port
        if obstacle := obstacle_to(server.url):
            loss = death if server.process else f"lost the Prefect server at {server.url} ({obstacle})"
            raise TidemendError(loss) from error
        raise
    finally:
        is_done.set()
