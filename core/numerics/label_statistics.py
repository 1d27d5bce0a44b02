"""Statistics of label pairs, each over the rows where both labels are known."""

import numpy as np

from labelweave.core.numerics.arrays import Bools, Floats, Index, ratio
from labelweave.core.numerics.budget import require_memory


def _pair_counts(positive: Bools, known: Bools) -> tuple[Floats, Floats, Floats]:
    """For each (j, k), the rows with both on, the rows with j on and k known, and those with both known."""
    q = positive.shape[1]
    require_memory(80.0 * q * q, f"comparing every pair of {q:,} labels")
    labelled = known.any(axis=1)
    on, seen = positive[labelled].astype(float), known[labelled].astype(float)
    return on.T @ on, on.T @ seen, seen.T @ seen


def label_cosines(positive: Bools, known: Bools, signed: bool = False) -> Floats:
    """cos(j, k) of 0/1 columns, or of +1/-1 columns if `signed`. An empty label gives 0. Shape (q, q)."""
    both, first, rows = _pair_counts(positive, known)
    if signed:
        return ratio(rows - 2 * (first + first.T - 2 * both), rows)
    return ratio(both, np.sqrt(first * first.T))


def conditional_entropies(positive: Bools, known: Bools) -> Floats:
    """H[i, j] = H(Yj | Yi) = H(Yi, Yj) - H(Yi) in bits, shape (q, q)."""
    both, first, rows = _pair_counts(positive, known)

    def entropy(*counts: Floats) -> Floats:
        shares = [ratio(count, rows) for count in counts]
        return np.asarray(-sum(share * np.log2(np.where(share > 0, share, 1.0)) for share in shares))

    joint = entropy(both, first - both, first.T - both, rows - first - first.T + both)
    # Labels that are never known together say nothing about each other.
    return np.where(rows > 0, joint - entropy(first, rows - first), entropy(first, rows - first).diagonal())


def entropy_order(entropies: Floats) -> Index:
    """Repeatedly take the label i with the least sum of H(Yj | Yi) over the other labels j left."""
    sums = entropies.sum(axis=1) - entropies.diagonal()
    order = np.empty(len(sums), np.intp)
    for place in range(len(sums)):
        # Sums that differ by rounding alone are ties, which go to the lower index.
        order[place] = np.argmax(sums <= sums.min() + 1e-9)
        sums -= entropies[:, order[place]]
        sums[order[place]] = np.inf
    return order


def label_totals(cells: Bools, columns: Index | None, count: int) -> Index:
    """How many of `cells` each label has. They are (n, count), or (n, k) with the label at each place in `columns`."""
    return np.asarray(cells.sum(axis=0) if columns is None else np.bincount(columns[cells], minlength=count))


def area_under_curve(positives: Floats, negatives: Floats) -> float:
    """The chance that a positive outscores a negative. A tie counts as half."""
    if not len(positives) or not len(negatives):
        return np.nan
    ordered = np.sort(negatives)
    beaten = ordered.searchsorted(positives, "left") + ordered.searchsorted(positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))
