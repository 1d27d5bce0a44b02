"""The words in a row's `lw_note`."""

import numpy as np
from numpy.typing import NDArray

from labelweave.core import Bools, Floats

Names = NDArray[np.object_]
_SHOWN = 3
_SURE, _POSSIBLE = 0.8, 0.2


def _named(names: Names, probabilities: Floats, cells: Bools, likeliest_first: bool) -> str:
    places = np.flatnonzero(cells)
    places = places[np.argsort(probabilities[places] * (-1 if likeliest_first else 1), kind="stable")]
    return ", ".join(f"{names[j]} ({probabilities[j]:.0%})" for j in places[:_SHOWN].tolist())


def close_calls(names: Names, probabilities: Floats, on: Bools) -> str:
    """For a row that the model tagged."""
    unsure, possible = on & (probabilities < _SURE), ~on & (probabilities > _POSSIBLE)
    sentences = [] if on.any() else ["The model gave no tag."]
    if unsure.any():
        sentences.append(f"Unsure of {_named(names, probabilities, unsure, False)}.")
    if possible.any():
        sentences.append(f"Perhaps {'also ' * bool(on.any())}{_named(names, probabilities, possible, True)}.")
    return " ".join(sentences)


def doubts(names: Names, probabilities: Floats, given: Bools, cells: Bools) -> str:
    """For a doubtful row. It names the cell that fits worst, and any others that fit badly."""
    gaps = np.abs(probabilities - given) * cells
    odd = (gaps >= min(gaps.max(), 0.7)) & cells
    sentences = []
    if (odd & given).any():
        sentences.append(f"Looks wrong: {_named(names, probabilities, odd & given, False)}.")
    if (missing := ~given & cells & (odd | (gaps > 0.5))).any():
        sentences.append(f"May be missing: {_named(names, probabilities, missing, True)}.")
    return " ".join(sentences)


def unchecked(names: Names, probabilities: Floats, unknown: Bools, likely: Bools) -> str:
    """For a labelled row that probably has a tag which nobody has checked there."""
    shown = likely | (unknown & (probabilities >= min(probabilities[unknown].max(), _POSSIBLE)))
    return f"Not checked, and may be missing: {_named(names, probabilities, shown, True)}."
