"""The blocks that encode text, each at the scale of a unit vector."""

import numpy as np

from labelweave.core import VECTOR_KINDS, Fitted, Floats, Matrix, Samples, Split
from labelweave.core.numerics.arrays import squared_norms
from labelweave.core.numerics.distances import inner_products


class TextView(Fitted):
    """One view of one text column: `words`, or a view of the language model. `scale` is 1 / its longest row squared."""

    column: str
    name: str
    start: int
    stop: int
    scale: float

    def of(self, X: Split) -> Matrix:
        return X.columns(self.start, self.stop)

    def likeness(self, A: Split, B: Split) -> Floats:
        """Cosines (a, b) in float32, or less for a nearly empty text."""
        products = inner_products(self.of(A), self.of(B)).astype(np.float32, copy=False)
        products *= self.scale
        return products


def first_vector(samples: Samples) -> int:
    return int(samples.X.shape[1] - samples.width_of(*VECTOR_KINDS))


def text_views(samples: Samples, X: Split) -> tuple[TextView, ...]:
    views = []
    for block in samples.blocks:
        if block.kind in ("words", *VECTOR_KINDS) and block.width:
            longest = float(squared_norms(X.columns(block.start, block.stop)).max())
            views.append(
                TextView(block.name, block.view or block.kind, block.start, block.stop, 1 / (longest or 1.0))
            )
    return tuple(views)
