"""The linear SVM as a learner."""

from typing import Annotated

from numpy.random import Generator

from labelweave.core import Learner, Param, Problems, Scorer
from labelweave.core.numerics.platt import fit_platt
from labelweave.core.numerics.svm_batch import fit_svms
from labelweave.plugins.learners.linear import LinearScorer


class LinearSvm(Learner):
    """LIBSVM's linear SVM. A fast start by Newton's method does nearly all the work, and SMO checks and finishes it."""

    honours_weights = True

    c: Annotated[float, Param("penalty on the hinge loss", gt=0)] = 1.0
    calibrate: Annotated[bool, Param("turn margins into probabilities by Platt's sigmoid")] = True
    fast_start: Annotated[bool, Param("false runs SMO alone from zero, which is far slower")] = True
    tolerance: Annotated[float, Param("KKT gap at which SMO stops", gt=0)] = 1e-3
    max_steps: Annotated[int, Param("the most SMO steps for one label", ge=0)] = 1_000_000

    def fit_batch(self, problems: Problems, rng: Generator) -> Scorer:
        weights, biases, margins, converged = fit_svms(
            problems.pool,
            problems.targets,
            problems.known,
            problems.allowed,
            self.c,
            self.tolerance,
            self.fast_start,
            self.max_steps,
            problems.weights,
        )
        if self.calibrate:
            slopes, offsets = fit_platt(margins, problems.targets, problems.cell_weights)
            weights, biases = weights * slopes, biases * slopes + offsets
        return LinearScorer(weights, biases, converged)
