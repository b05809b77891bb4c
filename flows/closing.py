"""What follows every run, also one that failed as a whole: the network's page, and the alerts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tidemend.catalog.loading import alert_addresses
from tidemend.errors import TidemendError
from tidemend.flows.alerts import alert
from tidemend.report.pages import write_index
from tidemend.store.lapses import Lapse
from tidemend.store.outcomes import catalog_name, record_failure, this_moment


def tell_the_morning(store: Path, catalog: Path | None, addresses: Sequence[str] = ()) -> list[str]:
    """Gives the warnings. The `addresses` serve if the catalog can no longer be read."""
    network = write_index(store)
    addresses = (alert_addresses(catalog) if catalog else ()) or addresses
    return alert(store, catalog_name(store, catalog), addresses, network)


@contextmanager
def failing_together(store: Path, catalog: Path | None, ids: Sequence[str]) -> Iterator[None]:
    """An error within it is a failure of the entries that have not had their turn: those named, or else all."""
    owed = Lapse(time=this_moment(), catalog=catalog_name(store, catalog), ids=tuple(ids))
    try:
        yield
    except Exception as error:
        if (catalog or ids) and (failed := owed.concerned(store)):
            record_failure(failed, str(error) if isinstance(error, TidemendError | OSError) else repr(error))
            with suppress(TidemendError, OSError):  # the first error is the one to tell
                tell_the_morning(store, catalog)
        raise
