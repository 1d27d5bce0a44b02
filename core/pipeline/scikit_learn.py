"""What only scikit-learn asks of an estimator. It is imported when scikit-learn calls, and never before."""

from typing import Any, Self

_ROUTED = {"fit": ("sample_weight", "groups"), "score": ("sample_weight",)}


class ScikitLearnHooks:
    thresholder: Any
    _metadata_request: Any  # scikit-learn's `clone` copies an attribute of this name.

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True, multi_output=True),
            # poor_score is the only tag that lets decisions differ from rounded probabilities.
            classifier_tags=ClassifierTags(
                poor_score=self.thresholder is not None, multi_class=False, multi_label=True
            ),
            input_tags=InputTags(sparse=True, allow_nan=True),
        )

    def get_metadata_routing(self) -> Any:
        """Weights and groups are asked for, unless `set_fit_request` or `set_score_request` said otherwise."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method, names in _ROUTED.items():
            for name in names:
                getattr(request, method).add_request(param=name, alias=True)
        return request

    def _with_requests(self, method: str, requests: dict[str, Any]) -> Self:
        if unknown := set(requests) - set(_ROUTED[method]):
            raise TypeError(f"{method} takes no {unknown.pop()!r}")
        self._metadata_request = self.get_metadata_routing()
        for name, alias in requests.items():
            getattr(self._metadata_request, method).add_request(param=name, alias=alias)
        return self

    def set_fit_request(self, **requests: Any) -> Self:
        return self._with_requests("fit", requests)

    def set_score_request(self, **requests: Any) -> Self:
        return self._with_requests("score", requests)
