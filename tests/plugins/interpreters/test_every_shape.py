"""One random table reads back from every shape and format, or stops and names an option."""

import re

import numpy as np
import pytest
from helpers import random_texts
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import DECLARED, TYPED, read_back

import labelweave as lw

PLAIN = ["billing", "login", "refund", "bug", "ui", "docs"]
AWKWARD = ["C++", "C#", "CI/CD", "I/O", "R&D", "feature request", "Arts, culture", "Other (a, b)", "NA", "None", "null", "2024", "0", "退款",
           "it's", 'say "hi"', "a;b", "x|y", "-1", "@home", ".NET", "e.g.", "[draft]", "<b>", "kind: bug", "back\\slash", "yes", "x"]  # fmt: skip
TEXTS = random_texts(40, words=6)
SHAPES = TYPED | DECLARED


def table(names, seed):
    """Each tag also stands alone once, as most do in a real file."""
    rng = np.random.default_rng(seed)
    drawn = [rng.choice(names, rng.integers(1, 4), replace=False).tolist() for _ in TEXTS[len(names) :]]
    return list(zip(TEXTS, [[name] for name in names] + drawn))


def check(shape, rows):
    source, options = SHAPES[shape][0](rows)
    data = lw.load_data(source, **options)
    assert read_back(data) == [set(tags) for _, tags in rows]
    assert (data.feature_count, data.table.cells[data.table.with_role("text")[0]].tolist()) == (1, TEXTS)
    return data


@pytest.mark.parametrize("shape", SHAPES)
def test_plain_tags_always_read_and_are_written_so_that_they_read_back(shape):
    data = check(shape, table(PLAIN, 0))
    reading, wanted = data.table.decisions.labels, [["bug", "ui"], ["docs"], []]
    if len(reading.columns) == 1:
        cells = np.array(list(map(data.table.decisions.tags_cell, wanted)), object)
        copied = lw.core.Table(np.empty((3, 0)), (), {reading.columns[0]: cells})
        assert read_back(reading.read(copied, False)) == list(map(set, wanted))


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=12)
@given(st.lists(st.sampled_from(AWKWARD), min_size=2, max_size=4, unique=True), st.integers(0, 99))
def test_awkward_tags_read_back_or_stop(shape, awkward, seed):
    names = PLAIN[:4] + [name for name in awkward if set(name).isdisjoint(SHAPES[shape][1])]
    if shape in ("numbered columns", "repeated header", "row per tag", "angles"):
        # Alone in a typed cell, these words mean that there is nothing, unless a label list has them.
        names = [name for name in names if name not in ("NA", "None", "null")]
    try:
        check(shape, table(names, seed))
    except lw.LabelweaveError as error:
        assert shape in TYPED, error
        assert re.search(r"line \d.*--(separator|label-list|marks)", str(error))
