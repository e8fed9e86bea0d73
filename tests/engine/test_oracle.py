"""Every strategy against plain NumPy, on seeded random catalogues, with and without a table of distances."""

from itertools import product

import numpy as np
import pytest

from explore_core import Reranker, load, replay, sessions
from explore_core.analysis.study import get_study
from explore_core.engine import features as engine_features
from tests import oracle
from tests.helpers import create_random_catalogue

DISTANCES = ("jaccard", "cosine", "euclidean", "minkowski")


@pytest.fixture(params=[4096, 5], ids=["complete table", "partial table"])
def table_size(request, monkeypatch):
    monkeypatch.setattr(engine_features, "MAX_TABLE_SIZE", request.param)


def generate_cases(count=60):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        relevance, membership, items = create_random_catalogue(
            seed, items=[40, 12, 90][seed % 3], categories=[7, 4, 25, 150][seed % 4]
        )
        history = rng.permutation(len(relevance))[: seed % 5].tolist()
        yield relevance, membership, items, history, int(rng.choice([3, 10, 14])), DISTANCES[seed // 4 % 4], rng


def rerank_items(relevance, items, history, k, profile=None, **settings):
    return Reranker(items, score_range=(0, 1), **settings).rerank(dict(enumerate(relevance)), history, k, profile)


@pytest.mark.usefixtures("table_size")
def test_explore_matches_numpy():
    for relevance, membership, items, history, k, distance, rng in generate_cases():
        params = {"alpha": rng.choice([0.001, 0.5, 3, 40]), "weight": rng.choice([0.05, 0.5, 0.9])}
        params["floor"] = rng.choice([0, 0.3])
        table = oracle.compute_distances(membership, distance).round(12)
        actual = rerank_items(relevance, items, history, k, strategy="explore-d", distance=distance, **params)
        assert actual == oracle.select_explore_d(relevance, table, history, k, **params)
        assert rerank_items(relevance, items, history, k, strategy="explore-c", **params) == oracle.select_explore_c(
            relevance, membership, history, k, **params
        )


@pytest.mark.parametrize("k", [10, 80])
def test_explore_matches_numpy_on_deep_pools(k):
    for seed, (alpha, weight, floor) in enumerate(product([0.001, 0.5, 40], [0.01, 0.5, 0.99], [0, 0.3])):
        relevance, membership, items = create_random_catalogue(seed, items=500, categories=25)
        params, history = {"alpha": alpha, "weight": weight, "floor": floor}, [3, 40, 7][: seed % 4]
        expected = oracle.select_explore_c(relevance, membership, history, k, **params)
        assert rerank_items(relevance, items, history, k, strategy="explore-c", **params) == expected


def test_weight_zero_ranks_by_gain_alone():
    for relevance, membership, items, history, k, *_ in generate_cases(20):
        assert rerank_items(relevance, items, history, k, strategy="explore-c", weight=0) == oracle.select_explore_c(
            relevance, membership, history, k, weight=0
        )


def test_default_floor_follows_the_weight():
    for relevance, membership, items, history, k, *_ in generate_cases(20):
        for weight, floor in ((0.3, 0), (0.5, 0), (0.8, 0.6)):
            expected = oracle.select_explore_c(relevance, membership, history, k, 0.5, weight, floor)
            assert rerank_items(relevance, items, history, k, strategy="explore-c", weight=weight) == expected


@pytest.mark.usefixtures("table_size")
def test_xquad_matches_numpy():
    for relevance, membership, items, history, k, distance, rng in generate_cases():
        weight, table = rng.choice([0.2, 0.5, 0.9]), oracle.compute_distances(membership, distance).round(12)
        gains = {
            "coverage": membership @ ~membership[history].any(axis=0),
            "distance": table[history or [0]].sum(axis=0),
        }
        for diversity, gain in gains.items():
            actual = rerank_items(
                relevance, items, history, k, strategy="xquad", weight=weight, diversity=diversity, distance=distance
            )
            assert actual == oracle.select_xquad(relevance, gain, history, k, weight)


def test_dum_matches_numpy():
    for relevance, membership, items, history, k, *_ in generate_cases():
        assert rerank_items(relevance, items, history, k, strategy="dum") == oracle.select_dum(
            relevance, membership, history, k
        )


@pytest.mark.parametrize("strategy", ["mmr", "msd", "dpp", "ssd", "calibrated"])
@pytest.mark.usefixtures("table_size")
def test_greedy_strategies_match_numpy(strategy):
    decisive = 0
    for relevance, membership, items, history, k, distance, rng in generate_cases():
        weight, past = rng.choice([0.2, 0.5, 0.8, 0.99]), rng.permutation(len(relevance))[:6].tolist()
        view = {"ssd": (membership,), "calibrated": (membership, past)}.get(strategy) or (
            oracle.compute_distances(membership, distance),
        )
        expected, margin = oracle.select_greedily(
            relevance, history, k, getattr(oracle, f"create_{strategy}_scorer")(relevance, *view, weight)
        )
        if margin > 1e-5:  # closer calls are beyond single precision
            decisive += 1
            assert (
                rerank_items(relevance, items, history, k, past, strategy=strategy, weight=weight, distance=distance)
                == expected
            )
    assert decisive >= 55


@pytest.mark.parametrize("candidate_count", [12, 60])
@pytest.mark.parametrize("max_size", [7, 8, 16, 33])
def test_calibration_matches_numpy_for_items_with_many_categories(max_size, candidate_count):
    """The table of terms is widened at 8, 16 and 32 categories. A few candidates are summed one by one."""
    rng, past = np.random.default_rng(max_size), [20, 30, 40]
    sizes = np.append(max_size, rng.integers(1, max_size + 1, 59))
    membership = rng.permuted(np.arange(40) < sizes[:, None], axis=1).astype(float)
    items = {item: [f"c{column}" for column in np.flatnonzero(row)] for item, row in enumerate(membership)}
    relevance = np.linspace(0.75, 0.5, 60, dtype=np.float32).astype(float)
    others = list(range(candidate_count, 60))
    expected, margin = oracle.select_greedily(
        relevance, others, 6, oracle.create_calibrated_scorer(relevance, membership, past, 0.2)
    )
    actual = rerank_items(relevance[:candidate_count], items, [], 6, past, strategy="calibrated", weight=0.2)
    assert margin > 1e-5 and actual == expected != list(range(6))


@pytest.mark.parametrize("features", ["categories", "interactions"])
@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.usefixtures("table_size")
def test_session_metrics_match_numpy(features, distance):
    data = load("synthetic:30")
    settings = {"features": features, "distance": distance, "strategy": "mmr", "trials": 2}
    study = get_study(data)
    scenario = study.create_scenario(**settings)
    experiment = study.get_experiment(scenario)
    described = data.categories.toarray()
    if features == "interactions":
        described = np.zeros((len(data.items), len(data.users)))
        described[experiment.train["item"], experiment.train["user"]] = experiment.train["rating"]
    table = oracle.compute_distances(described.astype(float), distance)
    assert study.compute_distances(scenario, np.arange(50)) == pytest.approx(table[:50, :50], abs=1e-6)
    heldout = data.interactions.drop(experiment.train.index).query("liked")
    holders = experiment.train["item"].value_counts()
    for row in sessions(data, **settings)[:12].itertuples():
        lists = replay(data, row.user, row.trial, **settings)
        consumed = data.items.get_indexer(lists["item"][lists["consumed"]])
        liked = data.items[heldout["item"][heldout["user"] == data.users.get_loc(row.user)]]
        recalls = lists["item"].isin(liked).groupby(lists["step"]).sum() / (len(liked) or np.nan)
        expected = (
            len(consumed),
            oracle.compute_div_d(table, consumed),
            data.categories[consumed].toarray().any(axis=0).mean(),
            recalls.mean(),
            recalls.iloc[0],
            lists["relevance"].mean(),
            np.mean([oracle.compute_ndcg(shown, set(liked), 10) for _, shown in lists["item"].groupby(lists["step"])])
            if len(liked)
            else np.nan,
            holders.reindex(data.items.get_indexer(lists["item"]), fill_value=0).mean() / len(data.users),
        )
        actual = (
            row.steps,
            row.div_d,
            row.div_c,
            row.recall,
            row.recall_first,
            row.relevance,
            row.ndcg,
            row.popularity,
        )
        assert actual == pytest.approx(expected, abs=1e-5, nan_ok=True)
