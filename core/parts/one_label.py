"""The loop over problems, for authors who have a one-label learner."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from labelweave.core.numerics.arrays import Bools, Floats, Index, Matrix, take_columns
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.interfaces import Learner
from labelweave.core.parts.results import Problems, Scorer


class BinaryModel(Fitted, ABC):
    @abstractmethod
    def logit(self, X: Matrix) -> Floats:
        """Log-odds (n,) for rows with the columns that it was fitted on."""

    def decisions(self, X: Matrix) -> Bools:
        """Whether each row is on. Override it for a model that has a threshold of its own."""
        return self.logit(X) > 0


class EachProblem(Scorer):
    models: tuple[BinaryModel, ...]
    columns: tuple[Index, ...]

    def problem_logits(self, pool: Matrix, problem: int) -> Floats:
        return self.models[problem].logit(take_columns(pool, self.columns[problem]))

    @property
    def decides(self) -> bool:
        return type(self.models[0]).decisions is not BinaryModel.decisions

    def problem_decisions(self, pool: Matrix, problem: int) -> Bools:
        return self.models[problem].decisions(take_columns(pool, self.columns[problem]))

    def logits(self, pool: Matrix) -> Floats:
        return np.column_stack([self.problem_logits(pool, problem) for problem in range(len(self.models))])


class OneLabelLearner(Learner):
    @abstractmethod
    def fit_one(self, X: Matrix, y: Bools, rng: Generator) -> BinaryModel:
        """X (n, d) is dense or CSR. y (n,) holds both values and no unknown cell."""

    def fit_batch(self, problems: Problems, rng: Generator) -> Scorer:
        models = tuple(self.fit_one(*problems.single(problem), rng) for problem in range(len(problems)))
        return EachProblem(models, tuple(np.flatnonzero(own) for own in problems.allowed.T))
