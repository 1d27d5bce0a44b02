"""From a partly tagged sheet to its tags and statuses."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import numpy as np

from labelweave import load_data, load_model, load_recipe
from labelweave.app.insight.rows import Rows, all_rows
from labelweave.app.insight.score import training_rows
from labelweave.app.insight.suggest import Encoded
from labelweave.app.output.decisions import decision_lines
from labelweave.app.tagging.curve import learning_curve
from labelweave.app.tagging.result import Tagging
from labelweave.app.tagging.sentences import changes
from labelweave.app.tagging.statuses import with_model, without_model
from labelweave.core import (
    Classifier,
    DataError,
    Dataset,
    LabelweaveError,
    LabelweaveWarning,
    all_remarks,
    listed,
    stage,
)
from labelweave.core.pipeline.encoding import fit_encoding
from labelweave.core.pipeline.estimator import checked_seed
from labelweave.core.pipeline.model import fit_with_trial, reads_names

_TEXT_EXTRA = ("tokenizers", "safetensors", "huggingface_hub")
_FILE_OPTIONS = ("encoding", "sheet", "decimal", "dates", "rename")


def tag(data: Any, labels: Any = None, **options: Any) -> Any:
    """A copy of a data frame, with its index and the four columns. The options are those of `tagging`."""
    result = tagging(data, labels, **options)
    for line in changes(result.verdicts):
        warnings.warn(line, LabelweaveWarning, stacklevel=2)
    return result.frame


def tagging(
    data: Any,
    labels: Any = None,
    *,
    recipe: Any = None,
    settings: Mapping[str, Any] | None = None,
    model: Any = None,
    target: float = 0.9,
    next: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> Tagging:
    """Tag a file or a data frame, with `model` or else with one fitted here. `reading` is as for `load_data`."""
    if not 0 < target < 1:
        raise LabelweaveError(f"the target is a share between 0 and 1, such as 0.9, not {target:g}")
    if next is not None and (not isinstance(next, Integral) or next < 0):
        raise LabelweaveError(f"the number of rows to label next must be 0 or more, not {next}")
    if isinstance(data, Dataset):
        raise DataError(
            "tagging gives a sheet back, so pass it the path or the data frame, and not load_data's result"
        )
    result = partial(
        Tagging, data, {name: reading[name] for name in ("encoding", "sheet") if name in reading}, target
    )
    if model is None:
        if reading.pop("rename", None):
            raise LabelweaveError("--rename matches columns to a saved model's, so it needs --model")
        return _fitting(result, load_data(data, labels, **reading), recipe, settings, seed, target, next)

    given = {"labels": labels, "recipe": recipe, "set": settings or None} | reading
    if idle := [name for name, value in given.items() if value is not None and name not in _FILE_OPTIONS]:
        raise LabelweaveError(
            f"a saved model reads the sheet as it read its training file, so leave out {listed(idle)}"
        )
    model = load_model(model) if isinstance(model, str | os.PathLike) else model
    file_rows = all_rows(model, data, **reading)
    rows, fitted = file_rows.merged(), model.fitted
    if not len(rows.table):
        raise DataError(f"{rows.table.source}: it has no rows of data")
    encoded = Encoded(fitted.encoding, rows.table)
    verdicts = with_model(fitted, rows, encoded, training_rows(fitted, rows.table), target, next)
    items = np.arange(len(rows.table)) if file_rows.items is None else file_rows.items
    return result(rows, items, verdicts, model)


def _fitting(
    result: "partial[Tagging]",
    data: Dataset,
    recipe: Any,
    settings: Any,
    seed: int,
    target: float,
    count: int | None,
) -> Tagging:
    name, why = (recipe, "") if recipe is not None else _recipe_for(data)
    classifier: Classifier = load_recipe(name, settings, checked_seed(seed))
    labels, decided = data.found_labels, decision_lines(data)
    labelled = np.zeros(len(data.table), bool) if labels is None else labels.is_labelled
    if labels is None or not (labels.varied.any() or reads_names(classifier.recipe, data)):
        with stage("choosing rows"):
            encoding = fit_encoding(classifier.recipe, data.table, needed=np.zeros(1, np.intp))[0]
            rows = Rows(encoding.schema.conform(data.table), labelled, labels)
            verdicts = without_model(rows, Encoded(encoding, rows.table), count)
        return result(rows, data.file_rows, verdicts, None, decided)

    fitted, trial = fit_with_trial(classifier.recipe, data, classifier.random_state, None, "every row")
    assert fitted.record
    rows, places = (
        Rows(fitted.encoding.schema.conform(data.table), labelled, labels),
        np.arange(len(labelled)),
    )
    encoded = Encoded(
        fitted.encoding, rows.table, trial.samples.X if len(trial.samples) == len(places) else None
    )
    trained_as = np.where(np.isin(places, fitted.record.rows), places, -1)
    verdicts = with_model(fitted, rows, encoded, trained_as, target, count)
    classifier.adopt(
        classifier.recipe, classifier.random_state, replace(fitted, record=fitted.record.trimmed())
    )
    title = f" {os.fspath(name)}" if isinstance(name, str | os.PathLike) else " that was given"
    remarks = [line for line in all_remarks(fitted) if line not in decided]
    about = [f"The model is the recipe{title}{why}.", *decided, *remarks]
    curve = partial(learning_curve, trial, classifier.recipe.thresholder, fitted.record.held_out)
    return result(rows, data.file_rows, verdicts, classifier, about, curve)


def _recipe_for(data: Dataset) -> tuple[str, str]:
    if not data.table.with_role("text"):
        return "auto", ", since no column holds text (--recipe)"
    if all(map(find_spec, _TEXT_EXTRA)):
        return "auto-text", ", since a column holds text (--recipe)"
    return "auto", ". With the `text` extra installed it would be auto-text, which is more accurate on text"
