"""The forward pass of a BERT-family encoder, in float32.

States are (width, tokens), with many texts side by side and no padding. In that layout every sum runs
across long contiguous rows, and a last row of ones lets a matrix product add its own bias.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from labelweave.core import Fitted, Floats, Index
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks

# GELU(x) is x (1 + tanh(a x + b x^3 - c x^5)) / 2 to within 0.00003, with these fitted a, b and c.
# In terms of u = c^(1/5) x, it takes fewer passes.
_GELU_SCALE = 0.000354799**0.2
_GELU_LINEAR, _GELU_CUBIC = 0.7974856 / _GELU_SCALE, 0.03702588 / _GELU_SCALE**3
# At x = 6 tanh has reached 1, and further out the polynomial would turn back.
_GELU_LARGEST_SQUARE = (6 * _GELU_SCALE) ** 2
_BLOCK_BYTES = CACHE_BYTES // 16

Affine = tuple[Floats, Floats]
"""A weight and a bias, as a checkpoint holds them."""


class Norm(Fitted):
    """Layer normalisation."""

    gain: Floats
    shift: Floats
    epsilon: float

    def apply(self, states: Floats) -> None:
        states -= states.mean(axis=0)
        variances = np.einsum("wt,wt->t", states, states) / len(states)
        states *= 1 / np.sqrt(variances + self.epsilon)
        states *= self.gain[:, None]
        states += self.shift[:, None]


class Layer(Fitted):
    """Each matrix is (outputs, inputs + 1), with its bias in the last column."""

    query_key_value: Floats
    merge_heads: Floats
    attention_norm: Norm
    expand: Floats
    contract: Floats
    output_norm: Norm


def fold_layer(
    *,
    heads: int,
    query: Affine,
    key: Affine,
    value: Affine,
    merge_heads: Affine,
    attention_norm: Norm,
    expand: Affine,
    contract: Affine,
    output_norm: Norm,
) -> Layer:
    """Move every constant factor of the forward pass into the weights."""
    head_width = len(query[0]) // heads
    scaled_query = np.column_stack(query) * head_width**-0.5
    return Layer(
        np.vstack([scaled_query, np.column_stack(key), np.column_stack(value)]),
        np.column_stack(merge_heads),
        attention_norm,
        np.column_stack(expand) * _GELU_SCALE,
        np.column_stack([contract[0] * (0.5 / _GELU_SCALE), contract[1]]),
        output_norm,
    )


def _above_ones(rows: int, tokens: int) -> Floats:
    array = np.empty((rows + 1, tokens), np.float32)
    array[-1] = 1
    return array


def _scaled_gelu(values: Floats) -> None:
    """u (1 + tanh(linear u + cubic u^3 - u^5)), in place."""
    for block in row_blocks(len(values), values[0].nbytes, _BLOCK_BYTES):
        inputs = values[block]
        squares = np.square(inputs)
        squares.clip(0, _GELU_LARGEST_SQUARE, out=squares)
        gate = _GELU_CUBIC - squares
        gate *= squares
        gate += _GELU_LINEAR
        gate *= inputs
        np.tanh(gate, out=gate)
        gate += 1
        inputs *= gate


class Network(Fitted):
    """`position_vectors` start at a text's first token, and include the vector of the first token type.

    `distance_bias` is MPNet's (2 positions - 1, heads) addition to attention, by key less query position.
    """

    word_vectors: Floats
    position_vectors: Floats
    embedding_norm: Norm
    layers: tuple[Layer, ...]
    heads: int
    distance_bias: Floats | None

    @property
    def width(self) -> int:
        return int(self.word_vectors.shape[1])

    def token_vectors(self, ids: Index, lengths: Index, below_last: Sequence[int]) -> list[Floats]:
        """The (tokens, width) output of each layer asked for: 0 is the last, and the embeddings are lowest.

        `ids` holds texts of these `lengths`, end to end. It is fastest when equal lengths are adjacent.
        """
        width, tokens = self.width, len(ids)
        depths = [max(len(self.layers) - below, 0) for below in below_last]
        positions = np.arange(tokens) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        runs = [(length, len(list(run))) for length, run in groupby(lengths.tolist())]

        inputs, attended = _above_ones(width, tokens), _above_ones(width, tokens)
        expanded = _above_ones(len(self.layers[0].expand), tokens)
        projected = np.empty((3 * width, tokens), np.float32)
        states, update = inputs[:-1], projected[:width]
        states[:] = (self.word_vectors[ids] + self.position_vectors[positions]).T
        self.embedding_norm.apply(states)
        outputs = {0: states.T.copy()} if 0 in depths else {}
        for depth, layer in enumerate(self.layers[: max(depths)], 1):
            np.matmul(layer.query_key_value, inputs, out=projected)
            self._attend(projected, runs, attended[:-1])
            states += np.matmul(layer.merge_heads, attended, out=update)
            layer.attention_norm.apply(states)
            _scaled_gelu(np.matmul(layer.expand, inputs, out=expanded[:-1]))
            states += np.matmul(layer.contract, expanded, out=update)
            layer.output_norm.apply(states)
            if depth in depths:
                outputs[depth] = states.T.copy()
        return [outputs[depth] for depth in depths]

    def _attend(self, projected: Floats, runs: list[tuple[int, int]], attended: Floats) -> None:
        """Self-attention within each text. A run is a length, and how many adjacent texts have it."""
        start = 0
        for length, count in runs:
            run = slice(start, start + length * count)
            start = run.stop
            # Views, each (heads, texts, head width, length).
            shape = self.heads, -1, count, length
            queries, keys, values, results = (
                part[:, run].reshape(shape).swapaxes(1, 2) for part in (*np.split(projected, 3), attended)
            )
            for heads in row_blocks(self.heads, 4 * count * length**2, 2 * _BLOCK_BYTES):
                # Keys come first in memory, so that softmax reduces across long rows even for short texts.
                weights = np.empty((length, heads.stop - heads.start, count, length), np.float32)
                key_by_query = weights.transpose(1, 2, 0, 3)
                np.matmul(keys[heads].swapaxes(2, 3), queries[heads], out=key_by_query)
                if self.distance_bias is not None:
                    distances = np.subtract.outer(np.arange(length), np.arange(length))
                    for head, bias in enumerate(self.distance_bias.T[heads]):
                        key_by_query[head] += bias[distances + len(bias) // 2]
                weights -= weights.max(axis=0)
                np.exp(weights, out=weights)
                weights *= 1 / weights.sum(axis=0)
                np.matmul(values[heads], key_by_query, out=results[heads])
