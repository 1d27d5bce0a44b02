"""What release 0.1.0 stored and documented still works. The fixtures were written by that release."""

import csv
import json
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import yaml
from doc_examples import run_examples
from helpers import FIXTURES, python, write

import labelweave as lw

RELEASE = FIXTURES / "release-0.1.0"
EXPECTED = json.loads((RELEASE / "models" / "expected.json").read_text())


@pytest.mark.parametrize("recipe", EXPECTED)
def test_its_models_open_and_give_the_same_results(recipe):
    rows = lw.load_data(RELEASE / "examples" / "tickets.csv").table[np.arange(100, 106)]
    model = lw.load_model(RELEASE / "models" / f"{recipe}.npz")
    model.save("again.npz")
    for opened in model, lw.load_model("again.npz"):
        np.testing.assert_allclose(opened.predict_proba(rows), EXPECTED[recipe]["scores"], atol=1e-6)
        assert opened.predict(rows).tolist() == EXPECTED[recipe]["on"]
    assert ("estimated_quality" in lw.explain(model)) == (recipe == "auto")


def values(folder, metric):
    lines = csv.DictReader(Path(folder, "results.csv").read_text().splitlines())
    return [float(line["value"]) for line in lines if line["metric"].startswith(metric)]


def test_its_study_is_reused_and_macro_averages_follow_one_rule():
    study = yaml.safe_load((RELEASE / "study" / "study.yaml").read_text())
    study["data"] = [str(RELEASE / "study" / "rows.csv")]
    shutil.copytree(RELEASE / "study" / "folds", "out/folds")
    stored = {path: path.read_bytes() for path in Path("out/folds").iterdir()}

    old_rule = [*study["metrics"][:-1], {"use": "macro_f1", "when_empty": 0}]
    assert lw.compare(study | {"metrics": old_rule}, "out").computed == 0
    assert values("out", "") == pytest.approx(values(RELEASE / "study", ""))

    assert lw.compare(study, "out").computed == 0
    lw.compare(study | {"recipes": ["br"]}, "fresh")
    assert values("out", "macro")[:3] == pytest.approx(values("fresh", "macro"))
    assert values("out", "macro") != pytest.approx(values(RELEASE / "study", "macro"))
    assert stored == {path: path.read_bytes() for path in Path("out/folds").iterdir()}


@pytest.mark.parametrize("page", sorted((RELEASE / "docs").iterdir()), ids=lambda page: page.name)
def test_its_doc_examples_run(page):
    run_examples(page, RELEASE / "examples")


def test_its_example_plugin_keeps_every_contract():
    write("site/example-1.dist-info/METADATA", "Name: example\nVersion: 1\n")
    write("site/example-1.dist-info/entry_points.txt", "[labelweave]\nexample = labelweave_example\n")
    code = (
        "from labelweave.__main__ import main; assert not main('plugins --check --provider example'.split())"
    )
    done = python(code, "site", RELEASE / "examples" / "labelweave-example", PYTHONDONTWRITEBYTECODE="1")
    assert done.stdout.count(": ok") == 6


def test_every_name_in_its_docs_still_imports():
    lines = map(str.split, (RELEASE / "names.txt").read_text().splitlines())
    assert [
        name for module, *names in lines for name in names if not hasattr(import_module(module), name)
    ] == []


def test_folds_tuned_for_micro_f1_are_found_under_the_setting_that_it_stored():
    study = {"data": [str(RELEASE / "study" / "rows.csv")], "folds": 2}
    as_stored = {"recipe": "mlgc-tuned", "set": {"method.metric.when_empty": 0.0}}
    assert [
        lw.compare(study | {"recipes": [recipe]}, "out").computed for recipe in (as_stored, "mlgc-tuned")
    ] == [2, 0]
