"""No-repeat feeds, fractional coverage, the category cap and position bias, by hand and against NumPy."""

from functools import cache

import numpy as np
import pytest

from explore_core import Reranker, lists, replay, sessions, simulate
from tests import oracle
from tests.helpers import create_random_catalogue, load_scores

NEVER_QUITS = {"scale": 1000, "shape": 10, "pickiness": 0}


def test_no_repeat_feed_shows_each_item_once_with_its_own_relevance():
    data = load_scores({item: 9 - item for item in range(7)}, dict.fromkeys(range(7), "x"), score_range=None)
    settings = {"strategy": "relevance", "feed": "no-repeat", "k": 3, "trials": 1, **NEVER_QUITS}
    table = replay(data, "u0", **settings)
    assert table["step"].tolist() == [1, 1, 1, 2, 2, 2, 3] and table["item"].tolist() == list("0123456")
    assert table["relevance"].to_numpy() == pytest.approx(np.arange(1, 8) ** -0.25)
    assert sessions(data, **settings)[["steps", "reason"]].to_numpy().tolist() == [[3, "exhausted"]] * 2


def test_own_function_gets_no_item_that_was_shown():
    data = load_scores({item: 1 - item / 9 for item in range(7)}, dict.fromkeys(range(7), "x"))
    table = replay(
        data, "u0", strategy=lambda scores, history, k, weight: scores.index[-k:], feed="no-repeat", k=3, **NEVER_QUITS
    )
    assert table["item"].tolist() == list("4561230")


def test_fractional_coverage_matches_the_worked_set():
    data = load_scores({"first": 1, "second": 1}, {"first": "a|b", "second": "b", "unscored": "c|d"})
    means = simulate(data, trials=1, **NEVER_QUITS)["mean"]
    assert (means["div_c"], means["fractional_coverage"]) == (0.5, 0.375)


def test_explore_f_does_not_favour_an_item_for_its_many_categories():
    items, scores = {"seen": "a", "one": "b", "many": "a|c|d|e", "old": "a"}, {"seen": 4, "many": 3, "one": 3, "old": 1}
    assert Reranker(items, strategy="explore-c", k=1).rerank(scores, ["seen"]) == ["many"]
    assert Reranker(items, strategy="explore-f", k=1).rerank(scores, ["seen"]) == ["one"]


def test_category_cap_matches_the_worked_list():
    items = {"a": "x", "b": "x|y", "c": "x", "d": "y", "e": "y|z", "f": "", "g": "z"}
    reranker = Reranker(items, strategy="category-cap", max_per_category=2, k=6)
    scores = {item: -index for index, item in enumerate(items)}
    assert reranker.rerank(scores) == ["a", "b", "d", "f", "g", "c"]
    assert reranker.rerank(scores, pin=["c"]) == ["c", "a", "d", "e", "f", "g"]


@pytest.mark.parametrize("seed", range(20))
def test_new_strategies_match_numpy(seed):
    relevance, membership, items = create_random_catalogue(seed, categories=[7, 4, 25][seed % 3])
    history, limit = np.random.default_rng(seed).permutation(40)[: seed % 5].tolist(), 1 + seed % 3

    def rerank_items(**settings):
        return Reranker(items, score_range=(0, 1), **settings).rerank(dict(enumerate(relevance)), history)

    assert rerank_items(strategy="explore-f") == oracle.select_explore_f(relevance, membership, history, 10)
    gains = oracle.compute_fractional_gains(membership, history).round(12)
    expected = oracle.select_xquad(relevance, gains, history, 10, 0.5)
    assert rerank_items(strategy="xquad", diversity="fractional-coverage") == expected
    expected = oracle.select_category_cap(relevance, membership, history, 10, limit)
    assert rerank_items(strategy="category-cap", max_per_category=limit) == expected


@pytest.mark.parametrize(("bias", "expected"), [(0, [0.5333, 0.3333, 0.1333]), (2, [0.8446, 0.1320, 0.0235])])
def test_position_bias_matches_the_worked_list(bias, expected):
    data = load_scores({"a": 0.8, "b": 0.5, "c": 0.2}, dict.fromkeys("abc", "x"), users=40)
    table = lists(data, strategy="relevance", reading="position", position_bias=bias, trials=1500, **NEVER_QUITS)
    shares = table.query("step == 1 and consumed")["item"].value_counts(normalize=True)
    assert shares[["a", "b", "c"]].tolist() == pytest.approx(expected, abs=0.006)


def test_no_repeat_sessions_match_a_numpy_session():
    relevance, membership, items = create_random_catalogue(3, items=24, categories=9)
    data = load_scores(dict(enumerate(relevance)), {item: "|".join(names) for item, names in items.items()}, 8)
    membership, rng, expected = membership[:, membership.any(axis=0)], np.random.default_rng(0), []
    select = cache(
        lambda history, shown: oracle.select_explore_f(relevance, membership, list(history), 4, removed=shown)
    )
    for _ in range(2000):
        _, history = oracle.simulate_session(
            lambda history, shown: select(tuple(history), tuple(shown)),
            relevance,
            lambda listed, trigger: listed / np.sqrt(np.arange(1, len(listed) + 1)),
            5,
            1.5,
            rng,
            repeats_items=False,
        )
        coverage = membership[history].any(axis=0).mean()
        expected.append((len(history), coverage, oracle.compute_fractional_coverage(membership, history)))
    settings = {"feed": "no-repeat", "reading": "position", "position_bias": 0.5, "scale": 5, "shape": 1.5}
    actual = sessions(data, strategy="explore-f", k=4, trials=4000, **settings)[
        ["steps", "div_c", "fractional_coverage"]
    ]
    errors = np.std(expected, axis=0) * np.sqrt(1 / len(expected) + 1 / len(actual))
    assert (np.abs(actual.mean() - np.mean(expected, axis=0)) < 4 * errors).all()
