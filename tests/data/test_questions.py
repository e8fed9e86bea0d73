"""Ambiguous files raise a question, and each remedy that the message prints works when pasted."""

import ast
import shlex

import numpy as np
import pandas as pd
import pytest

from explore_core import InputError, Reranker, load
from explore_core.cli.arguments import parse_arguments
from explore_core.cli.files import load_dataset
from explore_core.data.diagnostics import AmbiguityError
from tests.data.saving import capture_bytes, make_items, make_ratings, make_scores
from tests.helpers import write_file

RATINGS, ITEMS, SCORES = make_ratings(), make_items(), make_scores()
PAIRS = RATINGS[["user", "item"]]
EVENTS = PAIRS.assign(event_type=["impression", "impression", "impression", "click", "add to cart"] * 12)
DISTANCES = SCORES.assign(score=-SCORES["score"])
RANKS = SCORES.assign(score=np.tile(np.arange(1, 16), 12))
PADDING = pd.DataFrame({"user": [1, 1, 1, 2, 2, 2], "item": 0, "score": 0.0})
FEATURES = pd.concat([ITEMS.assign(feature="genre"), ITEMS.assign(feature="year", categories="1999")])
COMMAS = ITEMS.assign(categories=["Clothing, Shoes", "Books", "Patio, Lawn"] * 10)
BITS = np.random.default_rng(0).random((30, 128)) < 0.5
BYTES, IDS = np.packbits(BITS, axis=1), ITEMS["item"].to_numpy()
VECTORS = np.random.default_rng(0).normal(size=(30, 4)).round(3)
STRAY = RATINGS.assign(rating=[99, *RATINGS["rating"][1:]])


def split_into_lists(items, separator):
    return items.assign(categories=items["categories"].str.split(separator, regex=True))


# Each case holds the files, the start of one option's label, and unambiguous arguments for that option's result.
CASES = {
    "two users": ({"data": RATINGS.assign(account_id=RATINGS["user"] % 3)}, "user:", {"data": RATINGS}),
    "two items": ({"data": RATINGS.assign(content_id=RATINGS["item"] % 9)}, "item:", {"data": RATINGS}),
    "two ratings": (
        {"data": RATINGS.assign(**{"User Rating": RATINGS["rating"], "rating": RATINGS["item"] % 4})},
        "User Rating:", {"data": RATINGS},
    ),
    "unknown name": (
        {"data": RATINGS.rename(columns={"user": "who's, it"})}, "who's, it: 1, 2, 3", {"data": RATINGS},
    ),
    "genres and tags": (
        {"data": RATINGS, "items": ITEMS.assign(tags="x|y")}, "categories + tags:",
        {"data": RATINGS, "items": ITEMS.assign(categories=ITEMS["categories"] + "|x|y")},
    ),
    "one event": ({"data": EVENTS}, "Only 'add to cart' (12 rows)", {"data": PAIRS[4::5]}),
    "several events": (
        {"data": EVENTS}, "All except 'impression'", {"data": PAIRS[EVENTS["event_type"] != "impression"]},
    ),
    "all events": ({"data": EVENTS}, "All of them", {"data": PAIRS}),
    "features": (
        {"data": RATINGS, "items": FEATURES.rename(columns={"item": "id", "categories": "value"})},
        "Only 'genre'", {"data": RATINGS, "items": ITEMS},
    ),
    "two models": (
        {"scores": pd.concat([SCORES.assign(model="a"), RANKS.assign(model="b")[::-1]]), "items": ITEMS},
        "Only 'a'", {"scores": SCORES, "items": ITEMS},
    ),
    "ascending scores": ({"scores": DISTANCES, "items": ITEMS}, "The lowest", {"scores": SCORES, "items": ITEMS}),
    "a distance by name": (
        {"scores": DISTANCES[::-1].rename(columns={"score": "dist"}), "items": ITEMS, "columns": "score=dist"},
        "The lowest", {"scores": SCORES, "items": ITEMS},
    ),
    "ranks": (
        {"scores": RANKS, "items": ITEMS}, "The lowest",
        {"scores": RANKS.assign(score=-RANKS["score"]), "items": ITEMS},
    ),
    "padding": (
        {"scores": pd.concat([SCORES, PADDING]), "items": ITEMS}, "Drop the rows whose score is 0 (6 of",
        {"scores": SCORES, "items": ITEMS},
    ),
    "a stray rating": ({"data": STRAY}, "Drop the rows whose rating is 99 (1 of", {"data": RATINGS[1:]}),
    "counts": ({"data": STRAY}, "They are counts", {"data": PAIRS}),
    "scores as interactions": (
        {"data": SCORES}, "These are the users' own", {"data": SCORES.rename(columns={"score": "rating"})},
    ),
    "commas in names": (
        {"data": RATINGS, "items": COMMAS}, "One: 'Clothing, Shoes'",
        {"data": RATINGS, "items": split_into_lists(COMMAS, "@")},
    ),
    "two separators": (
        {"data": RATINGS, "items": ITEMS.assign(categories=["a|b", "b, c", "a"] * 10)}, "Several: 'b', 'c'",
        {"data": RATINGS, "items": ITEMS.assign(categories=["a|b", "b|c", "a"] * 10)},
    ),
    "packed bits": (
        {"data": RATINGS, "embeddings": capture_bytes(np.savez, ids=IDS, vectors=BYTES)}, "Packed bits: 128",
        {"data": RATINGS, "embeddings": (IDS, np.where(BITS, 1, -1))},
    ),
    "quantised bytes": (
        {"data": RATINGS, "embeddings": pd.DataFrame(BYTES).assign(item=IDS)}, "Quantised",
        {"data": RATINGS, "embeddings": (IDS, (BYTES - 128.0) / 2)},
    ),
    "row numbers": (
        {"data": RATINGS, "embeddings": pd.DataFrame(VECTORS).to_csv()}, "They are row numbers",
        {"data": RATINGS, "embeddings": (IDS, VECTORS)},
    ),
    "row numbers beside items": (
        {"data": RATINGS, "items": ITEMS[::-1], "embeddings": pd.DataFrame(VECTORS).to_csv()}, "They are row numbers",
        {"data": RATINGS, "items": ITEMS[::-1], "embeddings": (IDS[::-1], VECTORS)},
    ),
}  # fmt: skip


def parse_keywords(text):
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in ast.parse(f"f({text})").body[0].value.keywords}


@pytest.mark.parametrize("name", CASES)
def test_every_printed_remedy_loads_and_the_chosen_one_gives_the_expected_data(tmp_path, name):
    given, chosen_label, expected = CASES[name]
    command = ["data"]
    for flag, content in given.items():
        if flag != "columns":
            content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
            content = write_file(tmp_path, f"{flag}.npz" if isinstance(content, bytes) else f"{flag}.csv", content)
        command += [f"--{flag}", str(content)]
    with pytest.raises(AmbiguityError) as raised:
        load_dataset(parse_arguments(command))
    arguments = {flag: getattr(parse_arguments(command), flag) for flag in given}
    _, *lines = map(str.strip, str(raised.value).splitlines())
    digests = {}
    for label, flags, keywords in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
        data = load_dataset(parse_arguments([*command, *shlex.split(flags)]))
        assert load(**arguments | parse_keywords(keywords)).digest == data.digest
        assert load_dataset(parse_arguments(["data", *data.arguments])).digest == data.digest
        digests[label] = data.digest
    (actual,) = (digest for label, digest in digests.items() if label.startswith(chosen_label))
    assert actual == load(**expected).digest


@pytest.mark.parametrize("table", [
    RATINGS.assign(user_id=RATINGS["user"]), RATINGS.assign(account_id=None), RATINGS.assign(type=["film", "tv"] * 30),
], ids=["equal columns", "an empty column", "a type beside ratings"])  # fmt: skip
def test_no_question_if_the_readings_agree(table):
    assert load(table).digest == load(RATINGS).digest


def test_lowest_best_score_negates_the_range_and_masks_infinity():
    distances = pd.DataFrame({"user": 1, "item": [1, 2, 3], "score": [0.5, 2, np.inf]})
    data = load(scores=distances, items=ITEMS, best_score="lowest", score_range=(0, 2))
    assert (data.scores["score"].tolist(), data.score_range) == ([-0.5, -2], (-2, 0))


def test_row_filters_take_lists_and_name_what_is_absent():
    assert len(load(EVENTS, keep_rows={"event_type": ["click", "add to cart"]}).interactions) == 24
    with pytest.raises(InputError, match="never holds 'buy'"):
        load(EVENTS, keep_rows={"event_type": "buy"})
    with pytest.raises(InputError, match="no column 'event' to select rows by"):
        load(EVENTS, drop_rows={"interactions.event": "click"})


def test_reranker_names_no_argument_that_it_lacks():
    with pytest.raises(InputError, match=r"several columns.*as lists\.$"):
        Reranker(ITEMS.assign(tags="x"))


@pytest.mark.parametrize(("given", "message"), [
    ({"scores": SCORES, "items": ITEMS, "heldout": SCORES}, "hold the same rows"),
    ({"scores": SCORES, "items": ITEMS, "heldout": SCORES[["user", "item"]]}, "hold the same rows"),
    ({"data": RATINGS, "heldout": SCORES.rename(columns={"score": "prediction"})}, "looks like a model's scores"),
    ({"data": RATINGS, "scores": RATINGS}, "hold the same rows"),
    ({"data": PAIRS, "scores": RATINGS}, "only items that each user has already interacted with"),
    ({"data": RATINGS, "items": RATINGS}, "a row for each user and no categories"),
    ({"scores": SCORES.assign(score=SCORES["user"]), "items": ITEMS}, "the same score"),
    ({"data": RATINGS, "embeddings": (IDS, VECTORS), "vector_format": "bits"}, "does not hold bytes"),
], ids=lambda value: value if isinstance(value, str) else "")  # fmt: skip
def test_wrong_table_or_degenerate_values_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        load(**given)


def test_scores_for_exactly_the_held_out_pairs_are_accepted():
    heldout = SCORES[["user", "item"]].assign(rating=[1, 3, 5] * 60)
    assert len(load(scores=SCORES, items=ITEMS, heldout=heldout).heldout) == 180
