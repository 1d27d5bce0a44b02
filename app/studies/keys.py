"""A stored fold's key: a hash of the data, rows, seeds and settings that decide its result."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from labelweave.app.studies.fingerprints import arrays_checksum, described
from labelweave.core.errors import LabelweaveError
from labelweave.core.numerics.arrays import Index
from labelweave.core.parts.settings import build
from labelweave.core.pipeline.recipe import Recipe

_PLACE = ("data_checksum", "test_rows", "unused_rows", "seed", "repeat", "fold")
# The test rows stand for the other keys of the protocol, so more repeats reuse the first ones.
_IN_TRAINING = (
    "labelled",
    "hidden_cells",
    "hidden_positives",
    "label_noise",
    "noise",
    "transductive",
    "splitter",
)


_OLD_DEFAULTS = {"one_hot": {"max_categories": 1000}}  # Of formats 1 and 2.


def rows_checksum(rows: Index) -> str:
    return arrays_checksum([rows.astype("<i8")])


def _as_in_keys(spec: Any) -> Any:
    """Outside a macro average, `when_empty: null` means 0, and a key writes it so. Equal work then has one key."""
    if isinstance(spec, list):
        return [_as_in_keys(item) for item in spec]
    if not isinstance(spec, dict):
        return spec
    is_macro = spec.get("use") == "macro_f1" or spec.get("average") == "macro"
    same = {"when_empty": 0.0} if spec.get("when_empty", 0) is None and not is_macro else {}
    return {key: _as_in_keys(value) for key, value in spec.items()} | same


def key_of(identity: Mapping[str, Any]) -> str:
    recipe = identity["recipe"]
    protocol = {key: recipe["evaluate"].get(key, 0.0) for key in _IN_TRAINING}
    deciding = [_as_in_keys(recipe) | {"evaluate": protocol}, *map(identity.get, _PLACE)]
    return hashlib.sha256(json.dumps(deciding, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def as_it_would_be_today(recipe_json: str, predates_scores: bool) -> list[Any]:
    """A stored recipe, with the settings that parts have gained since.

    Where it holds a default that has changed since, it also stands for the recipe with today's default.
    """

    def without_old_defaults(spec: dict[str, Any]) -> dict[str, Any]:
        old = _OLD_DEFAULTS.get(str(spec.get("use")), {}) if predates_scores else {}
        return {key: value for key, value in spec.items() if (key, value) not in old.items()}

    readings = []
    for recipe in json.loads(recipe_json), json.loads(recipe_json, object_hook=without_old_defaults):
        with suppress(LabelweaveError):  # It may name a plugin that is gone.
            recipe = described(
                build(Recipe, recipe | {"evaluate": recipe["evaluate"] | {"metrics": "hamming_loss"}})
            )
        readings.append(recipe)
    return readings
