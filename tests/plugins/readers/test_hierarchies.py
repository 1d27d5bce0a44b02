"""Hierarchies as label lists, Mulan and Clus write them."""

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared, refusal, write

import labelweave as lw
from labelweave.plugins.datasets.public import Corel5k

ROWS = pd.DataFrame({"x": [1.0, 2, 3, 4], "tags": ["tomato", "pear", None, "food"]})


def tags_of(data):
    return [{name for name, on in zip(data.label_names, row) if on == 1} for row in data.Y]


@pytest.mark.parametrize(
    "cell", ["fruit;veg", " Fruit | VEG ", '"fruit, veg"', '"[""fruit"", ""veg""]"', "fruit;veg;"]
)
def test_a_listed_tag_may_have_several_parents(cell):
    text = f"tag,parent\ntomato,{cell}\npear,fruit\nfruit,food\nveg,food\nfood,-\n"
    data = lw.load_data(ROWS, test=ROWS[1:2], label_list=write("tags.csv", text))
    pear = {"pear", "fruit", "food"}
    assert tags_of(data) == [{"tomato", "fruit", "veg", "food"}, pear, set(), {"food"}, pear]
    assert np.isnan(data.Y[2]).all()


def test_a_list_that_gives_no_parent_a_row_gains_them_as_tags():
    listed = write("tags.csv", 'tag,parent\ntomato,"Veg, fresh"\npear,Fruit\nfood,\n')
    data = lw.load_data(ROWS, label_list=listed)
    assert data.label_names == ["tomato", "pear", "food", "Veg, fresh", "Fruit"]
    assert tags_of(data)[:2] == [{"tomato", "Veg, fresh"}, {"pear", "Fruit"}]


def test_tags_may_be_numbers():
    listed = pd.DataFrame({"tag": [1, 2, 3], "parent": [None, 1, 2]})
    data = lw.load_data(pd.DataFrame({"x": [1, 2], "tags": ["3;1", "2"]}), label_list=listed)
    assert data.Y.tolist() == [[1, 1, 1], [1, 1, 0]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tomato,pear\npear,food\nfood,tomato", "cycle: 'tomato' under 'pear' under 'food' under 'tomato'"),
        ("tomato,\npear,pear\nfood,", "cycle: 'pear' under 'pear'"),
        ("tomato,foood\npear,\nfood,", "'foood' is not in the column tag. Did you mean 'food'?"),
        ("tomato,food\npear,fruit\nfood,", "'fruit' is not in the column tag"),
        ("tomato,food\ntomato,pear\npear,\nfood,", "put them in one cell"),
    ],
)
def test_a_faulty_list_is_refused(text, words):
    message = refusal(lw.load_data, ROWS, label_list=write("tags.csv", f"tag,parent\n{text}\n"))
    assert words in message
    assert message.startswith("tags.csv")


def test_a_parent_with_no_column_is_known_where_its_children_tell():
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "a": [1, 0, 0, None], "b": [0, 0, None, 1]})
    data = lw.load_data(frame, "a,b", label_list=pd.DataFrame({"tag": ["a", "b"], "parent": ["p", "p"]}))
    np.testing.assert_array_equal(data.Y[:, 2], [1, 0, np.nan, 1])


def test_a_new_parent_is_on_above_its_children_and_otherwise_unknown():
    text = "tag,parent,new\ntomato,,\npear,fruit,\nfood,,\nfruit,,yes\n"
    data = lw.load_data(ROWS, label_list=write("tags.csv", text))
    np.testing.assert_array_equal(data.Y[:, 3], [np.nan, 1, np.nan, np.nan])


def mulan(nesting):
    write("d.xml", f'<labels xmlns="http://mulan.sourceforge.net/labels">{nesting}</labels>')
    columns = "".join(f"@attribute {name} {{0,1}}\n" for name in "cabd")
    rows = "".join(f"{x},{x % 2},0,{x // 8},{int(x % 3 == 0)}\n" for x in range(12))
    return write("d.arff", f"@relation d\n@attribute x numeric\n{columns}@data\n{rows}")


NESTED = '<label name="a"><label name="b"><label name="c"/></label></label><label name="d"></label>'


def test_mulans_nesting_is_a_hierarchy_that_a_model_keeps(cli):
    data = lw.load_data(mulan(NESTED))
    assert [tags_of(data)[row] for row in (0, 1, 8)] == [{"d"}, {"a", "b", "c"}, {"a", "b"}]
    line = "The labels form a hierarchy of 3 levels. At the top: 'a', 'd'."
    assert line in cli("describe", "d.arff").out
    assert line in "".join(cli("fit", "br", "--data", "d.arff", "--out", "m.npz"))
    write("later.csv", "x,c,a,b,d\n1.5,1,0,0,0\n")
    assert lw.score(lw.load_model("m.npz"), "later.csv").summary["per_label"]["a"]["rows"] == 1


def test_renamed_labels_keep_their_hierarchy():
    model = lw.load_recipe("br").fit(lw.load_data(mulan(NESTED)), label_names=list("wxyz"))
    assert model.fitted.hierarchy.parents_of == [[2], [], [1], []]


def test_a_flat_mulan_file_has_no_hierarchy_and_a_label_inside_itself_is_a_cycle():
    assert lw.load_data(mulan('<label name="a"/><label name="b"/>')).labels.hierarchy is None
    inside_itself = '<label name="a"><label name="b"><label name="a"/></label></label>'
    assert "d.xml: the hierarchy has a cycle: 'a' under 'b' under 'a'" in refusal(
        lw.load_data, mulan(inside_itself)
    )


def clus(declared, cells):
    rows = "".join(f"g{x},{x / 2},{cell}\n" for x, cell in enumerate(cells))
    header = (
        f"@RELATION r\n@ATTRIBUTE gene key\n@ATTRIBUTE x numeric\n@ATTRIBUTE class  hierarchical {declared}\n"
    )
    return write("c.arff", f"{header}\n@DATA\n{rows}")


@pytest.mark.parametrize(
    ("declared", "cells", "expected"),
    [
        ("1,1/1,1/1/2,2", ["1/1/2", "1/1@2"], [{"1", "1/1", "1/1/2"}, {"1", "1/1", "2"}]),
        ("1/1, 1/2, 2/1", ["1/2", "2/1@1"], [{"1", "1/2"}, {"1", "2", "2/1"}]),
        ("a.b,a.c", ["a.b", "n"], [{"a", "a.b"}, set()]),
        ("", ["a/b", "c"], [{"a", "a/b"}, {"c"}]),
        ("root/a,root/b,a/c,b / c,c/d", ["d", "a"], [{"a", "b", "c", "d"}, {"a"}]),
        ("a/c,b/c % no root", ["c", "b"], [{"a", "b", "c"}, {"b"}]),
    ],
)
def test_clus_declares_paths_or_links(declared, cells, expected):
    for labels in None, "class":
        data = lw.load_data(clus(declared, [*cells, "?"]), labels)
        assert tags_of(data)[:2] == expected
        assert np.isnan(data.Y).all(axis=1).tolist() == [False, False, True]
        assert "root" not in data.label_names
        assert data.feature_count == 1


def test_a_faulty_clus_file_is_refused():
    assert "line 8, column 'class': the hierarchy has no class '1/3'" in refusal(
        lw.load_data, clus("1,1/2", ["1", "1/3"])
    )
    assert "cycle: 'a' under 'b' under 'a'" in refusal(lw.load_data, clus("root/a,a/b,b/a", ["a"]))
    assert "the limit is 100" in refusal(lw.load_data, clus("/".join("a" * 5000), ["a"]))


def test_a_model_of_a_clus_file_tags_one_without_classes(cli):
    clus("root/a,a/b,root/c", ["b"] * 8 + ["c"] * 8)
    cli("fit", "br", "--data", "c.arff", "--out", "m.npz")
    clus("root/a,a/b,root/c", ["?"])
    assert cli("predict", "m.npz", "--data", "c.arff").out.splitlines()[1].startswith("g0,a;b,")


@needs_shared
@pytest.mark.parametrize(("name", "labels"), [("FUN", 499), ("GO", 4125)])
def test_cellcycle(name, labels):
    data = lw.load_data(SHARED / "datasets" / "cellcycle" / f"cellcycle_{name}.valid.arff.gz")
    assert (data.X.shape[1], data.Y.shape[1]) == (77, labels)


def test_corel5k_is_checked_by_its_size_and_has_its_labels_last():
    header = "@relation c\r\n" + "".join(f"@attribute a{j} {{0,1}}\r\n" for j in range(873)) + "@data\r\n"
    for (name, _), count in zip(Corel5k.files, (4500, 500)):
        content = (
            header + "".join(f"{{{row % 499} 1,{499 + row % 7} 1}}\r\n" for row in range(count))
        ).encode()
        assert Corel5k().is_whole(name, content)
        assert not Corel5k().is_whole(name, content[:-5])
        write(f"cache/labelweave/corel5k/{name}", content)
    data = lw.load_data("corel5k")
    assert (data.X.shape, data.Y.shape, data.test_from) == ((5000, 499), (5000, 374), 4500)
