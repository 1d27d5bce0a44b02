"""Where each architecture keeps its settings and weights, and the one network that they all become."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from labelweave.core import Floats, LabelweaveError, listed, quoted
from labelweave.plugins.encoders.language.network import Layer, Network, Norm, fold_layer
from labelweave.plugins.encoders.language.weights import WeightsFile


class _Names(NamedTuple):
    """Of a layer's weights, and then of the settings in config.json."""

    layer: str = "encoder.layer"
    projections: tuple[str, ...] = ("attention.self.query", "attention.self.key", "attention.self.value")
    merge_heads: str = "attention.output.dense"
    attention_norm: str = "attention.output.LayerNorm"
    expand: str = "intermediate.dense"
    contract: str = "output.dense"
    output_norm: str = "output.LayerNorm"
    sizes: tuple[str, ...] = ("hidden_size", "intermediate_size", "num_attention_heads", "num_hidden_layers")
    activation: str = "hidden_act"


_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_NAMES = {
    **dict.fromkeys(["bert", *_ROBERTAS], _Names()),
    "mpnet": _Names(
        projections=("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        merge_heads="attention.attn.o",
        attention_norm="attention.LayerNorm",
    ),
    "distilbert": _Names(
        layer="transformer.layer",
        projections=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        merge_heads="attention.out_lin",
        attention_norm="sa_layer_norm",
        expand="ffn.lin1",
        contract="ffn.lin2",
        output_norm="output_layer_norm",
        sizes=("dim", "hidden_dim", "n_heads", "n_layers"),
        activation="activation",
    ),
}
_GELUS = ("gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh")
_DISTANCE_BUCKETS = 32


def _distance_buckets(positions: int) -> Any:
    """MPNet's bucket for each key less query position: exact under 8, and then two for each doubling."""
    distances = np.arange(1 - positions, positions)
    bucket_starts = [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91]
    by_size = np.searchsorted(bucket_starts, np.abs(distances), side="right")
    return by_size + _DISTANCE_BUCKETS // 2 * (distances > 0)


class Architecture:
    """The checked contents of config.json."""

    def __init__(self, config: dict[str, Any], path: Path) -> None:
        self._config, self._path = config, path
        self.kind = self._choice("architecture", "model_type", None, tuple(_NAMES))
        self.names = _NAMES[self.kind]
        self._choice("activation", self.names.activation, "gelu", _GELUS)
        self._choice("position scheme", "position_embedding_type", "absolute", ("absolute",))
        if config.get("is_decoder"):
            raise LabelweaveError(f"{path}: this is a decoder, and only encoders can be run")
        self.width, self.expanded_width, self.heads, self.depth = map(self._count, self.names.sizes)
        if self.width % self.heads:
            raise LabelweaveError(f"{path}: {self.heads} heads cannot share a width of {self.width}")
        self.epsilon = config.get("layer_norm_eps", 1e-12)
        if not isinstance(self.epsilon, float) or not 0 < self.epsilon < 1:
            raise LabelweaveError(f"{path}: layer_norm_eps must be a small positive number")

    def _choice(self, what: str, key: str, usual: str | None, choices: tuple[str, ...]) -> str:
        value = self._config.get(key, usual)
        if value not in choices:
            raise LabelweaveError(
                f"{self._path}: the {what} {quoted(value)} cannot be run. The choices are {listed(choices)}"
            )
        return str(value)

    def _count(self, key: str, usual: int | None = None, least: int = 1) -> int:
        value = self._config.get(key, usual)
        if type(value) is not int or value < least:
            raise LabelweaveError(
                f"{self._path}: {key} must be a whole number from {least}, not {quoted(value)}"
            )
        return value

    def network(self, weights: WeightsFile) -> Network:
        words = weights.take("embeddings.word_embeddings.weight", self._count("vocab_size"), self.width)
        # This table is most of a multilingual model, and half precision leaves cosines all but unchanged.
        if max(words.max(), -words.min()) < np.finfo(np.float16).max:
            words = words.astype(np.float16)
        positions, distance_bias = self._position_vectors(weights), None
        if self.kind == "mpnet":
            by_bucket = weights.take("encoder.relative_attention_bias.weight", _DISTANCE_BUCKETS, self.heads)
            distance_bias = by_bucket[_distance_buckets(len(positions))]
        layers = tuple(self._layer(weights, f"{self.names.layer}.{number}") for number in range(self.depth))
        norm = self._norm(weights, "embeddings.LayerNorm")
        return Network(words, positions, norm, layers, self.heads, distance_bias)

    def _position_vectors(self, weights: WeightsFile) -> Floats:
        # RoBERTa and MPNet number their positions from just after the padding token's id.
        first = 0 if self.kind in ("bert", "distilbert") else self._count("pad_token_id", 1, least=0) + 1
        count = self._count("max_position_embeddings", least=first + 1)
        positions = weights.take("embeddings.position_embeddings.weight", count, self.width)[first:]
        if self.kind in ("distilbert", "mpnet"):
            return positions
        type_count = self._count("type_vocab_size", 2)
        token_types = weights.take("embeddings.token_type_embeddings.weight", type_count, self.width)
        return np.asarray(positions + token_types[0])

    def _norm(self, weights: WeightsFile, name: str) -> Norm:
        return Norm(*weights.affine(name, self.width), self.epsilon)

    def _layer(self, weights: WeightsFile, layer: str) -> Layer:
        names, width = self.names, self.width
        query, key, value = (weights.affine(f"{layer}.{name}", width, width) for name in names.projections)
        return fold_layer(
            heads=self.heads,
            query=query,
            key=key,
            value=value,
            merge_heads=weights.affine(f"{layer}.{names.merge_heads}", width, width),
            attention_norm=self._norm(weights, f"{layer}.{names.attention_norm}"),
            expand=weights.affine(f"{layer}.{names.expand}", self.expanded_width, width),
            contract=weights.affine(f"{layer}.{names.contract}", width, self.expanded_width),
            output_norm=self._norm(weights, f"{layer}.{names.output_norm}"),
        )
