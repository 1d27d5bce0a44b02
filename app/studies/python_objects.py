"""Python objects among a recipe's settings, such as estimators: whether one is the same as in an earlier run."""

import hashlib
import io
import os
import pickle
import sys
from typing import Any

from labelweave.plugins.learners.scikit_learn import unfitted_copy

# Their objects do what their state says. Other code may read a global, a closure or a file, which nothing here sees.
_SELF_CONTAINED = {"sklearn", "numpy", "scipy", *sys.stdlib_module_names} - {"__main__"}


def never_again() -> str:
    """A fingerprint that no other run will have."""
    return os.urandom(16).hex()


class _Inspector(pickle.Pickler):
    """Pickling visits all that an object holds, also within a partial or a scorer."""

    self_contained = True

    def persistent_id(self, value: Any) -> None:
        owner = value if hasattr(value, "__qualname__") else type(value)
        module = getattr(owner, "__module__", None) or type(value).__module__
        self.self_contained &= module.partition(".")[0] in _SELF_CONTAINED


def state_of(value: Any) -> tuple[str, bool]:
    """A checksum of all that its unfitted copy holds, and whether that settles what it does."""
    inspector = _Inspector(stream := io.BytesIO(), protocol=4)
    try:
        inspector.dump(value if isinstance(value, type) else unfitted_copy(value))
    except Exception:  # Copying and pickling run the object's own code, which may raise anything.
        return never_again(), False
    return hashlib.sha256(stream.getbuffer()).hexdigest(), inspector.self_contained
