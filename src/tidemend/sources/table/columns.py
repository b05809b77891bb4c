"""Find a column that a setting names."""

from tidemend.errors import TidemendError
from tidemend.sources.table.stamps import plain


class NoLayout(TidemendError):
    """Cut this way, the lines are no time-and-level table."""


def column_of(names: list[str], wanted: str, setting: str) -> int:
    """The index of a column that is given by name, or by number from 1. `setting` is named in a refusal."""
    for same in (lambda name: name == wanted, lambda name: plain(name) == plain(wanted.strip())):
        matches = [c for c, name in enumerate(names) if same(name)]
        if len(matches) == 1:
            return matches[0]
    if wanted.isdigit() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    known = ", ".join(repr(name) for name in names if name) or f"1 to {len(names)}"
    raise NoLayout(f"{setting} names {wanted!r}, which is not exactly one of its columns: {known}")
