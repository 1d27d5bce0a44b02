"""Discovery, registration, contracts and embedding."""

import inspect
import json
import re
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import CLI, ROOT, TICKETS, environment, generated, python, refusal, write

import labelweave as lw
from labelweave.core import Learner, Method, Metric, Orderer, Predictor, build
from labelweave.core.contracts import ContractError, check_part

HOOK = "from labelweave.core import hookimpl\n@hookimpl\ndef labelweave_register(registry):\n"
EXAMPLE = ROOT / "examples" / "labelweave-example"


def install(name, code=None):
    """A folder that looks like an installed plugin package."""
    module = name.replace("-", "_")
    write(f"site/{module}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    write(f"site/{module}-1.dist-info/entry_points.txt", f"[labelweave]\n{name} = {module}\n")
    if code is None:
        shutil.copytree(EXAMPLE / module, Path("site", module))
    else:
        write(f"site/{module}.py", code)


def run(*words, **variables):
    return subprocess.run(
        [*CLI, *words], env=environment("site", **variables), capture_output=True, text=True
    )


def test_the_example_package_is_found_checked_and_named_when_missing():
    install("labelweave-example")
    assert run("plugins", "--check", "--provider", "labelweave-example").stdout.count(": ok") == 7
    assert json.loads(run("recipe", "example", "--json").stdout)["metrics"]["log_loss"]["mean"] < 0.4
    assert run("fit", "example", "--data", "generated", "--out", "m.npz").returncode == 0
    assert run("predict", "m.npz", "--data", "generated").stdout.count("\n") == 601
    without = run("explain", "m.npz", LABELWEAVE_NO_DISCOVERY="1")
    assert (without.returncode, "from labelweave-example" in without.stderr) == (2, True)


@pytest.mark.parametrize(
    "code",
    [
        "import absent_library",
        "raise SystemExit(3)",
        "x = 1",
        HOOK + "    registry.add('orderer', 'half', 'x:Y')\n    1 / 0",
        HOOK + "    registry.add('lerner', 'half', 'x:Y')",
        HOOK.replace("(registry)", "(wrong)") + "    pass",
        HOOK
        + "    registry.add('orderer', 'half', 'absent:Y')\n    registry.add('reader', 'half', 'absent:Y')",
    ],
)
def test_a_broken_plugin_is_named_once_and_harms_nothing(code):
    install("a-broken-one", code)
    install("labelweave-example")
    done = run("plugins")
    assert (done.returncode, done.stderr.count("\n"), done.stderr.count("a-broken-one")) == (0, 1, 1)
    assert "diagonal_lda" in done.stdout
    assert " half " not in done.stdout
    assert run("describe", str(TICKETS)).returncode == 0


def test_a_duplicate_name_names_both_providers():
    install("rival", HOOK + "    registry.add('learner', 'linear_svm', 'rival:Svm')")
    for done in run("recipe", "socc"), run("plugins"):
        assert (done.returncode, "both labelweave and rival" in done.stderr) == (2, True)


def test_a_plugin_observes_folds_and_may_fail_at_it():
    hook = "from labelweave.core import hookimpl\n@hookimpl\ndef labelweave_fold_done(done, total):\n    "
    install("watcher", hook + "print('saw', done, total)")
    install("clumsy", hook + "1 / 0")
    done = run("recipe", "br", "--folds", "2")
    assert (done.returncode, done.stdout[:16], done.stderr.count("clumsy")) == (0, "saw 1 2\nsaw 2 2\n", 1)


def test_discovery_can_be_switched_off():
    install("noisy", "print('imported')")
    assert (
        python("import labelweave as lw; lw.set_discovery(False); lw.load_recipe('socc')", "site").stdout
        == ""
    )


class Backwards(Orderer):
    def order(self, labels, rng):
        return np.arange(labels.count)[::-1]


def test_a_program_registers_a_part(fresh_registry):
    model = lw.load_recipe("cc", {"orderer": Backwards()}).fit(*generated())
    assert "labelweave.register" in refusal(model.save, "m.npz")
    for _ in range(2):
        lw.register("orderer", "backwards", Backwards)
    model.save("m.npz")
    assert lw.load_model("m.npz").recipe == lw.load_recipe("cc", {"orderer": "backwards"}).recipe
    assert "both labelweave and the calling program" in refusal(lw.register, "orderer", "random", Backwards)
    assert "subclass of labelweave.core.Learner" in refusal(lw.register, "learner", "backwards", Backwards)


class Short(Orderer):
    def order(self, labels, rng):
        return np.arange(labels.count - 1)


class Unseeded(Orderer):
    def order(self, labels, rng):
        return np.random.default_rng().permutation(labels.count)


class CountsUnknown(Metric):
    greater_is_better = False

    def measure(self, truth, scores, predicted):
        return float((predicted != truth.positive).mean())


class IgnoresMask(Learner):
    def fit_batch(self, problems, rng):
        return build(Learner, "ridge").fit_batch(replace(problems, known=np.ones_like(problems.known)), rng)


class DenseOnly(Learner):
    def fit_batch(self, problems, rng):
        len(problems.pool)
        return build(Learner, "ridge").fit_batch(problems, rng)


class ClaimsWeights(Learner):
    honours_weights = True

    def fit_batch(self, problems, rng):
        return build(Learner, "ridge").fit_batch(replace(problems, weights=None), rng)


class Margins(Predictor):
    labels: int

    def score(self, X):
        return np.full((X.shape[0], self.labels), 3.0)


class Unsquashed(Method):
    def fit_method(self, train, labels, rng):
        return Margins(labels.count)


@pytest.mark.parametrize(
    ("part", "advice"),
    [
        (Short, "once, as integers"),
        (Unseeded, "`rng`"),
        (CountsUnknown, "truth.known"),
        (IgnoresMask, "`known`"),
        (DenseOnly, "CSR"),
        (ClaimsWeights, "honours_weights"),
        (Unsquashed, "from 0 to 1"),
    ],
)
def test_a_failed_contract_says_how_to_comply(part, advice, fresh_registry, cli):
    lw.register(part.kind, "faulty", part)
    with pytest.raises(ContractError, match=advice):
        check_part(part.kind, "faulty")
    assert "FAILED" in cli("plugins", part.kind, "faulty", "--check", status=1).out


class Crashes(Learner):
    def fit_batch(self, problems, rng):
        return np.ones(2) @ np.ones(3)


def test_a_failure_shows_the_plugins_own_file_and_line(fresh_registry):
    lw.register("learner", "crashes", Crashes)
    lw.register("orderer", "short", Short)
    crash, definition = (
        f"{__file__}, line {inspect.getsourcelines(c)[1] + n}" for c, n in ((Crashes, 2), (Short, 0))
    )
    for kind, name, place in ("learner", "crashes", crash), ("orderer", "short", definition):
        with pytest.raises(ContractError, match=re.escape(place)):
            check_part(kind, name)
    study = {"recipes": [{"recipe": "br", "set": {"learner": "crashes"}}], "data": ["generated"], "folds": 2}
    assert crash in lw.compare(study, "out").failures[0]


def test_a_failure_in_a_worker_shows_the_plugins_line():
    part = "from labelweave.core import Orderer\nclass Bad(Orderer):\n    def order(self, labels, rng):\n        1 / 0\n"
    install("faulty", part + HOOK + "    registry.add('orderer', 'bad', Bad)")
    assert "faulty.py, line 4" in run("recipe", "cc", "--set", "orderer=bad", "--jobs", "2").stderr


def test_importing_and_predicting_change_nothing():
    lw.load_recipe("auto").fit(*generated()).save("m.npz")
    done = python("""
import logging, os, random, signal, sys, threading, warnings
import numpy as np, scipy.sparse, yaml, csv

def state():
    return repr([dict(os.environ), sys.path, warnings.filters, np.geterr(), np.random.get_state(), random.getstate(),
        np.get_printoptions(), logging.root.handlers, signal.getsignal(2), threading.active_count(), csv.field_size_limit(),
        yaml.SafeLoader.yaml_implicit_resolvers, yaml.SafeLoader.yaml_constructors, sys.getrecursionlimit()])

def audit(event, details):
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(("socket.", "subprocess.", "os.mkdir")):
        print(event, details)

before, loaded = state(), set(sys.modules)
sys.addaudithook(audit)
import labelweave as lw
lw.load_model("m.npz").predict(np.zeros((2, 8)))
assert state() == before
assert not {"sklearn", "pandas", "matplotlib", "openpyxl", "pyarrow", "distributed", "scipy.linalg"} & (set(sys.modules) - loaded)
""", PYTHONDONTWRITEBYTECODE="1")  # fmt: skip
    assert (done.stdout, done.stderr) == ("", "")


def test_it_works_from_a_zip_beside_an_applications_own_core_and_plugins():
    with zipfile.ZipFile("bundle.zip", "w") as bundle:
        bundle.write(ROOT / "registry.yaml", "labelweave/registry.yaml")
        for path in (ROOT / "src" / "labelweave").glob("*.py"):
            bundle.write(path, f"labelweave/{path.name}")
        for path in (
            path for folder in ("core", "plugins", "app", "recipes") for path in (ROOT / folder).rglob("*")
        ):
            if path.suffix in (".py", ".yaml"):
                bundle.write(path, Path("labelweave", path.relative_to(ROOT)))
    for module in "core", "plugins":
        write(f"app/{module}.py", "OWN = True")
    code = (
        "import core, plugins, labelweave as lw; assert core.OWN and plugins.OWN and 'bundle.zip' in lw.__file__\n"
        "print(lw.evaluate('socc', 'generated', folds=2).metrics['average_precision']['mean'])"
    )
    # A home that is a plain file cannot be written to, even by root.
    home = str(write("home", ""))
    assert float(python(code, "app", "bundle.zip", HOME=home, XDG_CACHE_HOME=home).stdout) > 0.85


@pytest.mark.parametrize("name", ["core", "plugins", "app"])
def test_the_bare_names_cannot_be_imported(name):
    done = subprocess.run([sys.executable, "-c", f"import {name}"], cwd=ROOT, capture_output=True, text=True)
    assert f"labelweave.{name}" in done.stderr


@pytest.mark.parametrize("recipe", ["socc", "mlgc", "auto"])
def test_one_loaded_model_serves_several_threads(recipe):
    data = lw.load_data(TICKETS)
    model = lw.load_recipe(recipe).fit(data)
    model.save("m.npz")
    loaded = lw.load_model("m.npz")
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda row: loaded.predict_proba(data.X[[row]])[0], range(64)))
    np.testing.assert_allclose(found, model.predict_proba(data)[:64], atol=1e-7)
