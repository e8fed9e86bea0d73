"""How much the simulated users like their candidates, for each value of the setting `interest`."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
lazy from scipy.optimize import isotonic_regression

from explore_core import parallel
from explore_core.errors import InputError
from explore_core.models.experiment_data import ExperimentData

TOP_PREFERENCE, MAX_DECAY = 0.45, 0.375
"""The preference for a user's best candidate, and the power of the rank by which it falls at most. A log can tell
neither, since it holds only some likes, and fewer for obscure items. Both were fitted to KuaiRec's complete matrix."""
PRIOR_HITS = 5
"""It is added to the observed and expected hits, so that a handful of them says little about new categories."""


def find_hit_ranks(experiment: ExperimentData) -> list[np.ndarray]:
    """Return for each user the ranks of their candidates that are liked held-out items."""
    return [np.flatnonzero(hits) for hits in np.split(experiment.hits, experiment.candidates.offsets[1:-1])]


def compute_hit_rate(candidate_counts: np.ndarray, hit_ranks: np.ndarray) -> np.ndarray:
    """Return for each rank the share of the users with a candidate there whose one is a hit, never rising."""
    user_counts = len(candidate_counts) - np.bincount(candidate_counts).cumsum()[:-1]
    rates = np.bincount(hit_ranks, minlength=len(user_counts)) / user_counts
    return isotonic_regression(rates, weights=user_counts, increasing=False).x


def _get_scored_preferences(experiment: ExperimentData, categories: sparse.csr_array) -> np.ndarray:
    return experiment.candidates.relevance


def _flag_novel_candidates(experiment: ExperimentData, categories: sparse.csr_array) -> np.ndarray:
    """Return for each candidate whether it has a category that none of its user's training items has."""
    (offsets, items, _), known = experiment.candidates, experiment.past @ categories

    def flag_users(users: slice) -> np.ndarray:
        candidates = items[offsets[users.start] : offsets[users.stop]]
        distinct = np.flatnonzero(np.bincount(candidates))
        columns = np.empty(categories.shape[0], np.intp)
        columns[distinct] = np.arange(len(distinct))
        is_novel = (known[users].toarray() == 0) @ categories[distinct].T > 0
        starts = np.repeat(np.arange(len(is_novel)) * len(distinct), experiment.candidate_counts[users])
        return is_novel.take(starts + columns.take(candidates))

    return np.concatenate(parallel.map_slices("Finding new categories", flag_users, known.shape[0], 64))


def _estimate_novelty_factor(hit_ranks: list[np.ndarray], is_novel: list[np.ndarray], hit_rate: np.ndarray) -> float:
    """Return how often candidates of a new category are hits, over how often others are, at equal rank and user.

    Across users they would look far worse, because a user with a short history has many new categories and few hits.
    """
    hit_count, novel_count, expected_count, cumulative_rate = sum(map(len, hit_ranks)), 0, 0.0, hit_rate.cumsum()
    for ranks, flags in zip(hit_ranks, is_novel, strict=True):
        if len(ranks):
            novel_count += int(flags[ranks].sum())
            expected_count += len(ranks) * (hit_rate[: len(flags)] @ flags) / cumulative_rate[len(flags) - 1]
    familiar_ratio = (hit_count - novel_count + PRIOR_HITS) / (hit_count - expected_count + PRIOR_HITS)
    return (novel_count + PRIOR_HITS) / (expected_count + PRIOR_HITS) / familiar_ratio


def _measure_preferences(experiment: ExperimentData, categories: sparse.csr_array) -> np.ndarray:
    counts, hit_ranks = experiment.candidate_counts, find_hit_ranks(experiment)
    if not experiment.hits.any():
        raise InputError("The interest 'measured' needs liked held-out items among the candidates, and none are.")
    hit_rate = compute_hit_rate(counts, np.concatenate(hit_ranks))
    by_rank = TOP_PREFERENCE * np.maximum(hit_rate / hit_rate[0], np.arange(1, len(hit_rate) + 1) ** -MAX_DECAY)
    preferences = np.concatenate([by_rank[:count] for count in counts], dtype=np.float32)
    is_novel = _flag_novel_candidates(experiment, categories)
    factor = _estimate_novelty_factor(hit_ranks, np.split(is_novel, experiment.candidates.offsets[1:-1]), hit_rate)
    return np.multiply(preferences, np.float32(min(factor, 1 / TOP_PREFERENCE)), out=preferences, where=is_novel)


INTERESTS: dict[str, Callable[[ExperimentData, sparse.csr_array], np.ndarray]] = {
    "scores": _get_scored_preferences,
    "measured": _measure_preferences,
}
"""Each returns a float32 preference from 0 to 1 for every element of `experiment.candidates.items`."""
