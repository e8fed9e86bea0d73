from bisect import bisect
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from explore_core import Reranker, Scenario, replay, simulate, sweep
from explore_core.analysis.ceiling import compute_ceiling
from explore_core.analysis.estimates import compute_mean
from explore_core.analysis.outcomes import compute_outcome
from explore_core.analysis.study import get_study
from explore_core.analysis.sweep import compute_gains, interpolate_gain
from explore_core.config import weibull
from explore_core.config.readings import READINGS
from explore_core.engine.strategies.lookahead.ordered import CAUTION
from explore_core.engine.strategies.lookahead.values import build_plan
from tests import oracle
from tests.helpers import create_random_catalogue, load_scores


def compute_exact_value(relevance, diversity, k, scale, reading, lists_of):
    """The expected final diversity by enumeration, taking the best of the lists that `lists_of(history)` offers."""

    @cache
    def compute_value(history):
        here, stay = diversity(list(history)), 1 - weibull.compute_quit_hazard(np.array(len(history)), scale, 2)
        best = here
        for index, shown in enumerate(lists_of(history) if len(history) < len(relevance) else ()):
            q = relevance[list(shown)]
            trigger = stay * q * np.append(1, np.cumprod(stay * (1 - q))[:-1])
            values = [compute_value(tuple(sorted((*history, item)))) for item in shown]
            after = [np.average(values, weights=oracle.CHOICES[reading](q, position)) for position in range(len(q))]
            best = max(here + trigger @ (np.array(after) - here), best if index else -1)
        return best

    return compute_value(())


@pytest.mark.parametrize("measure", ["d", "c"])
@pytest.mark.parametrize("reading", READINGS)
def test_lookahead_is_near_the_exact_optimum_on_tiny_pools(measure, reading):
    totals, k, scale = dict.fromkeys(["optimum", "lookahead", "relevance"], 0.0), 2, 3.5
    for seed in range(6):
        relevance, membership, items = create_random_catalogue(seed, items=7, categories=6)
        table = oracle.compute_distances(membership, "jaccard")
        preferences = relevance if reading == "whole" else relevance * float(CAUTION)  # of the user whom it plans for
        diversity = {
            "d": lambda x, t=table: oracle.compute_div_d(t, x),
            "c": lambda x, m=membership: m[x].any(axis=0).sum(),
        }[measure]
        optimum = compute_exact_value(
            preferences,
            diversity,
            k,
            scale,
            reading,
            lambda h: permutations(set(range(7)) - set(h), min(k, 7 - len(h))),
        )
        totals["optimum"] += optimum
        for name, weight in (("lookahead", 0), ("relevance", 1)):
            strategy = name if weight == 1 else f"{name}-{measure}"
            reranker = Reranker(
                items, score_range=(0, 1), strategy=strategy, weight=weight, k=k, scale=scale, plan=reading
            )
            value = compute_exact_value(
                preferences,
                diversity,
                k,
                scale,
                reading,
                lambda h, by=reranker, relevance=relevance: [by.rerank(dict(enumerate(relevance)), h)],
            )
            assert value <= optimum + 1e-9
            totals[name] += value
    assert totals["lookahead"] > max(0.95 * totals["optimum"], totals["relevance"])


def test_plan_matches_direct_sums():
    n = np.arange(200)
    ends = -np.diff(weibull.compute_survival(n, 6.2, 2), append=0)
    for t in (0, 1, 4):
        going, shown = ends * (n > t) / ends[t + 1 :].sum(), ends * (n >= t) / ends[t:].sum()
        pair = np.where(n > 1, 2 / np.maximum(n - 1, 1), 0)
        expected = [going @ (n - t - 1), going @ pair, going @ (pair * (n - t - 1)), shown @ (1 / (n + 1))]
        assert build_plan(6.2, 2)[t, 1:] == pytest.approx(expected, rel=1e-5)


def test_unordered_lists_are_sorted_by_relevance(small):
    for strategy in ("lookahead-d", "lookahead-c"):
        lists = replay(small, small.users[0], strategy=strategy, weight=0.2, mean_steps=20)
        assert (lists.groupby("step")["relevance"].diff().dropna() <= 0).all()


def test_mismatched_plan_keeps_its_lists_and_gains_less(sample):
    def create_settings(reading, plan):
        return {"strategy": "lookahead-c", "weight": 0.75, "reading": reading, "plan": plan}

    first_lists = [
        replay(sample, "15", **create_settings(reading, "first"))["item"][:10].tolist() for reading in READINGS
    ]
    assert (
        first_lists[0]
        == first_lists[1]
        == first_lists[2]
        != replay(sample, "15", **create_settings("whole", None))["item"][:10].tolist()
    )
    for reading, wrong in (("whole", "first"), ("first", "whole")):
        right, misled = (
            simulate(sample, **create_settings(reading, plan))["difference"]["div_c"] for plan in (None, wrong)
        )
        assert right > 0.05 and right > 3 * misled


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.parametrize("diversity", ["distance", "coverage"])
def test_lookahead_matches_other_session_aware_strategies(sample, diversity, reading):
    study, scenario = get_study(sample), Scenario(diversity=diversity, reading=reading)

    def compute_point(setting):
        outcome = compute_outcome(study, setting)
        return compute_mean(outcome["ndcg"]), compute_mean(outcome[scenario.measure.key])

    def compute_gain(strategy):
        """Return the gain at 90% of the baseline's NDCG, between the two adjacent weights that bisection finds."""
        baseline = compute_point(scenario.baseline)
        path = cache(lambda percent: compute_point(scenario.replace(strategy=strategy, weight=percent / 100)))
        high = bisect(range(100), 0.9 * baseline[0], lo=1, key=lambda percent: path(percent)[0])
        return interpolate_gain(np.array([path(high - 1), path(high)]), np.array(baseline), 0.9)

    assert compute_gain(f"lookahead-{diversity[0]}") >= max(map(compute_gain, ["xquad", f"explore-{diversity[0]}"]))


def test_gain_is_interpolated_on_the_curve():
    path, base = np.array([[0.1, 2.0], [0.5, 7], [0.7, 5]]), np.array([1.0, 2])
    assert [interpolate_gain(path, base, share) for share in (0.9, 0.6, 0.2)] == pytest.approx([1, 4, 5])


def test_gains_are_read_off_each_strategys_curve(small):
    recall, coverage = simulate(small, strategy="relevance")["mean"][["recall", "div_c"]]
    points = pd.DataFrame({"strategy": ["a", "a", "b"], "recall": recall * np.array([0.5, 0.9, 0.6])})
    table = compute_gains(get_study(small), Scenario(), points.assign(div_c=coverage + np.array([0.5, 0.1, 0.2])))
    assert table.loc[["a", "b"], [0.9, 0.8]].to_numpy() == pytest.approx(np.array([[0.1, 0.2], [0.05, 0.1]]))


@pytest.mark.parametrize("weibull_settings", [{"mean_steps": 1}, {"mean_steps": 5}, {"mean_steps": 12, "shape": 0.7}])
def test_no_strategy_exceeds_the_ceiling(small, weibull_settings):
    points = sweep(small, "random,explore-c,explore-d,lookahead-c,lookahead-d", trials=8, **weibull_settings)
    for metric, limit in compute_ceiling(get_study(small), Scenario(**weibull_settings)).items():
        # The bound holds for the expectation. That of fractional coverage is so tight that a sample's mean can pass it.
        lowest = f"{metric}_low" if metric == "fractional_coverage" else metric
        assert 0.55 * limit < points[metric].max() and points[lowest].max() < limit


def test_ceiling_is_attained_by_unrelated_items_that_always_interest():
    data = load_scores(dict.fromkeys(range(30), 1.0), {i: f"c{i}" for i in range(30)}, users=50)
    means = simulate(data, trials=2000)["mean"]
    for metric, limit in compute_ceiling(get_study(data), Scenario()).items():
        assert means[metric] == pytest.approx(limit, rel=0.006)
