import pytest
from helpers import RECIPES, refusal, write
from hypothesis import given
from hypothesis import strategies as st

import labelweave as lw
from labelweave.core import Learner, Recipe, build, filled, grid_points, parse_yaml, read_recipe


@pytest.mark.parametrize("name", RECIPES)
def test_a_filled_recipe_builds_the_same_recipe(name):
    assert build(Recipe, filled(read_recipe(name))) == read_recipe(f"{name}.yaml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("method: {use: chain, lerner: ridge}", ["r.yaml", "method.lerner", "'learner'"]),
        ("method: chian", ["method", "'chain'"]),
        ("methd: chain", ["methd", "'method'"]),
        ("preprocess: min_max", ["method", "required"]),
        ("", ["method", "required"]),
        ("- chain", ["mapping"]),
        ("method: {learner: ridge}", ["'use'"]),
        ("method: {use: chain, learner: {use: linear_svm, c: -1}}", ["method.learner.c", "above 0"]),
        ("method: {use: chain, learner: {use: linear_svm, c: big}}", ["a number", "'big'"]),
        ("method: {use: chain, draws: true}", ["whole number"]),
        ("method: {use: chain, decode: greedi}", ["'greedy'"]),
        ("method: {use: propagation, propagator: {use: sylvester, alpha: 0.95}}", ["alpha + beta"]),
        ("method: chain\nevaluate: {metrics: [coverage, f1]}", ["evaluate.metrics.1", "'f1'"]),
        ("method: chain\nencode: {text: one_hot}", ["encode.text", "category"]),
        ("method: chain\nmethod: powerset", ["line 2", "twice"]),
        ("method: !!python/object/apply:os.getcwd []", ["tags"]),
        ("method: os.path:join", ["no method named"]),
        ("method: [", ["line 1"]),
        ("method: &loop [*loop]", ["aliases"]),
        ("method: " + "[" * 500 + "]" * 500, ["nesting"]),
        (b"method: \xff", ["UTF-8"]),
        ("#" * 300_000, ["256 KiB"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_recipe_names_the_place_and_the_cause(text, words):
    message = refusal(read_recipe, write("r.yaml", text))
    assert all(word in message for word in words), message


def test_an_alias_bomb_is_refused():
    text = "a0: &a0 [1, 1]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 15)
    )
    assert "50,000" in refusal(parse_yaml, text, "bomb")


def test_scalars_mean_what_they_say():
    assert parse_yaml("[1e-3, 2, no, true, null, 007, 2024-01-01, .5]", "") == [
        1e-3,
        2,
        "no",
        True,
        None,
        "007",
        "2024-01-01",
        0.5,
    ]


def test_overrides():
    recipe = lw.load_recipe(
        "socc", {"c": 3, "method.orderer": "random", "clusterer.use": "kmeans", "evaluate.folds": 4}
    ).recipe
    assert (recipe.method.learner.c, recipe.evaluate.folds, recipe.method.featurizer.clusterer.ratio) == (
        3,
        4,
        0.1,
    )
    assert lw.load_recipe("mlgc", {"alpha": 0.95, "beta": 0.01}).recipe.method.propagator.alpha == 0.95
    assert (
        lw.load_recipe("br", {"thresholder": "fixed", "thresholder.cut": 0.2}).recipe.thresholder.cut == 0.2
    )
    assert "could mean" in refusal(lw.load_recipe, "auto", {"c": 1})
    assert "'alpha'" in refusal(lw.load_recipe, "mlgc", {"alhpa": 1})
    assert "method.learner.cc" in refusal(lw.load_recipe, "br", {"method.learner.cc": 1})


def test_a_grid_skips_conflicts_but_not_mistakes():
    recipe = read_recipe("mlgc")
    assert [point for point, _ in grid_points(recipe, {"alpha": [0.5, 0.95], "beta": [0.1]})] == [
        {"alpha": 0.5, "beta": 0.1}
    ]
    assert "below 1" in refusal(grid_points, recipe, {"alpha": [0.5, 7]})
    assert "10,000" in refusal(grid_points, recipe, {"alpha": [0.5] * 200, "beta": [0.1] * 200})


def test_a_part_is_immutable():
    learner = build(Learner, "linear_svm")
    assert (learner.set_params(c=5).get_params()["c"], learner.c) == (5, 1)
    with pytest.raises(AttributeError):
        learner.c = 2


WORDS = [
    "method",
    "use",
    "chain",
    "learner",
    "c",
    "ridge",
    "evaluate",
    "members",
    "stacking",
    "grid",
    "tuned",
    "1e999",
    "-1",
    "null",
]


@given(st.lists(st.sampled_from([*WORDS, *"{}[]:,&*!|>'\"\n -?%", ": ", "<<: ", "9" * 400]), max_size=30))
def test_damaged_recipes_raise_only_our_errors(pieces):
    try:
        found = read_recipe(write("r.yaml", "method: {use: chain}\n" * (len(pieces) % 2) + "".join(pieces)))
    except lw.LabelweaveError as error:
        assert "r.yaml" in str(error)
    else:
        assert isinstance(found, Recipe)


def test_a_recipe_can_be_based_on_another():
    write("mine.yaml", "based_on: llsf\nset: {beta: 1}\nadd: {preprocess: [standard]}")
    expected = lw.load_recipe("llsf", {"beta": 1, "preprocess": ["min_max", "unit_length", "standard"]})
    assert lw.load_recipe("mine.yaml").recipe == expected.recipe


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("based_on: soc", "'socc'"),
        ("based_on: br\nadd: {method: [x]}", "no list"),
        ("based_on: br\nmethod: chain", "unknown key"),
    ],
)
def test_a_bad_variant_is_named(text, words):
    message = refusal(lw.load_recipe, write("mine.yaml", text))
    assert ("mine.yaml" in message, words in message) == (True, True)
