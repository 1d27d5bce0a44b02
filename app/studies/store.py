"""Finished folds on disk: one JSON file each, named by a hash of everything that decides its result."""

import hashlib
import json
import platform
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from labelweave import __version__
from labelweave.core import (
    Dataset,
    FoldResult,
    FoldTask,
    Index,
    LabelweaveError,
    Metric,
    Part,
    Recipe,
    filled,
    metric_title,
    walk_settings,
    write_text,
)
from labelweave.core.numerics.arrays import is_sparse
from labelweave.plugins.metrics.decisions import EMPTY_LABELS, Overlap

FORMAT_VERSION = 2
"""In version 1, a macro average counted a label with no positive and no prediction as 0."""
VERSIONS = {
    "labelweave": __version__,
    "python": platform.python_version(),
    "numpy": np.__version__,
    "scipy": scipy.__version__,
}


def data_checksum(data: Dataset) -> str:
    """Of the data as it was read, so a file saved in another way keeps its results."""
    table, labels, digest = data.table, data.labels, hashlib.sha256()
    X = table.numbers
    arrays = [X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)] if is_sparse(X) else [X]
    arrays += [facts for facts in (table.weights, table.groups) if facts is not None]
    for array in *arrays, labels.positive, labels.known:
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    cells = {name: [table.roles[name], values.tolist()] for name, values in table.cells.items()}
    digest.update(json.dumps([X.shape, table.number_names, labels.names, cells, data.test_from]).encode())
    if data.label_list:
        digest.update(json.dumps(data.label_list.fields()).encode())
    return digest.hexdigest()


def _rows_checksum(rows: Index) -> str:
    return hashlib.sha256(rows.astype("<i8").tobytes()).hexdigest()


def _migrated(result: FoldResult, metrics: Sequence[Metric]) -> FoldResult:
    """A result of format 1 with its macro averages worked out again, by today's rule, from each label's counts."""
    macros = [metric for metric in metrics if isinstance(metric, Overlap) and metric.averaging() == "macro"]
    if not macros:
        return result
    hits, false, missed, rest = np.array(result.confusion).T
    counts, seen = (hits, hits + false, hits + missed), hits + false + missed + rest > 0
    values = {metric_title(metric): metric.of_counts(*counts, seen) for metric in macros}
    empty = int((seen & (hits + false + missed == 0)).sum()) * any(
        metric.skips_empty_labels for metric in macros
    )
    skipped = result.skipped | ({EMPTY_LABELS: empty} if empty else {})
    return replace(result, metrics=result.metrics | values, skipped=skipped)


def _as_in_keys(spec: Any) -> Any:
    """Outside a macro average, `when_empty: null` means 0, and a key writes it so. Equal work then has one key."""
    if isinstance(spec, list):
        return [_as_in_keys(item) for item in spec]
    if not isinstance(spec, dict):
        return spec
    is_macro = spec.get("use") == "macro_f1" or spec.get("average") == "macro"
    same = {"when_empty": 0.0} if spec.get("when_empty", 0) is None and not is_macro else {}
    return {key: _as_in_keys(value) for key, value in spec.items()} | same


def _plugin_code(recipe: Recipe) -> dict[str, str]:
    """A hash of each third-party part's module, so that editing a plugin recomputes its results."""
    modules = {type(part).__module__ for _, part in walk_settings(recipe) if isinstance(part, Part)}
    files = {
        name: getattr(sys.modules.get(name), "__file__", None)
        for name in modules
        if not name.startswith("labelweave.")
    }
    return {
        name: hashlib.sha256(Path(file).read_bytes()).hexdigest()
        for name, file in files.items()
        if file and Path(file).is_file()
    }


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "folds"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LabelweaveError(f"{folder}: cannot be written: {error.strerror}") from None
        self.versions: set[str] = set()
        self._checksum = cache(data_checksum)
        self._described: dict[int, tuple[Recipe, dict[str, Any]]] = {}

    def _identity(self, task: FoldTask) -> dict[str, Any]:
        if id(task.recipe) not in self._described:
            described = {"recipe": filled(task.recipe), "plugin_code": _plugin_code(task.recipe)}
            self._described[id(task.recipe)] = task.recipe, described
        unused = {} if task.unused is None else {"unused_rows": _rows_checksum(task.unused)}
        return (
            self._described[id(task.recipe)][1]
            | unused
            | {
                "data_checksum": self._checksum(task.data),
                "test_rows": _rows_checksum(task.test),
                "seed": task.seed,
                "repeat": task.repeat,
                "fold": task.fold,
            }
        )

    def key(self, task: FoldTask) -> str:
        identity = self._identity(task)
        # The test rows stand for the keys that only choose them, so more repeats reuse the first ones.
        protocol = {key: identity["recipe"]["evaluate"][key] for key in ("labelled", "noise", "transductive")}
        deciding = identity | {"recipe": _as_in_keys(identity["recipe"]) | {"evaluate": protocol}}
        return hashlib.sha256(json.dumps(deciding, sort_keys=True, default=repr).encode()).hexdigest()[:32]

    def _read(self, key: str, task: FoldTask) -> tuple[FoldResult, dict[str, str]] | None:
        """The stored result and the versions behind it, unless the file is absent or damaged."""
        path = self.folder / f"{key}.json"
        try:
            record = json.loads(path.read_bytes())
            if record["format"] <= FORMAT_VERSION:
                result = FoldResult(**record["result"])
                if record["format"] == 1:
                    result = _migrated(result, task.recipe.evaluate.metrics)
                metrics = {title: float(value) for title, value in result.metrics.items()}
                return replace(result, metrics=metrics), dict(record["versions"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        raise LabelweaveError(f"{path}: it has format version {record['format']}. Upgrade labelweave")

    def load(self, key: str, task: FoldTask) -> FoldResult | None:
        """The stored result, if it has every metric that the task asks for."""
        stored = self._read(key, task)
        if stored is None or not set(map(metric_title, task.recipe.evaluate.metrics)) <= set(
            stored[0].metrics
        ):
            return None
        self._note(stored[1])
        return stored[0]

    def save(self, key: str, task: FoldTask, result: FoldResult) -> None:
        # Metrics that the study no longer asks for are kept, since the same code gave the same model.
        if (stored := self._read(key, task)) and stored[1] == VERSIONS:
            result = replace(
                result,
                metrics=stored[0].metrics | result.metrics,
                uncopied_metrics=stored[0].uncopied_metrics | result.uncopied_metrics,
            )
        record = {
            "format": FORMAT_VERSION,
            "versions": VERSIONS,
            "data": task.data.name,
            **self._identity(task),
        }
        write_text(self.folder / f"{key}.json", json.dumps(record | {"result": asdict(result)}, default=repr))
        self._note(VERSIONS)

    def _note(self, versions: dict[str, str]) -> None:
        self.versions.add(", ".join(f"{name} {version}" for name, version in versions.items()))
