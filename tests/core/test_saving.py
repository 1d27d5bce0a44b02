import json
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, TICKETS, generated, refusal, write
from hypothesis import given
from hypothesis import strategies as st

import labelweave as lw
from labelweave.core import atomic_write
from labelweave.core.pipeline import saving

X, Y = generated(60)
STORED = FIXTURES / "format-1"


@pytest.fixture
def saved():
    lw.load_recipe("socc").fit(X, Y).save("model.npz")
    return Path("model.npz")


def rewrite(path, change, checksum=True):
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    if checksum:
        del arrays["checksum"]
        arrays["checksum"] = np.frombuffer(saving._checksum(arrays), np.uint8)
    np.savez(path, **arrays)


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.npz")))
def test_models_of_format_1_still_open_and_score_the_same(name):
    expected = json.loads((STORED / "scores.json").read_text())[name]
    model = lw.load_model(STORED / f"{name}.npz")
    rows = lw.load_data(STORED / "rows.csv")
    np.testing.assert_allclose(
        [model.predict_proba(rows)[:2], model.decision_function(rows)[:2]], expected, atol=1e-6
    )


def test_the_file_holds_the_schema_and_the_filled_recipe_without_pickles():
    lw.load_recipe("mlgc", {"alpha": 0.5}, seed=3).fit(lw.load_data(TICKETS)).save("model")
    assert all(array.dtype != object for array in np.load("model", allow_pickle=False).values())
    model = lw.load_model("model")
    assert (model.recipe.method.propagator.alpha, model.random_state, model.label_names_[0]) == (
        0.5,
        3,
        "billing",
    )
    assert model.fitted.encoding.schema.feature_roles == {
        "amount": "number",
        "opened": "date",
        "text": "text",
        "channel": "category",
    }


@pytest.mark.parametrize(
    ("change", "checksum", "words"),
    [
        (lambda header, arrays: header.update(format=99), False, "version 99"),
        (lambda header, arrays: arrays.update(a0=arrays["a0"] + 1), False, "checksum"),
        (lambda header, arrays: header["recipe"]["method"].update(min_cosine=0.9), False, "checksum"),
        (lambda header, arrays: header["state"].update(fitted="os.system"), True, "os.system"),
        (lambda header, arrays: header["state"]["fields"].update(predictor=3), True, "wrong type"),
        (lambda header, arrays: header["state"]["fields"].pop("rows"), True, "missing"),
        (lambda header, arrays: header.update(state=1), True, "no model"),
        (lambda header, arrays: arrays.update(a1=arrays["a1"][:3]), True, "damaged"),
        (
            lambda header, arrays: header["providers"].append(["learner", "magic", "labelweave-magic"]),
            True,
            "labelweave-magic",
        ),
        (lambda header, arrays: arrays.update(a0=np.array([{}])), False, "pickle"),
    ],
)
def test_an_altered_file_is_refused(saved, change, checksum, words):
    rewrite(saved, change, checksum)
    message = refusal(lw.load_model, saved)
    assert "model.npz" in message
    assert words in message


def test_other_files_are_refused():
    np.savez("data.npz", X=X)
    assert "not a labelweave model" in refusal(lw.load_model, "data.npz")
    assert "not a model file" in refusal(lw.load_model, TICKETS)
    assert "No such file" in refusal(lw.load_model, "absent.npz")


@given(st.floats(0, 1), st.integers(0, 255), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(saved, place, byte, truncate):
    content, at = saved.read_bytes(), int(place * (saved.stat().st_size - 1))
    damaged = write("damaged.npz", content[:at] + (b"" if truncate else bytes([byte]) + content[at + 1 :]))
    try:
        model = lw.load_model(damaged)
    except lw.LabelweaveError as error:
        assert "damaged.npz" in str(error)
    else:
        assert np.array_equal(model.predict_proba(X), lw.load_model(saved).predict_proba(X))


def test_a_failed_write_leaves_the_old_file_and_no_litter(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), atomic_write(saved) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert (saved.read_bytes(), os.listdir()) == (before, ["model.npz"])


def test_saving_again_keeps_a_private_file_private(saved):
    saved.chmod(0o600)
    lw.load_model(saved).save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600
