"""The folder of a model: the user's own, or a download from huggingface.co."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from labelweave.core import LabelweaveError, import_extra

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISIONS = {
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

WEIGHTS = "model.safetensors"
NEEDS_SAFETENSORS = "The weights must be in safetensors form: .bin files are pickles, which can run code"
_ESSENTIAL_FILES = ["config.json", "tokenizer.json", WEIGHTS]
_SENTENCE_FILES = ["modules.json", "sentence_bert_config.json", "1_Pooling/config.json"]
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


def model_folder(model: str) -> Path:
    """A folder of this name comes first, then the download cache, and only then the network."""
    folder = Path(model).expanduser()
    if model and folder.is_dir():
        return folder
    if not _HUB_NAME.fullmatch(model):
        raise LabelweaveError(f"the model {model!r} is neither a folder nor a name such as {ENGLISH}")
    return _cached(model) or _download(model)


def _cached(name: str) -> Path | None:
    hub = import_extra("huggingface_hub", "text")
    with suppress(ValueError):  # A malformed name is reported by the download.
        # Another program may have cached only some of the files that the defaults are known to have.
        needed = _ESSENTIAL_FILES + (_SENTENCE_FILES if name in REVISIONS else [])
        paths = [hub.try_to_load_from_cache(name, file, revision=REVISIONS.get(name)) for file in needed]
        if all(isinstance(path, str) for path in paths):
            return Path(paths[0]).parent
    return None


def _download(name: str) -> Path:
    hub = import_extra("huggingface_hub", "text")
    try:
        listing = hub.model_info(name, revision=REVISIONS.get(name), timeout=30)
        present = {file.rfilename for file in listing.siblings}
        if WEIGHTS not in present:
            raise LabelweaveError(f"{name} has no {WEIGHTS}. {NEEDS_SAFETENSORS}")
        revision = REVISIONS.get(name)
        size = hub.get_hf_file_metadata(hub.hf_hub_url(name, WEIGHTS, revision=revision)).size
        print(f"Downloading {name} ({size / 1e6:,.0f} MB) from huggingface.co, once.", file=sys.stderr)
        # The weights come last, so that an interrupted download is never taken for a whole one.
        for file in _SENTENCE_FILES + _ESSENTIAL_FILES:
            if file in present:
                path = hub.hf_hub_download(name, file, revision=revision)
    except LabelweaveError:
        raise
    except Exception as error:  # The client passes on its HTTP library's errors, which share no base.
        reason = str(error).strip().partition("\n")[0]
        raise LabelweaveError(
            f"{name} is not a folder, and could not be downloaded from huggingface.co ({reason}). "
            "With no connection, copy the model's files to a folder and give it with --set model=FOLDER"
        ) from None
    return Path(path).parent
