"""What a stored result depends on: its data, its settings and other people's code."""

import ast
import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.app.studies.python_objects import never_again, state_of
from labelweave.core.data.dataset import Dataset
from labelweave.core.numerics.arrays import is_sparse
from labelweave.core.parts.overrides import grid_points
from labelweave.core.parts.settings import Part, Settings, filled
from labelweave.plugins.methods.tuned import Tuned

_OWN_VERSIONS = {"labelweave", "numpy", "scipy", *sys.stdlib_module_names} - {"__main__"}
_INSTALLED = ("site-packages", "dist-packages")
UNPROVABLE = "(this run)"
"""Among the packages of a fingerprint, it marks results that no later run may reuse."""


def arrays_checksum(arrays: Iterable[Any], ending: bytes = b"") -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    digest.update(ending)
    return digest.hexdigest()


def data_checksum(data: Dataset) -> str:
    """Of the data as it was read, so a file saved in another way keeps its results."""
    table, labels = data.table, data.labels
    X = table.numbers
    arrays = [X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)] if is_sparse(X) else [X]
    arrays += [facts for facts in (table.weights, table.groups) if facts is not None]
    arrays += [vectors for vectors in table.cells.values() if vectors.ndim > 1]
    cells = {
        name: [table.roles[name], values.shape if values.ndim > 1 else values.tolist()]
        for name, values in table.cells.items()
    }
    text = json.dumps([X.shape, table.number_names, labels.names, cells, data.test_from])
    text += json.dumps(data.label_list.fields()) if data.label_list else ""
    text += json.dumps(labels.hierarchy.among(labels.names).parents_of) if labels.hierarchy else ""
    return arrays_checksum([*arrays, labels.positive, labels.known], text.encode())


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def described(value: Any) -> Any:
    """As JSON can hold it. An estimator is spelt out, since its repr leaves out settings when it is long."""
    value = filled(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): described(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(described, value))
    kind = f"{type(value).__module__}.{type(value).__qualname__}"
    parameters = {"parameters": described(value.get_params(deep=False))} if _is_estimator(value) else {}
    return {"class": kind, **parameters, "pickle": state_of(value)[0]}


def _may_depend_on_the_run(value: Any) -> bool:
    """Whether what it does could change while its settings and its files stay the same."""
    if isinstance(value, Settings):
        return any(
            kind.__module__ == "__main__" or "<locals>" in kind.__qualname__ for kind in type(value).__mro__
        )
    return not isinstance(value, str | int | float | Mapping | list | tuple | None) and not state_of(value)[1]


def _within(value: Any) -> Iterator[Any]:
    """It, and every part, estimator and value that it holds or that its tuning would try."""
    yield value
    inner: Iterable[Any] = value if isinstance(value, list | tuple) else ()
    if isinstance(value, Mapping):
        inner = value.values()
    elif _is_estimator(value):
        inner = list(value.get_params(deep=False).values())
        if isinstance(value, Tuned):
            inner += [method for _, method in grid_points(value.method, value.grid)]
    for item in inner:
        yield from _within(item)


class PluginCode:
    """Fingerprints of third-party packages, leaving out the study's own folder."""

    def __init__(self, out: Path) -> None:
        self._out = out.resolve()
        self._files = cache(self._files_of)
        self._fingerprint = cache(self._fingerprint_of)

    def of(self, settings: Settings | list[Any]) -> dict[str, str]:
        """For each package that defines something within `settings`."""
        found: dict[str, str] = {}
        for value in _within(settings):
            if _may_depend_on_the_run(value):
                return {UNPROVABLE: never_again()}
            named = hasattr(value, "__qualname__")  # A class or a function.
            for owner in [value] if named else type(value).__mro__:
                module = getattr(owner, "__module__", None) or "builtins"
                package = module.partition(".")[0]
                if package not in _OWN_VERSIONS:
                    # A module that was loaded straight from its file may have no package around it.
                    package = package if _places_of(package) else module
                    found[package] = self._fingerprint(package, isinstance(value, Part))
        return found

    def unchanged_since(self, modules: Mapping[str, str], moment: float) -> bool:
        """For results that recorded only a hash of each part's own module. File times speak for the rest."""
        for name, digest in modules.items():
            file = getattr(sys.modules.get(name), "__file__", None)
            if not file or not os.path.isfile(file) or _digest(Path(file)) != digest:
                return False
            if any(path.stat().st_mtime > moment for path in self._files(name.partition(".")[0]).values()):
                return False
        return True

    def _fingerprint_of(self, package: str, is_plugin: bool) -> str:
        module = sys.modules.get(package)
        installed = any(
            folder in Path(getattr(module, "__file__", None) or "").parts for folder in _INSTALLED
        )
        if installed and not is_plugin and (version := getattr(module, "__version__", None)):
            return str(version)  # A library such as scikit-learn, which is large and which nobody edits.
        if not (files := self._files(package)):
            return never_again()  # Typed at a prompt, it may have changed in any way.
        digests = {name: _digest(path) for name, path in files.items()}
        return hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()

    def _files_of(self, package: str) -> dict[str, Path]:
        """The package's files. Unless it is installed, also those of the neighbours that it imports."""
        pending = _places_of(package)
        files, seen = {}, set(pending)
        while pending:
            root = pending.pop()
            for path in root.rglob("*") if root.is_dir() else [root]:
                inner = path.relative_to(root.parent)
                hidden = any(part.startswith(".") or part == "__pycache__" for part in inner.parts)
                is_output = self._out in path.parents and self._out not in root.parents
                if hidden or is_output or not path.is_file():
                    continue
                files[inner.as_posix()] = path
                if path.suffix == ".py" and root.parent.name not in _INSTALLED:
                    neighbours = _imported_from(root.parent, path) - seen
                    seen |= neighbours
                    pending += neighbours
        return files


def _places_of(name: str) -> list[Path]:
    """A package's folders, or a module's file."""
    module = sys.modules.get(name)
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return [Path(place).resolve() for place in places if place and os.path.exists(place)]


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _imported_from(folder: Path, file: Path) -> set[Path]:
    """The modules and packages in `folder` that `file` imports."""
    modules: list[str] = []
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules.append(node.module)
    names = {module.partition(".")[0] for module in modules} - _OWN_VERSIONS
    places = {folder / f"{name}{ending}" for name in names for ending in ("", ".py")}
    return {place for place in places if place.is_file() or any(place.glob("*.py"))}
