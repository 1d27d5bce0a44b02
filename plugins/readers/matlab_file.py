"""The variables of a MATLAB file, through SciPy, once their sizes have been checked."""

import inspect
import io
import struct
import zlib
from collections.abc import Iterator
from math import prod
from typing import Any

from scipy import sparse

from labelweave.core import Source, check_expansion, parsed_by_library
from labelweave.core.numerics.budget import require_memory

_HEADER_BYTES = 128
_COMPRESSED = 15


def read_variables(source: Source) -> dict[str, Any]:
    """By name. An object that only MATLAB can read, such as a `string` or a `table`, is None."""
    from scipy.io import matlab

    variables: dict[str, Any] = {}
    options = {"spmatrix": False} if "spmatrix" in inspect.signature(matlab.loadmat).parameters else {}
    cells = 0
    with parsed_by_library(source.path, "a MATLAB file"):
        version = matlab.matfile_version(str(source.path))[0]
        if version == 2:
            raise source.error("MATLAB's 7.3 format is not supported. Save it again with the -v7 option")
        require_memory(source.path.stat().st_size, f"reading {source}")
        content = source.path.read_bytes()
        for part, unpacked in _one_by_one(content) if version == 1 else [(content, len(content))]:
            try:
                listing = matlab.whosmat(io.BytesIO(part))
            except TypeError:  # SciPy finds no shape for an object.
                listing = [("", (unpacked,), "object")]
            for _, shape, kind in listing:
                # A logical matrix may be sparse, which its listing does not say.
                stored = min(prod(shape), unpacked) if kind == "logical" else prod(shape)
                cells += max(shape) if kind == "sparse" else max(stored, *shape)
            check_expansion(source.path, cells)
            require_memory(16.0 * cells, f"reading {source}")
            for name, value in matlab.loadmat(io.BytesIO(part), **options).items():
                if isinstance(value, matlab.MatlabOpaque):
                    # Before 1.18, SciPy names every object "None", and keeps its real name in a field.
                    variables[value["s0"][0].decode() if name == "None" else name] = None
                elif not name.startswith("__"):
                    # Which sparse format SciPy returns depends on its version and on the file's.
                    variables[name] = sparse.csc_array(value) if sparse.issparse(value) else value
    return variables


def _one_by_one(content: bytes) -> Iterator[tuple[bytes, int]]:
    """Each variable of a version 5 file as a file of its own, with its size once unpacked."""
    header, start = content[:_HEADER_BYTES], _HEADER_BYTES
    tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
    while start < len(content):
        kind, size = tag.unpack_from(content, start)
        element = content[start : start + tag.size + size]
        start += len(element)
        if kind == _COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(element[tag.size :], tag.size))
        yield header + element, size
