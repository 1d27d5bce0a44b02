"""Finding, reading and refusing a model's files."""

import json
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file
from tiny_model import sentence_vectors, tiny_weights, write_tiny_model

from labelweave.core import LabelweaveError
from labelweave.plugins.encoders.language.checkpoint import load_model
from labelweave.plugins.encoders.language.hub import ENGLISH, REVISIONS

WEIGHTS = Path("tiny/model.safetensors")
BIAS = "encoder.layer.1.output.dense.bias"


def vectors(folder):
    return sentence_vectors(load_model(folder), ["some words"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gpt2"}, "architecture 'gpt2'"),
        ({"hidden_act": "relu"}, "activation 'relu'"),
        ({"position_embedding_type": "relative_key"}, "position scheme 'relative_key'"),
        ({"is_decoder": True}, "decoder"),
        ({"num_attention_heads": 5}, "5 heads"),
        ({"hidden_size": "wide"}, "hidden_size must be"),
        ({"layer_norm_eps": -1.0}, "layer_norm_eps"),
        ({"num_hidden_layers": 4}, "safetensors: it lacks encoder.layer.3"),
        ({"intermediate_size": 8}, "safetensors: .* has the shape"),
        ({"pooling": "max_tokens"}, "pooling 'max_tokens'"),
        ({"window": 2}, "no room"),
    ],
)
def test_settings_that_cannot_run_are_refused_by_name(changes, message):
    with pytest.raises(LabelweaveError, match=message):
        load_model(write_tiny_model("tiny", **changes))


@pytest.mark.parametrize(
    "name", ["config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"]
)
def test_truncated_and_missing_files_are_named(name):
    path = Path(write_tiny_model("tiny"), name)
    load_model("tiny")
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(LabelweaveError, match=path.name):
        load_model("tiny")
    path.unlink()
    with pytest.raises(LabelweaveError, match=path.name):
        load_model("tiny")


@pytest.mark.parametrize(
    ("bias", "message"), [(np.full(16, np.nan), "not finite"), (np.ones(16, np.int8), "I8")]
)
def test_bad_numbers_are_refused(bias, message):
    write_tiny_model("tiny")
    save_file({**tiny_weights(), BIAS: bias}, WEIGHTS)
    with pytest.raises(LabelweaveError, match=f"model.safetensors.*{message}"):
        load_model("tiny")


def test_pickles_other_modules_and_foreign_tokenizers_are_refused():
    write_tiny_model("tiny")
    Path(write_tiny_model("larger", words=["extra"]), "tokenizer.json").replace("tiny/tokenizer.json")
    with pytest.raises(LabelweaveError, match=r"tokenizer\.json: it has ids up to"):
        load_model("tiny")
    WEIGHTS.rename("tiny/pytorch_model.bin")
    with pytest.raises(LabelweaveError, match="must be in safetensors form"):
        load_model("tiny")
    Path("tiny/modules.json").write_text('[{"type": "sentence_transformers.models.Dense"}]')
    with pytest.raises(LabelweaveError, match="module 'Dense'"):
        load_model("tiny")


def test_half_precision_and_older_names_give_the_same_model():
    expected = vectors(write_tiny_model("plain"))
    write_tiny_model("tiny")
    renamed = {
        f"bert.{name}".replace("Norm.weight", "Norm.gamma"): value for name, value in tiny_weights().items()
    }
    save_file({name: value.astype(np.float16) for name, value in renamed.items()}, WEIGHTS)
    np.testing.assert_array_equal(vectors("tiny"), expected)

    header, data = {}, b""
    for name, value in tiny_weights().items():
        upper_halves = (value.view(np.uint32) >> 16).astype("<u2").tobytes()
        header[name] = {
            "dtype": "BF16",
            "shape": value.shape,
            "data_offsets": [len(data), len(data) + len(upper_halves)],
        }
        data += upper_halves
    text = json.dumps(header).encode()
    WEIGHTS.write_bytes(len(text).to_bytes(8, "little") + text + data)
    np.testing.assert_array_equal(vectors("tiny"), expected)


def test_a_model_is_loaded_once():
    assert load_model(write_tiny_model("tiny")) is load_model("tiny")


@pytest.fixture
def hub(monkeypatch):
    """A stand-in for the client, which serves the tiny model."""
    folder = Path(write_tiny_model("served"))
    state = SimpleNamespace(online=True, fetched={})

    def model_info(name, **options):
        if not state.online:
            raise ConnectionError("no route")
        names = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in names])

    def download(name, file, revision):
        return state.fetched.setdefault((file, revision), str(folder / file))

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url: SimpleNamespace(size=91e6))
    monkeypatch.setattr(
        huggingface_hub,
        "try_to_load_from_cache",
        lambda name, file, revision: state.fetched.get((file, revision)),
    )
    return state


def test_a_download_is_pinned_announced_and_then_needs_no_connection(hub, capsys):
    load_model(ENGLISH)
    assert "(91 MB)" in capsys.readouterr().err
    assert {revision for _, revision in hub.fetched} == {REVISIONS[ENGLISH]}
    hub.online = False
    load_model(ENGLISH)
    assert capsys.readouterr().err == ""


def test_with_no_connection_the_error_offers_a_folder(hub):
    hub.online = False
    with pytest.raises(LabelweaveError, match="--set model=FOLDER"):
        load_model(ENGLISH)
    with pytest.raises(LabelweaveError, match="neither a folder nor a name"):
        load_model("./no/such/folder")
