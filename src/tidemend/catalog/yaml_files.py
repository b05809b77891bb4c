"""Read the YAML files that people write."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from tidemend.errors import TidemendError

MOST_BYTES = 2 * 10**6  # a station takes about 200
MOST_VALUES = 10**6  # with each alias counted as all that it stands for
MOST_DEPTH = 30


class _Loader(yaml.SafeLoader):
    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        self._depth = 0
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """Refuse what would take for ever to build: a few aliases of aliases can stand for billions of values."""
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"it is nested over {MOST_DEPTH} deep, the limit for a catalog")
        is_alias = self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            self._sizes[node] = 1 + sum(self._sizes[child] for child in _children(node))
        if self._sizes.get(node, MOST_VALUES + 1) > MOST_VALUES:  # an alias within its own anchor has no size yet
            raise yaml.MarkedYAMLError(problem=f"it stands for over {MOST_VALUES:,} values, the limit for a catalog")
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except ValueError as error:  # as from a date that does not exist
            raise yaml.MarkedYAMLError(problem=f"{node.value}: {error}", problem_mark=node.start_mark) from error

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Refuse a repeated key. YAML would keep the last, and so lose a station that was pasted twice."""
        _join_corrections(node)
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _join_corrections(node: yaml.MappingNode) -> None:
    """Each block of them adds to the station's corrections. One pasted twice counts once."""
    blocks = [pair for pair in node.value if pair[0].value == "corrections"]
    is_list_or_empty = [isinstance(block, yaml.SequenceNode) or block.value == "" for _, block in blocks]
    if len(blocks) > 1 and all(is_list_or_empty):
        entries = {yaml.serialize(entry): entry for _, block in blocks for entry in block.value}
        joined = yaml.SequenceNode(yaml.SafeLoader.DEFAULT_SEQUENCE_TAG, list(entries.values()))
        node.value = [*(pair for pair in node.value if pair not in blocks), (blocks[0][0], joined)]


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _decimal(loader: _Loader, node: yaml.ScalarNode) -> int:
    """YAML 1.1 reads 057 as octal, and UHSLC's ids are written with leading zeros."""
    return int(node.value) if node.value.isdigit() else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _decimal)


def read_text(path: Path, what: str, most_bytes: int = MOST_BYTES) -> bytes:
    """`what` names the kind of file, for the messages."""
    try:
        with path.open("rb") as file:
            text = file.read(most_bytes + 1)
    except OSError as error:
        raise TidemendError(f"cannot read the {what} {path}: {error.strerror}") from error
    if len(text) > most_bytes:
        raise TidemendError(f"{path} holds over {most_bytes / 1e6:g} MB, the limit for a {what}")
    return text


def parse(text: bytes, path: Path) -> Any:
    try:
        return _Loader(text).get_single_data()
    except yaml.YAMLError as error:
        raise TidemendError(f"{path} is not valid YAML: {error}") from error
