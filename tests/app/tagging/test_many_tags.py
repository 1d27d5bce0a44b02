"""tag, score, suggest and predict with many tags."""

import json

import numpy as np
import pytest
from many_helpers import many_tagged_texts

import labelweave as lw

FRAME = many_tagged_texts(2200, 600)
TRUE = [set(cell.split(";")) for cell in FRAME["tags"]]
SHEET = FRAME.assign(tags=FRAME["tags"].where(FRAME.index < 1800, ""))


@pytest.mark.parametrize("recipe", ["auto", "label-tree"])
def test_the_expected_quality_holds_and_a_saved_model_is_scored(cli, monkeypatch, recipe):
    monkeypatch.setattr("labelweave.app.tagging.curve._SHARES", (0.25, 0.5))
    result = lw.tagging(SHEET, recipe=recipe, next=0)
    given = [set(filter(None, cell.split(";"))) for cell in result.columns["lw_tags"]]
    assert given[:1800] == TRUE[:1800]
    pairs = list(zip(given[1800:], TRUE[1800:]))
    f1 = 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)
    assert f1 > 0.6
    assert result.summary["expected"]["micro_f1"] == pytest.approx(f1, abs=0.06)
    assert result.counts["doubtful"] < 90
    assert "went from" in result.page

    result.model.save("m.npz")
    FRAME[1800:].to_csv("new.csv", index=False)
    whole = json.loads(cli("score", "m.npz", "--data", "new.csv", "--json").out)
    monkeypatch.setattr("labelweave.app.insight.score.needs_shortlist", lambda rows, labels: True)
    short = json.loads(cli("score", "m.npz", "--data", "new.csv", "--json").out)
    assert whole["metrics"]["micro_f1"] == pytest.approx(f1) == short["metrics"]["micro_f1"]
    lines = cli("predict", "m.npz", "--data", "new.csv", "--top", "2").out.splitlines()[1:]
    assert np.mean([line.split(",")[1].split(";")[0] in true for line, true in zip(lines, TRUE[1800:])]) > 0.7

    relabelled = lw.tagging(
        SHEET.assign(tags=FRAME["tags"].where(FRAME.index < 2000, ""))[1700:], model="m.npz"
    )
    assert relabelled.counts["given"] > 270 and relabelled.counts["next"] == 20
