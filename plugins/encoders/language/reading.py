"""From texts to token vectors: tokens, windows and batches."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from labelweave.core import Fitted, Floats, Index, import_extra, walk_fitted
from labelweave.plugins.encoders.language.network import Network

Item = TypeVar("Item")

_BATCH_TOKENS = 1500
_CHUNK_CHARACTERS = 1_000_000


@lru_cache(maxsize=2)
def parse_tokenizer(tokenizer_json: bytes) -> Any:
    tokenizer = import_extra("tokenizers", "text").Tokenizer.from_str(tokenizer_json.decode())
    if hasattr(tokenizer, "compile"):  # From tokenizers 1.0, which not every environment can take yet.
        tokenizer.truncation = tokenizer.padding = None
        return tokenizer.compile()
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _groups(sized: Iterable[tuple[int, Item]], budget: int) -> Iterator[list[Item]]:
    """Consecutive items whose sizes add up to the budget at most. A larger item is alone in its group."""
    group: list[Item] = []
    total = 0
    for size, item in sized:
        if group and total + size > budget:
            yield group
            group, total = [], 0
        group.append(item)
        total += size
    if group:
        yield group


@dataclass(frozen=True)
class TokenBatch:
    """Windows of text, end to end. Window i is `lengths[i]` tokens of text number `rows[i]`.

    Each window includes the model's opening and closing marks, so none is empty. `vectors` holds a
    (tokens, width) array for each layer asked for.
    """

    rows: Index
    lengths: Index
    ids: Index
    vectors: list[Floats]

    @property
    def starts(self) -> Index:
        return np.cumsum(self.lengths) - self.lengths


class SentenceModel(Fitted):
    """A network with its tokenizer. `window` counts the `opening` and `closing` marks too."""

    name: str
    network: Network
    tokenizer_json: NDArray[np.uint8]
    opening: tuple[int, ...]
    closing: tuple[int, ...]
    window: int
    lower_case: bool
    pooling: str

    @cached_property
    def tokenizer(self) -> Any:
        return parse_tokenizer(self.tokenizer_json.tobytes())

    @cached_property
    def fingerprint(self) -> str:
        """Of everything that decides a text's vectors."""
        digest = hashlib.sha256()
        for part in walk_fitted(self):
            for name, value in part.fields().items():
                if isinstance(value, np.ndarray):
                    digest.update(np.ascontiguousarray(value).data)
                elif name not in ("name", "layers") and not isinstance(value, Fitted):
                    digest.update(repr(value).encode())
        return digest.hexdigest()

    def token_batches(self, texts: Iterable[str], below_last: Sequence[int] = (0, 2)) -> Iterator[TokenBatch]:
        """Every window of every text, once each. They come in no set order, and a text may span batches."""
        numbered = ((len(text) + 20, (row, text)) for row, text in enumerate(texts))
        for chunk in _groups(numbered, _CHUNK_CHARACTERS):
            windows = sorted(self._windows(chunk), key=lambda window: len(window[1]))
            for batch in _groups(((len(ids), (row, ids)) for row, ids in windows), _BATCH_TOKENS):
                rows = np.array([row for row, _ in batch])
                lengths = np.array([len(ids) for _, ids in batch])
                ids = np.fromiter(chain.from_iterable(ids for _, ids in batch), np.intp)
                yield TokenBatch(rows, lengths, ids, self.network.token_vectors(ids, lengths, below_last))

    def pooled_sums(self, batch: TokenBatch, last_layer: Floats) -> Floats:
        """Each window's pooled vector times its length. Added up by text, they point along the text's vector."""
        if self.pooling == "cls":
            return last_layer[batch.starts] * batch.lengths[:, None].astype(np.float32)
        return np.array([window.sum(axis=0) for window in np.split(last_layer, batch.starts[1:])])

    def _windows(self, chunk: list[tuple[int, str]]) -> Iterator[tuple[int, list[int]]]:
        # The tokenizer refuses lone surrogates.
        texts = [text.encode(errors="replace").decode() for _, text in chunk]
        if self.lower_case:
            texts = [text.lower() for text in texts]
        room = self.window - len(self.opening) - len(self.closing)
        for (row, _), encoding in zip(chunk, self.tokenizer.encode_batch(texts, add_special_tokens=False)):
            ids = encoding.ids
            # Windows of equal size leave no last scrap without context.
            count = max(1, -(-len(ids) // room))
            for start, stop in pairwise(len(ids) * part // count for part in range(count + 1)):
                yield row, [*self.opening, *ids[start:stop], *self.closing]
