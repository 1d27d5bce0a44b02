"""Multi-label classification from interchangeable parts.

The names below load on first use, so importing the package costs nothing.
"""

import os
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

_here = os.path.dirname(os.path.abspath(__file__))
_checkout = os.path.dirname(os.path.dirname(_here))
# A wheel holds the registry beside this file. A checkout keeps it, core/, plugins/ and app/ at its root.
_in_checkout = not os.path.isfile(os.path.join(_here, "registry.yaml")) and os.path.isdir(_here)
if _in_checkout:
    __path__.insert(0, _checkout)

_HOMES = {
    "Classifier": "core.pipeline.estimator",
    "load_model": "core.pipeline.estimator",
    "load_recipe": "core.pipeline.estimator",
    "load_data": "core.pipeline.loading",
    "evaluate": "core.pipeline.evaluation",
    "measure": "core.pipeline.scoring",
    "register": "core.parts.registry",
    "set_discovery": "core.parts.registry",
    "LabelweaveError": "core.errors",
    "LabelweaveWarning": "core.errors",
    "explain": "app.insight.explain",
    "suggest": "app.insight.suggest",
    "compare": "app.studies.compare",
    "tag": "app.tagging.run",
    "tagging": "app.tagging.run",
    "score": "app.insight.score",
    "predict_records": "app.insight.answers",
}
__all__ = [
    "Classifier",
    "LabelweaveError",
    "LabelweaveWarning",
    "compare",
    "evaluate",
    "explain",
    "load_data",
    "load_model",
    "load_recipe",
    "measure",
    "predict_records",
    "register",
    "score",
    "set_discovery",
    "suggest",
    "tag",
    "tagging",
]

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

    from labelweave.app.insight.answers import predict_records
    from labelweave.app.insight.explain import explain
    from labelweave.app.insight.score import score
    from labelweave.app.insight.suggest import suggest
    from labelweave.app.studies.compare import compare
    from labelweave.app.tagging.run import tag, tagging
    from labelweave.core.errors import LabelweaveError, LabelweaveWarning
    from labelweave.core.parts.registry import register, set_discovery
    from labelweave.core.pipeline.estimator import Classifier, load_model, load_recipe
    from labelweave.core.pipeline.evaluation import evaluate
    from labelweave.core.pipeline.loading import load_data
    from labelweave.core.pipeline.scoring import measure
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'labelweave' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"labelweave.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])


def bundled_root() -> "Traversable":
    """The folder that holds registry.yaml and recipes/. It may be inside a zip file."""
    from importlib.resources import files
    from pathlib import Path

    return Path(_checkout) if _in_checkout else files(__name__)
