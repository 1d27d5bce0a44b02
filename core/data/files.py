"""Reading files within limits, and writing them atomically."""

import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from labelweave.core.errors import DataError, LabelweaveError
from labelweave.core.numerics.budget import require_memory

MAX_LINE_CHARACTERS = 2**24
MAX_EXPANSION = 300
FREE_EXPANSION_BYTES = 2**27
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2"}


@dataclass(frozen=True)
class Extent:
    """How many lines, and how many unpacked bytes, lie before the end of each block of a file."""

    lines: list[int]
    sizes: list[int]

    def share_up_to(self, line: int) -> float:
        """The share of the file that ends with this line: of its lines or of its bytes, whichever is more."""
        if line >= self.lines[-1]:
            return 1.0
        return max(line / self.lines[-1], float(np.interp(line, self.lines, self.sizes)) / self.sizes[-1])


@dataclass(frozen=True)
class Source:
    """A data file, perhaps compressed with gzip or bzip2."""

    path: Path
    encoding: str = "utf-8"
    sheet: str | None = None

    def __str__(self) -> str:
        return str(self.path)

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() in _COMPRESSORS

    @property
    def plain_path(self) -> Path:
        """The path without its .gz or .bz2."""
        return self.path.with_suffix("") if self.is_compressed else self.path

    @property
    def suffix(self) -> str:
        return self.plain_path.suffix.lower()

    def error(self, problem: str, line: int | None = None) -> DataError:
        return DataError(f"{self}: {problem}" if line is None else f"{self}, line {line}: {problem}")

    @cached_property
    def extent(self) -> Extent:
        lines, sizes = [0], [0]
        with self._opened() as stream:
            while block := stream.read(2**16):
                lines.append(lines[-1] + (block.count(b"\n") or block.count(b"\r")))
                sizes.append(sizes[-1] + len(block))
                check_expansion(self.path, sizes[-1])
        return Extent(lines, sizes)

    def binary(self) -> AbstractContextManager[IO[bytes]]:
        if self.is_compressed:  # Measuring first refuses a bomb before any of it is parsed.
            check_expansion(self.path, self.extent.sizes[-1])
        return self._opened()

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        compressor = _COMPRESSORS.get(self.path.suffix.lower())
        try:
            with (import_module(compressor).open if compressor else open)(self.path, "rb") as stream:
                yield stream
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None

    def lines(self) -> Iterator[str]:
        """The text's lines, each line end as a line feed. Joined files have a byte-order mark each; all go."""
        advice = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252, utf-16 or gbk)"
        with self.binary() as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding)
            except LookupError:
                raise self.error(f"there is no text encoding named {self.encoding!r}") from None
            number = 0
            try:
                while line := text.readline(MAX_LINE_CHARACTERS):
                    number += 1
                    if len(line) == MAX_LINE_CHARACTERS:
                        raise self.error(f"a line may hold at most {len(line):,} characters", number)
                    if "\0" in line:
                        raise self.error(f"this is not {self.encoding} text. {advice}", number)
                    yield line.removeprefix("\ufeff")
            except UnicodeError as error:
                number += getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
                raise self.error(f"this is not {self.encoding} text. {advice}", number + 1) from None


def check_expansion(path: Path, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise DataError(
            f"{path}: it unpacks to over {FREE_EXPANSION_BYTES >> 20} MiB and over {MAX_EXPANSION} times "
            "its own size, which is the limit. If you trust it, save it uncompressed"
        )


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    check_expansion(path, unpacked)
    require_memory(unpacked, f"reading {path}")


def read_arrays(path: Path) -> dict[str, Any]:
    """Every array of an .npz file. Pickles are refused, and sizes are checked before anything is built."""
    npy = np.lib.format
    with parsed_by_library(path, "an .npz file"), zipfile.ZipFile(path) as archive:
        check_archive(path, archive)
        arrays = {}
        for member in archive.infolist():
            with archive.open(member) as stream:
                old = npy.read_magic(stream) == (1, 0)
                shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
                if prod(shape) * max(dtype.itemsize, 1) > member.file_size and not dtype.hasobject:
                    raise DataError(f"{path}: {member.filename} declares more cells than it holds")
                stream.seek(0)
                arrays[member.filename.removesuffix(".npy")] = npy.read_array(stream, allow_pickle=False)
        return arrays


@contextmanager
def parsed_by_library(path: Path, expected: str) -> Iterator[None]:
    """Report whatever another library's parser raises as a fault of the file."""
    try:
        yield
    except (LabelweaveError, MemoryError):
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise DataError(f"{path}: cannot be read as {expected}: {reason}") from None


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yield a stream that replaces `path` only once it is complete."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is not a regular file")
        # Renaming over a file needs no right to write to it, and root has every right.
        if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise OSError("it is read-only")
        try:
            with open(draft, "xb") as stream:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LabelweaveError(f"{path}: cannot be written: {error.strerror or error}") from None


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with atomic_write(path) as stream:
        stream.write(text.encode())
