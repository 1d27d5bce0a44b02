"""The three steps of MLFE (Zhang, Zhong and Zhang, 2018). T (n, q) is +1, -1, or 0 where unknown."""

from itertools import islice

import numpy as np
from scipy import sparse

from labelweave.core.numerics.arrays import Floats, Matrix, dense, soft_threshold
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks
from labelweave.core.numerics.descent import accelerated, spectral_norm
from labelweave.core.numerics.distances import inner_products
from labelweave.core.numerics.factors import inverse_root, ridge_inverse, ridged
from labelweave.core.numerics.stopping import report_stop


def reconstruct(X: Matrix, sparsity: float, rounds: int) -> Matrix:
    """Sparse W (n, n) whose row i minimises 0.5 |X'w - x_i|^2 + lambda_i |w|_1 with w_i = 0, by ADMM.

    With rho = 1 and M = Z - U, the step V = (G + I)^-1 (G + M) is M + (I - M) H, where H = G (G + I)^-1.
    """
    (n, d), G = X.shape, inner_products(X, X)
    if 2 * d < n:  # H = B B' has low rank.
        A = dense(X)
        B = A @ inverse_root(ridged(A.T @ A, 1.0))
        factors = [np.ascontiguousarray(factor, np.float32) for factor in (B, B.T)]
    else:
        factors = [(np.eye(n) - ridge_inverse(G, 1.0)).astype(np.float32)]
    np.fill_diagonal(G, 0.0)
    penalties = (sparsity * np.abs(G).max(axis=1, keepdims=True)).astype(np.float32)
    parts = []
    for block in row_blocks(n, 4 * n, CACHE_BYTES // 4):
        Z, U = np.zeros((2, block.stop - block.start, n), np.float32)
        own = np.arange(len(Z)), np.arange(block.start, block.stop)
        for _ in range(rounds):
            pulled = U - Z
            pulled[own] += 1.0
            for factor in factors:
                pulled = pulled @ factor
            pulled += Z  # This is V + U.
            Z = soft_threshold(pulled, penalties[block])
            Z[own] = 0.0
            U = np.subtract(pulled, Z, out=pulled)
        parts.append(sparse.csr_array(Z, dtype=float))
    return sparse.vstack(parts, format="csr")


def enrich(W: Matrix, T: Floats, rounds: int = 100) -> Floats:
    """Minimise |(I - W) U|^2 subject to 1 <= T_ij U_ij <= 2, by projected gradient from U = T."""
    low, high = np.where(T > 0, 1.0, -2.0), np.where(T < 0, -1.0, 2.0)
    residual = (sparse.eye_array(len(T)) - W).tocsr()
    transposed = residual.T.tocsr()
    bound = 1.05 * spectral_norm(lambda U: transposed @ (residual @ U), len(T))

    def step(U: Floats) -> Floats:
        return np.asarray(np.clip(U - transposed @ (residual @ U) / bound, low, high))

    return next(islice(accelerated(step, T), rounds - 1, None))


def regress(
    K: Floats,
    U: Floats,
    T: Floats,
    betas: tuple[float, float, float],
    tolerance: float,
    max_rounds: int = 1000,
) -> tuple[Floats, Floats]:
    """B (n, q) and b (q,) for P = K B + 1 b', minimising over the known cells

        0.5 tr(B'KB) + beta1 |U - P|^2 + beta2 sum_ij (-T_ij P_ij)+ + beta3 sum_i (sum_j P_ij)+

    by ascent on the duals L (n, q) and v (n,) of the two hinges, until the dual value meets it.
    """
    (beta1, beta2, beta3), (n, q) = betas, T.shape
    H = ridge_inverse(K, 1 / (2 * beta1))
    s, known = H.sum(axis=1), T != 0
    eta = 2 * beta1 / (beta2**2 + q * beta3**2 + 1e-12)
    B, b, gap = np.zeros((n, q)), np.zeros(q), np.inf

    def step(duals: Floats) -> Floats:
        nonlocal B, b, gap, U
        L, v = duals[:, :q], duals[:, q:]
        G = beta2 * T * L - beta3 * v
        Z = U + G / (2 * beta1)
        b = s @ Z / s.sum()
        B = H @ (Z - b)
        P = Z - B / (2 * beta1)  # Since (K + I / (2 beta1)) B = Z - 1 b'.
        totals = P.sum(axis=1, keepdims=True)
        smooth = 0.5 * np.vdot(B, P - b) + beta1 * np.vdot(U - P, U - P)
        hinges = beta2 * np.maximum(-T * P, 0).sum() + beta3 * np.maximum(totals, 0).sum()
        unsettled = beta1 * np.vdot(~known * (U - P), U - P)
        gap = (abs(hinges + np.vdot(G, P)) + unsettled) / (smooth + hinges)
        U = np.where(known, U, P)  # An unknown cell follows the model, so it stops pulling on it.
        return np.asarray(np.clip(np.hstack([L - eta * beta2 * T * P, v + eta * beta3 * totals]), 0.0, 1.0))

    for _ in islice(accelerated(step, np.zeros((n, q + 1))), max_rounds):
        if gap <= tolerance:
            break
    report_stop("MLFE's regression", gap, tolerance)
    return B, b
