"""The templates, and the filters that they write numbers and times with."""

import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tidemend.records.datum_notes import datum_note
from tidemend.records.findings import catalog_line


def number(value: float | None, spec: str = ",.0f", factor: float = 1) -> str:
    return "–" if value is None or math.isnan(value) else format(value * factor, spec).replace("-", "−")


def duration(hours: float) -> str:
    return f"{hours:.0f}\u00a0h" if hours < 72 else f"{hours / 24:,.0f}\u00a0days"


def moment(time: object) -> str:
    return str(time or "")[:16].replace("T", " ")


_TEMPLATES = Environment(
    loader=PackageLoader("tidemend.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS: dict[str, Any] = {
    "number": number,
    "mm": lambda metres, spec=",.0f": number(metres, spec, 1000),
    "percent": lambda share, digits=0: number(share, f".{digits}%"),
    "duration": duration,
    "moment": moment,
    "datum_note": datum_note,
    "catalog_line": catalog_line,
    "words": lambda name: str(name).replace("_", " "),
}
_TEMPLATES.filters |= _FILTERS


@cache
def _bundled(name: str) -> Markup:
    """A file of the plotting library. It is no template, though parts of it look like one."""
    return Markup((files("tidemend.report") / "templates" / "uplot" / name).read_text(encoding="utf-8"))


_TEMPLATES.globals["bundled"] = _bundled


def render(template: str, content: Mapping[str, Any]) -> str:
    return _TEMPLATES.get_template(template).render(content)
