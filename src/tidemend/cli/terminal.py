"""Progress bars and tables. Users' text is never taken for markup."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from tidemend.flows.progress import listener

if TYPE_CHECKING:
    from tidemend.store.outcomes import Outcome


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    if not console.is_terminal:
        console.width = 200
    console.print(table)


@contextmanager
def progress_bars() -> Iterator[list["Outcome"]]:
    """Show a bar for each entry in hand, and collect the outcomes."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.fields[label]}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    outcomes: list[Outcome] = []
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=2
    ) as bars:
        shown = {"": bars.add_task("starting Prefect and Dask", label="", total=None)}

        def listen(label: str, doing: str, share: float, outcome: "Outcome | None") -> None:
            bars.update(shown[""], visible=False)
            if label not in shown:
                shown[label] = bars.add_task(doing, label=label, total=1)
            bars.update(shown[label], description=doing, completed=share, visible=share < 1)
            outcomes.extend([outcome] if outcome else [])

        token = listener.set(listen)
        try:
            yield outcomes
        finally:
            listener.reset(token)
