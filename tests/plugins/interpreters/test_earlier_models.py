"""A model from before decisions were stored reads new files as it learned to."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, random_texts
from shapes import as_csv, as_lines, as_parquet, prodigy_tasks

import labelweave as lw
from labelweave.app.insight.rows import all_rows

TEXTS = random_texts(6, words=5)


def earlier(data):
    """As a file of format 1 or 2 opens."""
    model = lw.load_recipe("br").fit(data)
    encoding = model.fitted.encoding
    model.model_ = replace(
        model.fitted, encoding=replace(encoding, schema=replace(encoding.schema, decisions=None))
    )
    return model


@pytest.mark.parametrize(
    ("cells", "labelled"),
    [
        (["bug", "login", "bug/login", "bug;N/A", "NA", "None"], [1, 1, 1, 1, 0, 1]),
        (["[0, 1, 0]", "[1, 1, 0]", ""], [1, 1, 0]),
        (["yes", "no", "maybe", "?"], [1, 1, 1, 0]),
    ],
)
def test_a_released_model_never_stops_at_a_files_tags(cells, labelled):
    model = lw.load_model(FIXTURES / "release-0.1.0" / "models" / "br.npz")
    frame = pd.read_csv(FIXTURES / "release-0.1.0" / "examples" / "tickets.csv")[: len(cells)]
    frame.assign(tags=cells).to_csv("t.csv", index=False)
    assert all_rows(model, "t.csv").labelled.tolist() == labelled


def test_columns_that_it_learned_as_words_stay_words():
    columns = ["90 min", "2 Seasons"] * 3, ["a;b", "b", "a"] * 2, ["2024-01", "2024-02"] * 3, "ababab"
    path = as_csv(["length", "parts", "month", "tags"], zip(*columns))
    data = lw.load_data(path, roles={"length": "text", "parts": "category", "month": "category"})
    model = earlier(data)
    for rows in all_rows(model, path).table, lw.load_data(path):
        assert np.array_equal(model.predict_proba(rows), model.predict_proba(data))


def test_an_exports_columns_are_as_they_came():
    model = earlier(lw.load_data(as_csv(["labels", "tags"], zip([0, 1, 2, 1], "abab")), "tags"))
    path = as_parquet([{"labels": 2}], {"labels": {"_type": "ClassLabel", "names": ["x", "y", "z"]}})
    assert all_rows(model, path).table.numbers.tolist() == [[2]]
    tasks = pd.DataFrame(prodigy_tasks(list(zip(TEXTS, [["a"], ["b"]] * 3))))
    model = earlier(lw.load_data(tasks[["text", "_timestamp", "accept"]], "accept"))
    assert all_rows(model, as_lines(tasks.to_dict("records"))).table.number_names == ("_timestamp",)


def test_a_number_that_it_took_for_thousands_still_is():
    model = earlier(
        lw.load_data(as_csv(["w", "price", "tags"], [("1.234", "1,5", "a"), ("2.125", "2", "b")]))
    )
    assert all_rows(model, as_lines([{"w": 1.234, "price": "2,5"}])).table.numbers.tolist() == [[1234, 2.5]]
