"""A view of rows of measurements by their shape, whatever their size."""

import numpy as np

from labelweave.core import Floats, Matrix, Samples
from labelweave.core.numerics.arrays import dense, ratio, unit_rows
from labelweave.plugins.methods.stack.views import View, measurement_count

PROFILE_SHARE = 0.18
"""The spread of its Gaussian kernel, as a share of the mean squared distance. Rare labels need a narrow one."""

_FEWEST_LABELS = 100  # From here on, one more kernel costs little beside the work for each label.
_FEWEST_COLUMNS, _MOST_COLUMNS = 10, 1000
_EVENING = 0.125  # 0.5 would give all directions one variance, and so make noise as loud as the rest.


class Profiles(View):
    """Standardised columns, with their outliers and their strongest correlations damped, at unit length."""

    means: Floats
    scales: Floats
    mixing: Floats

    def of(self, X: Matrix) -> Matrix:
        return unit_rows(_bounded(dense(X) - self.means, self.scales) @ self.mixing)


def _bounded(centred: Floats, scales: Floats) -> Floats:
    """In standard deviations, bent so as never to pass two."""
    return np.asarray(2 * np.tanh(centred * scales / 2))


def profiles_of(samples: Samples, label_count: int) -> list[View]:
    """The view, if the rows are a table and have many labels."""
    width = samples.X.shape[1]
    is_table = measurement_count(samples) == width and _FEWEST_COLUMNS <= width <= _MOST_COLUMNS
    if label_count < _FEWEST_LABELS or not is_table:
        return []
    X = dense(samples.X)
    means, deviations = X.mean(axis=0), X.std(axis=0)
    scales = ratio(np.ones(width), deviations * (deviations > 1e-9))
    standardised = _bounded(X - means, scales)
    variances, directions = np.linalg.eigh(standardised.T @ standardised / len(X))
    return [Profiles(means, scales, directions * (variances + 0.02) ** -_EVENING)]
