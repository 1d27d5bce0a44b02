"""Matplotlib figures that leave its global state alone, and show names as typed."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from labelweave.core import import_extra

_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "labelweave",
    "pdf.fonttype": 42,  # TrueType. Publishers refuse the default, Type 3.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def drawing() -> Iterator[None]:
    """Create and render figures within this."""
    with import_extra("matplotlib", "plots").rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # In SVG, the viewer's fonts draw the text.
        yield


def new_figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure", "plots").Figure((width, height), layout="constrained")


def render(figure: Any, kind: str) -> bytes:
    """`kind` is svg, pdf or png."""
    buffer = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    figure.savefig(buffer, format=kind, dpi=150, metadata=undated)
    return buffer.getvalue()
