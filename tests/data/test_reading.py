"""Files as people save them give the clean file's data, or a message that names the cause."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explore_core import InputError, load, simulate
from explore_core.data import limits, pairs
from explore_core.data.templates import TEMPLATES
from explore_core.models.split import split_interactions
from tests.data.saving import make_file, make_workbook, make_zip
from tests.helpers import write_file

CLEAN = "user,item,rating,time\nu1,a,4.5,2024-01-13\nu1,b,2,2024-02-01\nu2,a,3.5,2024-03-02\nu2,c,1,2023-12-30\n"
FRAME = pd.read_csv(io.StringIO(CLEAN))
ITEMS = "item,categories,title\na,Drama|Sci Fi,A\nb,Drama,B\nc,War,C\n"


def format_dates(pattern):
    return FRAME.assign(time=pd.to_datetime(FRAME["time"]).dt.strftime(pattern)).to_csv(index=False)


SAME = {
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "decimal commas": FRAME.to_csv(sep=";", decimal=",", index=False),
    "quoted decimal commas": FRAME.to_csv(decimal=",", index=False),
    "title rows": "Ratings export\nMade on 2 May, by the shop\n\n" + CLEAN,
    "padded title": "Ratings,,,\n,,,\n" + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\nu", "\n\n,,,\n  \nu") + "\n\n",
    "footer": CLEAN + "4 rows\n",
    "index column": FRAME.to_csv(),
    "index, no header": FRAME.to_csv(header=False),
    "r's row numbers": FRAME.to_csv(index_label=False),
    "no header": FRAME.to_csv(header=False, index=False),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": FRAME.to_csv(quoting=1, index=False),
    "other names and order": FRAME.set_axis([" User ID", "MOVIE_id", "Stars", "Created At"], axis=1)
    .iloc[::-1, ::-1].to_csv(),
    "joined files": CLEAN + CLEAN,
    "day first": format_dates("%d/%m/%Y"),
    "month first": format_dates("%m/%d/%y 12:00 AM"),
    "dotted": format_dates("%d.%m.%Y %H:%M"),
    "month names": format_dates("%b %d, %Y"),
    "zones": format_dates("%Y-%m-%dT01:00:00+01:00"),
    "parquet": FRAME.assign(time=pd.to_datetime(FRAME["time"]).dt.date).to_parquet(),
    "xlsx": make_workbook(notes=pd.DataFrame({"About": ["An export"]}),
                     rows=FRAME.assign(time=pd.to_datetime(FRAME["time"]))),
    "zip": make_zip(**{"x/any.tsv": CLEAN.replace(",", "\t"), "__MACOSX/._any.tsv": "junk", "README": "Hello"}),
    "zipped xlsx": make_zip(**{"any.xlsx": make_workbook(rows=FRAME)}),
    "full-width digits": CLEAN.replace("4.5", "４．５"),
    "json lines with old mac lines": FRAME.to_json(orient="records", lines=True).replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
}  # fmt: skip


@pytest.mark.parametrize("variant", SAME)
def test_dialect_gives_the_same_interactions(variant):
    assert load(make_file(SAME[variant])).digest == load(make_file(CLEAN)).digest


def test_dataframes_and_directories_give_the_same_digest(tmp_path):
    clean = load(make_file(CLEAN), items=make_file(ITEMS)).digest
    items = pd.DataFrame(
        {"title": list("ABC"), "genres": [["Drama", "Sci Fi"], ["Drama"], ["War"]]}, pd.Index(list("abc"), name="id")
    )
    assert load(FRAME.astype({"user": "category"}), items=items).digest == clean
    assert load(FRAME, items=make_file(items.to_parquet())).digest == clean
    write_file(tmp_path, "Items.CSV", ITEMS)
    assert load(write_file(tmp_path, "ratings.csv", CLEAN).parent).digest == clean


@pytest.mark.parametrize("text", [
    'item,categories,title\na,"Drama, Sci Fi",A\nb,Drama,B\nc,War,C\n',
    "item,categories,title\na,Drama; Sci Fi,A\nb,Drama,B\nc,War,C\n",
    'item;genres;name\na;["Drama", "Sci Fi"];A\nb;["Drama"];B\nc;["War"];C\n',
    "item\tgenres\tname\na\t['Drama' 'Sci Fi']\tA\nb\t['Drama']\tB\nc\t{War}\tC\n",
    "item,category,title\na,Drama,A\na,Sci Fi,A\nb,Drama,B\nb,drama,\nc,War,C\n",
    "a::A::Drama|Sci Fi\nb::B::Drama|(no genres listed)\nc::C::War\n",
])  # fmt: skip
def test_dialect_gives_the_same_categories(text):
    assert load(FRAME, items=make_file(text)).digest == load(FRAME, items=make_file(ITEMS)).digest


def test_short_rows_keep_their_order():
    data = load(FRAME, items=make_file("Films\n\nitem,title,categories\n\nc,C\na,A,x\n\nb,B,y\n"))
    assert data.items.tolist() == ["c", "a", "b"]


def test_a_title_may_hold_separators_quotes_and_line_breaks():
    titles = ['One, "two"', "Two\nlines, here", "a::b|c;d\nyes, no, maybe"]
    items = pd.DataFrame({"item": list("abc"), "title": titles, "categories": "x"})
    assert load(FRAME, items=make_file(items.to_csv(index=False))).titles.tolist() == titles


@pytest.mark.parametrize(("content", "message"), [
    ("", "is empty"),
    ("user,item,rating\n", "no complete row"),
    ("just words\n", "only one column"),
    ("who,what,stars\nu1,a,4\n", "(?s)no user column.*who: u1.*what: a"),
    ("user,item,rating,rating\nu1,a,4,5\n", "two columns named"),
    (CLEAN.replace("4.5", "five"), "'rating'.*'five'"),
    (CLEAN.replace("4.5", "inf"), "inf"),
    (CLEAN.replace("4.5", "4,5"), "more cells"),
    ("user\titem\trating\nu\ta\t1,234\n", "'1,234' may mark decimals or thousands"),
    (CLEAN.replace("u1,b", 'u1,"b'), "quote"),
    (CLEAN.replace("u1,b", 'u1,"b').replace("u2,c", 'u2,c"'), "quote"),
    ("user,item,time\nu,a,01/02/2024\nu,b,02/01/2024\n", "'01/02/2024' may be day first or month first"),
    ("user,item,time\nu,a,13/02/2024\nu,b,02/13/2024\n", "mixes day-first"),
    (CLEAN.replace("2024-01-13", "soon"), "'soon'"),
    ('[{"user": 1, "item": 2}]', "JSON"),
    ('// export\n{"user": 1, "item": 2}\n{"user": 2, "item": 3}\n', "above its JSON"),
    (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", "not a table"),
    (FRAME.to_parquet()[:-20], "damaged"),
    (make_zip(a=CLEAN)[:-20], "damaged"),
    (make_zip(a=CLEAN, b=CLEAN), "one table"),
    (make_workbook(one=FRAME, two=FRAME), "several sheets"),
], ids=lambda value: value[:24] if isinstance(value, str) else "bytes")  # fmt: skip
def test_a_message_names_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        load(make_file(content))


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(
            [*',,,;\t\n\n\n"|. -[]', "::", "user", "item", "rating", "time", "genres", "1", "2", "a", "é", "1/2/24"]
        )
    )
)
def test_any_text_is_read_or_refused(pieces):
    for arguments in ({"data": make_file("".join(pieces))}, {"data": FRAME, "items": make_file("".join(pieces))}):
        try:
            assert len(load(**arguments).interactions)
        except InputError as error:
            assert "data.csv" in str(error)


def test_columns_can_be_named():
    text = "who,what,note\n" + FRAME.iloc[:, :3].to_csv(header=False, index=False)
    data = load(make_file(text), columns={"user": "who", "item": "What", "interactions.rating": "note"})
    assert data.digest == load(FRAME.iloc[:, :3]).digest
    assert "rating" not in load(FRAME, columns={"rating": ""}).interactions
    with pytest.raises(InputError, match="no column 'stars'"):
        load(FRAME, columns={"rating": "stars"})


@pytest.mark.parametrize(("ratings", "liked"), [
    ([1, 3, 3.5, 5], [0, 0, 1, 1]), ([-10, 2, 3, 10], [0, 0, 1, 1]), ([0, 1, 0, 1], [0, 1, 0, 1]), ([3] * 4, [1] * 4),
    (["0", "1,200.5", "2,000", "1,300"], [0, 0, 1, 1]), (["0", "1.200,5", "2.000", "1.300"], [0, 0, 1, 1]),
])  # fmt: skip
def test_any_rating_scale(ratings, liked):
    assert load(FRAME.assign(rating=ratings)).interactions["liked"].tolist() == liked


def test_play_counts_are_not_ratings():
    data = load(FRAME[["user", "item"]].assign(**{"Play count": [1, 5000, 0, 3]}))
    assert data.interactions["liked"].tolist() == [True] * 3
    assert data.rating_range is None and not data.caveats


def test_counts_and_outliers_are_not_taken_for_ratings():
    plays = "".join(f"u{n % 7}\ts{n}\t{1 + 5000 // (n + 1)}\n" for n in range(200))
    with pytest.raises(InputError, match="counts of clicks or plays"):
        load(make_file(plays))
    assert load(make_file(plays), columns={"count": "column 3"}).interactions["liked"].all()
    assert load(make_file(plays), liked_from=3000).interactions["liked"].sum() == 1
    with pytest.raises(InputError, match="from 1 to 99"):
        load(pd.DataFrame({"user": "u", "item": range(101), "rating": [1, 2, 3, 4, 5] * 20 + [99]}))


def test_without_categories_only_coverage_is_off(small):
    data = load(small.interactions[["user", "item"]])
    assert simulate(data).loc["div_d", "mean"] > 1 and "div_c" not in simulate(data).index
    for setting in ({"strategy": "explore-c"}, {"diversity": "coverage"}):
        with pytest.raises(InputError, match="needs item categories"):
            simulate(data, **setting)


def test_the_split_by_time_holds_out_the_latest_fifth(small):
    train, heldout = split_interactions(small, "time", 0)
    assert (train.groupby("user")["time"].max() <= heldout.groupby("user")["time"].min()).all()
    assert (heldout.groupby("user").size() == (small.interactions.groupby("user").size() / 5).round()).all()


def test_the_templates_load_and_own_scores_need_a_held_out_file_for_recall():
    given = {kind: make_file(text) for kind, text in TEMPLATES.items()}
    data, heldout = given.pop("interactions"), given.pop("heldout")
    assert "recall" not in simulate(load(data, **given)).index
    assert simulate(load(data, heldout=heldout, **given), strategy="relevance", k=1)["mean"]["recall_first"] == 1


def test_no_pair_is_both_trained_on_and_held_out():
    whole_log = load(FRAME, heldout=FRAME[:1])
    assert (len(whole_log.interactions), len(whole_log.heldout)) == (3, 1)
    overlap = load(FRAME[1:], heldout=FRAME[:2])
    assert (len(overlap.interactions), len(overlap.heldout)) == (3, 1)


@pytest.mark.parametrize(("limit", "content"), [
    ("MAX_FILE_BYTES", CLEAN), ("MAX_UNPACKED_BYTES", make_zip(a=CLEAN)),
    ("MAX_UNPACKED_BYTES", gzip.compress(CLEAN.encode())),
    ("MAX_UNPACKED_BYTES", make_workbook(a=FRAME)), ("MAX_UNPACKED_BYTES", FRAME.to_parquet()), ("MAX_ROWS", CLEAN),
    ("MAX_ROWS", FRAME.to_parquet()), ("MAX_CATEGORIES", CLEAN),
], ids=lambda value: value[:6] if isinstance(value, str) else "bytes")  # fmt: skip
def test_exceeded_limit_is_refused(monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="the limit is 2"):
        load(make_file(content), items=pd.read_csv(io.StringIO(ITEMS)) if limit == "MAX_CATEGORIES" else None)


def test_the_bundled_and_synthetic_data(sample):
    assert (len(sample.users), len(sample.items), len(sample.interactions)) == (671, 3496, 90_072)
    assert np.bincount(sample.interactions["item"]).min() == 5
    first, second = load("synthetic:50"), load("synthetic:50")
    assert first.digest == second.digest and len(first.users) == 50 and "Science" in first.category_names


@pytest.mark.parametrize("largest", [5, 2**61])
def test_rows_are_ordered_stably_however_large_their_keys(largest):
    keys = np.random.default_rng(0).choice([0, 3, largest], 100)
    assert pairs.argsort_keys(keys).tolist() == sorted(range(100), key=keys.__getitem__)
