"""The one estimator that wraps every recipe. It follows scikit-learn's contract without importing it."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from labelweave.core.data.dataset import Dataset
from labelweave.core.data.inputs import as_labels, as_table
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table
from labelweave.core.errors import (
    DataError,
    LabelweaveError,
    LabelweaveWarning,
    ModelFileError,
    PluginError,
    Remark,
    SettingError,
    not_fitted_error,
)
from labelweave.core.numerics.arrays import Floats, Index
from labelweave.core.parts.interpreter import interpreters
from labelweave.core.parts.overrides import override
from labelweave.core.parts.settings import build
from labelweave.core.parts.shortlist import beside_truth
from labelweave.core.pipeline.loading import as_dataset
from labelweave.core.pipeline.model import Model, constant_label_warning, fit_model
from labelweave.core.pipeline.recipe import Recipe, read_recipe
from labelweave.core.pipeline.saving import read_model, save_model
from labelweave.core.pipeline.scikit_learn import ScikitLearnHooks
from labelweave.core.pipeline.scoring import aligned_truth
from labelweave.core.progress import stage

_SLOTS = ("method", "preprocess", "thresholder", "encode", "evaluate")


class RowFacts(TypedDict, total=False):
    """What `fit` takes beside X and y.

    scikit-learn reads a parameter named `sample_weight` as a promise that a weight of 2 gives exactly the model
    that a repeated row does. Here that depends on the recipe, so these are keywords outside the signature.
    """

    sample_weight: Any
    groups: Any


class Classifier(ScikitLearnHooks):
    """The arguments are the keys of a recipe, and are checked when fitting."""

    model_: Model
    recipe_: Recipe
    seed_: int

    def __init__(
        self,
        method: Any = "binary_relevance",
        preprocess: Any = "min_max",
        thresholder: Any = None,
        encode: Any = None,
        evaluate: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.method, self.preprocess, self.thresholder = method, preprocess, thresholder
        self.encode, self.evaluate, self.random_state = encode, evaluate, random_state

    def __repr__(self) -> str:
        return f"Classifier(method={self.method!r})"

    @property
    def recipe(self) -> Recipe:
        recipe: Recipe = build(Recipe, {slot: getattr(self, slot) for slot in _SLOTS})
        return recipe

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in (*_SLOTS, "random_state")}
        try:
            return (self.recipe.get_params(deep=True) if deep else {}) | own
        except SettingError:
            return own

    def set_params(self, **params: Any) -> Self:
        """Set arguments, or settings inside them, such as `method__learner__c`."""
        for name in (*_SLOTS, "random_state"):
            if name in params:
                setattr(self, name, params.pop(name))
        if params:
            vars(self).update(self.recipe.set_params(**params).get_params())
        return self

    def fit(
        self,
        X: Any,
        y: Any = None,
        label_names: Sequence[str] | None = None,
        *,
        label_list: Any = None,
        estimate: bool = False,
        **facts: Unpack[RowFacts],
    ) -> Self:
        """Fit on X and Y, or on a data set from `load_data` alone.

        `sample_weight` has a weight for each row. `groups` has each row's group, or is a column's name.
        `label_list` names the labels that exist; with it, y may be None.
        With `estimate`, the model's quality is measured even where that takes further fits.
        """
        if unknown := set(facts) - set(RowFacts.__annotations__):
            raise TypeError(f"fit() got an unexpected keyword argument {unknown.pop()!r}")
        recipe, seed = self.recipe, checked_seed(self.random_state)
        data, classes, flat = as_dataset(X, y, label_list)
        data = data.with_groups(facts.get("groups")).with_weights(facts.get("sample_weight")).train
        if label_names is not None:
            if data.label_list:
                raise DataError("the label list already names the labels, so leave out label_names")
            if not len(label_names) == len(set(label_names)) == data.labels.count:
                raise DataError(
                    f"Y has {data.labels.count} labels, but {len(set(label_names))} names were given"
                )
            names, labels = tuple(map(str, label_names)), data.labels
            if set(names) == set(labels.names):  # Y's own names in another order ask for that order.
                labels = labels.select(np.array([labels.names.index(name) for name in names]))
            hierarchy = labels.hierarchy and replace(labels.hierarchy.among(labels.names), names=names)
            data = replace(
                data, found_labels=replace(labels, names=names, caller_names=(), hierarchy=hierarchy)
            )
        model = fit_model(recipe, data, seed, estimate="always" if estimate else "if free")
        if model.constant_labels:
            message = constant_label_warning(model.constant_labels, "the training rows")
            warnings.warn(message, LabelweaveWarning, stacklevel=2)
        for shortfall in model.shortfalls:
            warnings.warn(shortfall, Remark, stacklevel=2)
        return self.adopt(recipe, seed, replace(model, classes=classes, flat=flat))

    def adopt(self, recipe: Recipe, seed: int, model: Model) -> Self:
        """Take a model that was fitted or read elsewhere."""
        self.recipe_, self.seed_, self.model_, self.label_names_ = (
            recipe,
            seed,
            model,
            list(model.label_names),
        )
        schema, label_count = model.encoding.schema, len(model.label_names)
        self.n_features_in_ = len(schema.feature_names) or schema.width
        vars(self).pop("feature_names_in_", None)
        if schema.feature_names:
            self.feature_names_in_ = np.array(schema.feature_names, object)
        # scikit-learn takes the last of `classes_` as the positive class of a single label.
        self.classes_ = np.array(model.classes or range(max(label_count, 2)))
        return self

    @property
    def fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise not_fitted_error("this model is not fitted yet: call fit first")
        return self.model_

    def conformed(self, X: Any) -> Table:
        """Any accepted form of rows, as a table with the model's columns."""
        schema = self.fitted.encoding.schema
        return schema.conform(X.table if isinstance(X, Dataset) else schema.unwrapped(as_table(X)))

    def predict_proba(self, X: Any) -> Floats:
        """Scores (n, q) in (0, 1), which the ranking metrics use. A flat y gives (n, 2)."""
        scores = self.fitted.decide(self.conformed(X))[0]
        return np.hstack([1 - scores, scores]) if self.model_.flat else scores

    def decision_function(self, X: Any) -> Floats:
        """Each score's margin over its threshold."""
        margins = self.fitted.decide(self.conformed(X))[1]
        return margins[:, 0] if self.model_.flat else margins

    def predict(self, X: Any) -> NDArray[Any]:
        """(n, q) of 0 and 1, in the caller's label order."""
        on = (self.decision_function(X) > 0).astype(int)
        return self.classes_[on] if self.model_.classes else on

    def predict_tags(self, X: Any) -> list[list[str]]:
        """The names of each row's labels."""
        return self.fitted.shortlist(self.conformed(X), 1).tags(self.label_names_)

    def predict_top(self, X: Any, k: int = 5) -> tuple[Index, Floats]:
        """The numbers and scores of each row's k best labels, both (n, k), best first. It makes no (n, q) array."""
        return self.fitted.top(self.conformed(X), k)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Exact match over the known cells, as scikit-learn's classifiers score. Labels are matched by name.

        A data set needs no y. If it was loaded with `test=`, those rows are scored.
        """
        if isinstance(X, Dataset) and y is None:
            X = X.test if X.holds_out else X
            y = X.labels
        best = self.fitted.shortlist(self.conformed(X), 1)
        if self.model_.classes and not isinstance(y, Labels):
            y = np.reshape(np.asarray(y), (-1, 1))
            y = np.where(y == y, y == self.classes_[1], np.nan)
        truth = aligned_truth(
            as_labels(y, self.model_.label_names)[0], self.label_names_, self.model_.hierarchy
        )
        if len(truth) != len(best):
            raise DataError(f"X has {len(best):,} rows, but Y has {len(truth):,}")
        best, placed = beside_truth(best, truth)
        right = ~(((best.margins > 0) != placed.positive) & placed.known).any(axis=1)
        weights = truth.is_labelled * (1.0 if sample_weight is None else np.asarray(sample_weight, float))
        return float(np.average(right, weights=weights))

    def save(self, path: str | os.PathLike[str]) -> None:
        model = self.fitted
        save_model(path, self.recipe_, self.seed_, model)


def checked_seed(seed: Any) -> int:
    """None draws a fresh seed, and so does a NumPy generator, as in scikit-learn."""
    if seed is None or isinstance(seed, np.random.Generator | np.random.RandomState):
        return int.from_bytes((np.random.default_rng() if seed is None else seed).bytes(4))
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise LabelweaveError(f"the seed must be a whole number, at least 0, not {seed!r}")
    return int(seed)


def as_recipe(recipe: Any) -> Recipe:
    """From a name, a path, a mapping in a recipe's form or a Classifier."""
    if isinstance(recipe, str | os.PathLike):
        return read_recipe(recipe)
    built: Recipe = recipe.recipe if isinstance(recipe, Classifier) else build(Recipe, recipe)
    return built


def load_recipe(recipe: Any, settings: Mapping[str, Any] | None = None, seed: int = 0) -> Classifier:
    """An unfitted model. `settings` maps paths to values, as --set does."""
    return Classifier(**override(as_recipe(recipe), settings or {}).get_params(), random_state=seed)


def load_model(path: str | os.PathLike[str]) -> Classifier:
    with stage("opening the model"):
        interpreters()  # They define the classes in which a model keeps its reading of the labels.
        recipe, seed, model = read_model(path)
    try:
        if not isinstance(model, Model):
            raise TypeError("it holds no model")
        # One trial row shows whether the arrays fit each other.
        if model.decide(model.encoding.schema.blank_row())[0].shape != (1, len(model.label_names)):
            raise ValueError("its labels and its scores disagree")
    except PluginError:  # An extra is not installed.
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ModelFileError(f"{path}: the model file is damaged or was altered: {error}") from None
    return load_recipe(recipe, seed=seed).adopt(recipe, seed, model)
