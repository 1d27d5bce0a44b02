"""The model file: one .npz of a JSON tree and arrays. It holds no code, and is audited before use."""

import hashlib
import json
import os
import zipfile
from contextlib import suppress
from dataclasses import MISSING, fields
from functools import cache, partial
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from labelweave import __version__
from labelweave.core.data.files import atomic_write, read_arrays
from labelweave.core.errors import DataError, ModelFileError, SettingError
from labelweave.core.parts.fitted import FITTED_CLASSES, Fitted
from labelweave.core.parts.overrides import walk_settings
from labelweave.core.parts.registry import catalogue
from labelweave.core.parts.settings import Part, build, filled
from labelweave.core.pipeline.packing import packed, unpacked
from labelweave.core.pipeline.recipe import Recipe

FORMAT_VERSION = 3
"""Each version so far only adds fields with defaults, or ways to store an array, so older files open as they are."""


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """A model replaces only a model, or an empty file."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if {"header.npy", "checksum.npy"} <= set(archive.namelist()):
            return
    raise ModelFileError(
        f"{path}: this file is not a model, so a model will not replace it. Choose another name"
    )


def save_model(path: str | os.PathLike[str], recipe: Recipe, seed: int, model: Fitted) -> None:
    require_replaceable(path)
    arrays: dict[str, Any] = {}
    state = _flatten(model, arrays, {})
    header = {
        "format": FORMAT_VERSION,
        "written_by": __version__,
        "recipe": filled(recipe),
        "seed": seed,
        "providers": _providers(recipe),
        "state": state,
    }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    arrays["checksum"] = np.frombuffer(_checksum(arrays), np.uint8)
    with atomic_write(path) as stream:
        np.savez(stream, **arrays)


def _providers(recipe: Recipe) -> list[list[str]]:
    providers = set()
    for _, part in walk_settings(recipe):
        if isinstance(part, Part):
            if not (entry := catalogue().entry_of(type(part))):
                raise ModelFileError(
                    f"to save a model, first name {type(part).__name__} with labelweave.register"
                )
            providers.add((entry.kind, entry.name, entry.provider))
    return [list(provider) for provider in sorted(providers)]


def _checksum(arrays: dict[str, Any]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.digest()


def _store(arrays: dict[str, Any], array: Any) -> str:
    arrays[name := f"a{len(arrays)}"] = array
    return name


def _flatten(value: Any, arrays: dict[str, Any], stored: dict[int, Any]) -> Any:
    """The JSON form of a value. Its arrays go to `arrays`, each once however often it is used."""
    if isinstance(value, Fitted):
        inner = {name: _flatten(item, arrays, stored) for name, item in value.fields().items()}
        return {"fitted": value.saved_name, "fields": inner}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        if id(value) not in stored:
            stored[id(value)] = packed(value, partial(_store, arrays))
        return stored[id(value)]
    if sparse.issparse(value) and value.format == "csr":
        parts = _flatten((value.data, value.indices, value.indptr), arrays, stored)
        return {"sparse": parts, "shape": [int(size) for size in value.shape]}
    if isinstance(value, tuple):
        return [item if type(item) is str else _flatten(item, arrays, stored) for item in value]
    if isinstance(value, str | int | float | np.number | np.bool_ | None):
        return value.item() if isinstance(value, np.generic) else value
    raise ModelFileError(
        f"this model holds a {type(value).__name__}, which cannot be saved: a model file holds only numeric "
        "arrays, CSR arrays, numbers, text, tuples and Fitted objects"
    )


def read_model(path: str | os.PathLike[str]) -> tuple[Recipe, int, Any]:
    try:
        arrays = read_arrays(Path(path))
    except DataError as error:
        raise ModelFileError(f"{error}. It is missing, damaged or not a model file") from None
    if "header" not in arrays or "checksum" not in arrays:
        raise ModelFileError(f"{path}: this is not a labelweave model file")
    try:
        header = json.loads(arrays["header"].tobytes())
        if header["format"] > FORMAT_VERSION:
            raise ModelFileError(
                f"{path}: it has format version {header['format']}, and this labelweave reads up to "
                f"{FORMAT_VERSION}. Upgrade labelweave"
            )
        if arrays.pop("checksum").tobytes() != _checksum(arrays):
            raise ValueError("its checksum does not match")
        for kind, name, provider in header["providers"]:
            if name not in catalogue().names(kind):
                raise ModelFileError(
                    f"{path}: it needs the {kind} {name!r} from {provider}, which is not installed or registered"
                )
            catalogue().find(kind, name).load()
        return build(Recipe, header["recipe"]), int(header["seed"]), _rebuild(header["state"], arrays)
    except ModelFileError:
        raise
    except (
        SettingError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ModelFileError(f"{path}: the model file is damaged or was altered: {error}") from None


def _rebuild(node: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return tuple(item if type(item) is str else _rebuild(item, arrays) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        if (key := f"unpacked {node['array']}") not in arrays:  # An array that was shared is so again.
            arrays[key] = unpacked(node, arrays)
        return arrays[key]
    if "sparse" in node:
        matrix = sparse.csr_array(_rebuild(node["sparse"], arrays), shape=tuple(node["shape"]))
        matrix.check_format(full_check=True)  # SciPy's kernels trust their indices.
        return matrix
    if node["fitted"] not in FITTED_CLASSES:
        raise ValueError(f"no part of its recipe defines {node['fitted']!r}")
    fitted: type = FITTED_CLASSES[node["fitted"]]
    values = {name: _rebuild(item, arrays) for name, item in node["fields"].items()}
    for field in fields(fitted):
        value = values.get(field.name, field.default)
        if value is MISSING or not _conforms(value, _hints(fitted)[field.name]):
            raise ValueError(f"{node['fitted']}.{field.name} is missing or has the wrong type")
    return fitted(**values)


@cache
def _hints(fitted: type) -> dict[str, Any]:
    return get_type_hints(fitted)


def _conforms(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is tuple and arguments[-1:] == (...,):
        # One item of each type stands for the rest, since vocabularies are long.
        return isinstance(value, tuple) and all(
            _conforms(item, arguments[0]) for item in {type(item): item for item in value}.values()
        )
    expected = origin or hint
    if hint is Any or not isinstance(expected, type):
        return True
    return isinstance(value, int | float if expected is float else expected)
