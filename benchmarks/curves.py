"""Gains read off a strategy's curve while Recall and NDCG both hold, for the benchmarks of quality."""

from collections.abc import Sequence

import numpy as np

from explore_core.analysis.estimates import compute_mean
from explore_core.analysis.outcomes import compute_outcome
from explore_core.analysis.study import Study
from explore_core.analysis.sweep import interpolate_gain
from explore_core.config.scenario import Scenario, User

BISECTION_STEPS = 7


def compute_worst_shares(study: Study, scenario: Scenario, users: Sequence[User]) -> tuple[float, float]:
    """Return the lowest Recall or NDCG, and the lowest diversity, over `users`, as fractions of the baseline's."""
    shares = []
    for user in users:
        treatment, baseline = (compute_outcome(study, side.with_user(user)) for side in (scenario, scenario.baseline))
        metrics = ("recall", "ndcg", scenario.measure.key)
        shares.append([compute_mean(treatment[metric]) / compute_mean(baseline[metric]) for metric in metrics])
    recall, ndcg, diversity = np.min(shares, axis=0)
    return min(recall, ndcg), diversity


def best_gain(study: Study, scenario: Scenario, users: Sequence[User], share: float) -> float:
    """Return the largest relative gain in diversity that keeps `share` of Recall and NDCG for all `users`.

    The weight is bisected towards that limit, and the curve is interpolated between the evaluated points.
    """
    if not scenario.policy.strategy.has_weight:
        return interpolate_gain(np.array([compute_worst_shares(study, scenario, users)]), np.ones(2), share)
    low, high, points = 0.0, 1.0, {}
    for _ in range(BISECTION_STEPS):
        weight = (low + high) / 2
        accuracy, _ = points[weight] = compute_worst_shares(study, scenario.replace(weight=weight), users)
        low, high = (low, weight) if accuracy >= share else (weight, high)
    return interpolate_gain(np.array([points[weight] for weight in sorted(points)]), np.ones(2), share)
