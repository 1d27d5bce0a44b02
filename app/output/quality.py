"""A model's estimated quality, in sentences for someone who is not a specialist."""

from typing import Any

from labelweave.core import listed


def _figures(found: dict[str, Any]) -> str:
    f1, precision, recall = found["micro_f1"], found["precision"]["value"], found["recall"]["value"]
    return (
        f"micro-F1 {f1['value']:.2f} (95% interval {f1['low']:.2f} to {f1['high']:.2f}), "
        f"precision {precision:.2f}, recall {recall:.2f}"
    )


def quality_lines(estimate: dict[str, Any], label_count: int) -> list[str]:
    precision, recall = estimate["precision"], estimate["recall"]
    gives_no_tag = (precision["low"], precision["high"]) == (0, 1)
    meaning = (
        "it gives no tags"
        if gives_no_tag
        else f"{precision['value']:.0%} of its tags are right, and it finds {recall['value']:.0%} of the true ones"
    )
    lines = [f"On new rows, expect {_figures(estimate)}: {meaning}."]
    if latest := estimate.get("latest"):
        lines.append(
            f"On the latest {latest['rows']:,} rows by {latest['column']!r}, a model of the earlier rows gets "
            f"{_figures(latest)}. The data changes with time, so trust this figure for future rows."
        )
    if len(unlearned := estimate["unlearned_labels"]) == label_count:
        lines.append(
            f"It cannot learn any label from these rows, so it is no better than guessing: {listed(unlearned)}."
        )
    elif unlearned:
        lines.append(
            f"It cannot learn {listed(unlearned, 12)} from these rows: it never finds them, or ranks them no better "
            "than chance. More examples may help."
        )
    if unmeasured := estimate["unmeasured_labels"]:
        lines.append(
            f"There are too few examples to show that it can learn {listed(unmeasured, 12)}, so check those tags."
        )
    return lines
