"""Label Studio's exports: JSON, JSON-MIN, CSV and TSV."""

from typing import Any

from labelweave.core import Interpreter, Table, cell_text
from labelweave.plugins.interpreters.exports.common import (
    Answer,
    agreed,
    agreed_by_item,
    as_export,
    as_list,
    shaped_like,
    values_of,
    without_prefixes,
)

_TOOL = "Label Studio"
_FLAT_BOOKKEEPING = ("annotator", "annotation_id", "lead_time", "created_at", "updated_at", "agreement")
_KINDS = ("choices", "taxonomy")


class LabelStudio(Interpreter):
    """Label Studio's Choices and Taxonomy answers, from its JSON, JSON-MIN, CSV and TSV exports."""

    def unwrap(self, table: Table) -> Table:
        data = [name for name in table.names if name.startswith("data.")]
        answers = table.find("annotations") or table.find("completions")
        is_for_import = set(table.names) <= {*data, "id", "predictions"}
        with shaped_like(table, _TOOL):
            if data and (answers or is_for_import):
                return _tasks(table, data, answers or "annotations")
            if all(map(table.find, ("id", *_FLAT_BOOKKEEPING[:3]))):
                return _annotation_rows(table)
        return table


def _chosen(value: Any) -> Answer:
    """The tags in one result's value. A path through a taxonomy is one tag, such as `Billing > Refund`."""
    found = [value[kind] for kind in _KINDS if isinstance(value, dict) and value.get(kind) is not None]
    return [" > ".join(map(cell_text, as_list(path))) for path in as_list(found[0])] if found else None


def _answers(annotations: Any) -> list[dict[str, list[str]]]:
    """For each annotation that counts, its tags by question."""
    done = [each for each in as_list(annotations) if not (each.get("was_cancelled") or each.get("skipped"))]
    found: list[dict[str, list[str]]] = []
    for annotation in [each for each in done if each.get("ground_truth")] or done:
        found.append({})
        for result in as_list(annotation["result"]):
            if (tags := _chosen(result.get("value"))) is not None:
                found[-1].setdefault(result["from_name"], []).extend(tags)
    return found


def _tasks(table: Table, data: list[str], column: str) -> Table:
    rows = list(map(_answers, values_of(table, column)))
    names = dict.fromkeys(name for answers in rows for answer in answers for name in answer)
    questions = {
        name: [agreed([answer.get(name, []) for answer in answers]) for answers in rows] for name in names
    }
    bookkeeping = set(table.names) - {*data, "id"}
    return without_prefixes(as_export(table, _TOOL, questions, bookkeeping), "data")


def _annotation_rows(table: Table) -> Table:
    """A row for each annotation. One choice is its name, and several are an object, which JSON splits off."""
    is_done = [value is not None for value in values_of(table, "annotation_id")]
    split_off = [name for name in table.cells if name.endswith(".choices")]
    names = [name.removesuffix(".choices") for name in split_off]
    names += [name for name in table.cells if any(map(_holds_choices, table.texts(name).tolist()))]
    questions = {}
    for name in dict.fromkeys(names):
        cells = zip(values_of(table, name), values_of(table, f"{name}.choices"), is_done)
        answers = [
            _flat_answer({"choices": many} if many else one) if done else None for one, many, done in cells
        ]
        questions[name] = agreed_by_item(table, table.require("id"), answers)
    return as_export(table.without(split_off), _TOOL, questions, _FLAT_BOOKKEEPING, table.require("id"))


def _holds_choices(cell: str) -> bool:
    head = cell[:20].lstrip("[{\"' ")
    return cell[:1] in ("[", "{") and head.startswith(_KINDS)


def _flat_answer(value: Any) -> list[str]:
    results = [value] if isinstance(value, dict) else as_list(value)
    return [
        tag
        for each in results
        for tag in ((_chosen(each) or []) if isinstance(each, dict) else [cell_text(each)])
    ]
