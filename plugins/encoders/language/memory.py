"""What a language model made of each text, kept so that no text goes through it twice."""

import hashlib
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.core import Floats, Index, LabelweaveError, stage
from labelweave.core.numerics.budget import cache_limit
from labelweave.plugins.encoders.language.reading import SentenceModel

_INNER_LAYER = 2  # Counted down from the last.
_CHUNK_CHARACTERS = 100_000


@dataclass(frozen=True, eq=False)
class Reading:
    """One text's pooled vector at unit length, and its tokens' ids and inner vectors (tokens, width)."""

    pooled: Floats
    ids: Index
    inner: Floats

    @property
    def size(self) -> int:
        return self.pooled.nbytes + self.ids.nbytes + self.inner.nbytes + 500

    def packed(self) -> bytes:
        return self.ids.astype("<i4").tobytes() + np.vstack([self.pooled, self.inner]).astype("<f4").tobytes()

    @classmethod
    def unpacked(cls, content: bytes, width: int) -> "Reading":
        tokens = (len(content) // 4 - width) // (width + 1)
        vectors = np.frombuffer(content, "<f4", offset=4 * tokens).reshape(tokens + 1, width)
        return cls(vectors[0], np.frombuffer(content, "<i4", tokens), vectors[1:])


def read_afresh(model: SentenceModel, texts: Sequence[str]) -> list[Reading]:
    sums = np.zeros((len(texts), model.network.width), np.float32)
    ids: list[list[Index]] = [[] for _ in texts]
    inner: list[list[Floats]] = [[] for _ in texts]
    for batch in model.token_batches(texts, (0, _INNER_LAYER)):
        np.add.at(sums, batch.rows, model.pooled_sums(batch, batch.vectors[0]))
        for row, start, length in zip(batch.rows.tolist(), batch.starts.tolist(), batch.lengths.tolist()):
            ids[row].append(batch.ids[start : start + length])
            inner[row].append(batch.vectors[1][start : start + length])
    sums /= np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
    return [Reading(*parts) for parts in zip(sums, map(np.concatenate, ids), map(np.vstack, inner))]


class _Recent:
    """The most recently used readings of this process, within `cache_limit`."""

    def __init__(self) -> None:
        self.readings: OrderedDict[tuple[str, str], Reading] = OrderedDict()
        self.size, self.lock = 0, threading.Lock()

    def get(self, key: tuple[str, str]) -> Reading | None:
        with self.lock:
            if key in self.readings:
                self.readings.move_to_end(key)
            return self.readings.get(key)

    def put(self, readings: dict[tuple[str, str], Reading]) -> None:
        limit = cache_limit()
        with self.lock:
            self.size += sum(reading.size for key, reading in readings.items() if key not in self.readings)
            self.readings.update(readings)
            while self.size > limit:
                self.size -= self.readings.popitem(last=False)[1].size


_recent = _Recent()


class Library:
    """A model's readings, from this process's memory, from a folder that the user named, or else afresh."""

    def __init__(self, model: SentenceModel, remembers: bool = False, folder: str | None = None) -> None:
        self.model, self.remembers, self.folder = model, remembers, folder

    def read(self, texts: Sequence[str]) -> Iterator[tuple[list[int], list[Reading]]]:
        """The places of some of these distinct texts with their readings, until all have come, a few at a time."""
        # What is remembered goes first, before new readings push it out.
        recalled = [_recent.get((self.model.fingerprint, text)) if self.remembers else None for text in texts]
        turn = sorted(range(len(texts)), key=lambda place: (recalled[place] is None, len(texts[place])))
        ends = np.cumsum([len(texts[place]) + 20 for place in turn])
        done = 0
        for chunk in np.split(
            np.array(turn, np.intp), np.flatnonzero(np.diff(ends // _CHUNK_CHARACTERS)) + 1
        ):
            if not (places := chunk.tolist()):
                return
            with stage(f"language model, text {done + 1:,} of {len(texts):,}"):
                fetched = iter(self._fetch([texts[place] for place in places if recalled[place] is None]))
                yield places, [recalled[place] or next(fetched) for place in places]
            for place in places:
                recalled[place] = None
            done += len(places)

    def _fetch(self, texts: list[str]) -> list[Reading]:
        if not texts:
            return []
        readings = (
            read_afresh(self.model, texts)
            if self.folder is None
            else self._through_folder(texts, self.folder)
        )
        if self.remembers:
            _recent.put({(self.model.fingerprint, text): reading for text, reading in zip(texts, readings)})
        return readings

    def _through_folder(self, texts: list[str], folder: str) -> list[Reading]:
        keys, width = (
            [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts],
            self.model.network.width,
        )
        with _database(
            Path(folder).expanduser() / f"readings-1-{self.model.fingerprint[:32]}.sqlite"
        ) as database:
            rows = [
                database.execute("select content from readings where key = ?", (key,)).fetchone()
                for key in keys
            ]
            missing = [place for place, row in enumerate(rows) if row is None]
            fresh = dict(zip(missing, read_afresh(self.model, [texts[place] for place in missing])))
            packed = ((keys[place], reading.packed()) for place, reading in fresh.items())
            database.executemany("insert or replace into readings values (?, ?)", packed)
            return [fresh.get(place) or Reading.unpacked(row[0], width) for place, row in enumerate(rows)]


@contextmanager
def _database(path: Path) -> Iterator[Any]:
    """One transaction, so that a crash leaves the file whole."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.execute("create table if not exists readings (key blob primary key, content blob)")
            yield database
    except (OSError, sqlite3.Error) as error:
        raise LabelweaveError(
            f"{path}: the cache cannot be used ({error}). Delete it, or name another folder"
        ) from None
