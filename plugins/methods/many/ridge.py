"""Exact kernel ridge in which equal rows share one equation, with closed-form held-out predictions.

With D the penalty over each distinct row's weight, and H = (K + D)^-1, the coefficients are H times those rows'
mean targets. A group's held-out residuals are (I - P_gg W_g / penalty)^-1 times its residuals, where P = D - D H D.
"""

import numpy as np

from labelweave.core import Floats, Index
from labelweave.core.numerics.arrays import one_hot, scale_rows
from labelweave.core.numerics.kernel_ridge import group_batches, group_grams, solve_each


def merged_ridge(
    kernel: Floats, targets: Floats, copy_of: Index, weights: Floats, groups: Index, penalty: float
) -> tuple[Floats, Floats]:
    """Coefficients (m, q) and held-out predictions (n, q), in the precision of `kernel`.

    Row i is the distinct row copy_of[i]. The upper triangle of their `kernel` (m, m) is read, and overwritten.
    """
    from scipy.linalg import get_blas_funcs, get_lapack_funcs

    factorise, invert = get_lapack_funcs(("potrf", "trtri"), (kernel,))
    multiply = get_blas_funcs("trmm", (kernel,))
    masses = np.bincount(copy_of, weights)
    shares = scale_rows(one_hot(copy_of, len(masses)), weights / masses[copy_of])
    means, ridges = shares.T.tocsr().astype(kernel.dtype) @ targets, penalty / masses
    kernel.flat[:: len(kernel) + 1] += ridges + 1e3 * np.finfo(kernel.dtype).eps
    factor, failed = factorise(kernel.T, lower=1, overwrite_a=1)
    if failed:
        raise ArithmeticError("the kernel is not positive definite")
    root = invert(factor, lower=1, overwrite_c=1)[0]  # H = root' root
    projected = multiply(1.0, root, means.T, side=1, lower=1, trans_a=1)
    coefficients = multiply(1.0, root, projected, side=1, lower=1, overwrite_b=1).T
    fitted = means
    fitted -= ridges[:, None].astype(kernel.dtype) * coefficients

    held_out = np.empty_like(targets)
    for rows in group_batches(groups, 8 * (len(kernel) + targets.shape[1])):
        own = copy_of[rows]
        left, right = ridges[own][:, :, None], ridges[own][:, None, :]
        covariance = left * (own[:, :, None] == own[:, None, :]) - left * right * group_grams(root.T[own])
        systems = np.eye(rows.shape[1]) - covariance * weights[rows][:, None, :] / penalty
        held_out[rows] = targets[rows] - solve_each(systems.astype(kernel.dtype), targets[rows] - fitted[own])
    return coefficients, held_out
