"""Keys and passwords come from the environment. Everywhere else they are written as ${NAME}."""

import logging
import os
import re
from collections.abc import Callable
from urllib.parse import quote

from tidemend.errors import TidemendError

VARIABLE = re.compile(r"\$\{(\w+)\}")
_given: dict[str, str] = {}  # what stands for each value that has been taken, in each form that it may come back in


def filled_in(text: str, escape: Callable[[str], str] = str) -> str:
    """With the value of each ${NAME}. From then on `masked` hides that value."""

    def value_of(match: re.Match[str]) -> str:
        if not (value := os.environ.get(match[1], "").strip()):
            raise TidemendError(f"the variable {match[1]} is not set")
        _given.update(dict.fromkeys([value, quote(value), quote(value, safe="")], match[0]))
        return escape(value)

    return VARIABLE.sub(value_of, text)


def masked(text: str) -> str:
    for value in sorted(_given, key=len, reverse=True):
        text = text.replace(value, _given[value])
    return text


def mask_log(record: logging.LogRecord) -> bool:
    """A filter for a library's logger."""
    record.msg, record.args = masked(record.getMessage()), None
    return True
