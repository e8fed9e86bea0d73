"""The reader of impression logs."""

import io

import numpy as np
import pandas as pd
import pytest

from explore_core import InputError, load
from explore_core.data.loading import load_impressions
from explore_core.data.normalization import normalize_category
from tests.data.saving import make_file

LOG = pd.read_csv(
    io.StringIO("""user,session,list,position,item,clicked,arm,time
u1,1,9,1,a,0,x,1700000000
u1,1,9,2,b,1,x,1700000000
u1,1,10,1,c,1,x,1700000060
u1,1,10,3,a,1,x,1700000060
u1,2,9,1,b,0,x,1700009000
u2,1,9,1,c,1,y,1700000007
""")
)
ITEMS = pd.DataFrame({"item": list("abcd"), "categories": ["Drama|War", "Drama", "Comedy", "Western"]})
EXPECTED = {
    "user": [0, 0, 0, 0, 0, 1],
    "session": [0, 0, 0, 0, 1, 2],
    "list": [0, 0, 1, 1, 2, 3],
    "position": [1, 2, 1, 3, 1, 1],
    "clicked": [False, True, True, True, False, True],
    "item": [0, 1, 2, 0, 1, 2],
    "arm": list("xxxxxy"),
}
EQUIVALENT_LOGS = {
    "clean": LOG,
    "reversed": LOG[::-1],
    "reversed, without times": LOG[::-1].drop(columns="time"),
    "sessions from times": LOG[::-1].drop(columns="session"),
    "text ids in file order": LOG.assign(list=list("zzyyzz")).drop(columns="time"),
    "times outrank ids": LOG.assign(list=[7, 7, 3, 3, 1, 1], session=[5, 5, 5, 5, 4, 4]),
    "positions from 0": LOG.assign(position=LOG["position"] - 1),
    "boolean clicks": LOG.astype({"clicked": bool}),
    "empty cell for no click": LOG.assign(clicked=LOG["clicked"].replace(0, np.nan)),
    "a row for the display and one for the click": pd.concat([LOG.assign(clicked=0), LOG[LOG["clicked"] == 1]]),
    "every row twice": pd.concat([LOG, LOG]),
    "other names": LOG.rename(columns={"list": "Request ID", "clicked": "selected", "arm": "exp_group"}),
}


@pytest.mark.parametrize("name", EQUIVALENT_LOGS)
def test_equivalent_logs_give_the_same_rows(name):
    for source in (EQUIVALENT_LOGS[name], make_file(EQUIVALENT_LOGS[name])):
        log = load_impressions(source, ITEMS)
        assert log.rows.to_dict("list") == EXPECTED
        assert log.categories.toarray().tolist() == [[0, 1, 1], [0, 1, 0], [1, 0, 0]]
        assert log.has_item_ids and log.item_ids.tolist() == list("abc") and log.user_ids.tolist() == ["u1", "u2"]


def test_categories_come_from_the_log_with_or_without_item_ids():
    described = LOG.merge(ITEMS, how="left")
    for source, has_item_ids in ((described, True), (described.drop(columns="item"), False)):
        log = load_impressions(source)
        assert log.has_item_ids == has_item_ids
        assert log.categories[log.rows["item"].to_numpy()].sum(axis=1).tolist() == [2, 1, 1, 2, 1, 1]
    assert load_impressions(LOG).categories.shape == (3, 0)


@pytest.mark.parametrize(("source", "message"), [
    (LOG.assign(position=[1, 2, None, 3, 1, 1]), "'position'.*whole numbers.*'u1, 1, 10, , c"),
    (LOG.assign(position=None), "'position'.*whole numbers"),
    (LOG.assign(position=1), "two items at one position"),
    (LOG.assign(clicked=0), "no click at all"),
    (LOG.assign(clicked=0.3), "got 0.3"),
    (LOG.drop(columns="list"), "no list column"),
    (LOG.drop(columns="item"), "neither item nor categories"),
    (LOG.drop(columns=["session", "time"]), "neither session nor time"),
    (LOG.drop(columns="session").assign(time="2024-01-13"), "needs a session column"),
    (LOG.assign(item=list("uvwxyz")), "No item id"),
], ids=lambda value: value if isinstance(value, str) else "")  # fmt: skip
def test_invalid_log_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        load_impressions(source, ITEMS)


def test_dataset_holds_the_log_and_keeps_its_digest():
    ratings = pd.DataFrame({"user": "u1", "item": list("ab")})
    renamed = LOG.rename(columns={"clicked": "tapped"})
    data = load(ratings, items=ITEMS, impressions=renamed, columns={"impressions.clicked": "tapped"})
    assert data.impressions.rows.to_dict("list") == EXPECTED and data.impressions.categories.shape == (3, 3)
    assert data.digest == load(ratings, items=ITEMS).digest


def test_log_given_as_interactions_counts_only_clicked_rows():
    data = load(LOG)
    assert data.digest == load(LOG.loc[LOG["clicked"] == 1, ["user", "item", "time"]]).digest
    assert data.session_lengths.to_dict() == {1: 1, 3: 1} and not data.caveats
    assert [note.count for note in data.notes if "only the clicked rows" in note.text] == [2]


def test_normalize_category():
    names = [" Sci  Fi", "ＳＣＩ ＦＩ", "Unknown", "(no genres listed)", "#N/A", "NA"]
    assert list(map(normalize_category, names)) == ["sci fi", "sci fi", "", "", "", "na"]
