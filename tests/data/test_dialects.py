"""Any table written in any supported dialect reads back equal, or is refused. The seed is fixed in conftest.py."""

import csv
import gzip

import pandas as pd
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from explore_core import InputError, load
from explore_core.data.loading import load_impressions
from tests.data.saving import make_file, make_workbook, make_zip

PLAIN = st.from_regex(r"[a-c0-9]{1,4}", fullmatch=True)
WILD = st.text("ab01 ,;|:\"'.-\té™語", min_size=1, max_size=6).map(str.strip).filter(bool)
RATINGS = st.sampled_from([0.5, 1, 2.25, 3, 4.626, 5])


@st.composite
def dialects(draw):
    """A function from a table to a file."""
    form = draw(st.sampled_from(["text"] * 6 + ["parquet", "json lines", "xlsx"]))
    separator = draw(st.sampled_from(",;\t| "))
    how = {
        "sep": separator,
        "decimal": draw(st.sampled_from(".,")),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n", "\r"])),
        "index": draw(st.booleans()),
    }
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    above = draw(st.sampled_from(["", "", "\n", "An export\n\n"])).replace("\n", how["lineterminator"])
    pack = draw(st.sampled_from([bytes, gzip.compress, lambda content: make_zip(table=content)]))
    spell, backwards = draw(st.sampled_from([str, str.upper, str.title])), draw(st.booleans())

    def save_table(table):
        table = table.rename(columns=spell).iloc[:, :: -1 if backwards else 1]
        if form == "text":
            return make_file(pack((above + table.to_csv(**how)).encode(encoding)))
        if form == "json lines":
            return make_file(pack(table.to_json(orient="records", lines=True).encode()))
        return make_file(pack(table.to_parquet() if form == "parquet" else make_workbook(rows=table)))

    return save_table


def load_or_refuse(plain, **sources):
    """A refusal is allowed, but not of a table whose text is plain."""
    try:
        return load(**sources)
    except InputError as error:
        event("refused")
        assert not plain or "decimals or thousands" in str(error)
        return None


@settings(max_examples=60)
@given(st.data(), st.booleans(), dialects())
def test_interactions_read_back(data, plain, save_table):
    ids = PLAIN if plain else WILD
    rated = data.draw(st.dictionaries(st.tuples(ids, ids), RATINGS, min_size=1, max_size=8))
    table = pd.DataFrame([(*pair, rating) for pair, rating in rated.items()], columns=["user", "item", "rating"])
    if found := load_or_refuse(plain, data=save_table(table)):
        rows = found.interactions
        pairs = zip(found.users[rows["user"]], found.items[rows["item"]], strict=True)
        assert dict(zip(pairs, rows["rating"], strict=True)) == rated


@settings(max_examples=60)
@given(st.data(), st.booleans(), dialects())
def test_items_read_back(data, plain, save_table):
    names = st.lists(st.sampled_from(["Drama", "Sci Fi", "Café", "戦争"]), min_size=1, unique=True).map(sorted)
    items = data.draw(st.dictionaries(PLAIN, st.tuples(PLAIN if plain else WILD, names), min_size=1, max_size=6))
    mark = data.draw(st.sampled_from(["|", "; ", ", ", "\n"]))
    rows = [(item, title, mark.join(names)) for item, (title, names) in items.items()]
    log = pd.DataFrame({"user": "u", "item": list(items)})
    if found := load_or_refuse(
        plain, data=log, items=save_table(pd.DataFrame(rows, columns=["item", "title", "categories"]))
    ):
        assert {
            item: (found.titles[index], found.get_categories(index)) for index, item in enumerate(found.items)
        } == items


@given(st.data(), dialects())
def test_impressions_read_back(data, save_table):
    keys = st.tuples(st.sampled_from("ab"), st.integers(8, 11), st.integers(8, 11), st.integers(2, 4))
    slots = data.draw(st.dictionaries(keys, st.tuples(PLAIN, st.integers(0, 1)), max_size=10))
    slots["a", 9, 9, 1] = ("x", 1)
    expected = pd.DataFrame(
        [(*key, *value) for key, value in sorted(slots.items())],
        columns=["user", "session", "list", "position", "item", "clicked"],
    )
    rows = load_impressions(save_table(expected.take(data.draw(st.permutations(range(len(expected))))))).rows
    for depth, role in enumerate(["user", "session", "list"], 1):
        expected[f"{role} code"] = expected.groupby(list(expected)[:depth]).ngroup()
        assert rows[role].tolist() == expected[f"{role} code"].tolist()
    assert rows["item"].tolist() == pd.factorize(expected["item"], sort=True)[0].tolist()
    assert rows[["position", "clicked"]].astype(int).equals(expected[["position", "clicked"]])


@given(st.data(), dialects())
def test_nested_and_spread_categories_read_back(data, save_table):
    names = st.lists(st.sampled_from(["Drama", "Sci Fi", "Café", "戦争"]), min_size=2, max_size=3, unique=True)
    items = data.draw(st.dictionaries(PLAIN, names.map(sorted), min_size=2, max_size=6))
    spread = pd.DataFrame(dict(enumerate(row)) for row in items.values()).add_prefix("genre ")
    nested = pd.DataFrame({"genres": [str([row[:1], row[1:]]) for row in items.values()]})
    table = data.draw(st.sampled_from([spread, nested])).assign(item=list(items))
    actual = load(pd.DataFrame({"user": "u", "item": list(items)}), items=save_table(table))
    assert {item: actual.get_categories(index) for index, item in enumerate(actual.items)} == items


@pytest.mark.parametrize(
    "text",
    [
        'An export\n\n"genre 0" "genre 1" item\nDrama "Sci Fi" a\nDrama War b\n',
        "Catalogue,March\nitem,Drama,Sci Fi,War\na,1,1,0\nb,1,0,1\n",
    ],
)
def test_title_of_several_cells_above_a_header_with_one_known_name_is_skipped(text):
    items = make_file(text)
    assert load(pd.DataFrame({"user": "u", "item": ["a", "b"]}), items=items).get_categories(0) == ["Drama", "Sci Fi"]
