"""Labels spread over a graph of all rows, labelled or not."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Index,
    Influence,
    LabelGraph,
    Labels,
    Linker,
    Matrix,
    Method,
    Param,
    Predictor,
    Propagator,
    SampleGraph,
    Samples,
    default,
    stage,
)
from labelweave.core.numerics.arrays import ratio, row_lists, squash
from labelweave.core.numerics.budget import row_blocks
from labelweave.core.numerics.graphs import degrees, normalise, reachable

# Mass below this share of the largest is within the solver's error, and fades to the label's prior.
_MASS_FLOOR = 1e-7


class GraphModel(Predictor):
    """`values` holds F (n, q), and then the mass M in one column or q, unless the seeds were plain."""

    linker: Linker
    values: Floats
    root_degrees: Floats
    extension: Floats
    priors: Floats
    mass_floor: float
    label_graph: Floats
    origins: Index
    unreached: int

    def _steps(self, X: Matrix) -> tuple[Index, Floats, Any]:
        """Each new row's nodes, its entries of S, and whether it is one of the graph's rows."""
        nodes, affinities, in_graph = self.linker.affinities(X)
        weights = ratio(affinities, self.root_degrees[nodes] * np.sqrt(affinities.sum(axis=1, keepdims=True)))
        return nodes, weights, in_graph

    def score(self, X: Matrix) -> Floats:
        q, scores = len(self.priors), np.empty((X.shape[0], len(self.priors)))
        for block in row_blocks(X.shape[0], 64 * self.linker.edges_per_row):
            nodes, weights, in_graph = self._steps(X[block])
            values = (row_lists(weights, nodes, len(self.values)) @ self.values) @ self.extension
            values[in_graph] = self.values[nodes[in_graph, 0]]
            F, mass = values[:, :q], np.maximum(values[:, q:], 0.0)
            floor = self.mass_floor * np.where(in_graph, 1.0, weights.sum(axis=1))[:, None]
            scores[block] = self.priors + ratio(F, mass + floor) if mass.shape[1] else F
        return squash(scores)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        strongest = np.argsort(-self.label_graph, axis=1, kind="stable")[:, :5]
        edges = {
            name: {names[k]: float(weights[k]) for k in others if weights[k] > 0}
            for name, weights, others in zip(names, self.label_graph, strongest)
        }
        return {"graph_rows": len(self.values), "label_graph": edges}

    def influence(self, row: Matrix) -> Influence | None:
        nodes, weights, _ = self._steps(row)
        return self.origins[nodes[0]], weights[0, :, None] * self.values[nodes[0], : len(self.priors)]

    def tallies(self) -> dict[str, int]:
        return {"rows that no labelled row reaches": self.unreached} if self.unreached else {}


class Propagation(Method):
    """Spreads labels over a graph of rows and a graph of labels. It learns from unlabelled rows too."""

    honours_weights = True

    sample_graph: Annotated[SampleGraph, Param("joins the rows")] = default("nearest_neighbours")
    label_graph: Annotated[LabelGraph, Param("joins the labels")] = default("cosine")
    propagator: Annotated[Propagator, Param("spreads the seeds")] = default("sylvester")
    centre: Annotated[
        bool, Param("subtract each label's frequency from the seeds, and divide by the propagated mass")
    ] = True

    @property
    def uses_unlabelled_rows(self) -> bool:
        return True

    def stored_numbers(self, rows: int, columns: int, labels: int) -> float:
        return float(labels * (rows + 2 * labels))

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        row_degrees, S, linker, order = train.shared(repr(self.sample_graph), lambda: self._graph(train))
        label_graph, seeds = self.label_graph.join_labels(labels), labels.positive.astype(float)
        if self.centre:
            # The mass is a seed like any other, in columns that the label graph does not touch.
            whole_rows = (labels.known == labels.known[:, :1]).all()
            marks = labels.known[:, :1] if whole_rows else labels.known
            seeds = np.hstack([seeds - labels.known * labels.frequencies, marks])
        if train.weights is not None:
            seeds = seeds * (train.weights / train.weights[labels.labelled_rows].mean())[:, None]
        P = np.pad(normalise(label_graph), (0, seeds.shape[1] - labels.count))
        seeds = seeds[order]
        values = self.propagator.propagate(S, P, seeds)[np.argsort(order)]
        return GraphModel(
            linker,
            values,
            np.sqrt(row_degrees),
            self.propagator.extend(np.eye(len(P)), P),
            labels.frequencies,
            _MASS_FLOOR * float(values[:, labels.count :].max(initial=0.0)),
            label_graph,
            train.origin,
            int((~reachable(S, labels.is_labelled[order])).sum()),
        )

    def _graph(self, train: Samples) -> tuple[Floats, Matrix, Linker, Index]:
        """The degrees, S with its rows in `order`, the linker, and that order."""
        with stage("building the graph"):
            W, linker = self.sample_graph.join_rows(train)
        if linker.index.cells is None:
            return degrees(W), normalise(W), linker, np.arange(len(train))
        # With neighbours close together in memory, products on a large graph stay in the cache.
        order = np.argsort(linker.index.cells, kind="stable")
        return degrees(W), normalise(W)[order][:, order], linker, order
