"""Small tables for testing auto.yaml on data that it was not designed on."""

import numpy as np
import pandas as pd
from sklearn import datasets


def mixed_table(seed):
    """Skewed amounts, counts, categories and noise, with labels from rules, sums or distances."""
    rng = np.random.default_rng(seed)
    n, numeric, labels = (
        int(rng.choice([150, 300, 600, 1500])),
        int(rng.integers(4, 25)),
        int(rng.integers(4, 10)),
    )
    Z = rng.standard_normal((n, numeric))
    Z += 0.5 * Z[:, rng.permutation(numeric)]
    groups = [rng.integers(size, size=n) for size in rng.integers(2, 9, size=rng.integers(1, 5))]
    shapes = [lambda z: z, lambda z: np.exp(1.2 * z), lambda z: np.round(np.exp(z / 2) * 3)]
    columns = {f"x{j}": shapes[rng.integers(3)](Z[:, j]) for j in range(numeric)}
    columns |= {f"kind{j}": [f"k{value}" for value in values] for j, values in enumerate(groups)}
    useful = Z[:, : max(3, numeric // 2)]

    def column():
        return useful[:, rng.integers(useful.shape[1])]

    def rules():
        return sum(
            1.0 * (column() > rng.normal(0, 0.6)) * (column() < rng.normal(0.5, 0.6)) for _ in range(2)
        )

    def smooth():
        return (
            useful @ rng.standard_normal(useful.shape[1]) / 3
            + np.sin(2 * column())
            - 0.3 * (column() - column()) ** 2
        )

    def linear():
        return column() + 0.7 * column() - 0.5 * column()

    Y = []
    for _ in range(labels):
        strength = [rules, smooth, linear][seed % 3]()
        group = groups[rng.integers(len(groups))]
        strength = (
            strength / (strength.std() + 1e-9)
            + 0.6 * rng.standard_normal(9)[group]
            + 0.45 * rng.standard_normal(n)
        )
        Y.append(strength > np.quantile(strength, rng.uniform(0.55, 0.88)))
    return pd.DataFrame(columns), np.array(Y, int).T


def measured_table(name):
    """One of scikit-learn's tables, with some columns taken out and turned into labels."""
    X = getattr(datasets, f"load_{name}")().data
    X = X[:, X.std(axis=0) > 0]
    taken = np.random.default_rng(0).permutation(X.shape[1])[: min(X.shape[1] // 3 + 1, 8)]
    return np.delete(X, taken, axis=1), (X[:, taken] > np.quantile(X[:, taken], 0.65, axis=0)).astype(int)
