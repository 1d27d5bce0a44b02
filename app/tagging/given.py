"""Checking the rows that the user tagged."""

from dataclasses import dataclass

import numpy as np

from labelweave.app.insight.scored import with_truth
from labelweave.app.insight.trust import Trust
from labelweave.app.tagging import notes
from labelweave.app.tagging.doubt import chance_right, tempered
from labelweave.app.tagging.verdicts import Verdicts
from labelweave.core import Bools, Index, Labels, Model, Shortlist, listed
from labelweave.core.parts.shortlist import names_by_row


@dataclass(frozen=True)
class Given:
    """The labelled `rows` of a sheet. `truth` has the model's labels, and then any that it does not know.

    `is_blind` says whose scores were made without their tags, and `trained_as` is their place in training, or -1.
    """

    rows: Index
    truth: Labels
    scored: Shortlist
    is_blind: Bools
    trained_as: Index


def judge_given(verdicts: Verdicts, model: Model, found: Given, trust: Trust | None) -> None:
    truth, count, all_names = found.truth, len(model.label_names), np.array(model.label_names, object)
    scored, placed, columns = with_truth(model, found.scored, truth)
    given, known, on = placed.positive, placed.known, scored.margins > 0
    foreign = names_by_row(truth.listed[:, count:], truth.names[count:])
    probabilities = trust.probabilities(scored.scores, on) if trust else scored.scores
    alone, constant = _sole_tags(found.trained_as, trust, given), set(model.constant_labels)
    if (
        not model.encoding.splits
    ):  # Only a model that reads the labels' names can foresee a listed tag's first row.
        alone |= given & (truth.positives()[:count] == 1)[scored.labels] & (found.trained_as >= 0)[:, None]
    is_constant = np.array([name in constant for name in model.label_names])[scored.labels]
    cells = known & ~alone & ~is_constant & (trust.judged if trust else False)
    has_other_tag = (alone.any(axis=1) | np.array(list(map(bool, foreign))))[:, None]
    cells &= given | ~has_other_tag  # That tag may stand where the model expects one of its own.
    if columns is not None:
        # With many labels, true tags often come out of the blue. No tag is less likely than such a one.
        surprises = (given & cells & (probabilities < 1 / count))[found.is_blind].sum()
        probabilities = np.maximum(probabilities, given * surprises / max(found.is_blind.sum(), 1) / count)
    fits = chance_right(probabilities, given, cells, columns, count)
    if trust:
        blind, skill = found.is_blind, trust.observed.figures()["micro_f1"]
        fits[blind], fits[~blind] = tempered(fits[blind], skill), tempered(fits[~blind], skill)
        verdicts.unchecked = int(np.count_nonzero(~blind))
        if (
            blind.any()
        ):  # A row that the model learned fits it, and yet is no likelier to be right than the others.
            fits[~blind] = np.minimum(fits[~blind], max(fits[blind].mean(), 0.5))

    # In a cell that nobody checked, a tag that the model would give counts as more likely than not.
    likely = on & ~known
    none_missing = np.prod(1 - np.maximum(probabilities, 0.51 * likely), axis=1, where=~known)
    verdicts.confidences[found.rows] = fits * none_missing
    is_doubtful = fits * none_missing < 0.5
    verdicts.mark(found.rows[is_doubtful], "doubtful")
    verdicts.partly_checked = int(np.count_nonzero(truth.select(np.arange(count)).knowns(axis=1) < count))

    for place in np.flatnonzero(is_doubtful | has_other_tag[:, 0] | ~found.is_blind).tolist():
        row, own, words = int(found.rows[place]), probabilities[place], []
        names = all_names[scored.labels[place]]
        if is_doubtful[place] and fits[place] < max(none_missing[place], 0.5):
            words.append(notes.doubts(names, own, given[place], cells[place]))
        if is_doubtful[place] and none_missing[place] < max(fits[place], 0.5):
            words.append(notes.unchecked(names, own, ~known[place], likely[place]))
        if trust and not (is_doubtful[place] or found.is_blind[place]):
            words.append("Not checked, since the model learned from this row.")
        if alone[place].any():
            words.append(f"No other row has {listed(names[alone[place]].tolist())}.")
        if foreign[place]:
            words.append(f"The model does not know {listed(foreign[place])}.")
        verdicts.notes[row] = " ".join(words)


def _sole_tags(trained_as: Index, trust: Trust | None, given: Bools) -> Bools:
    """The given tags that have no other example, and so cannot have been foreseen."""
    alone = np.zeros_like(given)
    if trust and (stored := np.isin(trained_as, trust.held_out.rows) & (trained_as >= 0)).any():
        sole = trust.held_out.at(trained_as[stored]).sole[:, : given.shape[1]]
        alone[stored, : sole.shape[1]] = sole
    return alone & given
