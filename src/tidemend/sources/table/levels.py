"""Turn cells into numbers, and tell which are blank or marked."""

import re
import unicodedata
from functools import lru_cache

import numpy as np

from tidemend.errors import TidemendError
from tidemend.records.arrays import Array

_NUMBER = re.compile(r"([+-]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?)(?:(m|cm|mm|ft)|(?P<mark>[A-Z]))?")
_TIDY = str.maketrans({"\u2212": "-", "\u2013": "-", " ": "", "'": "", "\u2019": ""})
_BLANK = re.compile(r"(?i)|nan|-?inf|n/?a|n\.?/?d\.?|#n/[ad]|null|none|missing|mm?|[-*/?.]+")
_REMEMBERED_CELLS = 2**13  # a layout is worked out from the same few, again and again
_RARE_SHARE = 0.04  # where trailing zeros are left out, one value in a hundred is two digits short


@lru_cache(_REMEMBERED_CELLS)
def _number(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).translate(_TIDY))


@lru_cache(_REMEMBERED_CELLS)
def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(cell))


def is_marked(cell: str) -> bool:
    """Whether a capital letter follows its number."""
    return bool((match := _number(cell)) and match["mark"])


def is_number(cell: str) -> bool:
    return bool(_number(cell))


def to_numbers(cells: list[str], *, units: str | None, decimal: str | None) -> Array:
    """The values of a column's distinct cells, NaN where one is no number in those units."""
    matches = [None if is_blank(cell) else _number(cell) for cell in cells]
    texts = [match[1] if match and match[2] in (None, units) else "" for match in matches]
    marked = [text for text in texts if "," in text or "." in text]
    if (
        not decimal
        and units in ("mm", "cm")
        and marked
        and all(re.fullmatch(r"-?[1-9]\d?[.,]\d{3}", t) and not t.endswith("32.767") for t in marked)
    ):
        raise TidemendError(
            f"{marked[0]} {units} may have a decimal mark or a thousands mark. Set `decimal` (--decimal) to '.' or ','"
        )
    return np.array([_value(text, decimal) for text in texts], float)


@lru_cache(_REMEMBERED_CELLS)
def _value(text: str, decimal: str | None) -> float:
    mark = decimal or ("," if text.rfind(",") > text.rfind(".") else ".")
    thousands = "." if mark == "," else ","
    if not text or text.count(mark) > 1 or re.search(rf"[{thousands}](?!\d{{3}}(\D|$))", text):
        return np.nan
    value = float(text.replace(thousands, "").replace(mark, "."))
    return value if np.isfinite(value) else np.nan


def is_cut_short(cells: list[str], values: Array) -> bool:
    """Whether the last of a column's latest `cells`, which ends a file without a line's end, has lost digits."""
    decimals = np.array([len(re.sub(r"^[^.,]*[.,]?", "", cell)) for cell in cells])
    if decimals.any():
        return bool(np.mean(decimals[:-1] <= decimals[-1]) < _RARE_SHARE)
    jump, usual = abs(values[-1] - values[-2]), np.nanmax(np.abs(np.diff(values[:-1])), initial=0)
    return bool(len(cells[-1]) < len(cells[-2]) and jump > usual)
