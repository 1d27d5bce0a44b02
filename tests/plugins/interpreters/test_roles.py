"""What a column is for, from its values: ids, units, lists and vectors."""

import json
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import python, random_texts, refusal, write
from shapes import as_csv, as_lines, as_parquet

import labelweave as lw
from labelweave.app.insight.rows import all_rows
from labelweave.app.output.spreadsheet import write_rows
from labelweave.core import Encoder, build
from labelweave.core.pipeline.encoding import fit_encoding

RNG = np.random.default_rng(0)
SPREAD = RNG.choice(np.arange(20_000, 60_000), 60, replace=False).tolist()


def load(columns, path="t.csv", **options):
    rows = [(*cells, "ab"[j % 2]) for j, cells in enumerate(zip(*columns.values()))]
    return lw.load_data(as_csv([*columns, "tags"], rows, path), **options)


def saved(data, recipe="br"):
    lw.load_recipe(recipe).fit(data).save("m.npz")
    return lw.load_model("m.npz")


def blocks(data):
    return [
        (block.name, block.kind, block.width)
        for block in fit_encoding(lw.load_recipe("br").recipe, data.table)[2][1:]
    ]


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        *((name, SPREAD, "number") for name in ("amount_due", "steps_per_day", "price_index", "avg_ticket", "tickets_closed", "sales to date")),
        *((name, SPREAD, "date") for name in ("created", "due_date", "closed_at")),
        ("created_at", [1_700_000_000 + value for value in SPREAD], "date"),
        ("views", [1_700_000_000 + value for value in SPREAD], "number"),
        ("order_id", SPREAD, "id"),
        ("order no", SPREAD, "id"),
        ("row", SPREAD, "id"),
        ("year", range(1950, 2010), "number"),
        ("match_id", [value / 7 for value in SPREAD], "number"),
        ("has_id", ["yes", "no"] * 30, "category"),
        ("reason for id", random_texts(60), "text"),
        ("file", [f"scan_{value}.pdf" for value in SPREAD], "id"),
        ("page", [f"https://shop.example/{word}/{value}" for word, value in zip(random_texts(60, words=1), SPREAD)], "text"),
        ("network", ["4G", "5G", "3G"] * 20, "category"),
        ("room", [f"Room {j % 9}" for j in range(60)], "category"),
        ("place", ["Paris, France", "Lyon, France", "Bern, Switzerland"] * 20, "category"),
        ("month", [f"2024-{1 + j % 12:02}" for j in range(60)], "date"),
        ("sent", ["2024/03/01 3:04:05 PM GMT+1", "2024-03-02 10:00:00 EST", "2024-03-01_10-00-00"] * 20, "date"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_values_decide_and_a_name_only_breaks_a_tie(name, cells, role):
    assert load({name: cells}).table.roles[name] == role


@pytest.mark.parametrize(
    "save", [lambda frame: frame, lambda frame: frame.to_csv("t.csv", index=False) or "t.csv"]
)
def test_an_id_with_few_values_is_a_category_and_still_reaches_the_output(save, cli):
    frame = pd.DataFrame({"category_id": [1, 2, 3, 4] * 10, "tags": list("abab") * 10})
    model = saved(lw.load_data(save(frame)))
    assert model.predict_tags(frame[:2]) == [["a"], ["b"]]
    write("new.csv", "category_id\n2\n")
    assert cli("predict", "m.npz", "--data", "new.csv").out.splitlines()[1].startswith("1,2,b,")


def test_an_id_whose_values_repeat_makes_groups_unless_its_role_is_given():
    columns = {"customer_id": [f"c{j // 3}" for j in range(60)], "x": SPREAD}
    assert load(columns).table.groups.tolist() == [j // 3 for j in range(60)]
    assert load(columns, roles={"customer_id": "id"}).table.groups is None


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12.5kg", "3 KG", "500 g", ""], [12.5, 3, 0.5, np.nan]),
        (["1,5 km", "2 km", "300 m"], [1.5, 2, 0.3]),
        (["90 min", "45 mins", "2 h", "1h 30m"], [5400, 2700, 7200, 5400]),
        (["1 day", "3 days", "2 weeks"], [1, 3, 14]),
        (
            ["1:00:00", "26:00:30", "4:05", "-1:30:00", "1 day, 0:00:01", "PT2M"],
            [3600, 93630, 245, -5400, 86401, 120],
        ),
        (["09:30", "17:00"], [34200, 61200]),
        (["Rs 1,200.50", "Rs. 80"], [1200.5, 80]),
        (["3 rooms", "1 room"], [3, 1]),
        (["-4°C", "21 °C"], [-4, 21]),
        (["1.5 k", "900", "2 M", "3 k"], [1500, 900, 2e6, 3000]),
        (["2 GB", "1 GB", "512 MB"], [2, 1, 0.512]),
    ],
)
def test_numbers_with_units(cells, expected):
    np.testing.assert_allclose(load({"x": cells}).table.column("x"), expected)


def test_a_model_converts_to_its_own_unit_and_refuses_a_strange_one():
    model = saved(load({"w": ["1 kg", "9 kg", "2 kg", "8 kg"]}))
    new = load({"w": ["2000 g", "8000 g"]}, "new.csv")
    assert (
        model.conformed(new).numbers.tolist()
        == all_rows(model, "new.csv").table.numbers.tolist()
        == [[2], [8]]
    )
    assert "'5 km'" in refusal(model.predict, pd.DataFrame({"w": ["5 km"]}))


def test_units_that_do_not_convert_become_a_category():
    columns = {"length": ["90 min", "2 Seasons", "2 min", "1 Season"] * 3}
    model = saved(load(columns))
    assert (model.feature_names_in_.tolist(), blocks(load(columns))) == (
        ["length"],
        [("length (unit)", "categories", 2)],
    )
    for rows in pd.DataFrame({"Length": ["2 min"]}), load({"length": ["2 min"]}, "new.csv"):
        assert model.predict_tags(rows) == [["a"]]
    assert load(columns, roles={"length (unit)": "ignore"}).feature_count == 1


COUNTRIES = [["United States", "Peru"], ["India"], ["Peru"], ["India", "Chile", "United States"], []] * 4


@pytest.mark.parametrize("written", [", ".join, ";".join, "|".join, json.dumps, repr])
def test_a_list_of_categories_has_a_column_for_each_item(written):
    data = load({"country": list(map(written, COUNTRIES))})
    model = saved(data)
    assert blocks(data) == [("country", "categories", 5)]
    new = model.conformed(pd.DataFrame({"country": [written(["PERU", "Mars", "India"]), None]}))
    assert model.fitted.encoding.transform(new).tolist() == [[0, 0, 1, 1, 0], [1, 0, 0, 0, 0]]


def test_very_many_items_are_like_words_and_no_category_is_dropped():
    names = [text.title() for text in random_texts(300, words=2)]
    data = load({"cast": [", ".join(names[j : j + 3 + j % 2]) for j in range(297)]})
    assert blocks(data) == [("cast", "words", 298)]
    assert (
        len(build(Encoder, "one_hot").fit_column(np.arange(5000).astype(str).astype(object)).categories)
        == 5000
    )


def embedded(rows, seed):
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((rows, 12)).astype(np.float32)
    return [
        {"emb": list(vector), "tags": ["a" if vector[0] > vector[1] else "b"]} for vector in vectors.tolist()
    ]


@pytest.mark.parametrize(
    "save",
    [as_parquet, as_lines, pd.DataFrame, lambda rows: as_csv(rows[0], [(row["emb"] and np.array(row["emb"]), row["tags"]) for row in rows])],
)  # fmt: skip
def test_vectors_are_a_block_that_is_learned_from(save):
    rows, new = embedded(120, 0), embedded(60, 1)
    rows[0]["emb"] = None
    data = lw.load_data(save(rows))
    assert blocks(data) == [("emb", "vectors", 12)]
    np.testing.assert_allclose(data.table.cells["emb"][1], rows[1]["emb"], atol=1e-7)
    found = saved(data).predict_tags(pd.DataFrame(new))
    assert np.mean([tags == row["tags"] for tags, row in zip(found, new)]) > 0.85


@pytest.mark.parametrize("recipe", ["auto", "auto-text"])
def test_auto_takes_vectors_beside_other_columns(recipe, cli):
    frame, new = (pd.DataFrame(embedded(80, seed)).assign(size=np.arange(80.0) % 7) for seed in (0, 1))
    model = saved(lw.load_data(frame), recipe)
    assert np.mean([tags == truth for tags, truth in zip(model.predict_tags(new), new.tags)]) > 0.75
    assert "12" in refusal(model.predict, new.assign(emb=[[0.5, 1.5]] * 80))
    frame.to_parquet("t.parquet")
    assert "vectors of 12 numbers" in cli("describe", "t.parquet").out


def test_whole_numbers_make_vectors_only_if_their_lists_are_equally_long():
    rows = [{"codes": [7, 9][: 1 + j % 2], "emb": [j, -j], "tags": ["a"]} for j in range(4)]
    assert lw.load_data(as_parquet(rows)).table.roles == {"codes": "list", "emb": "vector"}


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_typed_number_is_never_read_again_as_text(options):
    rows = [
        {"w": 1.234, "price": "12,50", "mixed": 2.125, "tags": "a"},
        {"w": 2.5, "price": "3,99", "mixed": "1,5", "tags": "b"},
    ]
    expected = [[1.234, 12.5, 2.125], [2.5, 3.99, 1.5]]
    assert (
        lw.load_data(as_lines(rows), **options).X.tolist()
        == lw.load_data(pd.DataFrame(rows), **options).X.tolist()
        == expected
    )
    exact = [{"w": Decimal("1.234"), "price": "12,50", "tags": "a"}]
    assert lw.load_data(as_parquet(exact), **options).X.tolist() == [[1.234, 12.5]]


@pytest.mark.parametrize(
    "index", [pd.Index([2**60 + 1, 5, 9], name="ticket"), pd.RangeIndex(4, 10, 2, name="ticket")]
)
def test_parquets_index_is_an_id(index):
    pd.DataFrame({"x": [1.5, 2, 3], "tags": list("aba")}, index).to_parquet("t.parquet")
    table = lw.load_data("t.parquet").table
    assert (table.number_names, table.cells["ticket"].tolist()) == (("x",), list(map(str, index)))


def test_a_folder_of_parts_with_its_partitions_and_its_split():
    def part(path, *values):
        write(path, "")
        as_parquet([{"x": value, "tags": ["ab"[value % 2]]} for value in values], path=path)

    part("d/team=A%2FB/part-10.parquet", 3)
    part("d/team=A%2FB/part-2.parquet", 1, 2)
    part("d/team=c/part-0.parquet", 4)
    write("d/_SUCCESS", ""), write("d/.part-0.parquet", "not Parquet")
    table = lw.load_data("d").table
    assert (table.column("x").tolist(), table.cells["team"].tolist()) == ([1, 2, 3, 4], ["A/B"] * 3 + ["c"])
    part("hub/test-00000-of-00001.parquet", 9), part("hub/train-00000-of-00001.parquet", 1, 2)
    assert lw.load_data("hub").test.X.tolist() == [[9]]
    part("hub/validation-00000-of-00001.parquet", 5)
    assert "'validation'" in refusal(lw.load_data, "hub")


def test_nanoseconds_need_no_pandas():
    columns = {
        "at": pa.array([86_400 * 10**9 + 1], pa.timestamp("ns", "UTC")),
        "took": pa.array([timedelta(days=1, minutes=1)], pa.duration("ns")),
        "clock": pa.array([10**9 + 1], pa.time64("ns")),
    }
    pq.write_table(pa.table(columns), "t.parquet")
    write("site/pandas.py", "raise ImportError")
    code = "import labelweave as lw\n"
    code += (
        "table = lw.load_data('t.parquet').table; print(table.cells['at'].tolist(), table.numbers.tolist())"
    )
    assert python(code, "site").stdout.strip() == "[1.0] [[86460.0, 1.0]]"


def test_our_own_guard_against_formulas_reads_back():
    header = ["=x", "who", "parts", "emb", "tags"]
    rows = [
        ["-3,5", "@ann", '["a", "@b", "-c"]', "[0.5, -0.5]", "@bug;-ui"],
        ["+1 €", "-", '["a"]', "[-1.5, -2.5]", "-"],
        ["-", "@ann", "[]", "", '["a;b", "@bug", "+c"]'],
    ]
    write_rows("out.csv", header, [(row, ()) for row in rows])
    plain, guarded = lw.load_data(as_csv(header, rows)), lw.load_data("out.csv")
    assert guarded.label_names == plain.label_names
    np.testing.assert_array_equal(guarded.Y, plain.Y)
    model = saved(plain)
    assert np.array_equal(model.predict_proba(guarded), model.predict_proba(plain))


def test_describe_and_fit_say_what_was_decided(cli):
    rows = [(f"T{j}", f"{j % 7},5", "", "25/03/2024", ["a|b", "a", "b", ""][j % 4]) for j in range(40)]
    as_csv(["id", "size", "spare", "day", "tags"], rows)
    for command in ("describe",), ("fit", "br", "--out", "m.npz", "--data"):
        out = cli(*command, "t.csv").out
        for words in (
            "split at '|' (--separator)",
            "A blank means an unlabelled row",
            "'id' (an id)",
            "'spare' (empty)",
            "decimal commas",
            "day first",
        ):
            assert words in out  # fmt: skip
    assert "no tag" in json.loads(cli("describe", "t.csv", "--blank", "none", "--json").out)["decisions"][0]


def test_a_read_only_output_is_refused(cli):
    load({"x": SPREAD})
    write("m.npz", "kept").chmod(0o444)
    assert "read-only" in cli("fit", "br", "--data", "t.csv", "--out", "m.npz", status=2).err
