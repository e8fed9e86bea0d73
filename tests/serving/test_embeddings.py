"""Strategies on embeddings, against pyversity and against their definitions in NumPy."""

import numpy as np
import pytest
import pyversity
from scipy import sparse

from explore_core import Reranker
from explore_core.data.normalization import build_vectors
from explore_core.engine import features
from explore_core.engine.distances import fill_matrix


def generate_cases(count=12):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        size, dimensions = [(30, 16), (200, 50), (700, 768)][seed % 3]
        vectors = (
            rng.normal(size=(size, dimensions))
            + seed % 2 * rng.normal(size=(4, dimensions))[rng.integers(4, size=size)]
        )
        yield vectors, np.sort(rng.random(size, np.float32))[::-1], float(rng.choice([0.0, 0.25, 0.5, 0.9]))


def rerank_vectors(vectors, relevance, weight, strategy, history=()):
    reranker = Reranker(embeddings=dict(enumerate(vectors)), strategy=strategy, weight=weight, score_range=(0, 1))
    return reranker.rerank(dict(enumerate(relevance)), history)


def compute_cosines(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit @ unit.T


def select_greedily(score, count=10):
    picks = [0]
    while len(picks) < count:
        values = score(picks)
        values[picks] = -np.inf
        picks.append(int(values.argmax()))
    return picks


def compute_residuals(cosine, picks):
    return 1 - np.sum(cosine[picks] * np.linalg.solve(cosine[np.ix_(picks, picks)], cosine[picks]), axis=0).clip(
        max=1 - 1e-9
    )


def test_mmr_gives_pyversitys_lists():
    for vectors, relevance, weight in generate_cases(30):
        expected = pyversity.diversify(vectors, relevance, 10, strategy="mmr", diversity=1 - weight)
        assert rerank_vectors(vectors, relevance, weight, "mmr") == expected.indices.tolist()


@pytest.mark.parametrize(
    ("strategy", "score"),
    [
        ("msd", lambda w, relevance, cosine, picks: w * relevance + (1 - w) * (1 - cosine[picks].clip(0)).mean(axis=0)),
        (
            "dpp",
            lambda w, relevance, cosine, picks: (
                2 * w * np.log(1 + 4 * relevance) + (1 - w) * np.log(compute_residuals(cosine, picks))
            ),
        ),
        (
            "ssd",
            lambda w, relevance, cosine, picks: w * relevance + (1 - w) * np.sqrt(compute_residuals(cosine, picks)),
        ),
    ],
)
def test_greedy_strategies_follow_their_definitions(strategy, score):
    for vectors, relevance, weight in generate_cases():
        weight, cosine = max(weight, 0.1), compute_cosines(vectors)
        expected = select_greedily(lambda picks: score(weight, relevance, cosine, picks))  # noqa: B023
        assert rerank_vectors(vectors, relevance, weight, strategy) == expected


def test_a_long_history_is_measured_in_full():
    for vectors, relevance, _ in generate_cases(6):
        history = np.random.default_rng(0).permutation(len(relevance))[: len(relevance) // 2 - 1]
        distance_sums = (1 - compute_cosines(vectors)[history].clip(0)).sum(axis=0)
        remaining = np.setdiff1d(np.arange(len(relevance)), history)
        score = 0.5 * relevance[remaining] + 0.5 * (distance_sums[remaining] - distance_sums[remaining].min()) / np.ptp(
            distance_sums[remaining]
        )
        assert rerank_vectors(vectors, relevance, 0.5, "xquad", history) == remaining[np.argsort(-score)[:10]].tolist()


def test_distance_is_one_less_the_cosine_or_one():
    vectors = build_vectors(dict(enumerate([[1, 0, 0], [1, 1, 0], [-1, 0, 0], [0, 0, 0], [0, 0, 0]]))).rows
    space = features.FeatureSpace(sparse.csr_array((5, 0)), vectors)
    actual, groups = np.empty((5, 5), np.float32), space.item_groups[:5]
    fill_matrix(space.get_item_features("jaccard").distances, groups, groups, actual)
    near = 1 - 0.5**0.5
    expected = [[0, near, 1, 1, 1], [near, 0, 1, 1, 1], [1, 1, 0, 1, 1], [1, 1, 1, 0, 0], [1, 1, 1, 0, 0]]
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("strategy", ["mmr", "msd", "dpp", "ssd", "explore-d"])
def test_table_of_distances_changes_no_list(strategy, monkeypatch):
    """The cases have items without a vector, unknown ids, pins, and lists longer than SSD's window."""

    def generate_lists():
        for index, (vectors, relevance, weight) in enumerate(generate_cases(9)):
            vectors[index % 2 :: 7] = 0
            known = {item: vector for item, vector in enumerate(vectors) if item % 5 != index % 5}
            reranker = Reranker(embeddings=known, strategy=strategy, weight=weight, score_range=(0, 1))
            for k, pin in ((10, []), (10, [20, 7]), (11, [])):
                yield reranker.rerank(dict(enumerate(relevance)), [3], k, pin=pin)

    expected = list(generate_lists())
    monkeypatch.setattr(features, "MAX_TABLE_SIZE", 0)
    assert list(generate_lists()) == expected


@pytest.mark.parametrize("target_count", range(1, 10))
@pytest.mark.parametrize("max_table_size", [1, 4096])
def test_distances_equal_numpys_for_any_number_of_targets(monkeypatch, target_count, max_table_size):
    """Targets are read four at a time. The last row and column stand for an unknown id."""
    monkeypatch.setattr(features, "MAX_TABLE_SIZE", max_table_size)
    rng = np.random.default_rng(target_count)
    vectors = build_vectors((range(11), rng.normal(size=(11, 37)))).rows
    expected = np.pad(1 - vectors @ vectors.T, (0, 1), constant_values=1)
    expected[:, -1] = 0
    space = features.FeatureSpace(sparse.csr_array((11, 0)), vectors)
    targets = np.append(rng.permutation(11)[: target_count - 1], 11)
    actual = np.empty((12, target_count), np.float32)
    distances = space.get_item_features("cosine", signed=True).distances
    fill_matrix(distances, space.item_groups, space.item_groups[targets], actual)
    np.testing.assert_allclose(actual, expected[:, targets], atol=1e-6)
