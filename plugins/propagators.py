"""Two ways to the limit of F = alpha S F + beta F P + gamma Y."""

from typing import Annotated

import numpy as np

from labelweave.core import Floats, Matrix, Param, Propagator, SettingConflict
from labelweave.core.numerics.graphs import iterate_propagation, solve_propagation


class _Consistency(Propagator):
    alpha: Annotated[float, Param("weight of the sample graph", gt=0, lt=1)] = 0.89
    beta: Annotated[float, Param("weight of the label graph", ge=0, lt=1)] = 0.1
    tolerance: Annotated[float, Param("relative error at which to stop", gt=0, lt=1)] = 1e-6

    def check(self) -> None:
        if self.alpha + self.beta > 1 - 1e-9:
            raise SettingConflict(f"alpha + beta must be below 1, not {self.alpha:g} + {self.beta:g}")

    def extend(self, inflow: Floats, label_graph: Floats) -> Floats:
        return np.linalg.solve(np.eye(len(label_graph)) - self.beta * label_graph, self.alpha * inflow.T).T


class Sylvester(_Consistency):
    """Solves for the limit directly, by conjugate gradients in the label graph's eigenbasis."""

    def propagate(self, sample_graph: Matrix, label_graph: Floats, seeds: Floats) -> Floats:
        return solve_propagation(sample_graph, label_graph, seeds, self.alpha, self.beta, self.tolerance)


class Iteration(_Consistency):
    """The paper's iteration. It reaches the same limit, in many more rounds."""

    max_rounds: Annotated[int, Param("the most rounds", ge=1)] = 10_000

    def propagate(self, sample_graph: Matrix, label_graph: Floats, seeds: Floats) -> Floats:
        return iterate_propagation(
            sample_graph, label_graph, seeds, self.alpha, self.beta, self.tolerance, self.max_rounds
        )
