"""Files of named matrices: NumPy's .npz and MATLAB's .mat."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from labelweave.core import (
    MAX_COLUMNS,
    TEST_ROWS,
    Reader,
    Source,
    Table,
    as_table,
    check_expansion,
    check_names,
    labels_from_numbers,
    listed,
    parsed_by_library,
    read_arrays,
)
from labelweave.core.numerics.budget import require_memory

_FEATURES = ("x", "data", "features", "feature", "fea")
_LABELS = ("y", "target", "targets", "labels", "label", "gnd")


class Npz(Reader):
    """Arrays X and Y. A sparse X is stored as X_data, X_indices, X_indptr and X_shape."""

    suffixes = (".npz",)

    def read_tables(self, source: Source) -> Iterator[Table]:
        arrays = read_arrays(source.path)
        with parsed_by_library(source.path, "an .npz file"):
            for stem in [name.removesuffix("_indptr") for name in arrays if name.endswith("_indptr")]:
                *parts, shape = (
                    arrays.pop(f"{stem}_{part}") for part in ("data", "indices", "indptr", "shape")
                )
                arrays[stem] = sparse.csr_array(tuple(parts), shape=tuple(shape))
        return _tables(arrays, source, square_is_ambiguous=False)


class Matlab(Reader):
    """Variables such as `data` and `target`, or `train_data` and `test_data`. Labels may run along either side."""

    suffixes = (".mat",)

    def read_tables(self, source: Source) -> Iterator[Table]:
        from scipy.io import matlab

        with parsed_by_library(source.path, "a MATLAB file"):
            if matlab.matfile_version(str(source.path))[0] == 2:
                raise source.error("MATLAB's 7.3 format is not supported. Save it again with the -v7 option")
            shapes = {name: (shape, kind) for name, shape, kind in matlab.whosmat(source.path)}
            cells = sum(max(shape) if kind == "sparse" else prod(shape) for shape, kind in shapes.values())
            check_expansion(source.path, cells)
            require_memory(16.0 * cells, f"reading {source}")
            arrays = {name: value for name, value in matlab.loadmat(source.path).items() if name in shapes}
        return _tables(arrays, source, square_is_ambiguous=True)


def _tables(arrays: dict[str, Any], source: Source, square_is_ambiguous: bool) -> Iterator[Table]:
    by_key = {re.sub(r"[^a-z]", "", name.lower()): value for name, value in arrays.items()}

    def find(stems: tuple[str, ...], part: str) -> Any:
        found = next(
            (by_key[key] for stem in stems for key in (part + stem, stem + part) if key in by_key), None
        )
        if found is None:
            return None
        if found.ndim not in (1, 2) or found.dtype.kind not in "biuf":
            raise source.error(
                f"{stems[0].upper()} must be a matrix of real numbers, not {found.dtype} {found.shape}"
            )
        if sparse.issparse(found):
            if found.shape[-1] > MAX_COLUMNS:
                raise source.error(f"it declares {found.shape[-1]:,} columns; the limit is {MAX_COLUMNS:,}")
            with parsed_by_library(source.path, "a sparse matrix"):
                found.check_format(full_check=True)
        return found

    def names(key: str, count: int) -> tuple[str, ...] | None:
        if key not in by_key:
            return None
        texts = tuple("".join(map(str, np.ravel(name))).strip() for name in np.ravel(by_key[key]))
        if len(texts) != count:
            raise source.error(f"it has {len(texts):,} names for {count:,} columns")
        check_names(texts, str(source))
        return texts

    parts = (
        [""]
        if find(_FEATURES, "") is not None
        else [p for p in ("train", "test") if find(_FEATURES, p) is not None]
    )
    if not parts:
        raise source.error(f"it needs a matrix named X or data, and holds {listed(arrays) or 'nothing'}")
    for part in parts:
        is_test = part == "test" and len(parts) > 1
        origin = f"{source}, {TEST_ROWS}" if is_test else str(source)
        table, Y = as_table(find(_FEATURES, part), origin), find(_LABELS, part)
        table = replace(table, number_names=names("featurenames", table.shape[1]), is_test=is_test)
        if Y is not None:
            Y = Y.reshape(-1, 1) if Y.ndim == 1 else Y
            if len(table) not in Y.shape:
                raise source.error(
                    f"the features have {len(table):,} rows, but the labels have shape {Y.shape}"
                )
            if square_is_ambiguous and Y.shape[0] == Y.shape[1] > 1:
                raise source.error("the label matrix is square, so it is not clear which side is the labels")
            Y = Y if Y.shape[0] == len(table) else Y.T
            table = replace(table, labels=labels_from_numbers(Y, names("labelnames", Y.shape[1]), origin))
        yield table
