"""The order of a chain's labels."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Index, Labels, LabelweaveError, Orderer, Param, nearest_name
from labelweave.core.numerics.label_statistics import conditional_entropies, entropy_order


class ConditionalEntropy(Orderer):
    """First comes the label that tells most about the others. It measures dependence, not causes."""

    def order(self, labels: Labels, rng: Generator) -> Index:
        return entropy_order(conditional_entropies(labels.positive, labels.known))


class Random(Orderer):
    """A random order."""

    def order(self, labels: Labels, rng: Generator) -> Index:
        return rng.permutation(labels.count)


class Given(Orderer):
    """The listed labels first, and then the others as they stand in the data."""

    labels: Annotated[tuple[str | int, ...], Param("label names, or positions from 0", ge=0)] = ()

    def order(self, labels: Labels, rng: Generator) -> Index:
        everyone = labels.caller_names or labels.names
        first = []
        for item in self.labels:
            name = everyone[item] if isinstance(item, int) and item < len(everyone) else str(item)
            if name not in everyone:
                raise LabelweaveError(
                    f"the order lists {item!r}, which is no label. {nearest_name(item, everyone)}"
                )
            if name in first:
                raise LabelweaveError(f"the order lists {name!r} twice")
            first.append(name)
        place = {name: number for number, name in enumerate(first)}
        return np.argsort([place.get(name, len(first)) for name in labels.names], kind="stable")
