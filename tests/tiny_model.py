"""A tiny seeded language model, written as a folder, so that tests need no connection."""

import json
import string
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from labelweave.plugins.encoders.language.hub import REVISIONS
from labelweave.plugins.encoders.language.memory import read_afresh

WIDTH, EXPANDED, HEADS, DEPTH, POSITIONS = 16, 24, 4, 3, 160
CHARACTERS = string.ascii_lowercase + string.digits
VOCABULARY = [
    "[UNK]",
    "[PAD]",
    "[CLS]",
    "[SEP]",
    *CHARACTERS,
    *(f"##{each}" for each in CHARACTERS),
    "中",
    "文",
]
ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "camembert", "distilbert", "mpnet")


def layer_names(architecture, number):
    """Query, key, value, their merger, a norm, the two feed-forward maps, and a norm."""
    if architecture == "distilbert":
        attention = [f"attention.{name}_lin" for name in ("q", "k", "v", "out")]
        names = [*attention, "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"]
        return [f"transformer.layer.{number}.{name}" for name in names]
    if architecture == "mpnet":
        attention = ["attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"]
    else:
        attention = ["self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"]
    names = [
        *(f"attention.{name}" for name in attention),
        "intermediate.dense",
        "output.dense",
        "output.LayerNorm",
    ]
    return [f"encoder.layer.{number}.{name}" for name in names]


def tiny_weights(architecture="bert", seed=0, words=()):
    rng = np.random.default_rng(seed)
    shapes = {
        "embeddings.word_embeddings.weight": (len(VOCABULARY) + len(words), WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS, WIDTH),
    }
    if architecture == "mpnet":
        shapes["encoder.relative_attention_bias.weight"] = (32, HEADS)
    elif architecture != "distilbert":
        shapes["embeddings.token_type_embeddings.weight"] = (2, WIDTH)
    affine = {"embeddings.LayerNorm": (WIDTH,)}
    layer_shapes = [*[(WIDTH, WIDTH)] * 4, (WIDTH,), (EXPANDED, WIDTH), (WIDTH, EXPANDED), (WIDTH,)]
    for number in range(DEPTH):
        affine.update(zip(layer_names(architecture, number), layer_shapes))
    for name, shape in affine.items():
        shapes.update({f"{name}.weight": shape, f"{name}.bias": shape[:1]})
    weights = {}
    for name, shape in shapes.items():
        is_gain = len(shape) == 1 and name.endswith("weight")
        spread = 1.0 if "word_" in name or "relative" in name else 0.2
        # Multiples of 1/32 are exact in float16 and bfloat16 too.
        weights[name] = (np.round(32 * rng.normal(is_gain, spread, shape)) / 32).astype(np.float32)
    return weights


def _tokenizer(words):
    marks = [{"SpecialToken": {"id": mark, "type_id": 0}} for mark in ("[CLS]", "[SEP]")]
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0},
        "padding": None,
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": False,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [marks[0], first, marks[1]],
            "pair": [marks[0], first, marks[1], second, marks[1]],
            "special_tokens": {
                mark: {"id": mark, "ids": [VOCABULARY.index(mark)], "tokens": [mark]}
                for mark in ("[CLS]", "[SEP]")
            },
        },
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: number for number, word in enumerate([*VOCABULARY, *words])},
        },
    }


def write_tiny_model(
    folder, architecture="bert", *, seed=0, window=32, pooling="mean_tokens", words=(), **changes
):
    """Each of `words` is one token, and other words are spelt out. `changes` go into config.json."""
    folder, words = Path(folder), [word for word in dict.fromkeys(words) if word not in VOCABULARY]
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    sizes = ["hidden_size", "intermediate_size", "num_attention_heads", "num_hidden_layers"]
    if architecture == "distilbert":
        sizes = ["dim", "hidden_dim", "n_heads", "n_layers"]
    files = {
        "config.json": {
            "model_type": architecture,
            "vocab_size": len(VOCABULARY) + len(words),
            "max_position_embeddings": POSITIONS,
            "pad_token_id": 1,
            **dict(zip(sizes, (WIDTH, EXPANDED, HEADS, DEPTH))),
            **changes,
        },
        "tokenizer.json": _tokenizer(words),
        "sentence_bert_config.json": {"max_seq_length": window, "do_lower_case": True},
        "modules.json": [
            {"path": "", "type": "sentence_transformers.models.Transformer"},
            {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
        ],
        "1_Pooling/config.json": {f"pooling_mode_{pooling}": True},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    save_file(tiny_weights(architecture, seed, words), folder / "model.safetensors")
    return str(folder)


def sentence_vectors(model, texts):
    return np.array([reading.pooled for reading in read_afresh(model, texts)]).reshape(
        -1, model.network.width
    )


WORDS = "refund invoice parcel password login billing shipping money late bug feature request please help my the is and"


def stand_in_for_the_defaults(hub_cache):
    """Lay out tiny models where the hub's client looks for downloads."""
    for seed, (name, revision) in enumerate(REVISIONS.items()):
        folder = Path(hub_cache, f"models--{name.replace('/', '--')}", "snapshots", revision)
        write_tiny_model(folder, seed=seed, window=128, words=WORDS.split())
