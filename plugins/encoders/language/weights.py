"""A safetensors file, as checked float32 arrays."""

from pathlib import Path

import numpy as np

from labelweave.core import Floats, LabelweaveError, import_extra
from labelweave.plugins.encoders.language.network import Affine

_FLOAT_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}
# A checkpoint with a task's head keeps its encoder under one of these.
_PREFIXES = ("bert", "roberta", "distilbert", "mpnet")


def _plain_name(name: str) -> str:
    parts = name.split(".")
    parts[-1] = _OLD_NAMES.get(parts[-1], parts[-1])
    return ".".join(parts[1:] if parts[0] in _PREFIXES else parts)


class WeightsFile:
    def __init__(self, path: Path) -> None:
        safetensors = import_extra("safetensors", "text")
        self.path = path
        try:
            # The library's NumPy loader has no bfloat16, so take the bytes.
            tensors = safetensors.deserialize(path.read_bytes())
        except (OSError, safetensors.SafetensorError) as error:
            raise self.damaged(f"it cannot be read ({error})") from None
        self._tensors = {_plain_name(name): tensor for name, tensor in tensors}

    def damaged(self, problem: str) -> LabelweaveError:
        return LabelweaveError(f"{self.path}: {problem}. It is damaged, or does not belong with config.json")

    def take(self, name: str, *shape: int) -> Floats:
        """Each tensor can be taken once, which frees its bytes."""
        if name not in self._tensors:
            raise self.damaged(f"it lacks {name}")
        tensor = self._tensors.pop(name)
        if tuple(tensor["shape"]) != shape:
            raise self.damaged(f"{name} has the shape {tuple(tensor['shape'])}, not {shape}")
        values: Floats
        if tensor["dtype"] == "BF16":  # The upper half of a float32.
            values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
        elif tensor["dtype"] in _FLOAT_TYPES:
            stored = np.frombuffer(tensor["data"], _FLOAT_TYPES[tensor["dtype"]])
            values = stored.astype(np.float32, copy=False)
        else:
            raise LabelweaveError(f"{self.path}: {name} holds {tensor['dtype']}, and only floats can be run")
        if not np.isfinite(values).all():
            raise self.damaged(f"{name} holds numbers that are not finite")
        return values.reshape(shape)

    def affine(self, name: str, *shape: int) -> Affine:
        return self.take(f"{name}.weight", *shape), self.take(f"{name}.bias", shape[0])
