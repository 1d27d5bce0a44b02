"""The reference for parts and settings, from their declarations."""

import inspect
from dataclasses import MISSING, fields
from itertools import groupby, takewhile
from typing import get_args

import yaml

from labelweave.core import (
    KINDS,
    Entry,
    Part,
    Protocol,
    Recipe,
    Settings,
    declarations,
    describe_type,
    filled,
)


def _first_paragraph(documented: type) -> str:
    # A dataclass without a docstring gets its signature as one.
    text = inspect.cleandoc(documented.__doc__ or "")
    return "" if text.startswith(f"{documented.__name__}(") else " ".join(text.split("\n\n")[0].split())


def purpose(entry: Entry) -> str:
    """A part's docstring, or the comment that opens a recipe or study."""
    if entry.kind in KINDS:
        return _first_paragraph(entry.load())
    lines = entry.load().read_text(encoding="utf-8").splitlines()
    return " ".join(line.lstrip("# ") for line in takewhile(lambda line: line.startswith("#"), lines))


def setting_rows(settings: type) -> list[list[str]]:
    rows = []
    for field in fields(settings):
        hint, param = declarations(settings)[field.name]
        value = field.default if field.default_factory is MISSING else field.default_factory()
        shown = "required"
        if value is not MISSING:
            shown = yaml.safe_dump(
                [filled(value)], default_flow_style=True, sort_keys=False, width=10_000
            ).strip()[1:-1]
        takes = describe_type(hint) + (f", {param.bounds}" if param.bounds else "")
        rows.append([field.name, shown, takes, param.help])
    return rows


def _table(settings: type) -> list[str]:
    rows = [
        f"| `{name}` | `{value}` | {takes} | {meaning} |"
        for name, value, takes, meaning in setting_rows(settings)
    ]
    return ["| Setting | Default | Takes | Meaning |", "|---|---|---|---|", *rows, ""] if rows else []


def _is_plain_group(hint: object) -> bool:
    return isinstance(hint, type) and issubclass(hint, Settings) and not issubclass(hint, Part)


def reference_page(entries: list[Entry]) -> str:
    lines = [
        "# Parts and settings",
        "",
        "`labelweave plugins --markdown` writes this page from the parts' declarations.",
        "",
    ]
    encoders = declarations(Recipe)["encode"].hint
    for title, keys in ("a recipe", Recipe), ("`encode`", encoders), ("`evaluate`", Protocol):
        lines += [f"## Keys of {title}", "", *_table(keys)]
    for kind, own in groupby((entry for entry in entries if entry.kind in KINDS), lambda entry: entry.kind):
        lines += [f"## {kind}", "", _first_paragraph(KINDS[kind]), ""]
        for entry in own:
            lines += [f"**`{entry.name}`**: {purpose(entry)}", "", *_table(entry.load())]
            for name, (hint, _) in declarations(entry.load()).items():
                for inner in filter(_is_plain_group, (hint, *get_args(hint))):
                    lines += [f"A mapping in `{name}`: {_first_paragraph(inner)}", "", *_table(inner)]
    return "\n".join(lines)
