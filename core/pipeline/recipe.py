"""A recipe: the parts of one pipeline, and how to evaluate it."""

import os
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal

from labelweave.core.errors import LabelweaveError, SettingConflict, SettingError, in_file, nearest_name
from labelweave.core.parts.interfaces import Encoder, Method, Metric, Preprocessor, Splitter
from labelweave.core.parts.overrides import override, walk_settings
from labelweave.core.parts.registry import catalogue
from labelweave.core.parts.settings import Param, Settings, build, default
from labelweave.core.parts.yaml_text import read_yaml
from labelweave.core.pipeline.training import Thresholder

DEFAULT_METRICS = ("hamming_loss", "ranking_loss", "one_error", "coverage", "average_precision")


class Encoders(Settings):
    """The encoder for each role of column. With a list of them, a column gets the columns of each."""

    category: Annotated[Encoder | tuple[Encoder, ...], Param("for categories")] = default("one_hot")
    date: Annotated[Encoder | tuple[Encoder, ...], Param("for dates")] = default("calendar")
    text: Annotated[Encoder | tuple[Encoder, ...], Param("for free text")] = default("tfidf")

    def for_role(self, role: str) -> tuple[Encoder, ...]:
        chosen = getattr(self, role)
        return chosen if isinstance(chosen, tuple) else (chosen,)

    def check(self) -> None:
        for role in self.get_params():
            if not self.for_role(role):
                raise SettingError("name at least one encoder", role)
            for encoder in self.for_role(role):
                if role not in encoder.roles:
                    raise SettingError(f"this encoder is for {' or '.join(encoder.roles)} columns", role)


class Protocol(Settings):
    """How a recipe is evaluated: its `evaluate` block, and the same keys in a study."""

    folds: Annotated[int, Param("cross-validation folds", ge=2, le=100_000)] = 10
    repeats: Annotated[int, Param("repeats, each with fresh folds and seeds", ge=1, le=1000)] = 1
    splitter: Annotated[Splitter, Param("deals the labelled rows into folds")] = default("shuffled")
    split: Annotated[Literal["folds", "given"], Param("`given` uses the data's own test rows")] = "folds"
    folds_file: Annotated[str | None, Param("a file with each row's test fold, one on each line")] = None
    labelled: Annotated[float, Param("share of the training rows that keep their labels", gt=0, le=1)] = 1.0
    hidden_cells: Annotated[float, Param("share of the training cells made unknown", ge=0, lt=1)] = 0.0
    hidden_positives: Annotated[float, Param("share of the training positives made negative", ge=0, lt=1)] = (
        0.0
    )
    label_noise: Annotated[float, Param("share of the training cells flipped", ge=0, le=1)] = 0.0
    noise: Annotated[float, Param("noise added to training numbers, in standard deviations", ge=0)] = 0.0
    transductive: Annotated[bool, Param("also fit on the test rows, without their labels")] = False
    metrics: Annotated[tuple[Metric, ...], Param("what to measure")] = default(DEFAULT_METRICS)

    def check(self) -> None:
        if not self.metrics:
            raise SettingError("name at least one metric", "metrics")
        if self.split == "given" and self.folds_file:
            raise SettingConflict("a given split cannot also use a folds file")


class Recipe(Settings):
    """The top level of a recipe file."""

    encode: Annotated[Encoders, Param("encoders for columns that are not numbers")] = default({})
    preprocess: Annotated[tuple[Preprocessor, ...], Param("scaling steps, in order")] = default("min_max")
    method: Annotated[Method, Param("what is learned")]
    thresholder: Annotated[Thresholder | None, Param("null keeps the method's own decisions")] = None
    evaluate: Annotated[Protocol, Param("how the `recipe` command evaluates it")] = default({})


def locate(kind: str, name: str | os.PathLike[str], folder: Path = Path()) -> Traversable:
    """A recipe's or study's file: a path from `folder`, or else a registered name, with or without .yaml."""
    if os.path.isfile(folder / name):
        return folder / name
    stem, bundled = os.fspath(name).removesuffix(".yaml"), catalogue().names(kind)
    if stem not in bundled:
        raise LabelweaveError(
            f"{name}: no such file, and no {kind} has that name. {nearest_name(stem, bundled)}"
        )
    file: Traversable = catalogue().find(kind, stem).load()
    return file


class _Variant(Settings):
    """The top level of a recipe file that changes a bundled recipe."""

    based_on: Annotated[str, Param("a registered recipe's name")]
    set: Annotated[dict[str, Any], Param("changes, as --set makes them")] = default({})
    add: Annotated[dict[str, tuple[Any, ...]], Param("further items for the list at each path")] = default({})


def read_recipe(name: str | os.PathLike[str], folder: Path = Path()) -> Recipe:
    return _read(locate("recipe", name, folder), ())


def _read(file: Traversable, bases: tuple[str, ...]) -> Recipe:
    document = read_yaml(file)
    with in_file(str(file)):
        if not (isinstance(document, dict) and "based_on" in document):
            recipe: Recipe = build(Recipe, document)
            return recipe
        variant: _Variant = build(_Variant, document)
        if variant.based_on in bases:
            raise SettingError(f"{variant.based_on!r} is based on itself", "based_on")
        base = _read(catalogue().find("recipe", variant.based_on).load(), (*bases, variant.based_on))
        lists = {".".join(path): value for path, value in walk_settings(base) if isinstance(value, tuple)}
        for path in variant.add.keys() - lists.keys():
            raise SettingError(f"there is no list at {path!r}. {nearest_name(path, lists)}", "add")
        return override(
            override(base, {path: lists[path] + more for path, more in variant.add.items()}), variant.set
        )
