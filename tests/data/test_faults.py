"""Faults that users of other recommender tools reported. Each test stands for its whole kind."""

import numpy as np
import pandas as pd
import pytest

from explore_core import InputError, Reranker, load, replay, scores, sessions, simulate
from explore_core.analysis.sweep import mark_non_dominated
from explore_core.models.split import split_interactions
from explore_core.reporting.exports import to_csv
from tests.helpers import load_scores, write_file


def list_rows(data):
    table = data.interactions
    return list(zip(data.users[table["user"]], data.items[table["item"]], table["rating"], strict=True))


@pytest.mark.parametrize("header", ["", "user,item,rating\n"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "::", "|", " "])
def test_two_rows_with_any_separator(tmp_path, header, separator):
    text = (header + "u1,a,4\nu2,b,2").replace(",", separator)
    assert list_rows(load(write_file(tmp_path, "r.csv", text))) == [("u1", "a", 4), ("u2", "b", 2)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-8", "utf-16"])
@pytest.mark.parametrize("padding", [0, 30_000])
def test_a_title_in_any_encoding(tmp_path, encoding, padding):
    text = "item,title,categories\n" + "".join(f"i{n},Plain,x\n" for n in range(padding)) + "a,Café Bleu,x\n"
    data = load(write_file(tmp_path, "r.csv", "u1,a,4"), items=write_file(tmp_path, "i.csv", text, encoding))
    assert data.titles.tolist() == ["Café Bleu"]


@pytest.mark.parametrize("text", ["u1,a,2,100\nu1,a,5,200\n", "u1,a,5,200\nu1,a,2,100\n"])
def test_a_repeat_keeps_the_later_rating(tmp_path, text):
    data = load(write_file(tmp_path, "r.csv", text))
    assert list_rows(data) == [("u1", "a", 5)]
    assert [(note.count, note.examples) for note in data.notes if note.kind == "merged"] == [(1, ("u1, a, 2, 100",))]


def test_a_repeat_is_never_in_both_parts():
    once = pd.DataFrame({"user": np.arange(200) // 20, "item": np.arange(200) % 20, "time": np.arange(200)})
    data = load(pd.concat([once, once.assign(time=500 - once["time"])]))
    for how in ("random", "time"):
        train, heldout = split_interactions(data, how, 0)
        assert (len(train), len(heldout), len(train.merge(heldout, on=["user", "item"]))) == (160, 40, 0)


def test_ids_stay_as_typed(tmp_path):
    items = write_file(tmp_path, "i.csv", "item,categories\n007,x\n7,y\nNA,z\n")
    data = load(scores=write_file(tmp_path, "s.csv", "user,item,score\nu,007,3\nu,7,2\nu,NA,1\n"), items=items)
    exported = to_csv(replay(data, "u", strategy="relevance")[["item"]][:3]).decode("utf-8-sig")
    assert exported.split() == ["item", "007", "7", "NA"]


def test_scores_that_match_no_item():
    with pytest.raises(InputError, match=r"'m1'.*'1'"):
        load_scores({"m1": 1, "m2": 2}, {"1": "x", "2": "y"})


def test_scores_on_any_scale():
    data = load_scores({"a": -2, "b": 0.3, "c": 0.9}, dict.fromkeys("abc", "x"), score_range=None)
    first = replay(data, "u0", strategy="relevance")[:3]
    assert first["item"].tolist() == ["c", "b", "a"]
    assert data.scores["score"].tolist() == [-2, 0.3, 0.9] * 2
    assert Reranker(dict.fromkeys("abc", "x"), strategy="relevance").rerank(scores(data, "u0")) == ["c", "b", "a"]


@pytest.mark.parametrize("own_scores", [False, True])
def test_a_user_who_has_seen_everything(own_scores):
    seen = pd.DataFrame({"user": ["all", "all", "some"], "item": ["a", "b", "a"]})
    given = pd.DataFrame({"user": ["all", "some"], "item": "b", "score": 1}) if own_scores else None
    table = sessions(load(seen, scores=given), trials=1, scale=1000).set_index("user")
    assert table.loc["all", ["steps", "reason"]].tolist() == [0, "exhausted"]
    assert table.loc["some", "steps"] == 1


def test_mmr_names_items_not_positions():
    reranker = Reranker({item: [item] for item in "abcd"}, strategy="mmr")
    assert reranker.rerank({"a": 5, "b": 4, "c": 3, "d": 2}, history=["a"], k=2) == ["b", "c"]


def test_dpp_fills_its_list():
    reranker = Reranker({"a": ["x"], "b": ["x"], "c": ["y"], "d": ["y"]}, strategy="dpp", score_range=(1, 5))
    assert reranker.rerank({"a": 5, "b": 4, "c": 3, "d": 2}, k=3) == ["a", "c", "b"]


def test_equal_points_are_both_on_the_frontier():
    x, y = np.array([(0.3, 0.5), (0.2, 0.5), (0.3, 0.5), (0.1, 0.9)]).T
    assert mark_non_dominated(x, y).tolist() == [True, False, True, True]


def test_files_that_differ_in_one_rating_give_separate_results(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"user": np.arange(60_000) // 100, "item": np.arange(60_000) * 7 % 401})
    table["rating"] = rng.integers(1, 6, len(table))
    first = load(write_file(tmp_path, "r.csv", table.to_csv(index=False)))
    table.loc[31_234, "rating"] = 1 + table["rating"][31_234] % 5
    second = load(write_file(tmp_path, "r.csv", table.to_csv(index=False)))
    assert first.digest != second.digest
    assert not simulate(first, model="mf").equals(simulate(second, model="mf"))


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize("ends_with_break", [False, True])
def test_stray_quotes_that_join_rows_are_refused(tmp_path, line_break, ends_with_break):
    """The search for joined rows is skipped only if the line breaks are too few for a cell to hold one."""
    lines = ["user,item,note", 'u1,a,"x', 'u2,b,y"', *(f"u{number},c,z" for number in range(3, 30))]
    path = write_file(tmp_path, "r.csv", (line_break.join(lines) + line_break * ends_with_break).encode())
    with pytest.raises(InputError, match="never closed"):
        load(path)
