"""What a reader must know before trusting an entry's figures. It is said under the tables and in the findings."""

from collections.abc import Collection

from labelweave.app.studies.outcome import Cell, Outcome
from labelweave.app.studies.plausibility import NO_TAGS
from labelweave.app.studies.wording import series
from labelweave.core.parts.interfaces import Metric
from labelweave.plugins.methods.scikit_learn import AS_NEGATIVES, NO_SCORES
from labelweave.plugins.metrics.decisions import ExactMatch, HammingLoss, Overlap


def _caveats_of(cell: Cell) -> list[str]:
    remarks = {remark for fold in cell.finished for remark in fold.remarks}
    return cell.doubts + [words for words in (AS_NEGATIVES, NO_SCORES) if any(words in r for r in remarks)]


def _affects(caveat: str, metric: Metric) -> bool:
    """A plugin's metric may read both the scores and the decisions."""
    if not type(metric).__module__.startswith("labelweave."):
        return True
    reads_decisions = isinstance(metric, HammingLoss | ExactMatch | Overlap)
    return caveat != (NO_SCORES if reads_decisions else NO_TAGS)


def caveats(outcome: Outcome, metric: str | None = None, data: Collection[str] | None = None) -> list[str]:
    """For one metric and some data sets, or for all."""
    metrics = [outcome.metrics[metric]] if metric else outcome.metrics.values()
    entries: dict[tuple[str, str], list[str]] = {}
    for title, row in zip(outcome.titles, outcome.cells):
        places: dict[str, list[str]] = {}
        for name, cell in zip(outcome.data_names, row):
            for caveat in _caveats_of(cell) if data is None or name in data else ():
                places.setdefault(caveat, []).append(name)
        for caveat, names in places.items():
            if any(_affects(caveat, each) for each in metrics):
                entries.setdefault((series(names, len(names)), caveat), []).append(title)
    return [f"On {where}, {series(who, len(who))} {caveat}." for (where, caveat), who in entries.items()]
