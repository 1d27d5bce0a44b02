"""The commands that read labelled rows for a saved model with a hierarchy."""

import pandas as pd
from helpers import TICKETS, write

import labelweave as lw

LIST = "tag,parent\nbilling,money\nrefund,money\nbug,\nfeature request,\nlogin,\nshipping,\n"


def test_score_and_tag_count_the_ancestors_that_rows_leave_out(cli):
    data = lw.load_data(TICKETS, label_list=write("tags.csv", LIST))
    model = lw.load_recipe("auto").fit(data)
    assert lw.score(model, TICKETS).summary["per_label"]["money"]["rows"] == (data.Y[:, -1] == 1).sum()
    cli("tag", TICKETS, "--label-list", "tags.csv", "--out", "tagged.csv")
    tagged = pd.read_csv("tagged.csv", keep_default_na=False)
    about_money = tagged[tagged.lw_tags.str.contains("billing|refund") & (tagged.tags == "")]
    assert len(about_money)
    assert about_money.lw_tags.str.contains("money").all()
    given = tagged[tagged.tags.str.contains("billing|refund")]
    assert not given.lw_note.str.contains("money").any()
