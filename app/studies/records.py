"""One stored fold's JSON file, in every format that a release has written."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.app.studies.runs import Run
from labelweave.core.data.files import write_text
from labelweave.core.errors import LabelweaveError
from labelweave.core.parts.interfaces import Metric
from labelweave.core.pipeline.folds import FoldResult
from labelweave.core.pipeline.scoring import metric_title
from labelweave.plugins.metrics.decisions import EMPTY_LABELS, Overlap

FORMAT_VERSION = 3
"""In version 1, a macro average counted a label with no positive and no prediction as 0.

Versions 1 and 2 kept no scores, and fingerprinted only the module of each plugin part.
"""
Release = tuple[int, tuple[int, ...], str]
"""The format, and labelweave's version as numbers and as text. A later release sorts later."""


@dataclass(frozen=True, eq=False)
class Record:
    path: Path
    identity: dict[str, Any]
    run: Run
    code: dict[str, str]  # Fingerprints of the plugins behind the predictions,
    metric_code: dict[str, dict[str, str]]  # and behind each metric.
    scores_checksum: str | None
    format: int = FORMAT_VERSION

    @property
    def predates_scores(self) -> bool:
        return self.format < 3

    @property
    def release(self) -> Release:
        version = self.run.result.versions["labelweave"]
        return self.format, tuple(map(int, re.findall(r"\d+", version))), version

    def migrated(self, metrics: Sequence[Metric]) -> "Record":
        """For format 1, with macro averages worked out again, by today's rule, from each label's counts."""
        macros = [
            metric for metric in metrics if isinstance(metric, Overlap) and metric.averaging() == "macro"
        ]
        if self.format > 1 or not macros:
            return self
        result = self.run.result
        hits, false, missed, rest = np.array(result.confusion).T
        counts, seen = (hits, hits + false, hits + missed), hits + false + missed + rest > 0
        values = {metric_title(metric): metric.of_counts(*counts, seen) for metric in macros}
        empty = int((seen & (hits + false + missed == 0)).sum()) * any(m.skips_empty_labels for m in macros)
        skipped = result.skipped | ({EMPTY_LABELS: empty} if empty else {})
        return replace(self, run=Run(replace(result, metrics=result.metrics | values, skipped=skipped)))


def read_record(path: Path) -> Record | None:
    """None if the file is absent or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored.pop("format")) <= FORMAT_VERSION:
            result, versions = FoldResult(**stored.pop("result")), dict(stored.pop("versions"))
            metrics = {title: float(value) for title, value in result.metrics.items()}
            jackknife = {
                title: np.array(values, float) for title, values in stored.pop("jackknife", {}).items()
            }
            run = Run(replace(result, metrics=metrics, versions=versions), jackknife)
            code, metric_code = dict(stored.pop("plugin_code")), dict(stored.pop("metric_code", {}))
            return Record(path, stored, run, code, metric_code, stored.pop("scores_checksum", None), version)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    raise LabelweaveError(f"{path}: it has format version {version}. Upgrade labelweave")


def write_record(record: Record) -> None:
    result = asdict(record.run.result)
    del result["predictions"]
    stored = {
        "format": FORMAT_VERSION,
        "versions": result.pop("versions"),
        **record.identity,
        "plugin_code": record.code,
        "metric_code": record.metric_code,
        "scores_checksum": record.scores_checksum,
        "result": result,
        "jackknife": {title: values.tolist() for title, values in record.run.jackknife.items()},
    }
    write_text(record.path, json.dumps(stored))
