"""Which of the two default models suits some texts."""

import re
from collections.abc import Sequence

import numpy as np

from labelweave.plugins.encoders.language.hub import ENGLISH, MULTILINGUAL

_WORD = re.compile(r"[^\W\d_]+")
_NOT_LATIN = re.compile(r"[^\W\d_a-z\u00aa-\u024f\u1e00-\u1eff]")
# Common English words that are rare in other languages.
_ENGLISH_WORDS = frozenset(
    _WORD.findall(
        "the and for with you your that this it its are be been have has had not my from at by they their what how "
        "when who which why where would could should can she his our about but if or out up just like get got does "
        "did there into after than them him some any more much please need don"
    )
)
_SHARED_WORDS = frozenset(_WORD.findall("a an i in is of on to was we me so no do as all"))
_LONG_WORDS = 6
_FOREIGN_SHARE = 0.1


def _is_foreign(text: str) -> bool | None:
    """None where the text is too short to tell."""
    words = _WORD.findall(text[:2000].lower())
    letters = "".join(words)
    if len(_NOT_LATIN.findall(letters)) > 0.2 * len(letters):
        return True
    if not _ENGLISH_WORDS.isdisjoint(words) or len(_SHARED_WORDS.intersection(words)) > 2:
        return False
    return True if len(words) >= _LONG_WORDS or not letters.isascii() else None


def default_model(texts: Sequence[str], label_texts: Sequence[str]) -> str:
    """The multilingual model if over a tenth of the texts are not English, or most labels are in another script."""
    verdicts = [verdict for verdict in map(_is_foreign, texts) if verdict is not None]
    other_script = [bool(_NOT_LATIN.search(text.lower())) for text in label_texts]
    foreign = np.sum(verdicts) > _FOREIGN_SHARE * max(len(verdicts), len(texts) / 2)
    return MULTILINGUAL if foreign or np.sum(other_script) > len(other_script) / 2 else ENGLISH
