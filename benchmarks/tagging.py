"""Whether what `tag` says is true, on the sets in $LABELWEAVE_DATA/few. docs/tagging.md says how to read it."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import text_peers
from common import heading, lw, row, run_sections
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold

from labelweave.core.numerics.budget import rows_will_recur
from labelweave.plugins.encoders.language.hub import ENGLISH, MULTILINGUAL

FEW = Path(os.environ.get("LABELWEAVE_DATA", "")) / "few"
SETS = os.environ.get("SETS", "banking goemotions netflix reuters duee").split()
SETTINGS = {"cache": os.environ["VECTOR_CACHE"]} if "VECTOR_CACHE" in os.environ else None


@cache
def few(name, part):
    return pd.read_csv(FEW / name / f"{part}.csv", keep_default_na=False)


def cells(name, tags):
    """Rows by labels, from each row's tags."""
    return np.array([[tag in own.split(";") for tag in few(name, "labels").tag] for own in tags])


def tagged(name, sheet, **options):
    with rows_will_recur():
        return lw.tagging(sheet, label_list=few(name, "labels"), settings=SETTINGS, **options)


def partly(pool, rows):
    return pool.assign(tags=pool.tags.where(pool.index.isin(rows), ""))


def quality(truth, given):
    """Micro-F1, precision and recall."""
    right = (truth & given).sum()
    return 2 * right / (truth.sum() + given.sum()), right / max(given.sum(), 1), right / max(truth.sum(), 1)


def headline_error(name, pool, result):
    frame = result.frame
    unlabelled = (frame.tags == "").to_numpy()
    truth = quality(cells(name, pool.tags[unlabelled]), cells(name, frame.lw_tags[unlabelled]))[0]
    return result.summary["expected"]["micro_f1"] - truth


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def accepted(runs=30):
    heading(
        f"300 random labelled rows, {runs} runs",
        *("set", "headline less truth", "its mean size", "marked doubtful", "target", "accepted"),
        *("runs that accept any", "of which reach it", "the lower of precision and recall"),
    )
    for name in SETS:
        pool, errors, doubtful, found = few(name, "pool"), [], [], {0.9: [], 0.7: []}
        for seed in range(runs):
            sheet = partly(pool, np.random.default_rng([seed, 300]).permutation(len(pool))[:300])
            result = tagged(name, sheet, seed=seed)
            errors.append(headline_error(name, pool, result))
            doubtful.append(result.counts["doubtful"] / 300)
            for target, outcomes in found.items():
                frame = (
                    result.frame
                    if target == 0.9
                    else lw.tag(sheet, model=result.model, target=target, next=0)
                )
                taken = (frame.lw_status == "accepted").to_numpy()
                reached = taken.any() and min(
                    quality(cells(name, pool.tags[taken]), cells(name, frame.lw_tags[taken]))[1:]
                )
                outcomes.append((taken.sum() / (len(pool) - 300), reached))
        first = name, f"{np.mean(errors):+.3f}", f"{np.abs(errors).mean():.3f}", f"{np.mean(doubtful):.1%}"
        for target, outcomes in found.items():
            shares, reached = np.array(outcomes).T
            reached = reached[shares > 0]
            last = ((reached >= target).sum(), f"{reached.mean():.3f}") if len(reached) else ("", "")
            row(
                *(first if target == 0.9 else [""] * 4),
                str(target),
                f"{shares.mean():.0%}",
                len(reached),
                *last,
            )


def picks(runs=10):
    heading(
        f"Micro-F1 on the test rows, {runs} runs",
        *(
            "set",
            "200 random",
            "300 random",
            "200 from `next`",
            "its headline less truth",
            "that error's mean size",
        ),
    )
    for name in SETS:
        found, errors, test = [], [], few(name, "test")
        for seed in range(runs):
            # Each run sees another part of the pool, or the first picks would always be the same.
            pool = few(name, "pool").sample(frac=0.85, random_state=seed).reset_index(drop=True)
            results = [
                tagged(name, partly(pool, np.arange(count)), next=0, seed=seed) for count in (200, 300)
            ]
            rows = []
            for _ in range(4):
                rows += np.flatnonzero(
                    tagged(name, partly(pool, rows), next=50, seed=seed).frame.lw_status == "next"
                ).tolist()
            results.append(tagged(name, partly(pool, rows), next=0, seed=seed))
            errors.append(headline_error(name, pool, results[-1]))
            with rows_will_recur():
                found.append(
                    [quality(cells(name, test.tags), each.model.predict(test) > 0)[0] for each in results]
                )
        row(
            name, *map(mean_and_error, zip(*found)), f"{np.mean(errors):+.3f}", f"{np.abs(errors).mean():.3f}"
        )


def spoilt(Y, how, rng):
    """A tenth of the rows get another row's tags, or one tag swapped, or one added or dropped."""
    wrong = Y.copy()
    for place in rng.permutation(len(Y))[: len(Y) // 10]:
        on, off = np.flatnonzero(Y[place]), np.flatnonzero(~Y[place])
        while (wrong[place] == Y[place]).all():
            drops = len(on) > 1 and rng.random() < 0.5
            if how == "another row's":
                wrong[place] = Y[rng.integers(len(Y))]
                continue
            if len(on) and (drops or how == "swapped"):
                wrong[place, rng.choice(on)] = False
            if not drops or how == "swapped":
                wrong[place, rng.choice(off)] = True
    return wrong


def doubtful(runs=3, count=600):
    from cleanlab.multilabel_classification.rank import get_label_quality_scores

    def cleanlab(Y, probabilities):
        return -get_label_quality_scores([np.flatnonzero(own).tolist() for own in Y], probabilities)

    heading(
        f"Average precision in finding spoilt rows, {runs} runs",
        *(
            "set",
            "tags",
            "cleanlab, frozen",
            "cleanlab, our scores",
            "`lw_confidence`",
            "found by `doubtful`",
            "of which spoilt",
        ),
    )
    for name in SETS:
        pool, names = few(name, "pool"), few(name, "labels").tag.to_numpy()
        vectors = text_peers.frozen_vectors(MULTILINGUAL if name == "duee" else ENGLISH, tuple(pool.text))
        for how in "another row's", "swapped", "added or dropped":
            found = []
            for seed in range(runs):
                rng = np.random.default_rng([seed, count])
                rows = np.sort(rng.permutation(len(pool))[:count])
                Y = spoilt(truth := cells(name, pool.tags[rows]), how, rng)
                is_spoilt, sheet = (truth != Y).any(axis=1), partly(pool, rows)
                sheet.loc[rows, "tags"] = [";".join(names[own]) or "[]" for own in Y]
                result, frozen = tagged(name, sheet, next=0, seed=seed), np.zeros(Y.shape)
                for train, test in KFold(5, shuffle=True, random_state=seed).split(rows):
                    frozen[test] = text_peers.balanced_head(
                        vectors[rows[train]], Y[train] * 1, vectors[rows[test]]
                    )
                ours, frame = result.model.fitted.record.held_out.at(rows).scores, result.frame.iloc[rows]
                rankings = cleanlab(Y, frozen), cleanlab(Y, ours), -frame.lw_confidence
                marked = (frame.lw_status == "doubtful").to_numpy()
                hits = (marked & is_spoilt).sum()
                found.append(
                    [
                        *(average_precision_score(is_spoilt, each) for each in rankings),
                        hits,
                        is_spoilt.sum(),
                        marked.sum(),
                    ]
                )
            *precisions, hits, spoilt_rows, marked_rows = np.mean(found, axis=0)
            row(
                name,
                how,
                *(f"{value:.2f}" for value in precisions),
                f"{hits / spoilt_rows:.0%}",
                f"{hits / marked_rows:.0%}",
            )


if __name__ == "__main__":
    run_sections(__doc__, {"accepted": accepted, "picks": picks, "doubtful": doubtful})
