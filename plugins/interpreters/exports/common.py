"""What the exports of annotation tools have in common."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from labelweave.core import DataError, LabelweaveError, Table, cell_text, is_missing, text_column
from labelweave.plugins.interpreters.lists import declared_value, python_value

Answer = list[str] | None
"""The tags that one person gave one row, or None if they gave no answer."""


def values_of(table: Table, name: str) -> list[Any]:
    """Each cell's list or object, or else its text. None for a blank, and for a column that the table lacks."""
    if table.find(name) is None:
        return [None] * len(table)
    cells = table.texts(table.require(name)).tolist()
    return list(map(_value, cells))


def _value(cell: str) -> Any:
    value = declared_value(cell)
    return python_value(cell) or cell or None if value is None else value


def as_list(value: Any) -> list[Any]:
    """A data frame holds inner lists as arrays."""
    cell = cell_text(value) if not isinstance(value, list) else None
    return (
        value if cell is None else getattr(cell, "value", None) or ([value] if cell and cell != "[]" else [])
    )


def agreed(answers: Sequence[Answer]) -> Answer:
    """The tags that at least half of those who answered chose."""
    given = [answer for answer in answers if answer is not None]
    votes = Counter(tag for answer in given for tag in dict.fromkeys(answer))
    return [tag for tag, count in votes.items() if 2 * count >= len(given)] if given else None


def agreed_by_item(table: Table, column: str, answers: Sequence[Answer]) -> list[Answer]:
    """Where each person's answer is a row, every row of an item gets what they agree on."""
    keys = [row if is_missing(key) else key for row, key in enumerate(table.texts(column).tolist())]
    by_item = defaultdict(list)
    for key, answer in zip(keys, answers):
        by_item[key].append(answer)
    return [agreed(by_item[key]) for key in keys]


def without_prefixes(table: Table, *prefixes: str) -> Table:
    """`data.text` becomes `text`, as a plain file would call it, unless that name is taken."""
    names: dict[str, str] = {}
    for name in table.names:
        prefix, _, rest = name.partition(".")
        if prefix in prefixes and rest and table.find(rest) is None and rest not in names.values():
            names[name] = rest
    return table.renamed(names)


@contextmanager
def shaped_like(table: Table, tool: str) -> Iterator[None]:
    """Report cells of an unexpected shape as a fault of the file."""
    try:
        yield
    except LabelweaveError:
        raise
    except (AttributeError, TypeError, LookupError, ValueError, RecursionError) as error:
        raise DataError(
            f"{table.source}: it has the columns of an export of {tool}, but its answers are not written as "
            f"{tool} writes them ({type(error).__name__}: {error})"
        ) from None


def as_export(
    table: Table,
    tool: str,
    questions: Mapping[str, Sequence[Answer]],
    bookkeeping: Collection[str],
    merged_by: str | None = None,
) -> Table:
    """With a column of tags for each question. The only question, or the only one with several tags, is the labels."""
    several = [
        name for name, answers in questions.items() if any(answer and answer[1:] for answer in answers)
    ]
    candidates = several or list(questions)
    reasons = dict.fromkeys(
        (name for name in table.names if name in bookkeeping), "it is the tool's bookkeeping"
    )
    reasons |= dict.fromkeys(
        questions, "it holds answers, which rows to be tagged lack. --labels can name it"
    )
    table = table.with_cells({name: text_column(answers) for name, answers in questions.items()})
    return replace(
        table,
        roles={**table.roles, **dict.fromkeys(reasons, "ignore")},
        left_out={**table.left_out, **reasons},
        label_spec=candidates[0] if len(candidates) == 1 else table.label_spec,
        decisions=replace(table.decisions, export=tool, merged_by=merged_by),
    )
