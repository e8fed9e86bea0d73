"""Every guess is said, and can be replaced."""

import itertools

import pandas as pd
import pytest

from explore_core import InputError, load
from explore_core.data.loading import open_bundle, preview_table
from explore_core.data.templates import TEMPLATES
from tests.data.saving import make_file, make_items, make_ratings, make_workbook
from tests.helpers import write_file

RATED, ITEMS = make_ratings(), make_items()
BODY = RATED.to_csv(header=False, index=False)


def test_digests_that_stored_links_and_choices_hold(sample):
    tables = {kind: make_file(TEMPLATES[kind]) for kind in ("items", "scores", "heldout")}
    assert sample.digest == "f295fed1ae8f298a" and load("synthetic").digest == "d3f77059830503e2"
    assert load(make_file(TEMPLATES["interactions"]), **tables).digest == "f701efef60b5ee97"


def test_the_digest_ignores_the_names_and_order_of_columns():
    timed = RATED.assign(time=range(60))
    clean = load(timed).digest
    for role, order in zip(itertools.cycle(timed), itertools.permutations(timed)):
        renamed = make_file(timed[list(order)].rename(columns={role: "odd"}), f"{role}.txt")
        assert load(renamed, columns={role: "odd"}).digest == clean


def test_plain_data_has_no_caveat(sample, small):
    assert sample.caveats == small.caveats == load(make_file(RATED), items=make_file(ITEMS)).caveats == ()


@pytest.mark.parametrize(("given", "caveat", "remedy"), [
    ({"data": make_file(BODY)}, "order of its columns was guessed: user, item, rating",
     {"user": "column1", "item": "column2", "rating": "column3"}),
    ({"data": make_file(RATED.rename(columns={"rating": "評価"}))}, "'評価' of data.csv may hold ratings",
     {"rating": "評価"}),
    ({"data": RATED[["user", "item"]]}, "No ratings were found", {"rating": ""}),
    ({"data": RATED, "items": ITEMS.rename(columns={"categories": "Art"})}, "No item has a category",
     {"categories": "Art"}),
])  # fmt: skip
def test_guess_is_a_caveat_until_overridden(given, caveat, remedy):
    (said,) = load(**given).caveats
    assert caveat in said and load(**given, columns=remedy).caveats == ()


@pytest.mark.parametrize("header", ["buyer_md5,ean13,nps", "Kunde,Artikel,Note"])
def test_a_header_of_unknown_names_is_not_data(header):
    source = make_file(f"{header}\n{BODY}")
    with pytest.raises(InputError, match=f"(?s)no user column.*{header[:5]}"):
        load(source)
    assert tuple(preview_table(source, "interactions").samples) == tuple(header.split(","))
    assert load(source, columns=dict(zip(RATED, header.split(","), strict=True))).digest == load(RATED).digest


def test_a_header_above_words():
    rows = "".join(f"{user},{item}\n" for user in ("anna", "ben", "cem", "dora") for item in "abcdef")
    with pytest.raises(InputError, match=r"(?s)Kunde: anna.*Artikel: a, b.*--header interactions=0"):
        load(make_file("Kunde,Artikel\n" + rows))
    assert len(load(make_file("Kunde,Artikel\n" + rows), header={"interactions": "0"}).interactions) == 25
    assert len(load(make_file(rows)).interactions) == 24


@pytest.mark.parametrize(("content", "row"), [
    ("Export\n\n1,2,3\n" + BODY, 3), ("1,2,3\r\n" + BODY, 1),
    (make_workbook(rows=RATED.set_axis([1, 2, 3], axis=1)), 3),
], ids=["title", "first", "workbook"])  # fmt: skip
def test_the_header_row_is_numbered_as_in_the_file(content, row):
    columns = {"user": "1", "item": "2", "rating": "3"}
    assert load(make_file(content), header=str(row), columns=columns).digest == load(RATED).digest
    assert preview_table(make_file(content), "interactions", header=row).header == row


def test_an_encoding_for_one_table():
    items = make_file(ITEMS.assign(title="Война и мир").to_csv().encode("cp1251"))
    data = load(make_file(RATED.to_csv().encode("utf-16")), items=items, encoding={"items": "Windows-1251"})
    assert data.titles[0] == "Война и мир"
    assert "not text in utf-8" in preview_table(items, "items", encoding="utf8").error


@pytest.mark.parametrize(
    ("separator", "names"), [(" > ", ["a", "b|c"]), ("none", ["a > b|c"]), (" ", [">", "a", "b|c"])]
)
def test_a_stated_separator(separator, names):
    data = load(RATED, items=ITEMS.assign(categories="a > b|c"), category_separator=separator)
    assert data.category_names.tolist() == names


@pytest.mark.parametrize(("given", "message"), [
    ({"header": "first"}, "whole number"), ({"header": 900}, "Row 900"), ({"header": {"films": 1}}, "Unknown table"),
    ({"encoding": "zip"}, "Unknown encoding"), ({"encoding": 8}, "Unknown encoding"), ({"liked_from": "nan"}, "number"),
    ({"liked_from": 6}, "none is liked"), ({"liked_from": 3, "columns": {"rating": ""}}, "only to ratings"),
    ({"category_separator": 1}, "must be text"), ({"columns": "user"}, "must map"), ({"items": 7}, "got int"),
])  # fmt: skip
def test_invalid_override_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        load(make_file(RATED), **given)


def test_arguments_include_every_override(tmp_path):
    path = write_file(tmp_path, "r.csv", BODY)
    data = load(path, header=0, encoding={"interactions": "UTF8"}, category_separator="/", liked_from="3")
    flags = "--header 0 --encoding interactions=utf-8 --category-separator / --liked-from 3.0"
    assert data.arguments == ("--data", str(path), *flags.split())


def test_a_preview_of_each_table_in_a_refused_upload():
    book = make_file(
        make_workbook(ratings=RATED.assign(rating="good"), items=pd.DataFrame({"sku": [1], "Art": "x"})), "a.xlsx"
    )
    with pytest.raises(InputError, match="not a number"):
        load(book)
    sources = open_bundle(book).sources
    assert preview_table(sources["items"], "items", columns={"categories": "art"}).roles == {
        "item": "sku",
        "categories": "Art",
    }
    assert preview_table(sources["interactions"], "interactions", columns={"rating": ""}).roles == {
        "user": "user",
        "item": "item",
    }
