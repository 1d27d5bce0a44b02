"""Which of the two default models suits some texts."""

import re
from collections import Counter
from collections.abc import Sequence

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
# The commonest short words of other languages that are written in Latin letters.
_OTHER_WORDS = frozenset(
    _WORD.findall(
        "der die das und ich nicht ist ein eine mein meine bitte le les des du est je pas une et pour mon el los las "
        "que por para con una mi es del di che non per il sono um uma com nao meu het een van niet ik mijn och att "
        "jag ikke og ja ei nie jest sie bir ve yang dan tidak saya la de en"
    )
)
_LONG_WORDS = 6


def _language(text: str) -> str:
    """English, other, unfamiliar (no common word of any language, as in a table of figures) or short."""
    words = _WORD.findall(text[:2000].lower())
    letters = "".join(words)
    if len(_NOT_LATIN.findall(letters)) > 0.2 * len(letters):
        return "other"
    english, other = (len(common.intersection(words)) for common in (_ENGLISH_WORDS, _OTHER_WORDS))
    if other > english or (not english and not letters.isascii()):
        return "other"
    if english or len(_SHARED_WORDS.intersection(words)) > 2:
        return "English"
    return "unfamiliar" if len(words) >= _LONG_WORDS else "short"


def default_model(texts: Sequence[str], label_texts: Sequence[str]) -> str:
    """The multilingual model if a tenth of the texts are in another language, or most show no sign of English."""
    counts = Counter(map(_language, texts))
    mixed = counts["other"] > 0.1 * max(len(texts) - counts["short"], len(texts) / 2)
    in_other_script = sum(bool(_NOT_LATIN.search(text.lower())) for text in label_texts)
    foreign = mixed or counts["unfamiliar"] > counts["English"] or 2 * in_other_script > len(label_texts)
    return MULTILINGUAL if foreign else ENGLISH
