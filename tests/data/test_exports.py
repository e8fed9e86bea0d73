"""What other recommender tools and spreadsheets write is read rightly, or a message asks."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from explore_core import InputError, load
from explore_core.data import records
from explore_core.data.loading import load_items, load_table
from tests.data.saving import make_file, make_items, make_ratings, make_scores, make_workbook, make_zip
from tests.helpers import write_file

RATED, ITEMS, SCORES = make_ratings(), make_items(), make_scores()
GENRES = ["Action", "Bath & Body", "Children's", "Sci Fi"]
CHOSEN = [[GENRES[item % 4], GENRES[(item + 1 + item // 4 % 3) % 4]][: 1 + item % 5 // 2] for item in range(30)]
SPREAD = pd.DataFrame(dict(zip(["Genre 1", "Genre 2"], names, strict=False)) for names in CHOSEN)


def make_headerless(frame, **how):
    return make_file(frame.to_csv(header=False, index=False, **how))


def load_categories(items, **more):
    data = load(RATED, items=items, **more)
    return [data.get_categories(item) for item in range(len(data.items))]


def format_categories(how, column="categories"):
    return make_file(pd.DataFrame({"item": ITEMS["item"], column: [how(names) for names in CHOSEN]}))


FLAGS = pd.DataFrame({"item": ITEMS["item"]} | {name: [int(name in names) for names in CHOSEN] for name in GENRES})
CATEGORIES = {
    "flags": make_file(FLAGS),
    "true and false": FLAGS.astype(dict.fromkeys(GENRES, bool)).assign(year=1990),
    "recbole's quoted lists": format_categories(lambda names: repr(names)[1:-1], "categories:token_seq"),
    "records": format_categories(lambda names: str([{"id": len(name), "name": name} for name in names])),
    "records in parquet": make_file(ITEMS.assign(categories=[[{"name": n} for n in c] for c in CHOSEN]).to_parquet()),
    "json lines": make_file(ITEMS.assign(categories=CHOSEN).to_json(orient="records", lines=True)),
    "ideographic commas": format_categories("、".join),
    "full-width commas": format_categories("，".join),
    "nested lists": format_categories(lambda names: str([names[:1], names[1:]])),
    "nested lists in parquet": make_file(ITEMS.assign(categories=[[c[:1], c[1:]] for c in CHOSEN]).to_parquet()),
    "one on each line": format_categories("\r\n".join),
    "lines in a workbook": make_file(make_workbook(items=ITEMS.assign(categories=list(map("\n".join, CHOSEN))))),
    "numbered columns": make_file(ITEMS[["item"]].join(SPREAD)),
    "errors": format_categories(lambda names: "|".join([*names, "#N/A", "#REF!"])),
}  # fmt: skip


@pytest.mark.parametrize("form", CATEGORIES)
def test_category_formats_give_equal_categories(form):
    assert load_categories(CATEGORIES[form]) == [sorted(names) for names in CHOSEN]


def test_only_recboles_sequences_are_split():
    text = "item_id:token\ttitle:token_seq\tcategory:token\n1\tA b\tScience Fiction\n2\tC d\tHome, Garden\n"
    assert load_items(make_file(text)).members["category"].tolist() == ["Science Fiction", "Home, Garden"]


def test_spellings_merge():
    names = ["Café", "Café", unicodedata.normalize("NFD", "Café"), "ＳＦ", "SF", "SF"] * 5
    assert load(RATED, items=ITEMS.assign(categories=names)).category_names.tolist() == ["Café", "SF"]


@pytest.mark.parametrize("separator", [", ", "/"])
@pytest.mark.parametrize("flaw", ["none", "repeats", "a semicolon"])
def test_irregular_rows_do_not_change_the_separator(flaw, separator):
    rng, names = np.random.default_rng(0), [f"Genre {letter}" for letter in "ABCDEFGHIJKLMNOPQRS"]
    items = make_items(400).assign(categories=[separator.join(rng.choice(names, 2, replace=False)) for _ in range(400)])
    if flaw == "repeats":
        items = pd.concat([items, items[:25]])
    elif flaw == "a semicolon":
        items.loc[7, "categories"] = "Genre A; Genre B"
    assert load(make_ratings(80, 400), items=make_file(items)).category_names.tolist() == names


@pytest.mark.parametrize(("cells", "message"), [
    ([f"0{1 + n % 9}-Jan-1995" for n in range(120)], "holds dates"),
    ([f"Story {n}" for n in range(120)], "120 categories, nearly all of one item"),
])  # fmt: skip
def test_dates_and_unique_values_are_not_accepted_as_categories(cells, message):
    given = {"data": make_ratings(30, 120), "items": make_items(120).assign(categories=cells)}
    with pytest.raises(InputError, match=f"(?s){message}.*items.categories=categories"):
        load(**given)
    assert message in load(**given, columns={"items.categories": "categories"}).caveats[0]


@pytest.mark.parametrize(("encoding", "title"), [
    ("utf-8", "Switch™"), ("gbk", "霸王别姬"), ("cp932", "風の谷のナウシカ、東京物語"), ("cp949", "살인의 추억"),
    ("cp1252", "Größe"),
])  # fmt: skip
def test_titles_stay_intact_and_the_notes_name_the_encoding(encoding, title):
    data = load(RATED, items=make_file(ITEMS.assign(title=title).to_csv(index=False).encode(encoding)))
    assert set(data.titles) == {title}
    assert any(f"({encoding.replace('gbk', 'gb18030')})" in note.text for note in data.notes)


class ArrowFrame:
    """What a polars frame shows of itself."""

    def __arrow_c_stream__(self, requested_schema=None):
        table = pa.table(RATED).cast(pa.schema({"user": pa.string(), "item": pa.string(), "rating": pa.int8()}))
        return table.set_column(0, "user", table["user"].cast(pa.string_view())).__arrow_c_stream__()


BY_USER = RATED.groupby("user", as_index=False).agg(list)


@pytest.mark.parametrize("source", [
    ArrowFrame(), BY_USER, make_file(BY_USER.to_parquet()), make_file(RATED.to_json(orient="records", lines=True)),
    make_file(BY_USER.to_json(orient="records", lines=True)),
    make_file(pd.concat([RATED, pd.DataFrame({"user": ["#N/A", 1], "item": [1, "#REF!"], "rating": 3})])),
], ids=["arrow", "lists", "lists in parquet", "json lines", "lists in json lines", "spreadsheet errors"])  # fmt: skip
def test_interaction_formats_give_equal_digests(source):
    assert load(source).digest == load(RATED).digest


def test_a_comma_among_semicolons_marks_decimals():
    assert load(make_file("user;item;rating\nu;a;4,626\nu;b;1,250\n")).interactions["rating"].tolist() == [4.626, 1.25]


def test_japanese_dates():
    times = load(make_file("user,item,time\nu,a,1970年1月3日\nu,b,1970年2月1日 0:01\n")).interactions["time"]
    assert times.tolist() == [2 * 86_400, 31 * 86_400 + 60]


def test_a_workbook_with_several_tables():
    clean = load(RATED, items=ITEMS).digest
    for sheets in ({"Items": ITEMS, "Ratings": RATED}, {"Sheet1": RATED, "Sheet2": ITEMS, "About": ITEMS[["item"]]}):
        book = make_file(make_workbook(**sheets), "book.xlsx")
        assert load(book).digest == load(RATED, items=book).digest == clean


@pytest.mark.parametrize("mask", [-np.inf, np.finfo(np.float32).min, np.finfo(float).min, -1e9, -9999])
def test_masked_scores_are_never_listed(mask):
    masked = pd.concat(
        [SCORES, make_scores(each=20).merge(SCORES, "left_anti", ["user", "item"])[["user", "item"]].assign(score=mask)]
    )
    assert len(masked) > len(SCORES)
    assert load(scores=make_file(masked), items=ITEMS).digest == load(scores=SCORES, items=ITEMS).digest


def test_very_low_scores_are_no_mask():
    assert len(load(scores=SCORES.assign(score=-3000 / SCORES["score"]), items=ITEMS).scores) == len(SCORES)


def test_scores_as_spark_and_implicit_write_them(tmp_path):
    clean, wide = load(scores=SCORES, items=ITEMS).digest, SCORES.groupby("user", as_index=False).agg(list)
    spark = [[{"movieId": i, "rating": s} for i, s in zip(*row, strict=True)] for row in wide[["item", "score"]].values]
    for frame in (wide, pd.DataFrame({"userId": wide["user"], "recommendations": spark})):
        assert load(scores=make_file(frame.to_parquet()), items=ITEMS).digest == clean
    parts = {f"part-0000{n}.snappy.parquet": SCORES[n::2].to_parquet(index=False) for n in (0, 1)} | {"_SUCCESS": ""}
    for name, content in parts.items():
        directory = write_file(tmp_path / "set/scores.parquet", name, content).parent
    SCORES.to_parquet(tmp_path / "by-user", partition_cols=["user"])
    for source in (directory, make_file(make_zip(**parts)), tmp_path / "by-user"):
        assert load(scores=source, items=ITEMS).digest == clean
    assert load(write_file(tmp_path / "set", "items.csv", ITEMS.to_csv()).parent).digest == clean


RANKS = SCORES.assign(rank=np.tile(np.arange(1, 16), 12))
TREC = RANKS.assign(q="Q0", run="als")[["user", "q", "item", "rank", "score", "run"]]


@pytest.mark.parametrize(("source", "column_numbers"), [
    (make_headerless(RANKS[["user", "item", "rank", "score"]]), (1, 2, 4)), (make_headerless(TREC, sep=" "), (1, 3, 5)),
])  # fmt: skip
def test_scores_among_unnamed_columns_are_asked_for(source, column_numbers):
    with pytest.raises(InputError, match=r"(?s)no header.*--columns 'scores.user=column 1'"):
        load(scores=source, items=ITEMS)
    columns = {f"scores.{role}": f"column{index}" for role, index in zip(SCORES, column_numbers, strict=True)}
    data = load(scores=source, items=ITEMS, columns=columns)
    assert data.digest == load(scores=SCORES, items=ITEMS).digest and not data.caveats


@pytest.mark.parametrize(("scores", "message"), [
    (make_headerless(RANKS[["user", "item", "rank"]]), "distances or ranks"),
    (pd.concat([SCORES.assign(model="a"), make_scores(each=30).assign(model="b")]), "2 kinds of rows"),
    (pd.concat([SCORES, SCORES.assign(score=0.1)]), "second, different score"),
    (pd.DataFrame({"user": [1], "item": [[1, 2]], "score": [[0.5]]}), "not one entry for each item"),
    (SCORES.assign(score=np.inf), "not a usable number"),
], ids=lambda value: value if isinstance(value, str) else "")  # fmt: skip
def test_invalid_scores_are_refused(scores, message):
    with pytest.raises(InputError, match=message):
        load(scores=scores, items=ITEMS)


@pytest.mark.parametrize(("data", "items", "message"), [
    (make_file(BY_USER[["user", "item"]]), None, "holds lists"),
    (make_file("0 4 11 29\n1 16 18 23 24 30\n2 8 9\n"), None, "lists a user's items"),
    (make_file("0,4,11,29,7\n1,16,18,23,24,30\n2,8,9\n"), None, "no header that names its user"),
    (make_headerless(RATED.assign(item="2024-01-02")), None, "no header that names its user"),
    (RATED.assign(item="4.00638E+12"), None, "a spreadsheet has rounded"),
    (RATED.assign(item=RATED["item"] * 1e17), None, "too long to be exact"),
    (RATED, ITEMS.assign(item=[f"{item:02}" for item in ITEMS["item"]]), "9 item ids.*leading zeros.*'1'.*'01'"),
    (RATED.assign(user=[f"{n % 5}{'.0' * (n % 2)}" for n in range(len(RATED))]), None, "two ways: '0' and '0.0'"),
    (RATED.assign(user=["a b", "a\xa0b"] * 30), None, r"two ways: 'a b' and 'a\\xa0b'"),
    (RATED.assign(user=["\xe9", "e\u0301"] * 30), None, r"two ways: '\\xe9' and 'e\\u0301'"),
    (RATED.replace({"item": {1: "\xe9"}}), ITEMS.replace({"item": {1: "e\u0301"}}), "1 item ids.*Unicode form"),
    (RATED, ITEMS[:3], "Only 3 of the 30 item ids"),
], ids=lambda value: value if isinstance(value, str) else "")  # fmt: skip
def test_invalid_ids_are_refused(data, items, message):
    with pytest.raises(InputError, match=message):
        load(data, items=items)


def test_ids_that_only_look_alike_stay_distinct():
    users = ["7", "007", "7.00", "v7", "v7.0", "V7", "\uff17", "e", "\xe9", "\xe8"]
    assert sorted(load(RATED.assign(user=users * 6)).users) == sorted(users)


@pytest.mark.parametrize("stray", [10, 6, -99, -1])
def test_one_outlier_does_not_set_the_rating_scale(sample, stray):
    rows = sample.interactions[:5000][["user", "item", "rating"]].copy()
    rows.loc[77, "rating"] = stray
    with pytest.raises(InputError, match=f"(?s)but {stray} lies apart.*--liked-from"):
        load(rows)
    data = load(rows, liked_from="3.5")
    assert data.interactions["liked"].sum() == (rows["rating"] >= 3.5).sum()
    assert stray == 6 or "lies apart" in data.caveats[0]


def test_minus_one_for_not_rated():
    with pytest.raises(InputError, match="-1 lies apart"):
        load(RATED.assign(rating=[-1, 1, 6, 8, 10, 7] * 10))
    assert load(RATED.assign(rating=[-1, 0, 1] * 20)).interactions["liked"].sum() == 20


def test_only_high_ratings_are_all_liked_with_a_caveat():
    data = load(RATED[RATED["rating"] >= 4])
    assert data.interactions["liked"].all() and "100% of them" in data.caveats[0]


@pytest.mark.parametrize("rated_log", [True, False])
@pytest.mark.parametrize("column", [{"rating": [4, 5] * 6}, {"label": 1}])
def test_a_held_out_file_of_only_likes(column, rated_log):
    heldout = RATED[:12][["user", "item"]].assign(**column)
    log = RATED.assign(item=RATED["item"] % 30 + 1).iloc[:, : 2 + rated_log]
    assert load(log, heldout=heldout).heldout["liked"].tolist() == [True] * 12
    if "rating" in column:
        assert load(log, heldout=heldout, liked_from=5).heldout["liked"].sum() == 6


def test_heldout_subset_of_the_log_tolerates_one_extra_row():
    heldout = RATED[::3]
    data = load(RATED, heldout=pd.concat([heldout, pd.DataFrame({"user": [1], "item": [2], "rating": [5]})]))
    assert data.interactions.equals(load(RATED, heldout=heldout).interactions) and len(data.heldout) == 21


def test_notes_show_dropped_rows_as_the_file_has_them():
    scores = make_file("user,item,score\n1,2,0.10\n1,1,0.50\n", "scores.csv")
    heldout = make_file("user,item,rating\nnew,2,4\n1,2,5\n", "heldout.csv")
    data = load(RATED, scores=scores, heldout=heldout, best_score="lowest")
    examples = {note.text.split(":")[0]: note.examples for note in data.notes if note.kind == "dropped"}
    assert (examples["scores.csv"], examples["heldout.csv"]) == (("1, 1, 0.50",), ("new, 2, 4",))
    assert all(
        frame.index.equals(pd.RangeIndex(len(frame))) for frame in (data.interactions, data.scores, data.heldout)
    )


def test_heldout_without_a_remaining_like_is_refused():
    with pytest.raises(InputError, match="No liked held-out row is left"):
        load(RATED, heldout=pd.DataFrame({"user": [1, 1, 1], "item": [1, 2, 3], "rating": [5, 1, 2]}))


def load_lengths(text, length=None):
    return records.read_session_lengths(load_table(make_file(text), "lengths"), length).to_dict()


def test_session_lengths_as_counts_or_beside_ids():
    assert load_lengths("length,session_count\n1,1500\n2,40\n") == {1: 1500, 2: 40}
    assert load_lengths("session_id,items_viewed\n1,3\n2,3\n3,7\n") == {3: 2, 7: 1}
    with pytest.raises(InputError, match="if another counts the sessions"):
        load_lengths("length,Anzahl\n1,1500\n2,40\n3,7\n")
    with pytest.raises(InputError, match="no value twice"):
        load_lengths("session_id,depth\n1,3\n2,3\n3,7\n", length="session_id")


@pytest.mark.parametrize(("text", "message"), [
    ("session_id\n1\n2\n3\n", "no length column"),
    ("length,sessions\n1,\n2,\n", "'sessions'.*is empty"),
    ("length,sessions\nn/a,5200\n2,40\n3,7\n", "'n/a, 5200' lacks its length"),
])  # fmt: skip
def test_session_lengths_that_would_give_a_wrong_fit(text, message):
    with pytest.raises(InputError, match=message):
        load_lengths(text)
