"""What each kind of part must do when it is called directly."""

import pickle
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import truediv
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.core.contracts.cases import awkward_samples, case, require, rng
from labelweave.core.contracts.interpreters import check_interpreter
from labelweave.core.data.files import Source
from labelweave.core.data.table import Table
from labelweave.core.errors import LabelweaveError
from labelweave.core.numerics.arrays import dense, is_sparse
from labelweave.core.numerics.graphs import normalise
from labelweave.core.parts import interfaces as kinds
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.results import Problems


def _on_each_case(check: Callable[..., None]) -> Callable[[Any], None]:
    def run(part: Any) -> None:
        for title, advice, samples, labels in awkward_samples():
            with case(title, advice):
                check(part, samples, labels)

    return run


def _ascending_within(columns: Any, width: float = np.inf) -> bool:
    return bool(len(columns) and (np.diff(columns) > 0).all() and 0 <= columns[0] <= columns[-1] < width)


def _featurizer(part: kinds.Featurizer, samples: Any, labels: Any) -> None:
    features = part.fit_features(samples, labels, rng())
    require(isinstance(features, Fitted), "fit_features must return a FeatureMap.")
    for label in range(labels.count):
        columns = features.columns_of(label)
        require(_ascending_within(columns), "columns_of must give at least one column, in ascending order.")
        for pool in features.transform(samples.X, columns), features.transform_training(samples, columns):
            require(
                pool.shape == (len(samples), len(columns)),
                "transform must give exactly the columns asked for.",
            )
            require(np.isfinite(dense(pool)).all(), "features must be finite.")


def _orderer(part: kinds.Orderer, samples: Any, labels: Any) -> None:
    order = np.asarray(part.order(labels, rng()))
    is_permutation = order.dtype.kind in "iu" and sorted(order.tolist()) == list(range(labels.count))
    require(is_permutation, "order must return each of 0 to labels.count - 1 once, as integers.")


def _learner(part: kinds.Learner, samples: Any, labels: Any) -> None:
    allowed = np.ones((samples.X.shape[1], labels.count), bool)
    allowed[-1] = False
    problems = Problems(samples.X, labels.positive, labels.known, allowed)
    scorer = part.fit_batch(problems, rng())
    logits = scorer.logits(samples.X)
    require(
        logits.shape == labels.known.shape and np.isfinite(logits).all(),
        "logits must be finite, with shape (n, m).",
    )
    flipped = part.fit_batch(replace(problems, targets=labels.positive | ~labels.known), rng()).logits(
        samples.X
    )
    require(
        np.allclose(logits, flipped, atol=1e-6),
        "targets that are not `known` changed the result. Leave those rows out.",
    )
    if not is_sparse(samples.X):
        moved = scorer.logits(samples.X + 3.0 * ~allowed[:, 0])
        require(np.allclose(logits, moved, atol=1e-6), "it used a column that `allowed` does not mark.")


def _propagator(part: kinds.Propagator, samples: Any, labels: Any) -> None:
    from scipy import sparse

    n, q = labels.known.shape
    S, P = normalise(sparse.csr_array(np.eye(n, k=1) + np.eye(n, k=-1))), normalise(1 - np.eye(q))
    values = part.propagate(S, P, labels.positive * 1.0)
    require(
        values.shape == (n, q) and np.isfinite(values).all(),
        "propagate must give finite values of the seeds' shape.",
    )
    require(
        np.allclose(part.propagate(S, P, labels.positive * -2.0), -2 * values, atol=1e-4),
        "it must be linear in the seeds.",
    )


def _metric(part: kinds.Metric, samples: Any, labels: Any) -> None:
    require(
        isinstance(getattr(part, "greater_is_better", None), bool), "set greater_is_better to True or False."
    )
    scores = rng().random(labels.known.shape)
    value = part.measure(labels, scores, scores > 0.5)
    require(isinstance(value, float), "measure must return a float, or NaN where it is undefined.")

    def same(other: float) -> bool:
        return bool(np.isclose(value, other, equal_nan=True))

    altered = np.where(labels.known, scores, 1 - scores)
    require(
        same(part.measure(labels, altered, altered > 0.5)),
        "unknown cells changed the value. Count only `truth.known`.",
    )
    back = np.arange(labels.count)[::-1]
    require(
        same(part.measure(labels.select(back), scores[:, back], scores[:, back] > 0.5)),
        "the order of labels changed the value.",
    )
    gain = part.measure(labels, labels.positive * 1.0, labels.positive) - value
    require(
        not gain * (1 if part.greater_is_better else -1) < 0,
        "perfect scores did worse than random. Check greater_is_better.",
    )
    part.measure(
        replace(labels, positive=np.zeros_like(labels.positive)), scores, np.zeros_like(labels.known)
    )


def _clusterer(part: kinds.Clusterer, samples: Any, labels: Any) -> None:
    centres = part.find_centres(samples, labels, rng())
    require(
        centres.points.shape[1] == samples.X.shape[1], "centres must have as many columns as the samples."
    )
    valid = [_ascending_within(own, centres.points.shape[0]) for own in centres.of_label]
    require(
        len(valid) == labels.count and all(valid),
        "of_label must give each label at least one row of `points`, ascending.",
    )


def _weights(W: Any, size: int) -> None:
    W = dense(W)
    valid = W.shape == (size, size) and np.allclose(W, W.T) and (W >= 0).all() and not W.diagonal().any()
    require(
        valid, f"weights must be symmetric and non-negative, with shape ({size}, {size}) and a zero diagonal."
    )


def _splitter(part: kinds.Splitter, samples: Any, labels: Any) -> None:
    if part.forward and len(labels) < 3:
        return
    rows = np.arange(len(labels))
    table = Table(samples.X, cells={"group": rows.astype(str).astype(object), "time": rows * 1.0})
    first, second = (np.asarray(part.assign_folds(table, labels, 2, rng())) for _ in range(2))
    require(
        first.shape == (len(labels),) and set(first.tolist()) - {-1} == {0, 1},
        "give each row a fold, and each fold a row.",
    )
    require(np.array_equal(first, second), "one seed gave two results. Draw only from the `rng` given.")


def _encoder(part: kinds.Encoder) -> None:
    for role in part.roles:
        values = (
            np.array([19_000.5, np.nan, 19_400, 19_001])
            if role == "date"
            else np.array(["a b", "", "退款", "a"], object)
        )
        for title, seen in (f"a {role} column", values), (f"a blank {role} column", values[1:2]):
            with case(title, "Values may be missing, and prediction may bring new ones."):
                coder = pickle.loads(pickle.dumps(part.fit_column(seen)))
                columns = dense(coder.encode(values))
                require(
                    len(columns) == len(values) and np.isfinite(columns).all(),
                    "encode must give a finite row for each value.",
                )
                require(
                    np.allclose(dense(coder.encode(values[2:3])), columns[2:3], atol=1e-5),
                    "a row's columns depend on the other rows.",
                )


def _reader(part: kinds.Reader) -> None:
    require(getattr(part, "suffixes", None), 'list the endings that it reads, as in suffixes = (".abc",).')
    with (
        tempfile.TemporaryDirectory() as folder,
        case("a damaged file", "Raise source.error(problem, line)."),
    ):
        path = Path(folder, f"damaged{part.suffixes[0]}")
        path.write_bytes(b"\xff\x00\xfe{[\x01")
        try:
            list(part.read_tables(Source(path)))
        except LabelweaveError as error:
            require(
                "damaged" in str(error) or "extra" in str(error),
                "the error must name the file. Use source.error.",
            )


def _executor(part: kinds.Executor) -> None:
    with case("a task that fails", "Yield the exception as that task's outcome, and go on."):
        outcomes = dict(part.run_tasks([partial(truediv, 6, divisor) for divisor in (2, 0, 3)]))
        valid = (
            sorted(outcomes) == [0, 1, 2]
            and (outcomes[0], outcomes[2]) == (3, 2)
            and isinstance(outcomes[1], Exception)
        )
        require(valid, "yield (number, result or exception) once for every task.")


CHECKS: dict[str, Callable[[Any], None]] = {
    "featurizer": _on_each_case(_featurizer),
    "orderer": _on_each_case(_orderer),
    "learner": _on_each_case(_learner),
    "propagator": _on_each_case(_propagator),
    "metric": _on_each_case(_metric),
    "clusterer": _on_each_case(_clusterer),
    "sample_graph": _on_each_case(
        lambda part, samples, _: _weights(part.join_rows(samples)[0], len(samples))
    ),
    "label_graph": _on_each_case(lambda part, _, labels: _weights(part.join_labels(labels), labels.count)),
    "splitter": _on_each_case(_splitter),
    "encoder": _encoder,
    "reader": _reader,
    "interpreter": check_interpreter,
    "executor": _executor,
}
