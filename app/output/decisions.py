"""What was decided in reading a file, in a line or two."""

from labelweave.core import Dataset, Table, is_missing, listed
from labelweave.core.data.leaks import left_out_remarks

_SPELLINGS = {",": "decimal commas (--decimal)", "dmy": "day first (--dates)", "mdy": "month first (--dates)"}


def decision_lines(data: Dataset) -> list[str]:
    """The labels and the rows; the columns that were read in a special way; and each column left out."""
    lines = [
        " ".join(_on_labels(data) + _on_rows(data)),
        _on_hierarchy(data),
        " ".join(_on_columns(data.table)),
    ]
    return [line for line in lines if line] + left_out_remarks(data.table)


def _on_labels(data: Dataset) -> list[str]:
    decisions = data.table.decisions
    found = [f"This is an export of {decisions.export}."] if decisions.export else []
    if decisions.labels is None:
        return found
    meanings = ("no tag", "an unlabelled row") if data.labels.from_tags else ("no", "unknown")
    return [
        *found,
        *decisions.labels.sentences(),
        f"A blank means {meanings[not data.blank_is_none]} (--blank).",
    ]


def _on_hierarchy(data: Dataset) -> str:
    if data.found_labels is None or data.labels.hierarchy is None:
        return ""
    hierarchy = data.labels.hierarchy.among(data.labels.names)
    tops = [name for name, parents in zip(hierarchy.names, hierarchy.parents_of) if not parents]
    shared = sum(len(parents) > 1 for parents in hierarchy.parents_of)
    several = f", in which {shared:,} {'has' if shared == 1 else 'have'} several parents" if shared else ""
    return (
        f"The labels form a hierarchy of {hierarchy.depth} levels{several}. At the top: {listed(tops, 6)}. "
        "A label implies its ancestors, and never scores above them."
    )


def _on_rows(data: Dataset) -> list[str]:
    decisions, found = data.table.decisions, []
    if data.merged_rows is not None:
        found.append(
            f"{len(data.merged_rows):,} rows were merged into {len(data.table):,} by {decisions.merged_by!r} "
            "(--merge-by)."
        )
    if decisions.grouped_by and data.table.groups is not None:
        found.append(f"Rows that share their {decisions.grouped_by!r} are held out together (--groups).")
    return found


def _on_columns(table: Table) -> list[str]:
    ways: dict[str, list[str]] = {}
    for name, form in table.decisions.forms:
        if way := _way_of(table, name, form):
            ways.setdefault(way, []).append(name)
    for name, spelling in table.spellings.items():
        if spelling in _SPELLINGS:
            ways.setdefault(f"with {_SPELLINGS[spelling]}", []).append(name)
    if carried := [name for name in table.decisions.carried if table.roles[name] == "category"]:
        ways["as categories, having few values"] = carried
    ignored = [name for name in table.with_role("ignore") if name not in table.left_out]
    as_text = [name for name in ignored if table.cells[name].dtype == object]
    empty = [name for name in as_text if all(cell == "[]" or is_missing(cell) for cell in table.cells[name])]
    unused = {
        "an id": table.with_role("id"),
        "empty": empty,
        "ignored": [name for name in ignored if name not in empty],
    }
    read = [f"{listed(names, 4)} {way}" for way, names in ways.items()]
    left = [f"{listed(names, 50)} ({reason})" for reason, names in unused.items() if names]
    return [f"Read {'; '.join(read)}."] * bool(read) + [f"Not features (--role): {'; '.join(left)}."] * bool(
        left
    )


def _way_of(table: Table, name: str, form: str) -> str | None:
    role = table.roles.get(name)
    if role == "vector":
        return f"as vectors of {form} numbers"
    if role == "list":
        return "as lists of categories"
    family, _, unit = form.partition(":")
    special = {"mixed": "as a number and its unit", "clock": "as seconds", "multiple": "as numbers"}
    return special.get(family, f"as numbers in {unit}") if role == "number" else None
