"""Turn JSON or XML into the lines of a table."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from tidemend.errors import TidemendError
from tidemend.sources.contained import read_contained
from tidemend.sources.files import InputFile
from tidemend.sources.tree_records import as_lines

MOST_BYTES = 100 * 10**6  # about a million records
_BETWEEN_JSON_LINES = re.compile(r"\}[ \t]*[\r\n]\s*\{")


def is_json(file: InputFile) -> bool:
    """Also after a line that JSON does not allow, so that the refusal can name it."""
    return bool(re.match(r'\s*((//|#|`).*\s+)?(\{\s*["}]|\[\s*[]{[])', file.head))


def is_xml(file: InputFile) -> bool:
    is_page = re.search(r"(?i)<((!doctype )?html|t[dh])[\s>]", file.head)
    return bool(re.match(r"\s*<[?!\w]", file.head) and re.search(r"</|/>|<!ENTITY", file.head) and not is_page)


def check_tree_size(file: InputFile) -> None:
    if len(file.data) > MOST_BYTES:
        raise TidemendError(f"it holds over {MOST_BYTES / 1e6:g} MB, the limit for JSON or XML: split it by years")


def read_tree(file: InputFile, encoding: str | None) -> list[str]:
    """The names of the columns, and then a line for each record, with tabs between cells."""
    check_tree_size(file)
    parse, kind = (_from_json, "JSON file") if is_json(file) else (_from_xml, "XML file")
    return read_contained(partial(_lines, parse, file.text(encoding).strip()), kind)


def _lines(parse: Callable[[str], Any], text: str) -> list[str]:
    return as_lines(parse(text))


def _from_json(text: str) -> Any:
    """One value, or one on each line. Numbers keep their spelling."""
    values, count = _BETWEEN_JSON_LINES.subn("},\n{", text)
    return json.loads(f"[{values}]" if count else text, parse_float=str, parse_int=str, parse_constant=str)


def _from_xml(text: str) -> Any:
    from lxml import etree

    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, remove_comments=True, remove_pis=True, remove_blank_text=True
    )
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from None
        raise
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise TidemendError("it declares XML entities, which are not read")
    counts = (Counter(child.tag for child in parent) for parent in root.iter() if len(parent) > 1)
    repeated = {tag for count in counts for tag in count if count[tag] > 1}
    return _as_json(root, repeated)


def _as_json(element: Any, repeated: set[str]) -> dict[str, Any] | str:
    """Elements whose tag is `repeated` anywhere are a list, also where one stands alone. It empties the element."""
    text = (element.text or "").strip()
    if not (len(element) or element.attrib or element.tag in repeated):
        return text
    fields: dict[str, Any] = {_local(name): value for name, value in element.items()}
    lists = defaultdict(list)
    for child in element.iterchildren("*"):
        if child.tag in repeated:
            lists[_local(child.tag)].append(_as_json(child, repeated))
        else:
            fields[_local(child.tag)] = _as_json(child, repeated)
    element.clear()
    if text:
        fields[_local(element.tag) if element.tag in repeated else ""] = text
    return fields | lists


@cache
def _local(name: str) -> str:
    """Without its namespace."""
    return name.rpartition("}")[2]
