"""Files of named matrices: NumPy's .npz and MATLAB's .mat."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from labelweave.core import (
    MAX_COLUMNS,
    TEST_ROWS,
    LabelweaveWarning,
    Reader,
    Source,
    Table,
    as_table,
    check_names,
    labels_from_numbers,
    listed,
    parsed_by_library,
    read_arrays,
)
from labelweave.plugins.readers.matlab_file import read_variables

_FEATURES = ("X", "data", "features", "feature", "fea")
_LABELS = ("Y", "target", "targets", "labels", "label", "gnd")


class Npz(Reader):
    """Arrays X and Y. A sparse X is stored as X_data, X_indices, X_indptr and X_shape."""

    suffixes = (".npz",)

    def read_tables(self, source: Source) -> Iterator[Table]:
        arrays = read_arrays(source.path)
        if {"format", "shape", "data"} <= set(arrays):
            raise source.error(
                "it is one sparse matrix without labels, as scipy.sparse.save_npz writes it. Save both with "
                "numpy.savez(FILE, X_data=X.data, X_indices=X.indices, X_indptr=X.indptr, X_shape=X.shape, "
                "Y=Y), where X is in CSR format"
            )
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
        return _tables(read_variables(source), source, square_is_ambiguous=True)


def _name(arrays: dict[str, Any], stems: tuple[str, ...], part: str, source: Source) -> str | None:
    """The array called by a stem and `part`. Letter case, marks and then digits are overlooked only if need be."""
    for overlooked in r"[^a-z\d]", r"[^a-z]":
        for stem in stems:
            keys = (part + stem.lower(), stem.lower() + part)
            found = [name for name in arrays if re.sub(overlooked, "", name.lower()) in keys]
            exact = [name for name in found if name in (stem, f"{stem}_{part}", f"{part}_{stem}")]
            if len(exact or found) > 1:
                wanted = f"{stem}_{part}" if part else stem
                raise source.error(f"{listed(found)} could each be {wanted}. Give only one of them that name")
            if found:
                return (exact or found)[0]
    return None


def _matrix(arrays: dict[str, Any], name: str, source: Source) -> Any:
    found = arrays[name]
    if found is None or found.ndim not in (1, 2) or found.dtype.kind not in "biuf":
        held = "a MATLAB object" if found is None else f"{found.dtype} {found.shape}"
        raise source.error(f"{name} must be a matrix of real numbers, not {held}")
    if sparse.issparse(found):
        if found.shape[-1] > MAX_COLUMNS:
            raise source.error(f"it declares {found.shape[-1]:,} columns; the limit is {MAX_COLUMNS:,}")
        with parsed_by_library(source.path, "a sparse matrix"):
            found.check_format(full_check=True)
    return found


def _column_names(arrays: dict[str, Any], stem: str, count: int, source: Source) -> tuple[str, ...] | None:
    if (name := _name(arrays, (stem,), "names", source)) is None:
        return None
    if arrays[name] is None:
        problem = f"only MATLAB can read {name}, so the columns are numbered. Save it as cellstr({name})"
        warnings.warn(f"{source}: {problem}", LabelweaveWarning, stacklevel=2)
        return None
    texts = tuple("".join(map(str, np.ravel(text))).strip() for text in np.ravel(arrays[name]))
    if len(texts) != count:
        raise source.error(f"it has {len(texts):,} names for {count:,} columns")
    check_names(texts, str(source))
    return texts


def _parts(arrays: dict[str, Any], source: Source) -> list[tuple[str, str | None]]:
    """The names of the features and of the labels: of the training rows, and then of any test rows."""
    plain, train, test = (_name(arrays, _FEATURES, part, source) for part in ("", "train", "test"))
    if plain and train and test:
        rows = [_matrix(arrays, name, source).shape[0] for name in (plain, train, test)]
        if rows[0] != rows[1] + rows[2]:
            raise source.error(f"both {plain} and {train} could be the training rows. Keep only one")
        # The whole stands beside its own split, which counts if it has the labels.
        plain, test = (None, test) if _name(arrays, _LABELS, "train", source) else (plain, None)

    def labels(*parts: str) -> str | None:
        return next(filter(None, (_name(arrays, _LABELS, part, source) for part in parts)), None)

    parts = []
    if first := plain or train:
        parts.append((first, labels("", "train") if plain else labels("train")))
    if test:
        parts.append((test, labels("test")))
    if not parts:
        raise source.error(f"it needs a matrix named X or data, and holds {listed(arrays) or 'nothing'}")
    return parts


def _tables(arrays: dict[str, Any], source: Source, square_is_ambiguous: bool) -> Iterator[Table]:
    label_count = None
    for is_test, (features, labels) in enumerate(_parts(arrays, source)):
        origin = f"{source}, {TEST_ROWS}" if is_test else str(source)
        table = as_table(_matrix(arrays, features, source), origin)
        names = _column_names(arrays, "feature", table.shape[1], source)
        table = replace(table, number_names=names, is_test=bool(is_test))
        if labels is None and label_count is None:
            yield table
            continue
        # Test rows may come without their labels.
        Y = _matrix(arrays, labels, source) if labels else np.full((len(table), label_count or 0), np.nan)
        Y = Y.reshape(-1, 1) if Y.ndim == 1 else Y
        if len(table) not in Y.shape:
            raise source.error(f"{features} has {len(table):,} rows, but {labels} has the shape {Y.shape}")
        if square_is_ambiguous and labels and Y.shape[0] == Y.shape[1] > 1:
            raise source.error("the label matrix is square, so it is not clear which side is the labels")
        Y = Y if Y.shape[0] == len(table) else Y.T
        label_count = Y.shape[1]
        names = _column_names(arrays, "label", label_count, source)
        yield replace(table, labels=labels_from_numbers(Y, names, origin))
