"""A whole fitted pipeline, from a table to scores and decisions."""

import numpy as np

from labelweave.core.data.samples import Samples
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Floats, join_rows
from labelweave.core.numerics.budget import require_memory, row_blocks
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.results import Predictor
from labelweave.core.pipeline.encoding import Encoding, fit_encoding
from labelweave.core.pipeline.loading import Dataset
from labelweave.core.pipeline.recipe import Recipe
from labelweave.core.pipeline.training import Trial

_EDGE = 1e-15


class Model(Fitted):
    encoding: Encoding
    predictor: Predictor
    label_names: tuple[str, ...]
    label_columns: tuple[str, ...]
    blank_is_none: bool
    constant_labels: tuple[str, ...]
    rows: int
    labelled_rows: int
    training_ids: tuple[str, ...]
    # For a single label given as any two values: those values, and whether y was flat.
    classes: tuple[str | int | float, ...] | None = None
    flat: bool = False

    def decide(self, table: Table) -> tuple[Floats, Floats]:
        """Scores strictly inside (0, 1) and margins, for a table that conforms to the schema."""
        blocks = list(row_blocks(len(table), 64 * (table.shape[1] ** 0.5 + len(self.label_names)), 2**26))
        parts = [table] if len(blocks) == 1 else (table[block] for block in blocks)
        scores, margins = zip(*(self.predictor.decide(self.encoding.transform(part)) for part in parts))
        return np.minimum(np.maximum(join_rows(scores), _EDGE), 1 - _EDGE), join_rows(margins)


def fit_model(recipe: Recipe, data: Dataset, seed: int, unlabelled: Table | None = None) -> Model:
    """`unlabelled` rows reach the method, but take no part in fitting the encoding."""
    table, labels = data.table, data.labels
    if not len(labels.labelled_rows):
        raise DataError(
            f"{data.name}: none of its {len(labels):,} rows has a known label, so nothing can be learned"
        )
    numbers = table.numbers
    require_memory(
        32.0 * numbers.size + 80.0 * labels.known.size,
        f"fitting {len(table):,} rows with {table.shape[1]:,} columns and {labels.count:,} labels",
    )
    encoding, X, text_columns = fit_encoding(recipe, table)
    if unlabelled is not None and recipe.method.uses_unlabelled_rows:
        X, labels = join_rows([X, encoding.transform(unlabelled)]), labels.padded(len(unlabelled))
    predictor = Trial(recipe.method, Samples(X, text_columns), labels, seed).decided(recipe.thresholder)
    ids = encoding.schema.id_names
    return Model(
        encoding,
        predictor,
        labels.names,
        data.label_columns,
        data.blank_is_none,
        tuple(name for name, varied in zip(labels.names, labels.varied) if not varied),
        len(labels),
        len(labels.labelled_rows),
        tuple(table.cells[ids[0]]) if ids else (),
    )


def constant_label_warning(names: list[str] | tuple[str, ...], where: str) -> str:
    return f"constant scores for {listed(names, 20)}: no positive, or no negative, in {where}"
