"""Send a message when something starts or stops being wrong, and not again on the nights between."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from tidemend.disk import write_atomically
from tidemend.environment import filled_in
from tidemend.errors import TidemendError
from tidemend.records.text import printable
from tidemend.report.morning import Morning
from tidemend.store.health import Health

_MOST_LINES, _MOST_LINE_LENGTH = 15, 300
_OVER = {"failed": "runs again", "silent": "is no longer silent", "faulty": "is no longer faulty"}


def alert(store: Path, catalog: str, addresses: Sequence[str], network: Sequence[Health]) -> list[str]:
    """Tell each address of the `catalog` what it has not been told. Gives a warning for each that was not reached.

    What an address has missed, it gets the next time. The addresses hold passwords, so they are known only by number.
    """
    if not addresses:
        return []
    wrong = sorted(f"{kind} {each.status.id}" for each in network for kind in each.status.troubles)
    path, warnings = store / "runs" / "told.json", []
    with FileLock(path.with_suffix(".lock")):
        told: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            told = json.loads(path.read_bytes())
        for number, address in enumerate(addresses, 1):
            known = told.get(key := f"{catalog} {number}", [])
            if known == wrong:
                continue
            try:
                _send(address, Morning(network).verdict, _news(network, known, wrong))
                told[key] = wrong
            except TidemendError as error:
                warnings.append(f"no alert went to address {number} of `notify`: {error}")
        write_atomically(path, json.dumps(told))
    return warnings


def _news(network: Sequence[Health], known: Sequence[str], wrong: Sequence[str]) -> str:
    lines = []
    for matter in Morning(network).matters:
        if entries := [each for each in matter.entries if f"{matter.kind} {each.status.id}" not in known]:
            lines.append(str(replace(matter, entries=entries)))
    retired = {each.status.id for each in network if each.status.outcome == "retired"}
    for kind, name in (each.split() for each in known if each not in wrong):
        if not any(each.endswith(f" {name}") and each not in known for each in wrong):  # or it has only changed
            lines.append(f"{name} {'is retired' if name in retired else _OVER[kind]}")
    more = [f"and {len(lines) - _MOST_LINES} more: see `tidemend status`"] * (len(lines) > _MOST_LINES)
    return "\n".join([*(printable(line[:_MOST_LINE_LENGTH]) for line in lines[:_MOST_LINES]), *more])


def _send(address: str, title: str, body: str) -> None:
    import apprise

    service = apprise.Apprise()
    if not service.add(filled_in(address)):
        raise TidemendError("it is no URL that Apprise knows")
    if not service.notify(title=f"tidemend: {title}", body=body, body_format=apprise.NotifyFormat.TEXT):
        raise TidemendError("the service did not take the message")
