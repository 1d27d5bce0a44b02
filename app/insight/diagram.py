"""A drawing of a chain's links, or of a label graph."""

from pathlib import Path
from typing import Any

import numpy as np

from labelweave.app.output.figures import drawing, new_figure, render
from labelweave.core import LabelweaveError, atomic_write


def draw_labels(summary: dict[str, Any], path: str) -> None:
    """Labels stand on a circle, clockwise from the top; in a chain, in its order."""
    kind = Path(path).suffix.lower()[1:]
    if kind not in ("svg", "png", "pdf"):
        raise LabelweaveError(f"{path}: a plot must end in .svg, .png or .pdf")
    if "order" in summary:
        names, title, arrow = summary["order"], "The chain's order and links", "-|>"
        edges = [(parent, child, 0.5) for child, parents in summary["links"].items() for parent in parents]
    elif "label_graph" in summary:
        names, title, arrow = list(summary["label_graph"]), "Each label's strongest ties", "-"
        pairs = {
            (min(a, b), max(a, b)): w for a, ties in summary["label_graph"].items() for b, w in ties.items()
        }
        edges = [(a, b, weight) for (a, b), weight in pairs.items()]
    else:
        raise LabelweaveError("this model has neither a chain nor a label graph to draw")
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(names)) / len(names)
    places = dict(zip(names, np.column_stack([np.cos(angles), np.sin(angles)])))
    with drawing():
        size = float(np.clip(len(names) / 8, 6, 24))
        figure = new_figure(size, size)
        axes = figure.subplots()
        for start, end, weight in edges[:3000]:
            style = {
                "arrowstyle": arrow,
                "color": "C0",
                "alpha": 0.6,
                "lw": 0.3 + 2.5 * weight,
                "shrinkA": 5,
                "shrinkB": 5,
            }
            axes.annotate("", places[end], places[start], arrowprops=style).set_in_layout(False)
        for number, (name, angle) in enumerate(zip(names, np.degrees(angles)), 1):
            left = places[name][0] < -1e-9
            axes.plot(*places[name], "o", color="black", markersize=5)
            axes.text(
                *1.05 * places[name],
                (f"{number}. " if arrow != "-" else "") + name[:40],
                rotation=angle + 180 * left,
                rotation_mode="anchor",
                ha="right" if left else "left",
                va="center",
            )
        axes.set(xlim=(-1.7, 1.7), ylim=(-1.7, 1.7), aspect="equal", title=title)
        axes.axis("off")
        with atomic_write(path) as stream:
            stream.write(render(figure, kind))
