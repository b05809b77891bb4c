"""Read a catalog from its YAML file."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from tidemend.catalog.entries import Catalog
from tidemend.catalog.fields import explain
from tidemend.errors import TidemendError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Refuse a repeated key. YAML would keep the last, and so lose a station that was pasted twice."""
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _decimal(loader: _Loader, node: yaml.ScalarNode) -> int:
    """YAML 1.1 reads 057 as octal, and UHSLC's ids are written with leading zeros."""
    return int(node.value) if node.value.isdigit() else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _decimal)


def load_catalog(path: Path) -> Catalog:
    try:
        with path.open("rb") as file:
            return Catalog.model_validate(yaml.load(file, _Loader) or {})
    except OSError as error:
        raise TidemendError(f"cannot read the catalog {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise TidemendError(f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        raise TidemendError(f"{path}: {explain(error)}") from error
