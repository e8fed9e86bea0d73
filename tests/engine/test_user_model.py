"""The simulated user, against worked values and closed forms."""

from functools import cache

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from explore_core import Scenario, lists, load, replay, sessions, simulate
from explore_core.analysis.formulas import compute_choice_probabilities, compute_copula, compute_reading_probabilities
from explore_core.config import weibull
from explore_core.config.readings import READINGS
from explore_core.engine.strategies.common import approximate_log
from tests import oracle
from tests.helpers import create_random_catalogue, load_scores

NEVER_WEARY = {"scale": 1000, "shape": 10}


def test_formulas_match_worked_values():
    assert weibull.compute_quit_hazard(np.array(2), 6.2, 2) == pytest.approx(0.12197, abs=1e-5)
    last = compute_reading_probabilities(np.array([0.8, 0.5, 0.2]), Scenario(scale=6.2), 2).iloc[-1]
    assert (last["weary"], last["reading"]) == pytest.approx((0.15279, 0.05415), abs=1e-5)
    assert compute_copula(0.5, 0.5, 0.5, 0.5, 0) == pytest.approx(0.29912, abs=1e-5)
    steps = [weibull.compute_expected_steps(scale, 2) for scale in (6.2, 11.85, 23.21)]
    assert steps == pytest.approx([4.9946, 10.0018, 20.0693], abs=1e-4)
    assert Scenario().replace(mean_steps=5) == Scenario()


@given(st.floats(0.5, 500), st.floats(0.4, 10))
def test_expected_steps_invert_and_keep_their_bounds(steps, shape):
    scale = weibull.solve_scale(steps, shape)
    assert weibull.compute_expected_steps(scale, shape) == pytest.approx(steps, rel=1e-4)
    assert steps <= scale * special.gamma(1 + 1 / shape) <= steps + 1


def test_quit_probabilities_match_the_worked_list():
    """With γ = 1 every step has the same η, so the first step can have the example's."""
    data = load_scores({"a": 0.8, "b": 0.5, "c": 0.2}, {"a": "x|y|z", "b": "x|y", "c": "x"}, users=40)
    settings = {"strategy": "relevance", "shape": 1, "scale": -1 / np.log(1 - 0.12197), "trials": 5000}
    table = sessions(data, **settings)
    left_at_once = table[table["steps"] == 0]["reason"].value_counts() / len(table)
    assert (left_at_once["weary"], left_at_once["bored"]) == pytest.approx((0.15279, 0.05415), abs=0.003)


WORKED = {"whole": [0.4667, 0.3333, 0.2], "position": [0.7164, 0.2239, 0.0597], "first": [0.8696, 0.1087, 0.0217]}


@pytest.mark.parametrize("reading", READINGS)
def test_choice_probabilities_match_the_worked_list(reading):
    data = load_scores({"a": 0.8, "b": 0.5, "c": 0.2}, {"a": "x|y|z", "b": "x|y", "c": "x"}, users=40)
    table = lists(data, strategy="relevance", reading=reading, trials=1500, **NEVER_WEARY)
    shares = table.query("step == 1 and consumed")["item"].value_counts(normalize=True)
    assert shares[["a", "b", "c"]].tolist() == pytest.approx(WORKED[reading], abs=0.006)
    assert compute_choice_probabilities(np.array([0.8, 0.5, 0.2]), Scenario())[reading].tolist() == pytest.approx(
        WORKED[reading], abs=1e-4
    )


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.parametrize("interest", ["scores", "measured"])
def test_each_user_model_matches_a_numpy_session(reading, interest):
    """Six in eight users like the top candidate, five the second, and so on: the measured preferences is known."""
    relevance, membership, items = create_random_catalogue(3, items=24, categories=9)
    likers = np.array([6, 5, 5, 5, 4, 4, *[3] * 10, *[0] * 8])
    heldout = pd.DataFrame([(f"u{u}", i) for i, n in enumerate(likers) for u in range(n)], columns=["user", "item"])
    data = load_scores(
        dict(enumerate(relevance)), {i: "|".join(names) for i, names in items.items()}, 8, heldout=heldout
    )
    preferences, rng, table = (
        relevance if interest == "scores" else 0.45 * np.maximum(likers / 6, np.arange(1, 25) ** -0.375),
        np.random.default_rng(0),
        oracle.compute_distances(membership, "jaccard"),
    )
    next_list = cache(lambda history: oracle.select_explore_c(relevance, membership, list(history), 5))
    expected = []
    for _ in range(3000):
        _, history = oracle.simulate_session(
            lambda h: next_list(tuple(sorted(h))), preferences, oracle.CHOICES[reading], 5, 1.5, rng, 1.5
        )
        expected.append((len(history), membership[history].any(axis=0).mean(), oracle.compute_div_d(table, history)))
    actual = sessions(data, reading=reading, interest=interest, k=5, scale=5, shape=1.5, pickiness=1.5, trials=4000)
    errors = np.std(expected, axis=0) * np.sqrt(1 / len(expected) + 1 / len(actual))
    assert (np.abs(actual[["steps", "div_c", "div_d"]].mean() - np.mean(expected, axis=0)) < 4 * errors).all()


def test_zero_choice_weights_fall_back_to_the_trigger():
    data = load_scores(dict.fromkeys("abc", 0.0), dict.fromkeys("abc", "x"))
    table = replay(data, "u0", strategy="relevance", reading="position", pickiness=0, **NEVER_WEARY)
    assert table["place"][table["consumed"]].tolist() == [1, 1, 1]


def test_pickiness_is_an_exponent():
    table = sessions(load_scores({"a": 0.5}, {"a": "x"}, users=20), pickiness=3, trials=2000, **NEVER_WEARY)
    assert table["steps"].mean() == pytest.approx(0.125, abs=0.006)


@pytest.mark.parametrize(("scale", "shape"), [(6.2, 2), (8, 1), (3, 0.6)])
def test_steps_follow_the_weibull_when_every_list_interests(scale, shape):
    data = load_scores(dict.fromkeys(range(600), 1.0), dict.fromkeys(range(600), "x"), users=20)
    steps = sessions(data, strategy="relevance", scale=scale, shape=shape, trials=2500)["steps"]
    expected = -np.diff(np.exp(-((np.arange(14) / scale) ** shape)), append=0) * len(steps)
    assert stats.chisquare(np.bincount(steps.clip(upper=13)), expected).pvalue > 0.001
    assert steps.mean() == pytest.approx(weibull.compute_expected_steps(scale, shape), rel=0.025)


def test_session_is_exhausted_only_when_no_candidate_remains():
    data = load_scores(dict.fromkeys(range(450), 1.0), dict.fromkeys(range(450), "x"))
    table = sessions(data, trials=1, **NEVER_WEARY)
    assert table[["steps", "reason"]].to_numpy().tolist() == [[450, "exhausted"]] * 2
    assert replay(data, "u0", trials=1, **NEVER_WEARY).groupby("step").size().tolist()[-11:] == [10, *range(10, 0, -1)]


def test_replay_without_candidates_has_all_columns(small):
    table = replay(load(pd.DataFrame({"user": ["u"], "item": ["a"]})), "u")
    assert table.empty and table.columns.equals(replay(small, small.users[0]).columns)


def test_diversity_matches_the_worked_set():
    data = load_scores(dict.fromkeys("abc", 1.0), {"a": "x", "b": "x", "c": "y", "unscored": "z"})
    assert simulate(data, trials=1, **NEVER_WEARY)["mean"][["div_d", "div_c"]].tolist() == pytest.approx([2, 2 / 3])


def test_items_without_a_category_are_alike_and_cover_nothing():
    data = load_scores(dict.fromkeys("ab", 1.0), {"a": "", "b": "", "unscored": "z"})
    for distance in ("jaccard", "cosine", "euclidean", "minkowski"):
        assert simulate(data, trials=1, distance=distance, **NEVER_WEARY)["mean"][["div_d", "div_c"]].tolist() == [0, 0]


def test_approximate_log_is_accurate_to_single_precision():
    values = np.geomspace(1e-12, 1e3, 3000).astype(np.float32)
    compiled = numba.njit(lambda value: approximate_log(value))
    assert list(map(compiled, values)) == pytest.approx(np.log(values.astype(float)), rel=1e-6, abs=0)
