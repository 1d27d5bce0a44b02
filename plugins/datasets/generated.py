"""A seeded data set with correlated labels, for trying things offline."""

from typing import Annotated

import numpy as np

from labelweave.core import DataSource, Labels, Param, Source, Table


class Generated(DataSource):
    """Features and labels that depend, not linearly, on the same few hidden factors."""

    rows: Annotated[int, Param("rows", ge=2)] = 600
    features: Annotated[int, Param("features", ge=1)] = 20
    labels: Annotated[int, Param("labels", ge=1)] = 6
    factors: Annotated[int, Param("hidden factors", ge=1)] = 4
    seed: Annotated[int, Param("seed", ge=0)] = 0

    def provide(self) -> list[Source] | list[Table]:
        rng = np.random.default_rng(self.seed)
        mixing, bend, lean = (
            rng.standard_normal((self.factors, size)) for size in (self.features, self.labels, self.labels)
        )
        hidden = rng.standard_normal((self.rows, self.factors)) / np.sqrt(self.factors)
        X = hidden @ mixing
        X += 0.2 * rng.standard_normal(X.shape)
        # Neighbouring labels share some of their noise, which no feature reveals.
        noise = rng.standard_normal((self.rows, self.labels))
        strength = hidden @ (lean + 0.7 * np.roll(lean, 1, axis=1)) + np.cos(2 * hidden @ bend)
        strength += 0.25 * (noise + np.roll(noise, 1, axis=1))
        cuts = [
            np.quantile(column, share)
            for column, share in zip(strength.T, np.linspace(0.55, 0.85, self.labels))
        ]
        positive = strength > cuts
        names = tuple(f"label_{j}" for j in range(self.labels))
        return [Table(X, source="generated", labels=Labels(positive, np.ones_like(positive), names))]
