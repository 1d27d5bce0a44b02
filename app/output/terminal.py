"""Aligned tables, summaries and progress for a terminal."""

import json
import unicodedata
from collections.abc import Sequence
from typing import Any


def printable(text: str) -> str:
    """Users' text must not move the cursor or break a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


def number(value: Any) -> str:
    if isinstance(value, float):
        return "n/a" if value != value else f"{value:.4f}" if abs(value) < 100 else f"{value:,.2f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)


def aligned(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Columns of numbers are set flush right."""
    lines = [[printable(number(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(_width(line[j]) for line in lines) for j in range(len(header))]
    right = [all(isinstance(row[j], int | float) for row in rows) for j in range(len(header))]

    def padded(text: str, j: int) -> str:
        gap = " " * (widths[j] - _width(text))
        return gap + text if right[j] else text + gap

    return "\n".join("  ".join(map(padded, line, range(len(header)))).rstrip() for line in lines)


def keyed_table(title: str, rows: dict[str, dict[str, Any]]) -> str:
    """From rows that all have the same keys."""
    keys = list(next(iter(rows.values())))
    return aligned(
        [title, *(key.replace("_", " ") for key in keys)],
        [[name, *row.values()] for name, row in rows.items()],
    )


def _inline(value: Any) -> str:
    if not isinstance(value, list | dict):
        return printable(number(value))
    items = (
        [f"{key} ({number(item)})" for key, item in value.items()]
        if isinstance(value, dict)
        else list(map(number, value))
    )
    return (
        printable(", ".join(items[:12]) + (f", ... ({len(items):,} in all)" if items[12:] else "")) or "none"
    )


def outline(summary: dict[str, Any]) -> str:
    """Plain data, as a model's summary gives it."""
    parts = []
    for key, value in summary.items():
        title = key.replace("_", " ")
        if isinstance(value, dict) and value:
            shapes = {tuple(item) if isinstance(item, dict) else () for item in value.values()}
            if len(shapes) == 1 and shapes != {()}:
                parts.append(f"\n{keyed_table(title, value)}\n")
            else:
                parts.append(
                    f"\n{aligned([title, ''], [[f'  {name}', _inline(item)] for name, item in value.items()])}\n"
                )
        elif key == "remarks":
            parts += [f"note: {remark}" for remark in value]
        else:
            parts.append(f"{title}: {printable(', '.join(value)) if key == 'order' else _inline(value)}")
    return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")


def print_json(value: Any) -> None:
    """An undefined figure is null, since JSON has no NaN."""
    print(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=2))
