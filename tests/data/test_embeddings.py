"""Item vectors from every source are the same unit rows."""

import numpy as np
import pandas as pd
import pytest

from explore_core import InputError, load
from explore_core.data.loading import load_embeddings
from explore_core.data.normalization import build_vectors
from tests.data.saving import capture_bytes, make_file, make_items, make_ratings, make_scores
from tests.helpers import write_file

IDS = np.random.default_rng(0).permutation(30) + 1
ARRAY = np.random.default_rng(1).normal(size=(30, 12)).astype(np.float32)
INDEXED = pd.DataFrame(ARRAY, IDS)
WIDE = INDEXED.add_prefix("e").rename_axis("item_id").reset_index()
LETTERED = WIDE.set_axis(["id", *"abcdefghijkl"], axis=1).to_csv(index=False)
PACKED = pd.DataFrame({"id": IDS, "title": "A film", "values": list(ARRAY.astype(float))})
RECORDS = np.array(list(zip(IDS, ARRAY, strict=True)), [("id", "U4"), ("vector", "f8", 12)])
SOURCES = {
    "pair": (IDS, np.asfortranarray(ARRAY)),
    "dict": {str(item): row.tolist() for item, row in zip(IDS, ARRAY, strict=True)},
    "series": pd.Series(list(ARRAY), IDS),
    "indexed frame": INDEXED,
    "wide frame with a year, in another order": WIDE.assign(year=1999).iloc[:, ::-1],
    "npz": make_file(capture_bytes(np.savez_compressed, ids=IDS.astype(bytes), vectors=ARRAY), "e.npz"),
    "structured npy": make_file(capture_bytes(np.save, RECORDS), "e.npy"),
    "wide parquet": make_file(WIDE.to_parquet()),
    "indexed parquet": make_file(INDEXED.rename(columns=str).to_parquet()),
    "list parquet": make_file(PACKED.to_parquet()),
    "wide csv": make_file(WIDE),
    "indexed csv": make_file(INDEXED.to_csv()),
    "european csv": make_file(WIDE.to_csv(sep=";", decimal=",")),
    "lettered columns after row numbers": make_file(WIDE.set_axis(["id", *"abcdefghijkl"], axis=1).to_csv()),
    "typographic minus signs": make_file(LETTERED.replace(",-", ",−")),
    "no header": make_file(INDEXED.to_csv(header=False, sep=" ")),
    "lists in csv": make_file(PACKED.assign(values=ARRAY.tolist())),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_equal_unit_rows(source):
    data = load(scores=make_scores(), embeddings=SOURCES[source])
    rows = INDEXED.loc[data.items.astype(int)].to_numpy()
    np.testing.assert_allclose(data.embeddings, rows / np.linalg.norm(rows, axis=1, keepdims=True), atol=1e-6)
    assert data.embeddings.dtype == np.float32 and data.embeddings.flags.c_contiguous
    assert (data.features, data.caveats) == ("embeddings", ())
    assert data.digest == load(scores=make_scores(), embeddings=(IDS, ARRAY)).digest


def test_embeddings_affect_the_digest_and_load_from_a_directory(tmp_path):
    write_file(tmp_path / "set", "ratings.csv", make_ratings().to_csv())
    directory = write_file(tmp_path / "set", "embeddings.npy", capture_bytes(np.save, RECORDS)).parent
    digests = [load(make_ratings(), embeddings=given).digest for given in ((IDS, ARRAY), (IDS[::-1], ARRAY), None)]
    assert load(directory).digest == digests[0] and len(set(digests)) == 3


@pytest.mark.parametrize("index", [True, False])
def test_rows_without_ids_follow_the_items_table(index):
    items = make_file(pd.DataFrame({"item": IDS}).to_csv(index=index))
    data = load(make_ratings(), items=items, embeddings=make_file(capture_bytes(np.save, ARRAY), "e.npy"))
    assert np.array_equal(data.embeddings, build_vectors((IDS, ARRAY)).rows)
    assert "order of the items table" in data.caveats[0]


def test_item_without_an_embedding_has_a_zero_row():
    data = load(make_ratings(), embeddings=PACKED.assign(values=[None, *ARRAY[1:]])[:25])
    assert set(data.items[~data.embeddings.any(axis=1)].astype(int)) == {IDS[0], *IDS[25:]}
    assert data.caveats == ("20% of the items lack an embedding, so they are unlike every other.",)


@pytest.mark.parametrize(("source", "message"), [
    (ARRAY, "no ids"),
    (pd.DataFrame(ARRAY), "no item column"),
    (make_file(WIDE.rename(columns={"item_id": "key"}).to_csv()), "no item column"),  # nor the row numbers before it
    (WIDE.rename(columns={"item_id": "key"}).sample(frac=1, random_state=0), "no item column"),
    (make_file(INDEXED.to_csv(header=False, index=False)), "no ids"),
    (make_file(capture_bytes(np.savez, ids=IDS.astype(object), vectors=ARRAY), "e.npz"), "pickled"),
    (make_file(capture_bytes(np.savez, users=ARRAY, items=ARRAY), "e.npz"), "one matrix"),
    (make_file(capture_bytes(np.save, RECORDS)[:-9], "e.npy"), "damaged"),
    ((IDS[:10], ARRAY[:10]), "Only 10 of the 30"),
    ((IDS, 0 * ARRAY), "30 of the 30"),
    ((IDS[1:], ARRAY), "29 ids for 30"),
    ((IDS // 2, ARRAY), "two vectors"),
    ((IDS, np.where(ARRAY > 2, np.nan, ARRAY)), "missing or infinite"),
    ({1: [1, 2], 2: [1, 2, 3]}, "same length"),
    (PACKED.assign(values=[ARRAY[0, :3], *ARRAY[1:]]), "of 3 and of 12"),
    (PACKED.assign(more=PACKED["values"]), "several columns"),
    (make_file(LETTERED.replace(",-", ",~")), "not a number"),
    (make_items(), "vector of numbers"),
    (7, "got int"),
], ids=lambda value: value if isinstance(value, str) else "")  # fmt: skip
def test_invalid_embeddings_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        load(make_ratings(), embeddings=source)


def test_vectors_load_without_a_dataset():
    frame = pd.DataFrame([[3, 4], [0, 0]], ["7", "b"])
    for ids, rows in (build_vectors({7: [3, 4], "b": [0, 0]}), load_embeddings(frame)):
        assert ids == ["7", "b"] and rows.ravel().tolist() == pytest.approx([0.6, 0.8, 0, 0])


def test_an_id_that_is_also_a_columns_name_is_no_header():
    log = pd.DataFrame({"user": "u", "item": ["tea", "book", "film"]})
    data = load(log, embeddings=make_file("tea 0.5 0.0\nbook 0.0 0.5\nfilm -0.5 0.0\n"))
    assert data.embeddings.tolist() == [[0, 1], [-1, 0], [1, 0]]
