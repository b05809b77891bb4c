"""The look that all plots share."""

import base64
import io
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

OBSERVED, FILLED, SUSPECT, REJECTED, MUTED = "#1f5f99", "#d9730d", "#8e44ad", "#c0392b", "#8a949e"
SERIES_COLOURS = (FILLED, OBSERVED, "#2e8b57", SUSPECT, MUTED)
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # finding a place for it would lay the ticks out again
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ec",
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "date.converter": "concise",
    "svg.fonttype": "none",
    "svg.hashsalt": "tidemend",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
}


def style() -> Any:
    return mpl.rc_context(_STYLE)


def figure(height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """A page-wide figure with fixed margins: an automatic layout would draw everything twice."""
    canvas = Figure(figsize=(9.5, height))
    margins = {
        "left": 0.075,
        "right": 0.985,
        "top": 1 - 0.3 / height,
        "bottom": 0.48 / height,
        "hspace": 0.85 * rows / height,
        "wspace": 0.25,
    }
    return canvas, canvas.subplots(rows, columns, gridspec_kw=margins, **options)


def embedded(canvas: Figure) -> str:
    """The figure as the source of an <img>."""
    buffer = io.BytesIO()
    canvas.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
