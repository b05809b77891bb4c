"""Find the records among nested objects and lists, and lay them out as a table.

The rows are the records of the longest list that has times, and of any other list with the same fields. The fields of
what encloses a record, such as a station's code or a series' unit, follow as further columns.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from tidemend.errors import TidemendError
from tidemend.sources.contained import cell_text
from tidemend.sources.files import check_size
from tidemend.sources.table.cells import MOST_COLUMNS

Fields = dict[str, str]  # by their paths, with dots between the keys

_LIST_COLUMN = "list"  # names the list that a record is in
_LONGEST_ENCLOSING_TEXT = 100  # a longer one is prose
_TIME = re.compile(r"\d[-/:]\d|^\d{8}")
_WEIGHT_WITHOUT_TIMES = 0.1  # of a record, such as a reading's flag, unless its time is a plain number
_NEEDS_TWO_KEYS = re.compile(r"(?i)(?<!properties)\.(id|code|key|name)$|predict|forecast")  # as unit.code does
_HEADINGS = ("columns", "columnNames")  # of records that are lists, as pandas, KiWIS and ERDDAP write them


@dataclass(frozen=True)
class _List:
    records: list[Fields]
    around: Fields

    @property
    def weight(self) -> float:
        has_times = any(map(_TIME.search, self.records[0].values()))
        return len(self.records) * (1 if has_times else _WEIGHT_WITHOUT_TIMES)


def as_lines(tree: Any) -> list[str]:
    """The names of the columns, and then a line for each record, with tabs between cells."""
    found: dict[str, list[_List]] = defaultdict(list)
    outermost = _gather("", {"": tree}, {}, found)
    if not found:
        start = ", ".join(f"{path}: {text}" for path, text in outermost.items())
        raise TidemendError(f"it holds no list of records, only this: {start[: 2 * _LONGEST_ENCLOSING_TEXT]}")
    main = max(found.values(), key=lambda lists: sum(each.weight for each in lists))
    usual = main[0].records[0].keys()
    chosen = [lists for lists in found.values() if lists is main or len(lists[0].records[0].keys() & usual) > 1]
    return _table([each for lists in chosen for each in lists])


def _table(lists: list[_List]) -> list[str]:
    own = list(dict.fromkeys(path for each in lists for record in each.records for path in record))
    around = list(dict.fromkeys(path for each in lists for path in each.around))
    if len(own + around) > MOST_COLUMNS:
        raise TidemendError(f"its records have over {MOST_COLUMNS:,} fields, the limit for a table")
    names = _names(own, taken=[])
    names += _names(around, taken=names)
    lines, size = ["\t".join(names)], 0
    for each in lists:
        ending = [each.around.get(path, "") for path in around]
        size += len(each.records) * (len(names) + sum(map(len, ending)))
        check_size("it", size)
        lines += ["\t".join([*(record.get(path, "") for path in own), *ending]) for record in each.records]
    return lines


def _names(paths: list[str], taken: list[str]) -> list[str]:
    """A field goes by the end of its path, unless that would fit another field too."""
    ends = [".".join(path.split(".")[-2 if _NEEDS_TWO_KEYS.search(path) else -1 :]) for path in paths]
    counts = Counter(ends + taken)
    return [cell_text(path if counts[end] > 1 else end) for path, end in zip(paths, ends, strict=True)]


def _gather(place: str, record: dict[str, Any], around: Fields, found: dict[str, list[_List]]) -> Fields:
    """Give the fields of a record at that `place`, and add the lists of records within it to those `found`."""
    fields: Fields = {}
    lists: dict[str, list[dict[str, Any]]] = {}
    _flatten("", record, fields, lists)
    for path, records in lists.items():
        inner = _joined(place, path)
        brief = {_joined(place, key): text for key, text in fields.items() if len(text) <= _LONGEST_ENCLOSING_TEXT}
        enclosing = around | brief | {_LIST_COLUMN: inner}
        found[inner].append(_List([_gather(inner, each, enclosing, found) for each in records], enclosing))
    return fields


def _flatten(place: str, node: dict[str, Any], fields: Fields, lists: dict[str, list[dict[str, Any]]]) -> None:
    """Sort what an object holds into single `fields`, and `lists` of records."""
    arrays = {}
    indexed: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in node.items():
        path = _joined(place, key)
        if isinstance(value, dict) and len(value) > 1 and all(index[:1].isdigit() for index in value):
            for index, item in value.items():  # its keys are times, or the numbers of rows
                indexed[index][key or "value"] = item
        elif isinstance(value, dict):
            _flatten(path, value, fields, lists)
        elif not isinstance(value, list):
            fields[path] = "" if value is None else cell_text(value)
        elif any(isinstance(item, dict) for item in value):
            lists[path] = [item for item in value if isinstance(item, dict)]
        elif any(isinstance(item, list) for item in value):
            lists[path] = _named_rows(node, [item for item in value if isinstance(item, list)])
        elif key == "coordinates":  # of GeoJSON
            fields |= zip(("longitude", "latitude"), map(cell_text, value), strict=False)
        elif value and key not in (*_HEADINGS, "columnTypes", "columnUnits"):
            arrays[key] = value
    if indexed:
        lists[place] = [{"index": index} | record for index, record in indexed.items()]
    elif len(arrays) > 1 and len(set(map(len, arrays.values()))) == 1:  # each is a column
        lists[place] = [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]
    elif arrays:
        fields |= {_joined(place, key): cell_text(",".join(map(str, value))) for key, value in arrays.items()}


def _named_rows(node: dict[str, Any], rows: list[list[Any]]) -> list[dict[str, Any]]:
    """Records from lists, by the names that stand beside them in the `node`, or else by numbers."""
    names = next((node[key] for key in _HEADINGS if key in node), range(1, len(rows[0]) + 1))
    names = names.split(",") if isinstance(names, str) else list(map(str, names))
    units = node.get("columnUnits") or [None] * len(names)
    names = [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)]
    records = [dict(zip(names, row, strict=False)) for row in rows]
    if isinstance(node.get("index"), list):  # of pandas
        return [{"index": index} | record for index, record in zip(node["index"], records, strict=True)]
    return records


def _joined(place: str, key: str) -> str:
    return f"{place}.{key}" if place and key else place or key
