"""A tree of labels, as in Parabel (Prabhu et al., 2018) and Bonsai (Khandagale et al., 2020)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from labelweave.core import (
    Fitted,
    Floats,
    Index,
    Labels,
    LabelweaveError,
    Learner,
    Matrix,
    Method,
    Param,
    Predictor,
    Problems,
    Samples,
    Shortlist,
    counted,
    name_of,
    require_weighing,
    stage,
)
from labelweave.core.numerics.arrays import (
    logit,
    nearly_empty_length,
    one_hot,
    rounded,
    sigmoid,
    used_columns,
)
from labelweave.core.numerics.budget import in_threads
from labelweave.plugins.learners.linear import LinearScorer, Logistic
from labelweave.plugins.methods.many.grouping import label_levels
from labelweave.plugins.methods.stack.views import Directions, measurement_count, rarities

_FOR_WORDS, _FOR_MEASUREMENTS = (
    Logistic(c=3.0, tolerance=0.1, relevance=True),
    Logistic(c=30.0, tolerance=0.01),
)
_LEAST_DOUBT = 1e-4


class Level(Fitted):
    """The children of one level's nodes. Node p has those from starts[p] to starts[p + 1].

    `weights` is sparse, with a row for each child.
    """

    starts: Index
    weights: Matrix
    biases: Floats

    def descend(self, X: Matrix, reached: Shortlist) -> Shortlist:
        """The children of each row's nodes. Their scores are their own probabilities times their parent's."""
        most, flat = int(np.diff(self.starts).max()), reached.labels.ravel()
        children, scores = np.full((len(flat), most), -1), np.zeros((len(flat), most))
        by_node = np.argsort(flat, kind="stable")
        nodes, firsts = np.unique(flat[by_node], return_index=True)
        for node, visits in zip(nodes.tolist(), np.split(by_node, firsts[1:])):
            if node >= 0:
                start, stop = self.starts[node : node + 2].tolist()
                logits = (self.weights[start:stop] @ X[visits // reached.width].T).toarray().T
                children[visits, : stop - start] = np.arange(start, stop)
                scores[visits, : stop - start] = sigmoid(logits + self.biases[start:stop])
        scores *= reached.scores.reshape(-1, 1)
        shape = len(reached), reached.width * most
        return Shortlist(children.reshape(shape), scores.reshape(shape), np.broadcast_to(-1.0, shape))


class Tree(Predictor):
    """`labels` has the label of each child of the last level."""

    view: Directions
    levels: tuple[Level, ...]
    labels: Index
    beam: int

    def shortlist(self, X: Matrix) -> Shortlist:
        X, root = sparse.csr_array(self.view.of(X)), np.zeros((X.shape[0], 1), np.intp)
        reached = Shortlist(root, root + 1.0, root - 1.0)
        for level in self.levels:
            reached = level.descend(X, reached.best(self.beam))
        labels = np.where(reached.labels < 0, -1, self.labels[reached.labels])
        return Shortlist(labels, reached.scores, reached.scores - 0.5)

    def score(self, X: Matrix) -> Floats:
        return self.shortlist(X).spread(len(self.labels))[0]

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        sizes = [len(level.biases) for level in self.levels]
        return {"label_tree": {"nodes": sizes, "weights": sum(level.weights.nnz for level in self.levels)}}


class LabelTree(Method):
    """For very many labels: similar labels share a node, and each node learns only from the rows that reach it."""

    honours_weights = True

    learner: Annotated[
        Learner | None,
        Param("a linear learner for the children of each node; null is logistic, set for the data"),
    ] = None
    branches: Annotated[int, Param("the most children of a node", ge=2)] = 32
    beam: Annotated[int, Param("the nodes of each level that a row goes down", ge=1)] = 10
    prune: Annotated[float, Param("smaller weights are dropped", ge=0)] = 0.3

    @property
    def takes_many_labels(self) -> bool:
        return True

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        learner = self.learner or (_FOR_MEASUREMENTS if measurement_count(train) else _FOR_WORDS)
        require_weighing(learner, train.weights)
        nodes = _NodeFitter(learner, self.prune, train.weights)
        view = Directions(0, rarities(train), nearly_empty_length(train.X) if train.text_columns else 0.0)
        X = sparse.csr_array(view.of(train.X), dtype=np.float32)
        with stage("grouping the labels"):
            order, bounds = label_levels(X, labels.listed, self.branches, rng)
        in_order, levels = labels.select(order), []
        reaching = sparse.csc_array(np.ones((len(labels), 1), bool))
        for above, below in counted("level", list(pairwise(bounds))):
            child_of_label = np.repeat(np.arange(len(below) - 1), np.diff(below))
            having = sparse.csc_array(in_order.listed @ one_hot(child_of_label, len(below) - 1) > 0)
            leaves = in_order if below is bounds[-1] else None
            starts = below.searchsorted(above)
            levels.append(nodes.fit_level(X, reaching, having, starts, leaves, rng))
            reaching = having
        return Tree(view, tuple(levels), order, self.beam)


@dataclass(frozen=True)
class _NodeFitter:
    learner: Learner
    prune: float
    row_weights: Floats | None

    def fit_level(
        self,
        X: Matrix,
        reaching: Matrix,
        having: Matrix,
        starts: Index,
        leaves: Labels | None,
        rng: Generator,
    ) -> Level:
        """`reaching` and `having` mark the rows of each node and each child. `leaves` are the last children."""
        generators = rng.spawn(len(starts) - 1)

        def fit_node(node: int) -> tuple[Matrix, Floats]:
            rows = reaching.indices[reaching.indptr[node] : reaching.indptr[node + 1]]
            start, stop = starts[node : node + 2]
            targets = having[:, start:stop][rows].toarray(order="C")
            known = np.ones_like(targets)
            if leaves is not None:
                known = leaves.cells.at(rows[:, None], np.arange(start, stop))[1]
            columns, pool = used_columns(X[rows])
            weights, biases = (
                np.zeros((stop - start, len(columns))),
                logit(targets.sum(axis=0) / known.sum(axis=0), _LEAST_DOUBT),
            )
            # A child that all these rows have, or rows with no feature, leave only the frequency to go by.
            if len(varied := np.flatnonzero((known & ~targets).any(axis=0))) and len(columns):
                allowed = np.ones((len(columns), len(varied)), bool)
                own = None if self.row_weights is None else self.row_weights[rows]
                scorer = self._linear(
                    Problems(pool, targets[:, varied], known[:, varied], allowed, own), generators[node]
                )
                weights[varied], biases[varied] = scorer.weights.T, scorer.biases
            children, places = np.nonzero(np.abs(weights) > self.prune)
            kept = rounded(weights[children, places], np.float16).astype(np.float32)
            return sparse.csr_array((kept, (children, columns[places])), (stop - start, X.shape[1])), biases

        weights, biases = zip(*in_threads(fit_node, range(len(starts) - 1)))
        return Level(starts, sparse.vstack(weights, format="csr"), np.concatenate(biases))

    def _linear(self, problems: Problems, rng: Generator) -> LinearScorer:
        scorer = self.learner.fit_batch(problems, rng)
        if not isinstance(scorer, LinearScorer):
            raise LabelweaveError(
                f"a label tree needs a linear learner, such as logistic or ridge, and not {name_of(self.learner)!r}"
            )
        return scorer
