"""How a study names things: in sentences, in tables and as files."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from labelweave.core.parts.interfaces import Metric
from labelweave.core.parts.settings import filled, name_of
from labelweave.core.pipeline.scoring import metric_title

_METRICS = {
    "hamming_loss": "Hamming loss",
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "sample_f1": "Example-based F1",
    "one_error": "One-error",
    "precision_at_k": "Precision@{k}",
    "ndcg_at_k": "nDCG@{k}",
    "psp_at_k": "PSP@{k}",
    "mean_average_precision": "Label-wise mAP",
    "micro_auprc": "Micro-AUPRC",
    "micro_auc": "Micro-AUC",
    "macro_auc": "Macro-AUC",
}


def readable_name(metric: Metric) -> str:
    """As a paper writes it, with any settings that are not the defaults."""
    name = name_of(metric)
    changed = metric_title(metric).removeprefix(name)[1:-1].split(", ")
    if name not in _METRICS:
        words = name.replace("_", " ").capitalize()
    else:
        words = _METRICS[name].format(**metric.get_params())
        changed = [setting for setting in changed if not setting.startswith("k=")]
    return f"{words} ({', '.join(changed).replace('_', ' ')})" if any(changed) else words


def in_sentence(name: str) -> str:
    keeps_capital = name.startswith(("Hamming", "Jaccard")) or name[:2].isupper()
    return name if keeps_capital else name[:1].lower() + name[1:]


def short_key(path: str) -> str:
    return path.rpartition(".")[2]


def value_text(value: Any) -> str:
    plain = filled(value)
    only_name = isinstance(plain, dict) and list(plain) == ["use"]
    return str(plain["use"] if only_name else plain).replace("'", "")


def series(words: Iterable[str], most: int = 6) -> str:
    """As in "a, b and c"."""
    words = list(words)
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def p_text(p: float) -> str:
    """Close to 0.05, it has a further digit."""
    return "n/a" if p != p else "< 0.001" if p < 0.001 else f"{p:.4f}" if 0.0495 <= p < 0.0505 else f"{p:.3f}"


def p_equals(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_text(p)}"


def tally_text(values: Iterable[str]) -> str:
    """Each value with how often it occurs, the most common first."""
    return ", ".join(f"{value} ({count}×)" for value, count in Counter(values).most_common())


def choices_text(choices: Sequence[Mapping[str, str]]) -> str:
    """What tuning chose over some folds."""
    paths = dict.fromkeys(path for choice in choices for path in choice)
    return "; ".join(f"{path} = {tally_text(c[path] for c in choices if path in c)}" for path in paths)


class Stems:
    """File names for users' words. Words that would share a name get a number each."""

    def __init__(self, only_ascii: bool = False) -> None:
        self._unsafe = re.compile(r"[\W_]+", re.ASCII if only_ascii else 0)
        self._taken: set[str] = set()

    def new(self, *words: object) -> str:
        stem = self._unsafe.sub("-", " ".join(map(str, words)).lower()).strip("-")
        stem = stem.encode()[:150].decode(errors="ignore")
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}-{number}"
        self._taken.add(name)
        return name
