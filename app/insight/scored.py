"""Rows' scores in the form in which the model's held-out rows have theirs: all labels, or each row's best."""

from typing import Any

import numpy as np

from labelweave.core import MANY_LABELS, SHORTLIST, Labels, Model, Shortlist, beside_truth
from labelweave.core.pipeline.record import HeldOut


def shortlist_length(model: Model) -> int | None:
    """None if the model is judged on all its labels."""
    if not (held_out := model.record and model.record.held_out):
        return SHORTLIST if len(model.label_names) > MANY_LABELS else None
    return None if held_out.columns is None else max(int((~held_out.unlisted).sum(axis=1).max()), 1)


def as_shortlist(held_out: HeldOut) -> Shortlist:
    scores, margins = held_out.scores, held_out.on - 0.5
    return (
        Shortlist.of_all(scores, margins)
        if held_out.columns is None
        else Shortlist(held_out.columns, scores, margins)
    )


def with_truth(model: Model, scored: Shortlist, truth: Labels) -> tuple[Shortlist, Labels, Any]:
    """The scores, the truth of the model's own labels at the same places, and those places' labels if they vary."""
    own = truth.select(np.arange(len(model.label_names)))
    if shortlist_length(model) is None:
        return scored, own, None
    whole, placed = beside_truth(scored, own)
    return whole, placed, whole.labels
