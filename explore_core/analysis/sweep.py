"""Each strategy's curve over its weight, the Pareto frontier, and gains read off the curves."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from explore_core import parallel
from explore_core.analysis.estimates import compute_mean
from explore_core.analysis.outcomes import compute_outcome, flatten_outcome, get_accuracy_metric
from explore_core.analysis.study import Study
from explore_core.config.scenario import Policy, Scenario

MAX_GAP, MAX_POINTS = 0.3, 16
"""A gap is the sum of the changes in Recall and both diversities, as shares of relevance-only's."""
FOCUS_SHARE, FOCUS_FACTOR = 0.75, 5
"""Changes in Recall above FOCUS_SHARE count FOCUS_FACTOR times, which leaves at most 6% between points there."""
ACCURACY_SHARES = (0.9, 0.8)
Rows = list[dict[str, Any]]


def compute_curve(study: Study, scenario: Scenario) -> Rows:
    """Return the points of the scenario's strategy in order of weight, each with its metrics and their intervals.

    The widest gap is bisected, down to weights of 0.01, until none exceeds MAX_GAP or there are MAX_POINTS.
    """
    setting = scenario.replace(weight=Policy.weight)
    return study.get_or_compute(
        ("curve", setting.canonical, setting.measure.accuracy, setting.policy.floor),
        lambda: _refine_curve(study, setting),
    )


def _refine_curve(study: Study, scenario: Scenario) -> Rows:
    policy, strategy = scenario.policy, scenario.policy.strategy

    def compute_row(weight: float | None) -> dict[str, Any]:
        alpha = policy.alpha if strategy.uses_copula else None
        setting = scenario if weight is None else scenario.replace(weight=weight)
        if setting.policy.ignores_diversity:
            setting = scenario.baseline
        return {
            "strategy": strategy.name,
            "weight": weight,
            "alpha": alpha,
            **flatten_outcome(compute_outcome(study, setting)),
        }

    if not strategy.has_weight:
        return [compute_row(None)]
    # Weights are in hundredths. With a floor of 0, EXPLORE's curve is discontinuous at weight 1.
    last = 99 if strategy.uses_copula and policy.floor == 0 else 100
    rows = {
        weight: compute_row(weight / 100) for weight in sorted({0, round(100 * strategy.default_weight), last, 100})
    }
    axes = [get_accuracy_metric(scenario, rows[100]), *(name for name in ("div_d", "div_c") if name in rows[100])]

    def measure_gap(ends: tuple[int, int]) -> float:
        a, b = ([rows[end][axis] / (rows[100][axis] or 1) for axis in axes] for end in ends)
        focused = abs(max(a[0], FOCUS_SHARE) - max(b[0], FOCUS_SHARE))
        return (FOCUS_FACTOR - 1) * focused + sum(abs(x - y) for x, y in zip(a, b, strict=True))

    while len(rows) < MAX_POINTS:
        ends = max((ends for ends in pairwise(sorted(rows)) if ends[1] - ends[0] > 1), key=measure_gap)
        if not measure_gap(ends) > MAX_GAP:
            break
        rows[sum(ends) // 2] = compute_row(sum(ends) // 2 / 100)
    return [rows[weight] for weight in sorted(rows)]


def mark_non_dominated(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return a mask of the points (`x`, `y`) that no other point equals or exceeds on both axes and exceeds on one."""
    no_worse = (x >= x[:, None]) & (y >= y[:, None])
    return (no_worse & ((x > x[:, None]) | (y > y[:, None]))).sum(axis=1) == 0


def sweep_weights(study: Study, scenarios: list[Scenario]) -> pd.DataFrame:
    """Return the table of `build_point_table` for the curves of `scenarios`, which are computed in parallel."""
    # Preparing the data on the caller's thread lets it report progress.
    study.get_candidate_table(scenarios[0].baseline)
    # The registry ends with the slow strategies, and starting one of them last would leave the other cores idle.
    slow_first = scenarios[::-1]
    curves = dict(
        zip(slow_first, parallel.map_parts("Sweeping", partial(compute_curve, study), slow_first), strict=True)
    )
    return build_point_table(scenarios[0], [curves[setting] for setting in scenarios])


def build_point_table(scenario: Scenario, curves: list[Rows]) -> pd.DataFrame:
    """Return a row per point of `curves`. `pareto` marks the frontier of the scenario's accuracy and diversity."""
    points = pd.DataFrame([row for rows in curves for row in rows])
    points["weight"], points["alpha"] = points["weight"].astype(float), points["alpha"].astype(float)  # None is NaN.
    axes = (points[key].to_numpy() for key in (get_accuracy_metric(scenario, points), scenario.measure.key))
    points.insert(3, "pareto", mark_non_dominated(*axes))
    return points


def interpolate_diversity(points: np.ndarray, min_accuracy: float) -> float:
    """Return the highest diversity on a curve where its accuracy is at least `min_accuracy`, or NaN if it never is.

    `points` holds accuracy and diversity in order of weight, of shape (points, 2), and is interpolated linearly.
    """
    reached = [y for x, y in points if x >= min_accuracy]
    for (x, y), (next_x, next_y) in pairwise(points):
        if (x < min_accuracy) != (next_x < min_accuracy):
            reached.append(y + (next_y - y) * (min_accuracy - x) / (next_x - x))
    return max(reached, default=np.nan)


def interpolate_gain(path: np.ndarray, baseline: np.ndarray, share: float) -> float:
    """Return the largest gain in diversity over the baseline on a curve, among points with enough accuracy.

    Args:
        path: The curve's accuracy and diversity in order of weight, of shape (points, 2). It is extended to
            `baseline`, and interpolated linearly.
        baseline: The accuracy and diversity of relevance only, of shape (2,).
        share: The fraction of the baseline's accuracy that must remain.
    """
    return interpolate_diversity(np.vstack([path, baseline]), share * baseline[0]) - baseline[1]


def compute_gains(study: Study, scenario: Scenario, points: pd.DataFrame) -> pd.DataFrame:
    """Return `interpolate_gain` for each strategy in `points` (rows) at each of ACCURACY_SHARES (columns)."""
    axes = [get_accuracy_metric(scenario, points), scenario.measure.key]
    baseline = np.array([compute_mean(compute_outcome(study, scenario.baseline)[axis]) for axis in axes])
    curves = points.groupby("strategy", sort=False)
    gains = {
        name: [interpolate_gain(rows[axes].to_numpy(), baseline, share) for share in ACCURACY_SHARES]
        for name, rows in curves
    }
    return pd.DataFrame.from_dict(gains, orient="index", columns=list(ACCURACY_SHARES))
