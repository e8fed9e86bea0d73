"""The batch call gives what one call for each row gives."""

import numpy as np
import pytest
from scipy import sparse

from explore_core import InputError, Reranker
from explore_core.config.strategies import STRATEGIES
from tests.helpers import create_random_catalogue

ITEMS = create_random_catalogue(0, items=400, categories=12)[2]
VECTORS = dict(enumerate(np.random.default_rng(0).normal(size=(400, 8))))


def create_requests(users, size=40):
    """As `implicit` returns them, with short rows; ids from 400 on are unknown."""
    rng = np.random.default_rng(1)
    ids = np.array([rng.choice(420, size, replace=False) for _ in range(users)], np.int32)
    scores = -np.sort(-rng.random(ids.shape, np.float32))
    padding = np.arange(size) >= rng.integers(0, 3 * size, (users, 1))
    ids[padding], scores[padding] = -1, np.finfo(np.float32).min
    return ids, scores, [rng.choice(row, rng.integers(6)).tolist() for row in ids]


def remove_padding(row):
    return [item for item in row if item != -1]


@pytest.mark.parametrize("embeddings", [None, VECTORS])
@pytest.mark.parametrize("strategy", [name for name, one in STRATEGIES.items() if one.needs != "training"])
def test_each_row_equals_one_call(strategy, embeddings):
    ids, scores, history = create_requests(1100 if strategy == "mmr" else 60)  # the first needs several kernel calls
    together, alone = (Reranker(ITEMS, embeddings=embeddings, strategy=strategy, k=5, candidates=30) for _ in "ab")
    pins = [[7, 410][: user % 3] for user in range(len(ids))]
    lists = together.rerank_batch(ids, scores, history, exclude=range(50, 90), pin=pins)
    assert lists.shape == (len(ids), 5)
    for user, row in enumerate(lists.tolist()):
        actual = dict(zip(remove_padding(ids[user]), scores[user], strict=False))
        expected = alone.rerank(actual, remove_padding(history[user]), exclude=range(50, 90), pin=pins[user])
        assert row == expected + [-1] * (5 - len(expected))
    assert together.counts == alone.counts and alone.counts["unknown_candidates"]


def test_all_row_formats_give_the_same_lists():
    ids, scores, history = create_requests(30)
    history = [sorted(set(remove_padding(row))) for row in history]
    rerank = Reranker(ITEMS, strategy="calibrated", weight=0.2).rerank_batch
    expected = rerank(ids, scores, history)
    padded, matrix = np.full((30, 6), -1), sparse.lil_matrix((30, 420))
    for user, row in enumerate(history):
        padded[user, : len(row)], matrix[user, row] = row, 1
    assert expected.tolist() != rerank(ids, scores).tolist()
    for form in (padded, matrix.tocsr()):
        assert rerank(ids, scores, form).tolist() == rerank(ids, scores, history, profile=form).tolist()
        assert rerank(ids, scores, form).tolist() == expected.tolist()
    assert rerank(ids, np.maximum(scores, 0), history).tolist() == expected.tolist()
    assert rerank(np.asfortranarray(ids, np.int64), scores.tolist(), history).tolist() == expected.tolist()
    as_text = rerank(ids.astype(str), scores, history)
    assert as_text.tolist() == [[None if item == -1 else str(item) for item in row] for row in expected.tolist()]
    assert rerank(ids[:0], scores[:0]).shape == (0, 10)
    assert rerank([[3, 3, 4]], [[2, 1, 0]], k=3).tolist() == [[3, 4, -1]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1, 2]), "same shape"),
        (([[1, 2]], [[1]]), "same shape"),
        (([[1, 2], [3]], [[1, 2], [3]]), "same shape"),
        (([[1]], [["high"]]), "numbers"),
        (([[1], [2]], [[1], [1]], [[5]]), "1 rows, for 2 users"),
        (([[1], [2]], [[1], [1]], [5, 6]), "for each user"),
    ],
)
def test_invalid_batch_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Reranker(ITEMS).rerank_batch(*arguments)


def test_rows_that_come_best_first_give_the_same_lists():
    """They are sorted by another algorithm, which must not show in the order of equal scores."""
    rng = np.random.default_rng(0)
    reranker = Reranker({item: [item % 5] for item in range(60)}, strategy="mmr")
    ids, scores = rng.permuted(np.tile(np.arange(60), (20, 1)), axis=1), rng.integers(8, size=(20, 60))
    order = np.argsort(-scores)
    actual = reranker.rerank_batch(np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1))
    np.testing.assert_array_equal(actual, reranker.rerank_batch(ids, scores))
