from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Index, Labels, Orderer, Param


class FrequentFirst(Orderer):
    """Common labels first, since their links are the most reliable."""

    reverse: Annotated[bool, Param("put the rare labels first")] = False

    def order(self, labels: Labels, rng: Generator) -> Index:
        return np.argsort(labels.frequencies if self.reverse else -labels.frequencies, kind="stable")
