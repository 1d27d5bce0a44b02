"""Arrays in as few bytes as hold them exactly: in a narrower type, and without their zeros."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SMALL_BYTES = 2048  # Not worth the extra entries.
_NARROWER = {"f": ("f2", "f4"), "i": ("u1", "u2", "i4"), "u": ("u1", "u2"), "b": ()}
_SAMPLE = 64


def packed(array: NDArray[Any], store: Callable[[NDArray[Any]], str]) -> dict[str, Any]:
    """The JSON form of an array. `store` puts an array in the file, and gives its name there."""
    if array.nbytes < _SMALL_BYTES:
        return {"array": store(array)}
    narrow, form = _narrowest(array), {"as": array.dtype.str}
    if array.flags.c_contiguous and 4 * np.count_nonzero(array) < 3 * array.size and narrow.itemsize > 1:
        is_set = array != 0
        return form | {"array": store(narrow[is_set]), "at": store(np.packbits(is_set)), "shape": array.shape}
    return form | {"array": store(narrow)}


def _narrowest(array: NDArray[Any]) -> NDArray[Any]:
    def holds(values: Any, dtype: str) -> bool:
        with np.errstate(all="ignore"):
            return np.array_equal(values.astype(dtype), values, equal_nan=array.dtype.kind == "f")

    for dtype in _NARROWER[array.dtype.kind]:
        is_narrower = np.dtype(dtype).itemsize < array.itemsize
        if is_narrower and holds(array.flat[:: array.size // _SAMPLE + 1], dtype) and holds(array, dtype):
            return array.astype(dtype)
    return array


def unpacked(form: dict[str, Any], arrays: dict[str, Any]) -> NDArray[Any]:
    stored: NDArray[Any] = arrays[form["array"]]
    if "as" not in form:
        return stored
    if (dtype := np.dtype(form["as"])).kind not in _NARROWER:
        raise ValueError("an array is not of numbers")
    if "at" not in form:
        return stored.astype(dtype, copy=False)
    size = prod(map(int, form["shape"]))
    if len(arrays[form["at"]]) != (size + 7) // 8:
        raise ValueError("an array has the wrong size")
    array = np.zeros(size, dtype)
    array[np.unpackbits(arrays[form["at"]], count=size).view(bool)] = stored
    return array.reshape(form["shape"])
