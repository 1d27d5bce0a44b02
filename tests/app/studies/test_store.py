"""What is reused, and what is computed again."""

import hashlib
import json
import os
import shutil
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import FIXTURES, refusal, write
from study_helpers import SMALL, results, saved, stored

import labelweave as lw
from labelweave.core.pipeline.folds import VERSIONS

pytestmark = pytest.mark.usefixtures("no_plots")


def contents():
    return {path: path.read_bytes() for path in Path("out/folds").iterdir()}


def released(version):
    shutil.copytree(FIXTURES / f"release-{version}" / "study", "out")
    return "out/study.yaml"


def test_results_of_0_2_0_open_whole_and_report():
    study = released("0.2.0")
    before, figures = contents(), results()
    comparison = lw.compare(study, "out")
    assert (comparison.computed, comparison.reused, contents()) == (0, 6, before)
    assert results().loc[:, :"value"].equals(figures)
    assert "the test over rows needs --fresh" in comparison.text
    assert "Seconds to fit and predict" in comparison.text
    assert "not stored" in refusal(comparison.predictions, "br", "rows")
    assert lw.compare(study, "out", predictions=True).computed == 6
    assert before.items() <= contents().items()


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_half_finished_table_of_an_earlier_release_is_computed_again(version):
    study = yaml.safe_load(Path(released(version)).read_text()) | {
        "data": ["out/rows.csv"],
        "experiments": [],
    }
    whole = lw.compare(study, "out")
    whole.outcomes[0].cells[0][0].records[0].path.unlink()
    before = contents()
    assert (whole.computed, lw.compare(study, "out").computed, lw.compare(study, "out").computed) == (
        0,
        whole.reused,
        0,
    )
    assert before.items() <= contents().items()
    assert Path("out/report.html").read_text().count("Computed with") == 1


def test_a_later_release_scores_this_ones_predictions_and_never_mixes_with_it(monkeypatch):
    saved()
    lw.compare(SMALL, "out")
    before, release = contents(), VERSIONS["labelweave"]
    monkeypatch.setitem(VERSIONS, "labelweave", "99.0")
    comparison = lw.compare(SMALL | {"metrics": ["macro_auc"]}, "out")
    assert (comparison.computed, f"stored by labelweave {release}" in comparison.text) == (0, True)
    assert lw.compare(SMALL | {"repeats": 2}, "out").computed == 12
    assert before.items() <= contents().items()


def test_a_new_metric_needs_no_training_unless_the_scores_are_damaged():
    saved()
    lw.compare(SMALL, "out")
    more = SMALL | {"metrics": ["psp_at_k", "macro_f1", "coverage"]}
    write(next(Path("out/folds").glob("*.npz")), "damaged")
    assert (lw.compare(SMALL, "out").computed, lw.compare(more, "out").computed) == (0, 1)
    lw.compare(more, "fresh")
    assert results().value.tolist() == results("fresh").value.tolist()


def test_with_many_labels_the_store_stays_small_and_no_figure_is_approximate():
    rng = np.random.default_rng(0)
    np.savez("d.npz", X=rng.random((40, 3)), Y=rng.random((40, 1500)) < 0.2)
    ridge = {"recipe": "br", "set": {"learner": "ridge"}}
    study = SMALL | {"recipes": [ridge], "folds": 2}
    found = lw.compare(study, "out").predictions("br", "d")
    assert sum(path.stat().st_size for path in Path("out/folds").glob("*.npz")) < 40 * 1500 / 2
    assert set((~np.isnan(found.scores)).sum(axis=1)) == {50}
    for metrics, computed in (["precision_at_k", "micro_f1"], 0), (["ranking_loss"], 2), (["ndcg_at_k"], 0):
        assert lw.compare(study | {"metrics": metrics}, "out").computed == computed
        folds = lw.evaluate(lw.load_recipe("br", ridge["set"]), "d.npz", folds=2, metrics=metrics).folds
        assert results().value.tolist() == pytest.approx(
            [v for fold in folds for v in fold.metrics.values()], abs=1e-14
        )
    assert lw.compare(study | {"all_scores": True}, "out").computed == 2
    assert lw.compare(study | {"metrics": ["micro_auc"]}, "out").computed == 0


PART = """from labelweave.core import Metric, Orderer
import beside_it
class Mine(Orderer):
    def order(self, labels, rng):
        return rng.permutation(labels.count)
class Share(Metric):
    greater_is_better = True
    def measure(self, truth, scores, predicted):
        return float(predicted.mean())
"""


@pytest.fixture
def plugin(monkeypatch, fresh_registry):
    saved(rows=40)
    for name in "mine/__init__.py", "mine/deep/helper.py", "mine/weights.txt", "beside_it.py", "unrelated.py":
        write(f"site/{name}", "")
    write("site/mine/part.py", PART)
    monkeypatch.syspath_prepend("site")
    invalidate_caches()
    module = import_module("mine.part")
    lw.register("orderer", "mine", module.Mine)
    lw.register("metric", "share", module.Share)
    yield SMALL | {"folds": 2, "recipes": [{"recipe": "cc", "set": {"orderer": "mine"}}, "br"]}
    for name in "mine", "mine.part", "beside_it":
        del sys.modules[name]


def test_editing_any_file_of_a_plugin_recomputes_its_results_alone(plugin):
    plugin["recipes"].append({"recipe": "cc", "name": "tuned", "tune": {"orderer": ["mine", "random"]}})
    lw.compare(plugin, "out")
    for name, computed in (
        ("mine/deep/helper.py", 4),
        ("mine/weights.txt", 4),
        ("beside_it.py", 4),
        ("unrelated.py", 0),
    ):
        write(f"site/{name}", "edited = True")
        assert lw.compare(plugin, "out").computed == computed


def test_an_edited_metric_is_measured_again_without_training(plugin, monkeypatch):
    study = plugin | {"recipes": ["br"]}
    lw.compare(study, "out")
    assert lw.compare(study | {"metrics": ["share"]}, "out").computed == 0
    monkeypatch.setattr(sys.modules["mine.part"].Share, "measure", lambda *_: 7.0)
    write("site/mine/deep/helper.py", "edited = True")
    assert (lw.compare(study | {"metrics": ["share"]}, "out").computed, set(results().value)) == (0, {7})


def test_a_plugins_results_in_format_2_serve_until_its_package_is_edited(plugin):
    study = plugin | {"recipes": plugin["recipes"][:1]}
    lw.compare(study, "out")
    for path in stored():
        old = {"format": 2, "plugin_code": {"mine.part": hashlib.sha256(PART.encode()).hexdigest()}}
        write(path.with_name(f"{path.name[:32]}.json"), json.dumps(json.loads(path.read_text()) | old))
        path.unlink()
    assert lw.compare(study, "out").computed == 0
    later = max(path.stat().st_mtime for path in stored()) + 1
    os.utime("site/mine/deep/helper.py", (later, later))
    assert lw.compare(study, "out").computed == 2
