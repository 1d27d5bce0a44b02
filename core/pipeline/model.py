"""A whole fitted pipeline, from a table to scores and decisions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from numbers import Integral

import numpy as np

from labelweave.core.data.blocks import stacked
from labelweave.core.data.dataset import Dataset
from labelweave.core.data.groups import merged_groups
from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.label_list import LabelList
from labelweave.core.data.labels import Labels
from labelweave.core.data.leaks import left_out_remarks
from labelweave.core.data.near_copies import texts_recur, whole_texts
from labelweave.core.data.samples import Samples
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, LabelweaveError, listed
from labelweave.core.numerics.arrays import Floats, Index, Matrix, join_rows
from labelweave.core.numerics.budget import require_memory, row_blocks
from labelweave.core.numerics.stopping import shortfalls, solver_stops
from labelweave.core.parts.fitted import Fitted, walk_fitted
from labelweave.core.parts.results import Predictor
from labelweave.core.parts.shortlist import MANY_LABELS, SHORTLIST, Shortlist
from labelweave.core.pipeline.encoding import Encoding, fit_encoding
from labelweave.core.pipeline.estimate import Estimate, estimate_quality
from labelweave.core.pipeline.judging import Effort, judge
from labelweave.core.pipeline.leading import leading
from labelweave.core.pipeline.profile import Profile
from labelweave.core.pipeline.recipe import Recipe
from labelweave.core.pipeline.record import Record, fingerprints
from labelweave.core.pipeline.sizes import names_fit, require_modest_model, require_room
from labelweave.core.pipeline.training import FEWEST_ROWS, Trial
from labelweave.core.progress import stage

_EDGE = 1e-15
_TOP_ADVICE = "predict_top, predict_tags and --top need far less"
_RECURRING = (
    "A few texts make up most rows. Any figure of quality assumes that new rows will repeat them too; "
    "if they will not, name the text column with --groups."
)
_SAMPLED_UNLABELLED_ROWS = 2000


class Model(Fitted):
    encoding: Encoding
    predictor: Predictor
    label_names: tuple[str, ...]
    label_columns: tuple[str, ...]
    blank_is_none: bool
    constant_labels: tuple[str, ...]
    rows: int
    labelled_rows: int
    training_ids: tuple[str, ...]  # Blank for a row that the predictor does not keep.
    # For a single label given as any two values: those values, and whether y was flat.
    classes: tuple[str | int | float, ...] | None = None
    flat: bool = False
    estimate: Estimate | None = None
    notes: tuple[str, ...] = ()  # On columns that were left out, and rows that were held out together.
    shortfalls: tuple[str, ...] = ()  # On solvers that did not converge.
    label_list: LabelList | None = None
    record: Record | None = None
    profile: Profile | None = None
    hierarchy: Hierarchy | None = None  # The one that the predictor obeys.

    def remarks(self) -> list[str]:
        return [*self.notes, *self.shortfalls]

    def decide(self, table: Table) -> tuple[Floats, Floats]:
        """Scores strictly inside (0, 1) and margins, for a table that conforms to the schema."""
        rows, count = len(table), len(self.label_names)
        if count > MANY_LABELS:
            require_memory(
                48.0 * rows * count, f"scoring {rows:,} rows for all {count:,} labels ({_TOP_ADVICE})"
            )
        return self.decide_encoded(self._encoded(table, count))

    def _encoded(self, table: Table, scores_for_a_row: int) -> Iterator[Matrix]:
        vector_width = sum(width for _, coder in self.encoding.vector_coders for _, _, width in coder.views())
        row_bytes = 64 * (table.shape[1] ** 0.5 + scores_for_a_row) + 4 * vector_width
        blocks = list(row_blocks(len(table), row_bytes, 2**26))
        return map(
            self.encoding.transform, [table] if len(blocks) == 1 else (table[block] for block in blocks)
        )

    def decide_encoded(self, parts: Iterable[Matrix]) -> tuple[Floats, Floats]:
        scores, margins = zip(*map(self.predictor.decide, parts))
        return _inside(join_rows(scores)), join_rows(margins)

    def shortlist(self, table: Table, k: int) -> Shortlist:
        """Each row's k best labels and any others that are on, best first, with no array of rows by labels."""
        return self.shortlist_encoded(self._encoded(table, min(len(self.label_names), SHORTLIST)), k)

    def shortlist_encoded(self, parts: Iterable[Matrix], k: int) -> Shortlist:
        count = len(self.label_names)
        listed = Shortlist.joined([leading(self.predictor, X, count, min(k, count)) for X in parts])
        return replace(listed, scores=_inside(listed.scores))

    def top(self, table: Table, k: int) -> tuple[Index, Floats]:
        """The numbers and scores of each row's k best labels, best first; of all, if there are fewer."""
        if not isinstance(k, Integral) or k < 1:
            raise LabelweaveError(f"the number of best labels must be a whole number, at least 1, not {k!r}")
        listed, k = self.shortlist(table, k), min(k, len(self.label_names))
        labels = listed.labels[:, :k]
        for row in np.flatnonzero(labels[:, -1] < 0):  # The labels that a row never reached all score alike.
            is_filler = labels[row] < 0
            labels[row, is_filler] = np.setdiff1d(np.arange(k), labels[row])[: is_filler.sum()]
        return labels, listed.scores[:, :k]


def _inside(scores: Floats) -> Floats:
    if not -1e-6 <= scores.min(initial=0.5) <= scores.max(initial=0.5) <= 1 + 1e-6:
        raise ValueError(
            f"a Predictor's scores must be from 0 to 1, not {scores.min():g} to {scores.max():g}"
        )
    return np.minimum(np.maximum(scores, _EDGE), 1 - _EDGE)


def fit_model(
    recipe: Recipe, data: Dataset, seed: int, unlabelled: Table | None = None, estimate: Effort = "never"
) -> Model:
    """`unlabelled` rows reach the method, but take no part in fitting the encoding."""
    return fit_with_trial(recipe, data, seed, unlabelled, estimate)[0]


def fit_with_trial(
    recipe: Recipe, data: Dataset, seed: int, unlabelled: Table | None, estimate: Effort
) -> tuple[Model, Trial]:
    """The model, and the trial that made it, for further fits on the same encoded rows."""
    data = data.train
    id_names, weights = data.table.with_role("id"), data.table.weights
    ids = tuple(data.table.cells[id_names[0]]) if id_names else ()
    origin = np.arange(len(data.table)) if weights is None else np.flatnonzero(weights)
    if len(origin) < len(data.table):  # A row of weight 0 is as if it were not there.
        data = data.take(origin)
    table, labels, row_count = data.table, data.labels, len(data.table)
    wordings = data.wordings if recipe.method.reads_vectors and names_fit(labels) else ()
    _require_examples(data, has_names=reads_names(recipe, data))
    require_room(recipe.method, data)
    needed = _needed_rows(recipe, labels, seed)
    with stage("encoding the columns"):
        encoding, X, blocks = fit_encoding(recipe, table, wordings, needed)
        named = encoding.named(wordings)
    require_modest_model(recipe.method, X.shape[1], labels)
    if X.shape[0] < len(table):
        data, origin = data.take(needed), origin[needed]
    table, labels, weights = data.table, data.labels, data.table.weights
    if unlabelled is not None and recipe.method.uses_unlabelled_rows:
        X, labels = stacked(X, encoding.transform(unlabelled)), labels.padded(len(unlabelled))
        origin, row_count = (
            np.append(origin, origin[-1] + 1 + np.arange(len(unlabelled))),
            row_count + len(unlabelled),
        )
        weights = None if weights is None else np.append(weights, np.ones(len(unlabelled)))

    notes = left_out_remarks(table) + [_RECURRING] * texts_recur(whole_texts(table))
    samples = Samples(X, blocks, origin, lambda: _groups(recipe, data, len(labels), notes), weights, named)
    hierarchy = labels.hierarchy and labels.hierarchy.among(labels.names)
    trial = Trial(recipe.method, samples, labels, seed, hierarchy)
    with stage("fitting"), solver_stops() as stops:
        predictor = trial.decided(recipe.thresholder)
    quality, record, profile = None, None, None
    if estimate != "never":
        labelled = labels.labelled_rows
        record = Record(origin[labelled], fingerprints(table, encoding.schema.feature_roles)[labelled])
        profile = Profile.of(table, labelled, encoding) if len(labelled) >= FEWEST_ROWS else None
        if judged := judge(trial, recipe.thresholder, predictor, estimate):
            refit = estimate != "if free"
            quality, record = estimate_quality(trial, recipe.thresholder, judged, data, record, refit)
        record = record if estimate == "every row" else record.trimmed()
    model = Model(
        encoding,
        predictor,
        labels.names,
        data.label_columns,
        data.blank_is_none,
        tuple(name for name, modelled in zip(labels.names, trial.modelled) if not modelled),
        row_count,
        len(labels.labelled_rows),
        _ids_of_kept_rows(ids, predictor, X),
        estimate=quality,
        notes=tuple(notes),
        shortfalls=tuple(shortfalls(stops)),
        label_list=data.label_list,
        record=record,
        profile=profile,
        hierarchy=hierarchy,
    )
    return model, trial


def _ids_of_kept_rows(ids: tuple[str, ...], predictor: Predictor, X: Matrix) -> tuple[str, ...]:
    """An id may be a person's address, so it is stored only for a row that some part lists in its `origins`."""
    if not ids:
        return ()
    listed_rows = [getattr(part, "origins", None) for part in walk_fitted(predictor)]
    if not (kept := [rows for rows in listed_rows if isinstance(rows, np.ndarray)]):
        return ids if predictor.influence(X[:1]) else ()
    wanted = set(np.concatenate(kept).tolist())
    return tuple(name if row in wanted else "" for row, name in enumerate(ids))


def reads_names(recipe: Recipe, data: Dataset) -> bool:
    """Whether the recipe can score these labels from their names alone."""
    makes_vectors = any(encoder.makes_vectors for encoder in recipe.encode.for_role("text"))
    return bool(
        recipe.method.reads_vectors
        and makes_vectors
        and data.found_labels
        and names_fit(data.labels)
        and data.table.with_role("text")
        and data.wordings
    )


def _require_examples(data: Dataset, has_names: bool) -> None:
    """Only a model that reads the labels' names can do without a yes and a no for each."""
    labels, advice = (
        data.labels,
        "The recipe auto-text can, on a text column, from the tags' names in a --label-list",
    )
    if has_names:
        return
    if not len(labels.labelled_rows):
        raise DataError(
            f"{data.name}: none of its {len(labels):,} rows has a known label for this recipe to learn. {advice}"
        )
    only_examples = labels.unchecked & (labels.positives() > 0)
    if data.label_list and (
        new := [tag for tag, flag in zip(labels.names, only_examples & data.label_list.new) if flag]
    ):
        raise DataError(
            f"{data.name}: no row is known to lack the new tag {listed(new)}, so this recipe cannot learn it. {advice}"
        )


def _needed_rows(recipe: Recipe, labels: Labels, seed: int) -> Index:
    """The rows worth the cost of their vectors. A method that reads vectors takes only a sample of unlabelled ones."""
    method, unlabelled = recipe.method, np.flatnonzero(~labels.is_labelled)
    if method.reads_vectors:
        unlabelled = np.random.default_rng(seed).permutation(unlabelled)[:_SAMPLED_UNLABELLED_ROWS]
    elif not method.uses_unlabelled_rows:
        return labels.labelled_rows
    return np.union1d(labels.labelled_rows, unlabelled)


def _groups(recipe: Recipe, data: Dataset, rows: int, notes: list[str]) -> Index | None:
    """The caller's groups, the splitter's and the near-copies, joined. Rows past the data's are each alone."""
    if data.near_copies is not None:
        notes.append("Texts that are near-copies of each other are held out together in training.")
    sources = data.table.groups, recipe.evaluate.splitter.groups_in(data.table), data.near_copies
    if not (found := [groups for groups in sources if groups is not None]):
        return None
    groups = reduce(merged_groups, found)
    # Near-copies can chain the caller's groups into one, which could never be held out.
    if np.bincount(groups).max() > max(len(groups) / 2, np.bincount(found[0]).max()):
        groups = found[0]
    return np.append(groups, groups.max() + 1 + np.arange(rows - len(groups)))


def constant_label_warning(names: list[str] | tuple[str, ...], where: str) -> str:
    return f"constant scores for {listed(names, 20)}: no positive, or no negative, in {where}"
