"""A line chart as inline SVG, so that a report needs no library."""

from collections.abc import Callable, Sequence
from html import escape

Point = tuple[float, float]
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 640, 260, 52, 24, 24, 46


def line_chart(
    points: Sequence[Point],
    ticks: Sequence[float],
    titles: tuple[str, str],
    formats: tuple[Callable[[float], str], Callable[[float], str]],
    marked: Point,
) -> str:
    """The vertical axis runs from 0 to 1, and the other from the first to the last of `ticks`."""

    def x(value: float) -> float:
        return round(_LEFT + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (_WIDTH - _LEFT - _RIGHT), 1)

    def y(value: float) -> float:
        return round(_HEIGHT - _BOTTOM - value * (_HEIGHT - _TOP - _BOTTOM), 1)

    def text(left: float, top: float, anchor: str, words: str, style: str = "") -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}" class="{style}">{escape(words)}</text>'

    parts = [
        text(0, 10, "start", titles[1]),
        text(x((ticks[0] + ticks[-1]) / 2), _HEIGHT - 6, "middle", titles[0]),
    ]
    for level in 0, 0.25, 0.5, 0.75, 1:
        parts.append(f'<path class="rule" d="M{_LEFT} {y(level)}H{_WIDTH - _RIGHT}"/>')
        parts.append(text(_LEFT - 8, y(level) + 4, "end", formats[1](level)))
    parts += [text(x(tick), y(0) + 18, "middle", formats[0](tick)) for tick in ticks]
    parts.append(f'<polyline points="{" ".join(f"{x(a)},{y(b)}" for a, b in points)}"/>')
    parts.append(f'<circle cx="{x(marked[0])}" cy="{y(marked[1])}" r="5"/>')
    parts.append(
        text(
            x(marked[0]) + 2,
            y(marked[1]) - 10,
            "start" if marked[0] < ticks[-1] else "middle",
            formats[1](marked[1]),
            "marked",
        )
    )
    title = escape(f"{titles[1]} by {titles[0]}")
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">{"".join(parts)}</svg>'
