"""A stack's members: when each takes part, and what it is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from labelweave.core import (
    VECTOR_KINDS,
    Block,
    Floats,
    Influence,
    Matrix,
    Method,
    Param,
    Predictor,
    Samples,
    Settings,
    Shortlist,
    Split,
    Trial,
    joined,
    name_of,
)
from labelweave.core.numerics.arrays import join_columns
from labelweave.plugins.methods.stack.views import measurement_count


class Member(Settings):
    """A method, and the data on which it takes part."""

    method: Annotated[Method, Param("the member")]
    name: Annotated[str | None, Param("its name in reports")] = None
    data: Annotated[
        tuple[Literal["table", "counts", "text", "vectors"], ...],
        Param(
            "it needs one of these: measurements and categories, sparse counts, a text column, or its vectors"
        ),
    ] = ("table", "counts", "text")
    min_rows: Annotated[int, Param("the fewest labelled rows", ge=0)] = 0
    max_rows: Annotated[int | None, Param("the most labelled rows", ge=1)] = None
    max_all_rows: Annotated[int | None, Param("the most rows, labelled or not", ge=1)] = None
    max_cells: Annotated[int | None, Param("the most labelled rows times labels", ge=1)] = None
    min_unlabelled: Annotated[float, Param("the least share of unlabelled rows", ge=0, le=1)] = 0.0
    pilot: Annotated[
        Method | None, Param("a quick stand-in, which must reach 80% of the best earlier member's skill")
    ] = None

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping) and "use" not in value else {"method": value}

    @property
    def title(self) -> str:
        return self.name or name_of(self.method)

    def suits(self, kinds: set[str], labelled: int, rows: int, labels: int) -> bool:
        if self.max_cells and labelled * labels > self.max_cells:
            return False
        enough = self.min_rows <= labelled <= (self.max_rows or labelled) and rows <= (
            self.max_all_rows or rows
        )
        return (
            enough and bool(kinds.intersection(self.data)) and rows - labelled >= self.min_unlabelled * rows
        )


def kinds_of_data(train: Samples) -> set[str]:
    kinds = {"text"} if train.text_columns else set()
    if train.width_of("vectors"):
        kinds.add("vectors")
    if train.text_columns < train.X.shape[1]:
        kinds.add("table" if measurement_count(train) else "counts")
    return kinds


def without_split(train: Samples) -> Samples:
    """The samples for a member that does not read vectors. It is spared them if the text has words too."""
    if not isinstance(train.X, Split):
        return train
    if train.width_of("words"):
        return train.with_columns(
            train.X.plain, [block for block in train.blocks if block.kind not in VECTOR_KINDS]
        )
    return train.with_columns(joined(train.X), train.blocks)


def _mean_vectors(train: Samples) -> list[Block]:
    return [block for block in train.blocks if block.kind == "vectors" and block.view in ("", "mean")]


def with_mean_vectors(train: Samples) -> Samples:
    """The samples for a member that stands alone: the plain columns, and one vector for each text."""
    if not isinstance(train.X, Split):
        return train
    blocks, means = [block for block in train.blocks if block.kind not in VECTOR_KINDS], _mean_vectors(train)
    start = train.X.plain.shape[1]
    for block in means:
        blocks.append(replace(block, start=start, stop=start + block.width))
        start += block.width
    return train.with_columns(_beside_plain(train.X, [(block.start, block.stop) for block in means]), blocks)


def _beside_plain(X: Split, spans: Sequence[tuple[int, int]]) -> Matrix:
    return join_columns([X.plain, *(X.columns(*span).astype(float) for span in spans)])


class Unsplit(Predictor):
    """Such a member's predictor. It takes the first `width` columns, or the plain ones and `spans` of vectors."""

    inner: Predictor
    width: int
    spans: tuple[tuple[int, int], ...] = ()

    def _matrix(self, X: Split) -> Matrix:
        if self.spans:
            return _beside_plain(X, self.spans)
        return X.plain if X.plain.shape[1] == self.width else joined(X)

    def score(self, X: Matrix) -> Floats:
        return self.inner.score(self._matrix(X))

    def shortlist(self, X: Matrix) -> Shortlist | None:
        return self.inner.shortlist(self._matrix(X))

    def influence(self, row: Matrix) -> Influence | None:
        return self.inner.influence(self._matrix(row))


def member_predictor(trial: Trial, train: Samples) -> Predictor:
    """The trial's predictor, for rows that are encoded as `train` is."""
    if trial.samples is train:
        return trial.predictor()
    width = trial.samples.X.shape[1]
    has_only_means = train.X.plain.shape[1] < width < train.X.shape[1]
    spans = tuple((block.start, block.stop) for block in _mean_vectors(train) if has_only_means)
    return Unsplit(trial.predictor(), width, spans)
