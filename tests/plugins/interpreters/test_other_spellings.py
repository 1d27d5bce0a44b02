"""Further ways in which tools and people write the same table."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_texts, refusal
from shapes import as_csv, read_back

import labelweave as lw

TEXTS = random_texts(60, words=5)
SETS = [
    ["C"],
    ["C#"],
    ["java"],
    ["rust"],
    ["C#", "java"],
    ["C", "rust"],
    ["java", "rust"],
    ["C#", "java", "rust"],
] * 6


def tags_of(path):
    data = lw.load_data(path)
    assert data.table.with_role("category") == []
    return [sorted(own) for own in read_back(data)]


@pytest.mark.parametrize("mark", ["/", ";#", " • ", " "])
def test_further_separators(mark):
    assert tags_of(as_csv(["text", "tags"], zip(TEXTS, map(mark.join, SETS)), "t.csv")) == SETS


def test_a_hash_that_starts_a_tag_is_no_separator():
    sets = [["#urgent"], ["bug"], ["bug", "#urgent"]] * 6
    assert tags_of(as_csv(["text", "tags"], zip(TEXTS, map(";".join, sets)), "t.csv")) == list(
        map(sorted, sets)
    )


def test_lone_tags_joined_by_spaces_are_never_left_whole_in_silence():
    cells = [f"t{n}" for n in range(20)] + ["t1 t2", "t3 t4", "t5 t6", "t2 t7", "t8 rare"]
    assert "--separator space" in refusal(lw.load_data, as_csv(["text", "tags"], zip(TEXTS, cells), "t.csv"))


@pytest.mark.parametrize(
    "names",
    [
        ["tags", "tag 2", "tag 3"],
        ["Tag", "Second tag", "Third tag"],
        ["Labels", "Labels_duplicated_0", "Labels_duplicated_1"],
    ],
)
def test_further_tag_columns_are_gathered(names):
    assert (
        tags_of(
            as_csv(["text", *names], ([text, *own, "", ""][:4] for text, own in zip(TEXTS, SETS)), "t.csv")
        )
        == SETS
    )


def test_tags_under_no_name_or_in_rows_of_their_own_stop():
    rows = [[text, *own, "", ""][:4] for text, own in zip(TEXTS, SETS)]
    assert "has no name in the header on line 1" in refusal(
        lw.load_data, as_csv(["text", "tags", "", ""], rows, "t.csv")
    )
    continued = [[text * (n == 0), tag] for text, own in zip(TEXTS, SETS) for n, tag in enumerate(own)]
    assert "a tag and nothing else" in refusal(lw.load_data, as_csv(["text", "tags"], continued, "t.csv"))


@pytest.mark.parametrize("outer", [list, lambda items: np.array([*items, None], object)[:-1]])
def test_an_argilla_export_that_pandas_wrote_as_csv(outer):
    inner = list if outer is list else (lambda own: np.array(own, object))
    columns = {
        "text": TEXTS[: len(SETS)],
        "topic.responses": [outer([inner(own), inner(own), inner(["draft"])]) for own in SETS],
        "topic.responses.users": [outer("abc")] * len(SETS),
        "topic.responses.status": [outer(["submitted", "submitted", "draft"])] * len(SETS),
    }
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    assert tags_of("t.csv") == SETS


def test_unix_times_and_rs_vectors():
    rng = np.random.default_rng(0)
    seconds = rng.integers(1_600_000_000, 1_700_000_000, 30)
    vectors = [f"c({a}, {b}, {c})" for a, b, c in rng.normal(size=(30, 3))]
    pd.DataFrame(
        {"created_utc": seconds, "updated_ns": seconds * 10**9, "v": vectors, "tags": ["a", "b"] * 15}
    ).to_csv("t.csv", index=False)
    table = lw.load_data("t.csv").table
    assert table.cells["created_utc"] == pytest.approx(seconds / 86400) == table.cells["updated_ns"]
    assert table.cells["v"].shape == (30, 3)


def test_a_later_file_may_write_its_lists_and_switches_otherwise():
    rng = np.random.default_rng(0)
    places, paid = (
        [sorted(rng.choice(list("ABCDE"), 2, replace=False).tolist()) for _ in range(60)],
        rng.random(60) < 0.5,
    )
    tags = [("north" if "A" in own else "south") + ";paid" * int(on) for own, on in zip(places, paid)]
    frame = pd.DataFrame({"places": places, "plan": np.where(paid, "true", "false"), "tags": tags})
    model = lw.load_recipe("br").fit(lw.load_data(frame))
    for mark in ", ", "|", ";":
        later = frame.assign(places=list(map(mark.join, places)), plan=paid * 1)
        assert model.predict_proba(later) == pytest.approx(model.predict_proba(frame))
