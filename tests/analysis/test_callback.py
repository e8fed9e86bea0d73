"""The user's own Python function as a strategy."""

import pandas as pd
import pytest

from explore_core import InputError, Reranker, lists, replay, scores, sessions, simulate, sweep
from tests.helpers import take_top_k


@pytest.mark.parametrize("settings", [{}, {"reading": "first", "interest": "measured"}, {"protocol": "paper"}])
def test_the_top_k_gives_exactly_relevance_only(small, settings):
    actual, expected = (
        sessions(small, strategy=strategy, trials=2, **settings) for strategy in (take_top_k, "relevance")
    )
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_it_gets_the_raw_scores_left_best_first_and_the_history(small):
    calls = []

    def record_arguments(scores, history, k, weight):
        calls.append((scores, history, k, weight))
        return scores.index[-k:].to_numpy() if history else scores.index[:k]

    shown = replay(small, "7", strategy=record_arguments, k=4, weight=0.3, pickiness=0, mean_steps=20)
    consumed, all_scores = shown["item"][shown["consumed"]].tolist(), scores(small, "7").sort_values(ascending=False)
    assert len(calls) == shown["step"].max() > 2
    for step, (passed_scores, history, k, weight) in enumerate(calls):
        assert (history, k, weight) == (consumed[:step], 4, 0.3)
        assert list(passed_scores.items()) == list(all_scores.drop(history).items())


def test_a_function_that_wraps_a_built_in_strategy_gives_its_sessions(small):
    reranker = Reranker(
        {item: small.get_categories(index) for index, item in enumerate(small.items)}, score_range=(1, 5)
    )
    settings = {"model": "mf", "users": 20, "trials": 2}
    wrapped = lists(small, strategy=lambda scores, history, k, weight: reranker.rerank(scores, history), **settings)
    pd.testing.assert_frame_equal(wrapped, lists(small, **settings))


def test_each_function_gets_its_own_curve(small):
    def skip_by_weight(scores, history, k, weight):
        return scores.index[round(20 * (1 - weight)) :][:k]

    points = sweep(
        small,
        [
            skip_by_weight,
            lambda *arguments: take_top_k(*arguments),
            lambda *arguments: skip_by_weight(*arguments),
            "mmr",
        ],
        users=20,
        trials=1,
    )
    curves = points.groupby("strategy", sort=False)["recall"].nunique()
    assert curves.index.tolist() == ["skip_by_weight", "lambda", "lambda-3", "mmr"]
    assert curves["lambda"] == 1 and curves["skip_by_weight"] == curves["lambda-3"] > 3


def test_nothing_stale_is_served_when_a_functions_globals_change(small):
    skipped = [0]

    def skip_items(scores, history, k, weight):
        return scores.index[skipped[0] :][:k]

    before = simulate(small, strategy=skip_items, trials=1)["difference"]["relevance"]
    skipped[0] = 30
    assert simulate(small, strategy=skip_items, trials=1)["difference"]["relevance"] < before == 0


@pytest.mark.parametrize(
    ("make_list", "message"),
    [
        (lambda ids, history: ids[:3], "returned 3 items, where k is 10"),
        (lambda ids, history: ids[:11], "returned 11 items"),
        (lambda ids, history: [ids[0], *ids[:9]], "twice"),
        (lambda ids, history: [*history, *ids[:9]], "already consumed"),
        (lambda ids, history: ["nothing", *ids[:9]], "'nothing', which is not among"),
        (lambda ids, history: None, "returned NoneType"),
        (lambda ids, history: pd.Series(0.5, ids[:10]), "returned Series"),
        (lambda ids, history: 1 / 0, "raised ZeroDivisionError: division by zero"),
    ],
)
def test_a_wrong_list_names_the_function_the_user_and_the_step(small, make_list, message):
    def return_invalid(scores, history, k, weight):
        return make_list(list(scores.index), history) if history else scores.index[:k]

    with pytest.raises(InputError, match=f"^For user '7' at step 2, the strategy return_invalid .*{message}"):
        replay(small, "7", strategy=return_invalid, mean_steps=50)
