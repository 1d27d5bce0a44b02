"""The forward pass, windows and batches."""

import math
import pickle

import numpy as np
import pytest
from tiny_model import (
    ARCHITECTURES,
    DEPTH,
    HEADS,
    VOCABULARY,
    WIDTH,
    layer_names,
    sentence_vectors,
    tiny_weights,
    write_tiny_model,
)

from labelweave.core import Recipe, build
from labelweave.core.pipeline.saving import read_model, save_model
from labelweave.plugins.encoders.language import reading
from labelweave.plugins.encoders.language.checkpoint import load_model

TEXTS = [
    "a cat",
    "a dog",
    "",
    "   ",
    "The 3 quick foxes",
    "中文 and ελληνικά 🙂",
    "bad \ud800 half",
    "long " * 40,
]


def bucket(distance):
    size = abs(distance)
    if size >= 8:
        size = min(15, 8 + int(8 * math.log(size / 8) / math.log(16) + 1e-9))
    return size + 16 * (distance > 0)


def plain_loop(architecture, ids):
    """Every layer's output, one token and head at a time, in float64 with the exact GELU."""
    weights = {name: value.astype(float) for name, value in tiny_weights(architecture).items()}

    def linear(name, x):
        return weights[f"{name}.weight"] @ x + weights[f"{name}.bias"]

    def norm(name, x):
        return (x - x.mean()) / x.std() * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    states = []
    for position, word in enumerate(ids, 0 if architecture in ("bert", "distilbert") else 2):
        x = weights["embeddings.word_embeddings.weight"][word]
        x = x + weights["embeddings.position_embeddings.weight"][position]
        x = x + weights.get("embeddings.token_type_embeddings.weight", [0])[0]
        states.append(norm("embeddings.LayerNorm", x))
    outputs = [states]
    for number in range(DEPTH):
        *projections, merge, first_norm, expand, contract, second_norm = layer_names(architecture, number)
        queries, keys, values = (
            np.array([linear(name, x).reshape(HEADS, -1) for x in states]) for name in projections
        )
        states = []
        for i, x in enumerate(outputs[-1]):
            attended = []
            for head in range(HEADS):
                scores = keys[:, head] @ queries[i, head] / math.sqrt(WIDTH / HEADS)
                if architecture == "mpnet":
                    scores += weights["encoder.relative_attention_bias.weight"][
                        [bucket(j - i) for j in range(len(ids))], head
                    ]
                attended.extend(np.exp(scores) @ values[:, head] / np.exp(scores).sum())
            x = norm(first_norm, x + linear(merge, attended))
            activated = [u * (1 + math.erf(u / math.sqrt(2))) / 2 for u in linear(expand, x)]
            states.append(norm(second_norm, x + linear(contract, activated)))
        outputs.append(states)
    return np.array(outputs)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_forward_pass_matches_a_plain_loop(architecture):
    network = load_model(write_tiny_model("tiny", architecture)).network
    lengths = np.array([1, 5, 5, 5, 2, 140, 140])
    ids = np.random.default_rng(0).integers(len(VOCABULARY), size=lengths.sum())
    texts = np.split(ids, np.cumsum(lengths)[:-1])
    expected = np.concatenate([plain_loop(architecture, text) for text in texts], axis=1)
    found = network.token_vectors(ids, lengths, (0, 2, 99))
    assert {vectors.dtype.name for vectors in found} == {"float32"}
    np.testing.assert_allclose(found, expected[[-1, -3, 0]], atol=3e-4)


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token"])
def test_pooling(pooling):
    last = plain_loop("bert", [VOCABULARY.index(token) for token in ("[CLS]", "a", "##b", "[SEP]")])[-1]
    expected = last[0] if pooling == "cls_token" else last.mean(axis=0)
    found = sentence_vectors(load_model(write_tiny_model("tiny", pooling=pooling)), ["Ab"])
    np.testing.assert_allclose(found[0], expected / np.linalg.norm(expected), atol=1e-3)


@pytest.mark.parametrize(("tokens", "lengths"), [(0, [2]), (30, [32]), (31, [17, 18]), (90, [32, 32, 32])])
def test_long_texts_are_read_whole_in_even_windows(tokens, lengths):
    letters = [chr(97 + number % 26) for number in range(tokens)]
    (batch,) = load_model(write_tiny_model("tiny")).token_batches([" ".join(letters)])
    assert batch.lengths.tolist() == lengths
    assert [VOCABULARY[word] for word in batch.ids if word > 3] == letters
    assert {VOCABULARY[word] for word in batch.ids[batch.starts]} == {"[CLS]"}


def test_a_text_does_not_depend_on_its_batch(monkeypatch):
    model = load_model(write_tiny_model("tiny"))
    alone = np.vstack([sentence_vectors(model, [text]) for text in TEXTS])
    np.testing.assert_allclose(np.linalg.norm(alone, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(sentence_vectors(model, TEXTS), alone, atol=1e-5)
    monkeypatch.setattr(reading, "_BATCH_TOKENS", 40)
    monkeypatch.setattr(reading, "_CHUNK_CHARACTERS", 60)
    np.testing.assert_allclose(sentence_vectors(model, TEXTS[::-1]), alone[::-1], atol=1e-5)
    assert sentence_vectors(model, []).shape == (0, WIDTH)


def test_texts_are_read_only_as_batches_are_asked_for():
    endless = iter(lambda: "more words " * 50, None)
    assert len(next(load_model(write_tiny_model("tiny")).token_batches(endless)).ids) <= reading._BATCH_TOKENS


def test_a_saved_or_pickled_model_gives_the_same_vectors():
    model = load_model(write_tiny_model("tiny", "mpnet"))
    save_model("model.npz", build(Recipe, {"method": "binary_relevance"}), 0, model)
    for copy in read_model("model.npz")[2], pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(sentence_vectors(copy, TEXTS), sentence_vectors(model, TEXTS))
