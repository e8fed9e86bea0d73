"""Requests as services really send them: masks, exclusions, padding, and unusual ids."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from explore_core import Reranker

ITEMS = {"a": ["x"], "b": ["x"], "c": ["y"]}
SCORES = {"a": 3, "b": 2, "c": 1}


def test_unknown_history_pins_and_padding_give_the_list_without_them():
    reranker = Reranker(embeddings={"a": [0.1, 0.9], "b": [0.2, 0.8], "c": [0.9, 0.1]})
    expected = reranker.rerank(SCORES)
    assert sorted(expected) == ["a", "b", "c"]
    assert reranker.rerank(SCORES, history=["new"]) == expected
    assert reranker.rerank(SCORES, pin=["new"]) == ["new", *expected]
    assert reranker.rerank_batch([[*SCORES]], [[3, 2, 1]], np.full((1, 2), -1), k=3).tolist() == [expected]


@pytest.mark.parametrize("mask", [-1e9, -9999, -np.inf, np.finfo(np.float32).min])
def test_scores_that_tuning_masks_are_not_served(mask):
    reranker = Reranker(ITEMS, strategy="xquad")
    assert reranker.rerank({"a": 3, "b": 2, "c": mask}, ["a"], k=1) == ["b"]
    assert reranker.rerank({"a": 3, "c": mask}, pin=["c"]) == ["a"]


def test_low_scores_are_masks_only_if_out_of_proportion():
    rerank = Reranker(ITEMS, strategy="relevance").rerank
    assert rerank({"a": -900, "b": -2000, "c": -5000}) == rerank({"a": -2e9, "b": -3e9, "c": -4e9}) == ["a", "b", "c"]
    assert rerank(dict.fromkeys(ITEMS, -1e9)) == []


@pytest.mark.parametrize("matrix_type", [sparse.csr_array, sparse.csr_matrix])
def test_sparse_row_names_its_columns(matrix_type):
    reranker, matrix = Reranker(dict.fromkeys(range(4), "x")), matrix_type([[0, 0, 1, 1]])
    assert reranker.rerank({item: -item for item in range(4)}, exclude=matrix[0]) == [0, 1]
    assert reranker.rerank_batch([range(4)], [[4, 3, 2, 1]], k=3, exclude=matrix[0]).tolist() == [[0, 1, -1]]


def test_repeated_id_keeps_its_best_score_and_minus_one_is_padding():
    reranker, ids, scores = Reranker(dict.fromkeys(range(3), "x")), [1, 2, 1, -1], [5.0, 3, 1, 9]
    assert reranker.rerank(pd.Series(scores, ids)) == [1, 2]
    assert reranker.rerank_batch([ids], [scores], k=3).tolist() == [[1, 2, -1]]
    assert not any(reranker.counts.values())


@pytest.mark.parametrize("convert", [int, float, str, "{}.0".format])
def test_catalogue_that_was_saved_from_floats_knows_whole_numbers(convert):
    reranker = Reranker({"1.0": "x", "2.0": "x", "3.0": "y"}, strategy="xquad", weight=0)
    consumed, similar, novel = map(convert, (1, 2, 3))
    assert reranker.rerank({similar: 2, novel: 1}, [consumed]) == [novel, similar]
    assert not any(reranker.counts.values())


@pytest.mark.parametrize(("padding", "score"), [(-1, 9), (None, 9), (None, None), (np.nan, np.nan)])
def test_padding_among_text_ids_goes_to_the_end(padding, score):
    reranker = Reranker(ITEMS, strategy="relevance", k=3)
    lists = reranker.rerank_batch([["a", "b", "c"], ["a", padding, "b"]], [[3, 2, 1], [3, score, 2]])
    assert lists.tolist() == [["a", "b", "c"], ["a", "b", None]]
    assert not any(reranker.counts.values())


@pytest.mark.parametrize("ids", [["a", 7], [2**63 + 1, 2**63 + 2], [2**63 + 1, -5], [2**70, 3]])
def test_batch_returns_ids_as_given(ids):
    reranker = Reranker(dict.fromkeys(ids, "x"), k=2)
    (actual,) = reranker.rerank_batch([ids], [[2, 1]]).tolist()
    assert list(map(repr, actual)) == list(map(repr, ids)) and not any(reranker.counts.values())


@pytest.mark.parametrize("spelling", ["drama", " DRAMA ", "Ｄｒａｍａ", "unknown", "(no genres listed)"])
def test_updated_categories_are_normalised_as_in_a_file(spelling):
    reranker = Reranker({"a": "Drama", "b": "Drama", "c": "War"}, strategy="xquad", weight=0.1)
    reranker.update({"new": spelling})
    assert reranker.rerank({"a": 4, "b": 3, "new": 2, "c": 1}, ["a"]) == ["c", "b", "new"]


def test_excluded_items_keep_their_ranks():
    """With ranks 1 and 2 kept, b has relevance 0.76 and c 0.71. Without them, b has 1 and c 0.84."""
    reranker = Reranker(ITEMS | {"d": "x"}, strategy="xquad", weight=0.9, k=1)
    scores = {"d": 9, "a": 3, "b": 2, "c": 1}
    assert reranker.rerank(scores, ["d"], exclude=["a"]) == ["c"]
    assert reranker.rerank(scores | dict.fromkeys("ad", -np.inf), ["d"]) == ["b"]


def test_next_best_items_fill_a_list_that_exclusions_leave_short():
    reranker = Reranker({item: "xy"[item // 6] for item in range(8)}, strategy="xquad", weight=0.1, k=3, candidates=4)
    scores = {item: -item for item in range(8)}
    assert reranker.rerank(scores, [0], exclude=[1, 2, 4]) == [3, 5, 6]
    assert reranker.rerank(scores, [0, 1]) == [2, 3]


@pytest.mark.parametrize("stride", [2, 10**12])
def test_integer_ids_in_gaps_and_past_the_ends_are_unknown(stride):
    reranker = Reranker(dict.fromkeys(range(0, 5 * stride, stride), "x"), strategy="relevance", k=5)
    ids = [-(2**63), stride, stride + 1, 4 * stride, 2**63 - 1]
    assert reranker.rerank_batch(np.array([ids]), [[5, 4, 3, 2, 1]]).tolist() == [ids]
    assert reranker.counts["unknown_candidates"] == 3


@pytest.mark.parametrize(("known", "unknown"), [("ab", "扡"), ("扡", "ab"), ("", 0), ("x", "\ud800")])
def test_id_with_the_hash_of_another_is_unknown(known, unknown):
    """Python hashes the bytes of a text without their width, and both "" and 0 to 0."""
    reranker = Reranker({"first": ["x"], known: ["y"]}, strategy="relevance")
    assert reranker.rerank({"first": 3, unknown: 2, known: 1}) == ["first", unknown, known]
    assert reranker.counts["unknown_candidates"] == 1


def test_many_equal_scores_follow_the_catalogue():
    items = np.random.default_rng(0).permutation(500).tolist()
    reranker = Reranker(dict.fromkeys(range(500), "x"), strategy="relevance", k=100)
    assert reranker.rerank({item: item % 7 for item in items}) == sorted(items, key=lambda i: (-(i % 7), i))[:100]
