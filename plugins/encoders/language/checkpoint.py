"""From a model's name or folder to a `SentenceModel`."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.core import LabelweaveError, listed, quoted
from labelweave.plugins.encoders.language.architectures import Architecture
from labelweave.plugins.encoders.language.hub import NEEDS_SAFETENSORS, WEIGHTS, model_folder
from labelweave.plugins.encoders.language.reading import SentenceModel, parse_tokenizer
from labelweave.plugins.encoders.language.weights import WeightsFile

_MODULES = ("Transformer", "Pooling", "Normalize")
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}


def load_model(model: str) -> SentenceModel:
    """`model` is a folder or a name on huggingface.co. Asking again gives the same object."""
    folder = model_folder(model)
    files = [path for path in sorted([*folder.glob("*"), *folder.glob("*/config.json")]) if path.is_file()]
    stamps = tuple((path.resolve(), path.stat().st_mtime_ns, path.stat().st_size) for path in files)
    return _read_folder(model, folder, stamps)


@lru_cache(maxsize=2)
def _read_folder(name: str, folder: Path, stamps: object) -> SentenceModel:
    """`stamps` is only part of the cache's key, so that changed files are read again."""
    architecture = Architecture(_read_json(folder / "config.json", dict), folder / "config.json")
    pooling = _pooling(folder)
    if not (folder / WEIGHTS).is_file():
        raise LabelweaveError(f"{folder / WEIGHTS}: this file is missing. {NEEDS_SAFETENSORS}")
    network = architecture.network(WeightsFile(folder / WEIGHTS))
    tokenizer_json = _read_bytes(folder / "tokenizer.json")
    opening, closing = _checked_tokenizer(
        tokenizer_json, len(network.word_vectors), folder / "tokenizer.json"
    )

    settings_path = folder / "sentence_bert_config.json"
    settings = _read_json(settings_path, dict) if settings_path.exists() else {}
    positions = len(network.position_vectors)
    window = settings.get("max_seq_length") or positions
    if type(window) is not int or min(window, positions) <= len(opening) + len(closing):
        raise LabelweaveError(
            f"{settings_path}: a max_seq_length of {quoted(window)} leaves no room for text"
        )
    return SentenceModel(
        name,
        network,
        np.frombuffer(tokenizer_json, np.uint8),
        opening,
        closing,
        min(window, positions),
        bool(settings.get("do_lower_case")),
        pooling,
    )


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LabelweaveError(f"{path}: the model needs this file ({error.strerror})") from None


def _read_json(path: Path, kind: type) -> Any:
    content = _read_bytes(path)
    try:
        value = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise LabelweaveError(f"{path}: this is not valid JSON ({error})") from None
    if not isinstance(value, kind):
        raise LabelweaveError(f"{path}: this must hold a JSON {'object' if kind is dict else 'list'}")
    return value


def _pooling(folder: Path) -> str:
    """A plain encoder, which lists no sentence-transformers modules, is pooled by its mean."""
    path, pooling = folder / "modules.json", "mean"
    for module in _read_json(path, list) if path.exists() else []:
        kind = str(module.get("type")).rpartition(".")[2] if isinstance(module, dict) else module
        if not isinstance(module, dict) or kind not in _MODULES:
            raise LabelweaveError(
                f"{path}: the module {quoted(kind)} cannot be run. The choices are {listed(_MODULES)}"
            )
        if kind == "Pooling":
            pooling = _pooling_mode(folder / str(module.get("path")) / "config.json")
    return pooling


def _pooling_mode(path: Path) -> str:
    config, prefix = _read_json(path, dict), "pooling_mode_"
    # Older releases write a switch for each mode, and newer ones its name.
    switched_on = [key.removeprefix(prefix) for key, on in config.items() if key.startswith(prefix) and on]
    mode = str(config.get("pooling_mode") or " and ".join(switched_on))
    if mode not in _POOLINGS:
        raise LabelweaveError(
            f"{path}: the pooling {quoted(mode)} cannot be run. The choices are mean and cls"
        )
    return _POOLINGS[mode]


def _checked_tokenizer(content: bytes, words: int, path: Path) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Check the tokenizer, and give the ids that it puts before and after a text."""
    try:
        tokenizer = parse_tokenizer(content)
        marked, bare = tokenizer.encode("a").ids, tokenizer.encode("a", add_special_tokens=False).ids
        start = marked.index(bare[0])
        opening, closing = tuple(marked[:start]), tuple(marked[start + len(bare) :])
    except LabelweaveError:
        raise
    except Exception as error:  # The library raises nothing narrower.
        raise LabelweaveError(f"{path}: this is not a working tokenizer ({error})") from None
    if not opening:
        raise LabelweaveError(f"{path}: it puts no mark such as [CLS] before a text, which this model needs")
    largest = max(*tokenizer.get_vocab().values(), *marked)
    if largest >= words:
        raise LabelweaveError(f"{path}: it has ids up to {largest:,}, but the model has only {words:,} words")
    return opening, closing
