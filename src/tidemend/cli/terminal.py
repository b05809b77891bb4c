"""Progress bars and tables. Users' text is never taken for markup, nor for commands to the terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from tidemend.records.text import printable
from tidemend.stages.progress import WHOLE_RUN, listener

_REDIRECTED_WIDTH = 200  # a log has no edge to fold at


def say(text: object, *, is_error: bool = False) -> None:
    print(printable(text), file=sys.stderr if is_error else sys.stdout, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*("" if cell is None else printable(cell) for cell in row))
    if not console.is_terminal:
        console.width = _REDIRECTED_WIDTH
    console.print(table)


@contextmanager
def progress_bars(at_first: str, *, logs_pace: bool = False) -> Iterator[None]:
    """Show a bar for each entry in hand, and a line for each that ends: in a log always, and else if it failed.

    A run of several entries has a bar of its own, with the time left. If it `logs_pace`, a log gets that too.
    """
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.fields[label]}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=2
    ) as bars:
        starting = bars.add_task(at_first, label="", total=None)
        shown = {WHOLE_RUN: bars.add_task("", label="", total=1, visible=False)}

        def listen(label: str, doing: str, share: float) -> None:
            if label == WHOLE_RUN:
                if logs_pace and not console.is_terminal:
                    say(doing)
            elif share == 1 and (not console.is_terminal or doing.startswith("failed")):
                say(f"{label}: {doing}")
            doing = printable(doing)
            bars.update(starting, visible=False)
            if label not in shown:
                shown[label] = bars.add_task(doing, label=label, total=1)
            bars.update(shown[label], description=doing, completed=share, visible=share < 1)

        token = listener.set(listen)
        try:
            yield
        finally:
            listener.reset(token)
