"""Turn cells into numbers, and tell readings from sentinels and providers' marks."""

import re
import unicodedata

import numpy as np

from tidemend.catalog.fields import METRES_IN
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.spans import run_lengths

_NUMBER = re.compile(r"([+-]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?)(m|cm|mm|ft)?")
_TIDY = str.maketrans({"\u2212": "-", "\u2013": "-", " ": "", "'": "", "\u2019": ""})
# Blank in its usual spellings, or a value that BODC marks as improbable (M), null (N) or interpolated (T).
_NO_READING = re.compile(r"(?i:|nan|n/?a|n\.?/?d\.?|#n/[ad]|null|none|missing|[-*/?.]+)|[+-]?[\d.,]+ ?[MNT]")
_SENTINELS = [-32767, -32768, -32.767, -3276.7, -327.67, 32767, -99, -999, -9999, -99999, 9999, 99999, 999999]
_SENTINELS += [
    sign * value for sign in (1, -1) for value in (9.999, 99.9, 99.99, 99.999, 99.9999, 999.9, 999.99, 9999.9)
]
_RARE_SHARE = 0.04  # where trailing zeros are left out, one value in a hundred is two digits short


def _number(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).translate(_TIDY))


def is_blank(cell: str) -> bool:
    return bool(_NO_READING.fullmatch(cell))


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


def sentinels(values: Array, units: str) -> Array:
    """Which values, in time order, stand for "missing". −99 cm or 9999 mm is a level if the curve passes through it."""
    suspect = np.isin(values, _SENTINELS) | (np.isin(values, (99, 999)) & (values * METRES_IN[units] > 50))
    others = values[~suspect]
    if len(others) < 3 or not suspect.any():
        return suspect
    at = np.flatnonzero(suspect)
    expected = np.interp(at, np.flatnonzero(~suspect), others)
    lengths = run_lengths(suspect)[at]
    bend = np.percentile(np.abs(np.diff(others, 2)), 95) + 0.02 / METRES_IN[units]
    step = np.percentile(np.abs(np.diff(others)), 95) * ((at == 0) | (at == len(values) - 1))
    on_curve = np.abs(values[at] - expected) <= bend * np.minimum(lengths, 2) + step
    suspect[at[on_curve & (lengths <= 30)]] = False
    return suspect
