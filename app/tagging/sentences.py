"""What tagging found, in sentences for someone who is not a specialist."""

import numpy as np

from labelweave.app.insight.trust import FEWEST_WITNESSES, longest_run
from labelweave.app.tagging.verdicts import Verdicts
from labelweave.core import FEWEST_ROWS, Model, listed

_LOWER_TARGETS = np.arange(95, 45, -5) / 100
_USEFUL_SHARE = 0.1


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def unlabelled(counts: dict[str, int]) -> int:
    return counts["accepted"] + counts["review"] + counts["next"]


def headline(found: Verdicts, counts: dict[str, int], model: Model | None) -> str:
    labelled = counts["given"] + counts["doubtful"]
    if not unlabelled(counts):
        return "Every row has its tags already, so they were only checked."
    if model is None:
        return (
            f"No tags were given, since {'the labelled rows are all alike' if labelled else 'no row is labelled yet'}. "
            "For a text column, a --label-list of the tags' names is enough to start from."
        )
    if found.trust is None:
        cause = (
            "This model holds no held-out scores. Fit it again with this release, and without --no-estimate"
            if model.labelled_rows >= FEWEST_ROWS and len(model.constant_labels) < len(model.label_names)
            else f"That takes at least {FEWEST_ROWS} labelled rows"
        )
        return (
            f"{_rows(unlabelled(counts))} got tags, of a quality that cannot be told yet, "
            f"so lw_confidence is only a guess. {cause}."
        )
    if (expected := found.expected) is None:
        return "The quality of these tags cannot be told, since the unlabelled rows are unlike the labelled ones."
    covered = found.statuses.count("accepted") + found.statuses.count("review") + found.statuses.count("next")
    which = " that are like the labelled ones" * bool(found.uncovered)
    late = " The data changes with time, so this rests on the latest labelled rows." * found.by_latest_rows
    return (
        f"On the {covered - found.uncovered:,} unlabelled rows{which}, expect micro-F1 {expected['micro_f1']:.2f} "
        f"({expected['micro_f1_low']:.2f} to {expected['micro_f1_high']:.2f}): {expected['precision']:.0%} of the tags "
        f"are right, and {expected['recall']:.0%} of the true tags are found.{late}"
    )


def changes(found: Verdicts) -> list[str]:
    if not (lines := found.drift.sentences() if found.drift else []):
        return []
    return [
        *lines,
        "No such row is accepted. Label some of them, restore the column, or fit without it (--role COLUMN=ignore).",
    ]


def acceptance(found: Verdicts, counts: dict[str, int], target: float) -> list[str]:
    total, accepted = unlabelled(counts), counts["accepted"]
    if accepted:
        return [
            f"Accepted: {_rows(accepted)} ({accepted / total:.0%}), whose tags reach {target * 100:g}% in both "
            f"precision and recall. To review: {counts['review']:,}."
        ]
    if not total or found.trust is None or found.expected is None:
        return []
    if longest_run(found.bounds, target):
        return [
            "No row is accepted, since all those that could be are marked next. A lower --next leaves some."
        ]
    groups, needed = (
        len(np.unique(found.trust.held_out.groups)),
        int(max(2 * FEWEST_WITNESSES, 5 / (1 - target))),
    )
    advice = f"Label about {needed - groups:,} more rows" if groups < needed - 5 else "Label more rows"
    for lower in _LOWER_TARGETS[target > _LOWER_TARGETS].tolist():
        if (share := longest_run(found.bounds, lower) / total) >= _USEFUL_SHARE:
            advice += f", or accept {share:.0%} of the rows with --target {lower:g}"
            break
    return [f"No row is accepted: the labelled rows cannot show that any reach {target * 100:g}%. {advice}."]


def to_do(found: Verdicts, counts: dict[str, int], label_columns: list[str]) -> list[str]:
    lines = []
    if found.partly_checked:
        lines.append(
            f"Partly checked: {_rows(found.partly_checked)} with blank label cells, or from before a new tag. "
            "They keep your tags, and are doubtful if one is probably missing. "
            "If a blank means no, add --blank none."
        )
    if found.unchecked:
        lines.append(
            f"Not checked: the given tags of {_rows(found.unchecked)}, which the model learned from."
        )
    if counts["doubtful"]:
        lines.append(f"Doubtful: {_rows(counts['doubtful'])} whose given tags look wrong. lw_note says why.")
    if counts["next"]:
        where = (
            f"the column{'s' * (len(label_columns) > 1)} {listed(label_columns, 3)}"
            if label_columns
            else "a new column named tags (or name your own with --labels)"
        )
        lines.append(
            f"Next: tag the {_rows(counts['next'])} marked next, in {where}, and run tag on that file."
        )
    return lines
