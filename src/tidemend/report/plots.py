"""A page's plots, each of which is taken from the last page if what it is drawn from is the same."""

import hashlib
import io
import json
import pickle
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVarTuple

import matplotlib as mpl
import xarray as xr

from tidemend.report.figures import style

_Inputs = TypeVarTuple("_Inputs")

_IMAGE = re.compile(rb'<img src="([^"]*)"')
_INDEX = re.compile(rb'<script id="plots" type="application/json">([^<]*)</script>')


class Plots:
    """The page must carry the `index`, which gives the digest of each image by that of its inputs."""

    def __init__(self, last_page: Path) -> None:
        self.index: dict[str, str | None] = {}
        self._drawn = _images_on(last_page)

    def draw(self, function: Callable[[*_Inputs], str | None], *inputs: *_Inputs) -> str | None:
        """The source of an <img>, or None. The `function` must depend on nothing but its `inputs`."""
        key = _key(function, inputs)
        if key not in self._drawn:
            with style():
                self._drawn[key] = function(*inputs)
        image = self._drawn[key]
        self.index[key] = image and _digest(image.encode())
        return image


def _images_on(page: Path) -> dict[str, str | None]:
    """By key. One that has been damaged no longer has the digest that the index gives, and is left out."""
    try:
        text = page.read_bytes()
        [listed] = _INDEX.findall(text)
        index = json.loads(listed)
    except (OSError, ValueError):
        return {}
    images = {_digest(image): image.decode(errors="replace") for image in _IMAGE.findall(text)}
    return {key: images.get(digest) for key, digest in index.items() if digest in images or digest is None}


def _key(function: Callable[..., str | None], inputs: tuple[Any, ...]) -> str:
    """The inputs are pickled only to be hashed, and no pickle is ever loaded."""
    pickled = io.BytesIO()
    pickler = _Pickler(pickled)
    pickler.fast = True  # equal values then give equal bytes, whether or not they are one object
    pickler.dump((_software(), function, inputs))
    return _digest(pickled.getvalue())


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A Dataset holds a set, whose order differs from process to process."""
        if not isinstance(value, xr.Dataset):
            return NotImplemented
        variables = {name: (each.dims, each.values, each.attrs) for name, each in value.variables.items()}
        return xr.Dataset, (variables, None, value.attrs)


@cache
def _software() -> str:
    """Other code may draw the same inputs otherwise."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return _digest(b"".join([mpl.__version__.encode(), *(path.read_bytes() for path in sources)]))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
