"""Signs that another tool's predictions are broken, although their file is well formed."""

from collections.abc import Sequence

import numpy as np

from labelweave.app.studies.exchange import SCORE_PREFIX
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Bools, Floats, Index, ratio
from labelweave.core.pipeline.folds import FoldTask
from labelweave.plugins.methods.scikit_learn import NO_SCORES

TRUE_TAGS = "gave tags that equal the truth in every tested row, as if the test labels had leaked"
NO_TAGS = "gave no tag to any row, as if the column of tags had been left empty"
LIKE_CHANCE = "did no better than chance, as if the predictions stood in the wrong rows"

# Agreement is how often a row with a tag outscores one without. A threshold gives 1, and unrelated scores 0.5.
_POOR, _DOUBTFUL, _CLOSE = 0.75, 0.9, 0.98
# In standard errors. A refusal needs more evidence than a doubt does.
_TO_REFUSE, _ABOVE_CHANCE = 4, 3
_FEWEST_ROWS, _MOST_TRACED = 20, 50
Found = Sequence[tuple[Floats, Bools]]
"""Each fold's scores and decisions."""


def doubts_about(source: str, tasks: Sequence[FoldTask], found: Found) -> list[str]:
    """What is odd, but could be true. Scores that contradict their own tags cannot be, and are refused."""
    scores, on = map(np.concatenate, zip(*found))
    positive, known = map(np.concatenate, zip(*((task.truth.positive, task.truth.known) for task in tasks)))
    lowest, highest = scores.min(), scores.max()
    doubts = [NO_SCORES] * bool(((scores == lowest) | (scores == highest)).all())
    if (on == positive)[known].all():
        return [*doubts, TRUE_TAGS]
    if not _tags_lead_their_rows(scores, on):
        _refuse_contradictions(source, tasks[0].data.labels.names, found)
    rows = np.concatenate([task.test for task in tasks])
    like_chance = _is_like_chance(scores if lowest < highest else 1.0 * on, positive, known, rows)
    return doubts + [NO_TAGS] * (not on.any()) + [LIKE_CHANCE] * like_chance


def _centred_ranks(scores: Floats) -> Floats:
    """Within each column. Ties share their ranks."""
    from scipy.stats import rankdata  # It is slow to import, and most studies have no outside entry.

    return np.asarray(rankdata(scores, axis=0) - (len(scores) + 1) / 2)


def _tags_lead_their_rows(scores: Floats, on: Bools) -> bool:
    """As with each row's top k, where a label's own score need not tell whether it is a tag."""
    return bool((np.where(on, scores, np.inf).min(axis=1) >= np.where(on, -np.inf, scores).max(axis=1)).all())


def _refuse_contradictions(source: str, names: Sequence[str], found: Found) -> None:
    """Rows are compared within a fold, since each fold's model may have its own scale and thresholds."""
    ranked = [(_centred_ranks(scores), on) for scores, on in found]
    # For each fold and label: the pairs of a tagged and an untagged row, and how many over half are in order.
    pairs = np.array([on.sum(axis=0) * (~on).sum(axis=0) * ranks.any(axis=0) for ranks, on in ranked])
    surplus = np.array([(ranks * on).sum(axis=0) for ranks, on in ranked])
    variance = pairs * np.array([[(len(on) + 1) / 12] for _, on in ranked])
    # A last line is for all folds together.
    pairs, surplus, variance = (np.vstack([each, each.sum(axis=0)]) for each in (pairs, surplus, variance))
    agreement, allowance = (
        0.5 + ratio(surplus, pairs, np.nan),
        ratio(_TO_REFUSE * variance**0.5, pairs, np.nan),
    )

    can_show = 0.5 + allowance[-1] < _CLOSE
    for label in np.flatnonzero((agreement[-1] < _DOUBTFUL) & can_show)[:_MOST_TRACED].tolist():
        surpluses = sum(on[:, label] @ ranks for (ranks, on), count in zip(ranked, pairs[:, label]) if count)
        with_others = np.where(agreement[-1] >= _DOUBTFUL, 0, 0.5 + surpluses / pairs[-1, label])
        if with_others.max() >= _CLOSE and agreement[-1, label] > 1 - _CLOSE:
            raise DataError(
                f"{source}: its scores contradict its tags. The tag {names[label]!r} follows the column "
                f"{SCORE_PREFIX + names[int(with_others.argmax())]!r}, and not its own. "
                "Check that each column of scores is under its own label's header"
            )
    if (poor := (agreement + allowance < _POOR).any(axis=0)).any():
        columns = [SCORE_PREFIX + names[label] for label in np.flatnonzero(poor).tolist()]
        raise DataError(
            f"{source}: its scores contradict its tags. In the column {listed(columns)}, rows with the tag do not "
            "score above rows without it. Check that a higher score means a likelier label, as p does and "
            "1 - p does not, and that the scores are in the right rows and under the right headers"
        )


def _is_like_chance(scores: Floats, positive: Bools, known: Bools, rows: Index) -> bool:
    """Whether the scores fail to rise with the truth, label by label. Knowing the common labels does not count.

    Each row gives one term, since its labels and its repeats are not independent.
    """
    frequencies = ratio(positive.sum(axis=0), known.sum(axis=0), 0.0)
    covariances = (_centred_ranks(scores) * (positive - frequencies) * known).sum(axis=1)
    terms = np.bincount(rows, covariances)[np.unique(rows[known.any(axis=1)])]
    return len(terms) >= _FEWEST_ROWS and bool(
        terms.mean() <= _ABOVE_CHANCE * terms.std() / len(terms) ** 0.5
    )
