"""Finished folds on disk. Each is a JSON record and a file of scores, named by a key and the release.

Other releases' files are only ever read.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from labelweave.app.studies.fingerprints import UNPROVABLE, PluginCode, data_checksum, described
from labelweave.app.studies.keys import as_it_would_be_today, key_of, rows_checksum
from labelweave.app.studies.records import Record, Release, read_record, write_record
from labelweave.app.studies.runs import run_of
from labelweave.app.studies.stored_scores import is_whole, load_scores, rescored, save_scores
from labelweave.core.parts.overrides import override
from labelweave.core.parts.settings import filled
from labelweave.core.pipeline.folds import VERSIONS, FoldResult, FoldTask
from labelweave.core.pipeline.predictions import Predictions
from labelweave.core.pipeline.recipe import Recipe
from labelweave.core.pipeline.scoring import metric_title

STORED_FILE = re.compile(r"[0-9a-f]{32}(-.+)?\.(json|npz)")


@dataclass(frozen=True, eq=False)
class _Facts:
    """Of one recipe. It is held so that its id stays its own."""

    recipe: Recipe
    described: Any
    code: dict[str, str]
    metric_code: dict[str, dict[str, str]]


class Store:
    def __init__(self, out: Path) -> None:
        self.folder, self._code = out / "folds", PluginCode(out)
        self._checksum = cache(data_checksum)
        self._facts: dict[int, _Facts] = {}

    def _facts_of(self, recipe: Recipe) -> _Facts:
        if id(recipe) not in self._facts:
            trained = [
                recipe.encode,
                recipe.preprocess,
                recipe.method,
                recipe.thresholder,
                recipe.evaluate.splitter,
            ]
            metric_code = {metric_title(metric): self._code.of(metric) for metric in recipe.evaluate.metrics}
            self._facts[id(recipe)] = _Facts(recipe, described(recipe), self._code.of(trained), metric_code)
        return self._facts[id(recipe)]

    def _identity(self, task: FoldTask) -> dict[str, Any]:
        return {
            "recipe": self._facts_of(task.recipe).described,
            "data_checksum": self._checksum(task.data),
            "test_rows": rows_checksum(task.test),
            "unused_rows": None if task.unused is None else rows_checksum(task.unused),
            "seed": task.seed,
            "repeat": task.repeat,
            "fold": task.fold,
        }

    def key(self, task: FoldTask) -> str:
        return key_of(self._identity(task))

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}-{VERSIONS['labelweave']}.json"

    @cached_property
    def _other_releases(self) -> dict[Release, dict[str, list[Record]]]:
        """Their records under today's keys, the newest release first."""
        releases: dict[Release, dict[str, list[Record]]] = {}
        updated = cache(as_it_would_be_today)
        for path in sorted(self.folder.glob("*.json")):
            if (
                STORED_FILE.fullmatch(path.name)
                and path != self._path(path.name[:32])
                and (record := read_record(path))
            ):
                with suppress(LookupError, TypeError, AttributeError):  # It is damaged.
                    recipes = updated(json.dumps(record.identity["recipe"]), record.predates_scores)
                    for key in {key_of(record.identity | {"recipe": recipe}) for recipe in recipes}:
                        releases.setdefault(record.release, {}).setdefault(key, []).append(record)
        return dict(sorted(releases.items(), reverse=True))

    def find(self, tasks: Mapping[str, FoldTask], whole_scores: bool) -> dict[str, Record]:
        """The stored folds for one experiment, all of one release. Another release's serve only if it has them all."""
        own = {}
        for key, task in tasks.items():
            if (stored := read_record(self._path(key))) and (
                record := self._serving(stored, task, whole_scores)
            ):
                own[key] = record
        if len(own) == len(tasks):
            return own
        for records in self._other_releases.values():
            found = {}
            for key, task in tasks.items():
                # Formats 1 and 2 knew an estimator by its repr.
                candidates = records.get(key) or records.get(
                    key_of(self._identity(task) | {"recipe": filled(task.recipe)}), []
                )
                if not (
                    record := next(
                        filter(None, (self._serving(r, task, whole_scores) for r in candidates)), None
                    )
                ):
                    break
                found[key] = record
            else:
                return found
        return own

    def _serving(self, record: Record, task: FoldTask, whole_scores: bool) -> Record | None:
        """The record with every metric of the task, if it is still true and they can be had without training."""
        facts = self._facts_of(task.recipe)
        if record.predates_scores:
            record = record.migrated(task.recipe.evaluate.metrics)
            is_true = self._code.unchanged_since(record.code, record.path.stat().st_mtime)
            is_true &= not any(UNPROVABLE in code for code in (facts.code, *facts.metric_code.values()))
            has_metrics = facts.metric_code.keys() <= record.run.result.metrics.keys()
            return record if is_true and has_metrics and not whole_scores else None
        if record.code != facts.code:
            return None
        held = record.run.jackknife if task.recipe.evaluate.split == "given" else record.run.result.metrics
        lacking = [
            metric
            for metric in task.recipe.evaluate.metrics
            for title in [metric_title(metric)]
            if title not in held or record.metric_code.get(title) != facts.metric_code[title]
        ]
        if not lacking and not whole_scores:
            return record
        if not (found := predictions_in(record, task)) or (whole_scores and not is_whole(found)):
            return None
        if not lacking:
            return record
        task = replace(task, recipe=override(task.recipe, {"evaluate.metrics": lacking}))
        if not (result := rescored(task, found)):
            return None
        run = record.run.with_figures_of(run_of(task, result))
        record = replace(record, run=run, metric_code=record.metric_code | facts.metric_code)
        if record.path == self._path(record.path.name[:32]):
            write_record(record)
        return record

    def save(self, key: str, task: FoldTask, result: FoldResult, all_scores: bool) -> Record:
        path, facts, run = self._path(key), self._facts_of(task.recipe), run_of(task, result)
        earlier, metric_code = read_record(path), facts.metric_code
        found = result.predictions
        scores = save_scores(path.with_suffix(".npz"), found, all_scores) if found else None
        # Metrics that the study no longer asks for are kept, since they are from the same predictions.
        if earlier and earlier.scores_checksum == scores and earlier.code == facts.code:
            run = run.with_figures_of(earlier.run).with_figures_of(run)
            metric_code = earlier.metric_code | metric_code
        identity = {"data": task.data.name} | self._identity(task)
        record = Record(path, identity, run, facts.code, metric_code, scores)
        write_record(record)
        return record


def predictions_in(record: Record, task: FoldTask) -> Predictions | None:
    checksum = record.scores_checksum
    return load_scores(record.path.with_suffix(".npz"), checksum, task) if checksum else None
