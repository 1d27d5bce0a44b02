"""Text as the vectors of a pretrained language model."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from scipy import sparse

from labelweave.core import (
    BlockKind,
    ColumnCoder,
    Encoder,
    Floats,
    Matrix,
    Param,
    SettingError,
    TextContext,
    Wording,
    is_missing,
)
from labelweave.core.numerics.budget import CACHE_BYTES, require_memory, row_blocks
from labelweave.plugins.encoders.language.checkpoint import load_model
from labelweave.plugins.encoders.language.choice import default_model
from labelweave.plugins.encoders.language.hub import ENGLISH
from labelweave.plugins.encoders.language.memory import Library, Reading
from labelweave.plugins.encoders.language.probes import label_tokens, landmarks, unit
from labelweave.plugins.encoders.language.reading import SentenceModel

_SAMPLE_TEXTS = 2000
_SAMPLE_CHARACTERS = 1_000_000
_MOST_MATCHES = 2**26
_FEWEST_LANDMARKS = 256


class TextVectors(ColumnCoder):
    """Its columns are the `view_names` in turn. `centre` and `spread` are those of each column in a sample.

    `probes` holds the landmarks and then the labels' tokens, and `label_shares` turns the latter into labels.
    """

    model: SentenceModel
    why: str
    view_names: tuple[str, ...]
    token_centre: Floats
    probes: Floats
    label_shares: Matrix
    centre: Floats
    spread: Floats

    @cached_property
    def library(self) -> Library:
        """A model that was saved keeps no texts. Fitting puts one here that does."""
        return Library(self.model)

    def views(self) -> tuple[tuple[str, BlockKind, int], ...]:
        label_token_count, label_count = self.label_shares.shape
        widths = {"matches": len(self.probes) - label_token_count, "names": label_count}
        return tuple(
            (view, "names" if view == "names" else "vectors", widths.get(view, self.model.network.width))
            for view in self.view_names
        )

    def raw_views(self, readings: list[Reading]) -> Floats:
        found = {"mean": np.array([reading.pooled for reading in readings])}
        if "peaks" in self.view_names:
            found["peaks"] = np.array([reading.inner.max(axis=0) for reading in readings])
        if len(self.probes):
            best, landmark_count = self._best_cosines(readings), len(self.probes) - self.label_shares.shape[0]
            close = np.maximum(best[:, :landmark_count], 0)
            found |= {"matches": close * close * close, "names": best[:, landmark_count:] @ self.label_shares}
        return np.hstack([found[view] for view in self.view_names], dtype=np.float32)

    def _best_cosines(self, readings: list[Reading]) -> Floats:
        """For each text and probe, the cosine of the text's nearest token."""
        tokens = unit(np.vstack([reading.inner for reading in readings]) - self.token_centre)
        owners = np.repeat(np.arange(len(readings)), [len(reading.inner) for reading in readings])
        best = np.full((len(readings), len(self.probes)), -1, np.float32)
        for block in row_blocks(len(tokens), 4 * len(self.probes), CACHE_BYTES):
            cosines = tokens[block] @ self.probes.T
            texts, starts = np.unique(owners[block], return_index=True)
            for text, own in zip(texts.tolist(), np.split(cosines, starts[1:])):
                np.maximum(best[text], own.max(axis=0), out=best[text])
        return best

    def _standard(self, raw: Floats) -> Floats:
        raw -= self.centre
        raw /= self.spread
        start = 0
        for _, kind, width in self.views():
            if kind == "vectors":
                raw[:, start : start + width] = unit(raw[:, start : start + width])
            start += width
        return raw

    def encode(self, values: Any) -> Matrix:
        """A blank text is all zeros, which is the middle of the others."""
        require_memory(8.0 * len(values) * len(self.centre), f"holding the vectors of {len(values):,} texts")
        columns, rows_of = np.zeros((len(values), len(self.centre)), np.float32), _rows_of_texts(values)
        texts = list(rows_of)
        for places, readings in self.library.read(texts):
            for place, vector in zip(places, self._standard(self.raw_views(readings))):
                columns[rows_of[texts[place]]] = vector
        return columns

    def remarks(self) -> list[str]:
        return [f"Text is read by the language model {self.model.name}{self.why}."]


def _rows_of_texts(values: Any) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, text in enumerate(values):
        if not is_missing(text):
            rows.setdefault(text.strip(), []).append(row)
    return rows


def _sampled(texts: list[str]) -> list[str]:
    """As many as the limits allow, in an order that depends on the texts alone."""
    shuffled = [texts[place] for place in np.random.default_rng(0).permutation(len(texts))[:_SAMPLE_TEXTS]]
    fitting = np.cumsum([min(len(text), _SAMPLE_CHARACTERS // 50) for text in shuffled]) <= _SAMPLE_CHARACTERS
    return shuffled[: fitting.sum()]


def _read_all(library: Library, texts: list[str]) -> list[Reading]:
    distinct = list(dict.fromkeys(texts))
    found = {distinct[place]: each for chunk in library.read(distinct) for place, each in zip(*chunk)}
    return [found[text] for text in texts]


class LanguageModel(Encoder):
    """The vectors of a BERT-family sentence model, run in NumPy. It needs the `text` extra."""

    roles = ("text",)
    makes_vectors = True
    check_needs = "model"

    model: Annotated[
        str | None,
        Param("a name on huggingface.co, or a folder; null picks the English or the multilingual default"),
    ] = None
    views: Annotated[
        tuple[Literal["mean", "matches", "peaks", "names"], ...],
        Param(
            "the text's vector; its tokens' best match with each landmark; their peaks; their match with each label"
        ),
    ] = ("mean",)
    landmarks: Annotated[
        int, Param("token vectors drawn for `matches`; fewer past 32,000 rows", ge=1, le=20_000)
    ] = 2048
    cache: Annotated[str | None, Param("a folder that keeps the texts' vectors between runs")] = None

    def check(self) -> None:
        if "mean" not in self.views or len(set(self.views)) < len(self.views):
            raise SettingError("list mean, and no view twice", "views")

    def fit_column(self, values: Any) -> ColumnCoder:
        return self.fit_in_context(values, TextContext((values,)))

    def _chosen(self, context: TextContext) -> tuple[str, str]:
        """The model's name, and why. All text columns get the same one."""
        if self.model is not None:
            return self.model, ""
        step = len(context.columns[0]) // _SAMPLE_TEXTS + 1
        rows = [" ".join(cells) for cells in zip(*(column[::step] for column in context.columns))]
        name = default_model(
            [row for row in rows if row.strip()], [" ".join(label) for label in context.wordings]
        )
        return (
            name,
            f", since it is {'' if name == ENGLISH else 'not all '}English. --set model=NAME picks another",
        )

    def fit_in_context(self, values: Any, context: TextContext) -> ColumnCoder:
        name, why = self._chosen(context)
        library = Library(load_model(name), remembers=True, folder=self.cache)
        sample = _read_all(library, _sampled(list(_rows_of_texts(values))) or [""])
        token_count = sum(len(reading.inner) for reading in sample)
        token_centre = np.sum([reading.inner.sum(axis=0) for reading in sample], axis=0) / np.float32(
            token_count
        )

        probes, shares = np.empty((0, len(token_centre)), np.float32), sparse.csr_array((0, 0))
        if "matches" in self.views:
            probes = landmarks(
                sample, min(self.landmarks, max(_MOST_MATCHES // len(values), _FEWEST_LANDMARKS))
            )
        if "names" in self.views and context.wordings:
            tokens, shares = _label_probes(library, context.wordings, sample)
            probes = np.vstack([probes, tokens])
        views = tuple(view for view in self.views if view != "names" or shares.shape[0])
        unset = np.empty(0, np.float32)
        draft = TextVectors(
            library.model, why, views, token_centre, unit(probes - token_centre), shares, unset, unset
        )

        raw = np.vstack([draft.raw_views(sample[block]) for block in row_blocks(len(sample), 1, 100)])
        is_peak = np.repeat([view == "peaks" for view in views], [width for _, _, width in draft.views()])
        spread = np.where(is_peak, raw.std(axis=0) + np.float32(1e-3), np.float32(1))
        # With very few texts, their own mean would leave nothing of them.
        coder = replace(draft, centre=raw.sum(axis=0) / np.float32(len(raw) + 1), spread=spread)
        vars(coder)["library"] = library
        return coder


def _label_probes(
    library: Library, wordings: tuple[Wording, ...], sample: list[Reading]
) -> tuple[Floats, Matrix]:
    """The tokens of the names and of the descriptions. A label that has both gives half its weight to each."""
    marks = library.model.opening + library.model.closing
    forms = [[label.words for label in wordings]]
    if any(label.description for label in wordings):
        forms.append([label.description or label.words for label in wordings])
    tokens, shares = zip(*(label_tokens(_read_all(library, texts), sample, marks) for texts in forms))
    return np.vstack(tokens), sparse.vstack(shares, format="csr") / len(forms)
