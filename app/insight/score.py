"""A saved model, measured on rows that were labelled since."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from labelweave.app.insight.drift import Drift
from labelweave.app.insight.rows import all_rows
from labelweave.app.insight.scored import shortlist_length
from labelweave.app.insight.trust import Trust
from labelweave.core import (
    Bools,
    Classifier,
    DataError,
    Dataset,
    Floats,
    Index,
    Labels,
    Model,
    Shortlist,
    Table,
    beside_truth,
    label_counts,
    listed,
    stage,
)
from labelweave.core.numerics.arrays import ratio
from labelweave.core.parts.shortlist import needs_shortlist
from labelweave.core.pipeline.figures import figures_of
from labelweave.core.pipeline.record import fingerprints
from labelweave.core.pipeline.scoring import SHORTLISTED, aligned, aligned_truth, measure, measure_shortlist

_FEWEST_ROWS = 20
_TOLERANCE = 0.03
_NOTABLE_SHARE = 0.05


def training_rows(model: Model, table: Table) -> Index:
    """For each row, the training row that it repeats, or -1. A model with no record knows of none."""
    if model.record is None:
        return np.full(len(table), -1)
    return model.record.training_rows(fingerprints(table, model.encoding.schema.feature_roles))


@dataclass(frozen=True)
class Score:
    """`metrics` is over all labelled rows. `summary` also has the verdict and its grounds, and `lines` says them."""

    summary: dict[str, Any]
    lines: list[str]

    @property
    def metrics(self) -> dict[str, float]:
        return dict(self.summary["metrics"])

    def __repr__(self) -> str:
        return "\n".join(self.lines)

    def _repr_html_(self) -> str:
        rows = (
            f"<tr><th>{escape(name)}</th><td>{value:.4f}</td></tr>" for name, value in self.metrics.items()
        )
        return "".join(f"<p>{escape(line)}</p>" for line in self.lines) + f"<table>{''.join(rows)}</table>"


def score(model: Classifier, data: Any, **reading: Any) -> Score:
    """Measure a fitted model on the labelled rows of a file, a data frame or a data set."""
    data = data.test if isinstance(data, Dataset) and data.holds_out else data
    rows, fitted = all_rows(model, data, **reading).merged(), model.fitted
    if rows.labels is None or not rows.labelled.any():
        columns = f" It looks for them in {listed(fitted.label_columns)}" if fitted.label_columns else ""
        raise DataError(f"{rows.table.source}: it has no labelled row to score the model on.{columns}")
    labelled = np.flatnonzero(rows.labelled)
    table = rows.table[labelled]
    truth = aligned_truth(rows.labels.take(labelled), fitted.label_names, fitted.hierarchy)
    metrics = list(dict.fromkeys([*model.recipe_.evaluate.metrics, "micro_f1"]))
    with stage("tagging"):
        scored, figures = _measured(fitted, table, truth, metrics)
    whole, placed = beside_truth(scored, truth)
    (drift := Drift(fitted)).add(table)
    seen = _trained_on(fitted, table)
    new = np.flatnonzero(~seen)
    groups = np.arange(len(table)) if table.groups is None else table.groups
    counts, label_count = truth.positives().tolist(), len(fitted.label_names)
    summary: dict[str, Any] = {
        "rows": len(table),
        "trained_on": int(seen.sum()),
        "metrics": figures,
        "new_rows": figures_of(placed.take(new), whole.margins[new] > 0, groups[new]).summary()
        if len(new)
        else None,
        "expected": _expected(fitted, scored.scores[new], scored.margins[new] > 0),
        "unknown_tags": {
            name: count for name, count in list(zip(truth.names, counts))[label_count:] if count
        },
        "unscored_labels": [name for name, known in zip(fitted.label_names, truth.knowns()) if not known],
        "unseen_categories": drift.unseen_values,
        "changed_columns": drift.summary(),
        "per_label": _per_label(truth, scored),
    }
    summary["retrain"], summary["verdict"] = _verdict(summary, sum(counts))
    remarks = [SHORTLISTED] * _is_too_large(fitted, truth)
    return Score(
        summary,
        [*_figure_lines(summary, fitted), *_differences(summary, drift), *remarks, summary["verdict"]],
    )


def _is_too_large(model: Model, truth: Labels) -> bool:
    return bool(shortlist_length(model)) and needs_shortlist(len(truth), truth.count)


def _measured(
    model: Model, table: Table, truth: Labels, metrics: list[Any]
) -> tuple[Shortlist, dict[str, float]]:
    """The scores in the form of the model's held-out rows, and the metrics: from all scores, if there is room."""
    k = shortlist_length(model)
    if k and _is_too_large(model, truth):
        scored = model.shortlist(table, max(k, *(getattr(metric, "k", 0) for metric in metrics)))
        return scored, measure_shortlist(truth, scored, metrics)
    scores, margins = model.decide(table)
    scored = Shortlist.of_all(scores, margins)
    figures = measure(*aligned(truth, model.label_names, scores, margins > 0), metrics, truth.names)
    return scored.best(k) if k else scored, figures


def _trained_on(model: Model, table: Table) -> Bools:
    """Where a few values make up the data, new rows repeat old ones by chance, and count as new."""
    matched = training_rows(model, table) >= 0
    by_chance = model.record.repeated_share if model.record else 0.0
    noise = 2 * np.sqrt(by_chance * (1 - by_chance) / len(table))
    return matched & bool(matched.mean() > by_chance + noise + 0.05 * (by_chance > 0.05))


def _expected(model: Model, scores: Floats, on: Bools) -> dict[str, float] | None:
    """What the model promised when it was fitted, and what it foresees on these very rows, which may be hard ones."""
    if model.estimate is None or not len(scores):
        return None
    f1, low, _ = (model.estimate.latest or model.estimate.overall).values[0].tolist()
    foreseen = f1
    if model.record and (held_out := model.record.latest or model.record.held_out):
        trust = Trust(held_out)
        foreseen = trust.expected(trust.probabilities(scores, on), on).figures()["micro_f1"]
    return {"micro_f1": f1, "micro_f1_low": low, "on_these_rows": foreseen}


def _per_label(truth: Labels, scored: Shortlist) -> dict[str, dict[str, Any]]:
    right, given, true = label_counts(truth, scored)
    columns = zip(true.tolist(), ratio(right, given, np.nan).tolist(), ratio(right, true, np.nan).tolist())
    return {name: dict(zip(("rows", "precision", "recall"), own)) for name, own in zip(truth.names, columns)}


def _figure_lines(summary: dict[str, Any], model: Model) -> list[str]:
    lines, found, seen = [], summary["new_rows"], summary["trained_on"]
    if found:
        f1 = found["micro_f1"]
        lines.append(
            f"On {found['rows']:,} {'new ' * bool(model.record)}labelled rows, micro-F1 is {f1['value']:.2f} "
            f"(95% interval {f1['low']:.2f} to {f1['high']:.2f}): {found['precision']['value']:.0%} of the model's "
            f"tags are right, and it finds {found['recall']['value']:.0%} of the true ones."
        )
    if summary["expected"]:
        lines.append(f"When it was fitted, {summary['expected']['micro_f1']:.2f} was expected.")
    if seen:
        lines.append(
            f"The model was trained on {seen:,} of the {summary['rows']:,} labelled rows. They flatter the table of "
            "metrics, which counts every row."
        )
    if model.record is None:
        lines.append("This model is too old to recognise its training rows. Any that are here flatter it.")
    return lines


def _differences(summary: dict[str, Any], drift: Drift) -> list[str]:
    lines, changed = drift.sentences(), {change.column for change in drift.changes}
    if unknown := summary["unknown_tags"]:
        lines.append(f"The model does not know the tag {listed(unknown, 12)}. Such tags count as missed.")
    if unscored := summary["unscored_labels"]:
        lines.append(
            f"These rows say nothing of the label {listed(unscored, 12)}, so the figures leave it out."
        )
    for column, values in list(summary["unseen_categories"].items())[:6]:
        if column not in changed:
            lines.append(f"The column {column!r} has values that no training row had: {listed(values, 5)}.")
    return lines


def _verdict(summary: dict[str, Any], true_tags: int) -> tuple[bool | None, str]:
    """Whether to retrain, or None if these rows cannot tell; and why."""
    found, expected = summary["new_rows"], summary["expected"]
    if not found:
        return (
            None,
            "No verdict: the model was trained on all these rows. Score it on rows that it has not seen.",
        )
    if sum(summary["unknown_tags"].values()) >= max(_NOTABLE_SHARE * true_tags, 2):
        return True, "Retrain: these rows have tags that the model cannot give."
    f1 = found["micro_f1"]
    if summary["unscored_labels"] and expected:
        return None, "No verdict: the model's estimate is for all its labels, and these rows lack some."
    # Both figures are uncertain, so a fall must stand out from the two together.
    slack = expected and max(
        np.hypot(f1["high"] - f1["value"], expected["micro_f1"] - expected["micro_f1_low"]), _TOLERANCE
    )
    fall = expected and expected["micro_f1"] - f1["value"]
    # A model that learned from hard rows has a low estimate, and should do far better on usual ones.
    if expected and expected["on_these_rows"] - f1["value"] > slack + _TOLERANCE:
        return True, "Retrain: the model does worse on these rows than it should."
    if expected and fall > slack:
        if summary["changed_columns"] or expected["on_these_rows"] - f1["value"] > slack:
            return True, "Retrain: the model does worse on these rows than it should."
        return (
            True,
            "Retrain: these rows are harder than the training rows, as the model foresaw. It can learn from them.",
        )
    if any(change["share"] > 0.5 for change in summary["changed_columns"]) and (
        not expected or fall > _TOLERANCE
    ):
        return (
            True,
            "Retrain, or restore the columns that changed: the model has not learned what they now hold.",
        )
    if not expected:
        return None, "No verdict: the model holds no estimate to compare with. Judge by the figures above."
    if found["rows"] < _FEWEST_ROWS or (fall > 2 * _TOLERANCE):
        return (
            None,
            f"No verdict: {found['rows']:,} new rows are too few to tell a fall from chance. Label more.",
        )
    return False, "No need to retrain: the model does as well as expected."
