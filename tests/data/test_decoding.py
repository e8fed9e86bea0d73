"""Encodings, typed ids, nested fields and Parquet data sets give the same data as a plain table."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from explore_core import InputError, load
from explore_core.data import grids
from tests.data.saving import make_file, make_items, make_ratings, make_scores, make_workbook, make_zip

RATINGS, ITEMS, SCORES = make_ratings(), make_items(), make_scores()
VECTORS = np.random.default_rng(0).normal(size=(30, 4)).round(3)
TITLES = {
    "cp1250": "Kryminał, miłość i żal", "cp1251": "Война и мир", "cp1252": "España", "cp1253": "Κωμωδία και δράμα",
    "cp1254": "Aşk, çocuk ve savaş", "cp1255": "קומדיה ודרמה", "cp1256": "دراما وكوميديا", "cp1257": "Nuotykių šeimai",
    "cp874": "ตลกและดราม่า", "big5": "霸王別姬喜劇", "gbk": "霸王别姬", "cp932": "風の谷のナウシカ",
    "cp949": "살인의 추억", "utf-8": "Switch™", "utf-16-le": "Plain", "utf-16": "Größe",
}  # fmt: skip


def make_json_lines(records):
    return make_file("\n".join(map(json.dumps, records)), "data.jsonl")


@pytest.mark.parametrize("encoding", TITLES)
def test_encoding_is_detected_from_one_line_among_thousands(encoding):
    items = make_items(3000).assign(title=["Plain"] * 2999 + [TITLES[encoding]])
    data = load(RATINGS.assign(item=3000), items=make_file(items.to_csv(index=False).encode(encoding)))
    assert data.titles.tolist() == [TITLES[encoding]]


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_ascii_without_a_final_line_end_is_reported_as_utf8(line_end):
    data = load(make_file(line_end.join(["user,item,rating", "1,2,3", "2,9,2"])))
    assert "(utf-8)" in data.notes[0].text


DAYS = [datetime.date(2026, 1, day) for day in ITEMS["item"]]
TYPED_IDS = {
    "dates in json": (make_json_lines({"user": "u", "item": str(day)} for day in DAYS), DAYS),
    "dates in a workbook": (make_file(make_workbook(rows=pd.DataFrame({"user": "u", "item": DAYS}))), DAYS),
    "timestamps": (pd.DataFrame({"user": "u", "item": pd.to_datetime(DAYS)}), DAYS),
    "decimals": (pd.DataFrame({"user": "u", "item": [decimal.Decimal("7.000"), decimal.Decimal("80.000")]}), [7, 80]),
    "long integers in json": (make_json_lines({"user": 1, "item": i} for i in (2**70, 2**70 + 1)), [2**70, 2**70 + 1]),
    "long integers beside null": (make_json_lines({"user": 1, "item": i} for i in (2**60 + 1, None)), [2**60 + 1]),
    "numbers beside text in json": (make_json_lines({"user": 1, "item": i} for i in (7, "a")), [7, "a"]),
}


@pytest.mark.parametrize("name", TYPED_IDS)
def test_typed_ids_keep_their_spelling(name):
    source, expected = TYPED_IDS[name]
    assert load(source).items.tolist() == list(map(str, expected))


def test_ids_that_lost_digits_are_refused():
    rounded = RATINGS.assign(user=RATINGS["user"] + 1.2345678901234e18)
    for source in (make_workbook(rows=rounded), rounded):
        with pytest.raises(InputError, match="a spreadsheet has rounded"):
            load(make_file(source))


@pytest.mark.parametrize("footer", [
    "NULL,1,5\nNone,2,4\n3,nan,1\n", "Total,60,180\n\nExported by the shop\n", "Summe,60,180\nSeite,,\n",
])  # fmt: skip
def test_rows_of_no_user_are_dropped_with_a_note(footer):
    data = load(make_file(RATINGS.to_csv(index=False) + footer))
    assert data.digest == load(RATINGS).digest
    assert any(note.kind == "dropped" and footer[:4] in note.examples[0] for note in data.notes)


@pytest.mark.parametrize("batch_rows", [7, 1000])
def test_unused_json_fields_may_have_any_type(monkeypatch, batch_rows):
    monkeypatch.setattr(grids, "_JSON_BATCH_ROWS", batch_rows)
    extras = [1, "a", {"b": 1}, [1], {"b": "c"}, ["d"], None, 2.5, [{"e": 1}]]
    records = [row | {"note": extras[index // 7]} for index, row in enumerate(RATINGS.to_dict("records"))]
    records[-1]["rating"] = float(records[-1]["rating"])
    assert load(make_json_lines(records)).digest == load(RATINGS).digest


def test_nested_fields_are_found_and_can_be_named():
    source = make_json_lines(
        {"input": {"userId": user}, "output": {"recommendedItems": list(rows["item"]), "scores": list(rows["score"])}}
        for user, rows in SCORES.groupby("user")
    )
    for columns in ({}, {"scores.user": "input.userId"}):
        assert load(scores=source, items=ITEMS, columns=columns).digest == load(scores=SCORES, items=ITEMS).digest


def test_vectors_of_spark_and_recbole():
    expected = load(RATINGS, embeddings=(ITEMS["item"], VECTORS)).digest
    fields = pa.struct({"type": pa.int8(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())})
    dense = pa.table({"id": ITEMS["item"], "features": pa.array([(1, None, row) for row in VECTORS], fields)})
    recbole = pd.DataFrame({"iid:token": ITEMS["item"], "item_emb:float_seq": [" ".join(map(str, v)) for v in VECTORS]})
    for source in (dense, make_file(recbole.to_csv(sep="\t", index=False))):
        assert load(RATINGS, embeddings=source).digest == expected
    sparse = dense.set_column(1, "features", pa.array([(0, [0, 2, 5, 9], row) for row in VECTORS], fields))
    with pytest.raises(InputError, match="sparse vectors"):
        load(RATINGS, embeddings=sparse)


def test_hive_partitions_and_a_range_index(tmp_path):
    items = ITEMS.assign(categories=["Café", "Kids & Family/TV", None] * 10, year=1, month=2, day=3)
    items.to_parquet(tmp_path / "items", partition_cols=["year", "month", "day", "categories"])
    data = load(RATINGS, items=tmp_path / "items")
    assert [data.get_categories(data.items.get_loc(item)) for item in "123"] == [["Café"], ["Kids & Family/TV"], []]
    indexed = ITEMS[["categories"]].set_index(pd.RangeIndex(1, 31, name="item_id"))
    assert load(RATINGS, items=make_file(indexed.to_parquet())).digest == load(RATINGS, items=ITEMS).digest
    pq.write_table(pa.table(indexed)[1:], tmp_path / "filtered.parquet")
    with pytest.raises(InputError, match="no item column"):
        load(RATINGS, items=tmp_path / "filtered.parquet")


def test_control_character_does_not_hide_the_encoding():
    assert load(RATINGS, items=make_file(ITEMS.assign(title=["a\x01b"] + ["c"] * 29))).titles[0] == "a\x01b"


def test_formulas_without_values_are_named():
    source = make_file(make_workbook(rows=RATINGS.assign(rating="=2*2")), "a.xlsx")
    assert "formulas without saved values" in load(source).caveats[0]
    with pytest.raises(InputError, match="formulas without saved values"):
        load(scores=source, items=ITEMS)


def test_only_candidates_need_an_embedding():
    data = load(scores=SCORES, items=make_items(400), embeddings=(ITEMS["item"], VECTORS))
    assert data.caveats == () and data.embeddings.any(axis=1).sum() == 30


@pytest.mark.parametrize(("given", "message"), [
    ({"embeddings": make_file("30 3\n" + "1 0.1 0.2 0.3\n" * 30)}, "reads '30, 3, , '.*export is: item, vector"),
    ({"scores": make_file("1\t[2:0.9,3:0.8]\n2\t[4:0.9,3:0.8]\n")}, r"reads '1, \[2:0.9.*export is: user, item, score"),
    ({"scores": make_file(make_zip(**{"_delta_log/0.json": "{}", "0.parquet": SCORES.to_parquet()}))}, "Delta table"),
], ids=["word2vec", "mymedialite", "delta"])  # fmt: skip
def test_unsupported_layout_is_refused_with_the_layout_to_export(given, message):
    with pytest.raises(InputError, match=message):
        load(RATINGS, **given)


def test_a_csv_near_the_limit_of_columns():
    vectors = np.random.default_rng(0).normal(size=(2, 7000))
    source = make_file(pd.DataFrame(vectors).assign(item=["a", "b"]))
    data = load(pd.DataFrame({"user": "u", "item": ["a", "b"]}), embeddings=source)
    np.testing.assert_allclose(data.embeddings, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), atol=1e-6)
