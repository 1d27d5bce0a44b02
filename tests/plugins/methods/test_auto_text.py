"""auto-text as shipped. Tiny seeded models stand in for the two default ones."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TICKETS, python, random_texts, refusal, tags_of
from sklearn.kernel_ridge import KernelRidge
from tiny_model import write_tiny_model

import labelweave as lw
from labelweave.core import Encoder, build
from labelweave.plugins.encoders.language import memory
from labelweave.plugins.encoders.language.choice import default_model
from labelweave.plugins.encoders.language.hub import ENGLISH, MULTILINGUAL
from labelweave.plugins.methods.stack.text_kernels import _Problem

TAGS = ["billing", "login", "refund", "shipping"]
KEYWORDS = dict(zip(TAGS, ["invoice", "password", "money", "parcel"]))
LIST = pd.DataFrame({"tag": TAGS, "description": KEYWORDS.values()})


def messages(count, seed=0):
    """A tag's keyword is its description, and never its name."""
    rng = np.random.default_rng(seed)
    Y = np.eye(4, dtype=bool)[rng.integers(4, size=count)] | (rng.random((count, 4)) < 0.1)
    noise = random_texts(count, seed, words=1)
    texts = [
        f"please help my {' and '.join(np.array(list(KEYWORDS.values()))[row])} {word}"
        for row, word in zip(Y, noise)
    ]
    return pd.DataFrame({"text": texts, "tags": tags_of(Y)}), Y


FRAME, Y = messages(120)
NEW, NEW_Y = messages(200, seed=1)


def fitted(frame=FRAME, label_list=None, **settings):
    return lw.load_recipe("auto-text", settings).fit(lw.load_data(frame, label_list=label_list))


def areas(model):
    scores = model.predict_proba(NEW)
    return [lw.measure(NEW_Y[:, [j]], scores[:, [j]], metrics=["micro_auc"])["micro_auc"] for j in range(4)]


@pytest.fixture
def encoded(monkeypatch):
    """Every text that goes through the network."""
    texts, read_afresh = [], memory.read_afresh
    monkeypatch.setattr(memory, "_recent", memory._Recent())
    monkeypatch.setattr(
        memory, "read_afresh", lambda model, new: texts.extend(new) or read_afresh(model, new)
    )
    return texts


def test_a_file_with_no_labelled_row_is_tagged_from_the_descriptions(cli):
    FRAME[["text"]].to_csv("t.csv", index=False)
    LIST.to_csv("tags.csv", index=False)
    out = cli("fit", "auto-text", "--data", "t.csv", "--label-list", "tags.csv", "--out", "m.npz").out
    assert ("too few labelled rows" in out, ENGLISH in out) == (True, True)
    model = lw.load_model("m.npz")
    assert min(areas(model)) > 0.9
    assert model.predict(NEW).any(axis=1).all()
    assert model.predict_tags([""]) == [[]]
    assert model.fitted.label_list.descriptions == tuple(KEYWORDS.values())
    assert (
        "auto-text"
        in cli("fit", "auto", "--data", "t.csv", "--label-list", "tags.csv", "--out", "m.npz", status=2).err
    )
    assert min(areas(lw.load_recipe("auto-text").fit(FRAME.text.tolist(), label_list=KEYWORDS))) > 0.9


def test_a_listed_tag_with_no_example_is_scored_by_its_description():
    model = fitted(FRAME.assign(tags=FRAME.tags.where(~Y[:, 3])), LIST)
    assert areas(model)[3] > 0.9
    estimate = lw.explain(model)["estimate"]
    assert (estimate["unmeasured_labels"], estimate["unlearned_labels"]) == (["shipping"], [])


def test_a_new_tag_takes_no_older_row_as_a_negative():
    given = Y.copy()
    given[np.flatnonzero(Y[:, 3])[:-4], 3] = False
    frame, with_new = FRAME.assign(tags=tags_of(given)), LIST.assign(new=["", "no", "", "yes"])
    model = fitted(frame, with_new)
    assert areas(model)[3] > 0.85
    undescribed = with_new.drop(columns="description")
    with_examples, without = (
        areas(fitted(frame.assign(tags=tags_of(given * keep)), undescribed))[3] for keep in (1, [1, 1, 1, 0])
    )
    assert with_examples > without + 0.1
    found = [each.predict(NEW)[NEW_Y[:, 3], 3].mean() for each in (model, fitted(frame, LIST))]
    assert found[0] > 0.5 > found[1]
    assert model.predict(NEW)[~NEW_Y[:, 3], 3].mean() < 0.2
    assert lw.explain(model, NEW[NEW_Y[:, 3]])["labels_without_negatives"] == ["shipping"]
    data = lw.load_data(frame, label_list=with_new)
    assert "new tag 'shipping'" in refusal(lw.load_recipe("auto").fit, data)
    assert "new tags" in " ".join(lw.evaluate("auto-text", data, folds=2).to_dict()["skipped"])


def test_each_distinct_text_is_encoded_once_across_folds_and_recipes(encoded):
    pd.concat([FRAME[:60], FRAME[:10]]).to_csv("t.csv", index=False)
    recipes = [{"recipe": "socc", "set": {"encode.text": "language_model"}}, "auto-text"]
    assert not lw.compare({"recipes": recipes, "data": ["t.csv"], "folds": 3}, "out").failures
    assert len(encoded) == len(set(encoded)) >= 60


def test_a_disk_cache_exists_only_where_it_is_named(encoded, monkeypatch):
    expected = fitted().predict_proba(NEW)
    assert os.listdir() == []
    for _ in range(2):
        monkeypatch.setattr(memory, "_recent", memory._Recent())
        encoded.clear()
        model = fitted(cache="kept")
        np.testing.assert_allclose(model.predict_proba(NEW), expected, atol=1e-4)
    assert encoded == []
    model.save("m.npz")
    next(Path("kept").iterdir()).write_bytes(b"damaged" * 999)
    assert "Delete it" in refusal(model.predict, ["a text that is not remembered"])
    shutil.rmtree("kept")
    lw.load_model("m.npz").predict(NEW)
    assert os.listdir() == ["m.npz"]


def test_the_model_file_needs_neither_the_folder_nor_the_hub():
    model = fitted(model=write_tiny_model("mine", "roberta"))
    model.save("m.npz")
    shutil.rmtree("mine")
    code = "import labelweave as lw, sys; print(lw.load_model('m.npz').predict_proba('my invoice').tolist()); assert 'huggingface_hub' not in sys.modules"
    np.testing.assert_allclose(json.loads(python(code).stdout), model.predict_proba("my invoice"), atol=1e-4)


def test_a_rows_scores_do_not_depend_on_the_others_and_odd_texts_work():
    odd = ["", "  ", "?", "invoice " * 5000 + "parcel", "退款 my invoice 😀 счёт", "\ud800", "\0"]
    fitted(pd.concat([FRAME, pd.DataFrame({"text": odd[:5], "tags": "billing"})])).save("m.npz")
    model, texts = lw.load_model("m.npz"), odd + NEW.text[:20].tolist()
    together = model.predict_proba(texts)
    np.testing.assert_allclose(
        np.vstack([model.predict_proba([text]) for text in texts]), together, atol=1e-4
    )
    assert model.predict_proba(NEW[:0]).shape == (0, 4)


@pytest.mark.parametrize("settings", [{}, {"method.members": [{"use": "text_kernels", "exact_rows": 10}]}])
def test_explain_shows_words_and_training_rows(settings):
    reasons = lw.explain(fitted(**settings), ["please help my parcel"])["rows"][0]["labels"]["shipping"]
    assert next(iter(reasons["evidence"])) == '"parcel"'
    assert Y[int(next(iter(reasons["training_rows"]))[4:]) - 1, 3]


def test_it_takes_other_columns_groups_weights_and_suggestions():
    data = lw.load_data(TICKETS)
    model = lw.load_recipe("auto-text").fit(
        data, groups="opened", sample_weight=np.linspace(1, 2, 180), estimate=True
    )
    assert {"text kernels", "forest"} <= set(lw.explain(model)["members"])
    assert not data.labels.is_labelled[lw.suggest(model, data, 5)].any()


def test_random_tags_on_copied_texts_score_no_better_than_chance():
    texts, tags = random_texts(80, words=5), tags_of(np.random.default_rng(0).random((80, 4)) < 0.4)
    model = fitted(pd.DataFrame({"text": texts + [f"RE: {text}" for text in texts], "tags": tags * 2}))
    assert np.mean([label["auc"] for label in lw.explain(model)["estimated_quality"].values()]) < 0.6


def test_missing_texts_are_blank_and_are_not_suggested():
    model, texts = fitted(), [None, *NEW.text[:30], np.nan]
    assert np.array_equal(model.predict_proba(texts)[[0, -1]], model.predict_proba(["", ""]))
    assert not {0, 31} & set(lw.suggest(model, texts, 10))


def test_without_a_list_the_estimate_allows_for_tags_that_no_labelled_row_has_yet():
    own_tags = random_texts(60, seed=5, words=1)
    frame = pd.DataFrame({"text": FRAME.text[:60] + " " + own_tags, "tags": FRAME.tags[:60] + ";" + own_tags})
    listed, unlisted = (
        lw.explain(fitted(frame, tags))["estimate"]["recall"]["value"]
        for tags in ([*TAGS, *sorted(set(own_tags))], None)
    )
    assert unlisted < 0.65 < listed


def test_a_tag_that_only_test_rows_have_changes_nothing():
    results = [
        lw.evaluate(
            "auto-text", lw.load_data(FRAME[:40], test=NEW.assign(tags=NEW.tags + more)), metrics="macro_auc"
        )
        for more in ("", ";parcel")
    ]
    assert results[0].metrics == results[1].metrics


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("socc", {"encode.text": "language_model"}),
        ("mlgc", {"encode.text": "language_model", "alpha": 0.5}),
        ("auto", {"encode.text": "language_model"}),
        ({"method": "text_kernels"}, {"encode.text": "language_model"}),
        ({"method": {"use": "tuned", "method": "stacking"}}, {"encode.text": ["tfidf", "language_model"]}),
        (
            {"method": {"use": "ensemble", "member": "text_kernels", "size": 2}},
            {"encode.text": ["tfidf", "language_model"]},
        ),
        ("auto-text", {"method.members": [{"use": "text_kernels", "exact_rows": 10}]}),
    ],
    ids=str,
)
def test_other_recipes_take_the_vectors(recipe, settings):
    lw.load_recipe(recipe, settings).fit(lw.load_data(FRAME)).save("m.npz")
    assert np.mean(areas(lw.load_model("m.npz"))) > 0.65


def test_a_text_kernels_held_out_scores_match_refitting():
    rng = np.random.default_rng(0)
    vectors, targets, groups = (
        rng.standard_normal((34, 6)),
        (rng.random((34, 2)) < 0.4) * 1.0,
        np.arange(34) // 2,
    )
    K = vectors @ vectors.T
    _, _, held_out = _Problem(30, targets, targets >= 0, groups, np.ones(34)).solve(K, 34, 0.3)
    K = K + 1 + np.outer(np.arange(34) >= 30, np.arange(34) >= 30)
    for row in range(30):
        rest = groups != groups[row]
        expected = (
            KernelRidge(0.3, kernel="precomputed")
            .fit(K[rest][:, rest], targets[rest])
            .predict(K[[row]][:, rest])
        )
        np.testing.assert_allclose(held_out[row], expected[0], atol=1e-8)


def test_the_views_are_what_their_names_say():
    texts = np.array(FRAME.text[:30].tolist(), object)
    coder = build(
        Encoder, {"use": "language_model", "views": ["mean", "matches", "peaks"], "landmarks": 20}
    ).fit_column(texts)
    readings = memory.read_afresh(coder.model, texts.tolist())
    for reading, raw in zip(readings, coder.raw_views(readings)):
        tokens = reading.inner - coder.token_centre
        best = [max(token @ probe / np.linalg.norm(token) for token in tokens) for probe in coder.probes]
        np.testing.assert_allclose(
            raw, [*reading.pooled, *np.maximum(best, 0) ** 3, *reading.inner.max(axis=0)], atol=1e-5
        )
    lengths = [
        np.linalg.norm(view, axis=1)
        for view in np.split(coder.encode(np.append(texts, "")), [16, 36], axis=1)
    ]
    np.testing.assert_allclose(lengths, [[1] * 30 + [0]] * 3, atol=1e-5)


@pytest.mark.parametrize(
    ("texts", "labels", "expected"),
    [
        (["My card has not arrived", "yes", "40 pounds", "Beyoncé is the best"], ["card"], ENGLISH),
        (["Oper net 5 mln vs loss 3 mln revs up"] + ["The firm said that it would sell"] * 3, [], ENGLISH),
        (["我的卡还没有到", "NBA总冠军"], [], MULTILINGUAL),
        (["Meine Karte ist nicht angekommen"] + ["My card has not arrived"] * 4, [], MULTILINGUAL),
        (["Kadi yangu bado haijafika hadi leo asubuhi"], [], MULTILINGUAL),
        (["My card has not arrived"], ["退款", "发票"], MULTILINGUAL),
    ],
)
def test_the_default_model_follows_the_language(texts, labels, expected):
    assert default_model(texts, labels) == expected


def test_auto_mentions_auto_text_and_loads_no_language_model(cli):
    assert cli("fit", "auto", "--data", TICKETS, "--out", "m.npz").out.count("auto-text") == 1
    assert "auto-text" not in cli("fit", "auto", "--data", "generated", "--out", "m.npz").out
    python(
        f"import labelweave as lw, sys; lw.load_recipe('auto').fit(lw.load_data({str(TICKETS)!r})); assert 'tokenizers' not in sys.modules"
    )


def test_offline_or_without_the_extra_the_error_says_what_to_do(cli):
    assert (
        "--set model=FOLDER"
        in cli(
            "fit", "auto-text", "--data", TICKETS, "--set", "model=some/other", "--out", "m.npz", status=2
        ).err
    )
    fitted().save("m.npz")
    code = "import sys; sys.modules['tokenizers'] = None\nfrom labelweave.__main__ import main; main(['explain', 'm.npz', '--data', %r])"
    FRAME.to_csv("t.csv", index=False)
    assert "'text' extra" in python(code % "t.csv").stderr


@pytest.mark.skipif(not os.environ.get("LABELWEAVE_TEST_REAL_MODEL"), reason="it downloads a model")
def test_the_real_english_model_knows_what_words_mean(monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.delenv("HF_HUB_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME")
    texts = [
        "The striker scored twice",
        "Fry the onions in butter",
        "Heavy rain is expected tonight",
        "The bank cut its rates",
    ]
    tags = ["sport", "cooking", "weather", "finance"]
    code = f"import labelweave as lw; print(lw.load_recipe('auto-text').fit({texts}, label_list={tags}).predict_proba({texts}).argmax(axis=1))"
    assert python(code).stdout == "[0 1 2 3]\n"
