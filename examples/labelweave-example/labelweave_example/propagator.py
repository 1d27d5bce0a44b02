from typing import Annotated

from labelweave.core import Floats, Matrix, Param, Propagator


class ShortWalks(Propagator):
    """Sums the walks of up to a few steps, so that only nearby labels count."""

    steps: Annotated[int, Param("the longest walk", ge=1)] = 3

    def propagate(self, sample_graph: Matrix, label_graph: Floats, seeds: Floats) -> Floats:
        values = seeds
        for _ in range(self.steps):
            values = (seeds + sample_graph @ values + 0.1 * values @ label_graph) / 2
        return values
