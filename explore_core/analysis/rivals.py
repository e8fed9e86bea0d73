"""Strategies whose curve passes above a policy on the frontier, and how they compare with it over the whole panel."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from explore_core.analysis.estimates import compute_mean
from explore_core.analysis.outcomes import compute_outcome, get_accuracy_metric
from explore_core.analysis.overview import compute_frontier_points
from explore_core.analysis.panel import get_lowest_bound
from explore_core.analysis.search import Finalist, Search
from explore_core.analysis.selection import clear_searched_settings
from explore_core.analysis.study import Study
from explore_core.analysis.sweep import interpolate_diversity
from explore_core.config.scenario import Policy, Scenario, User
from explore_core.config.strategies import BASELINE, Strategy


class Rival(NamedTuple):
    """A strategy, searched within the smallest budget that admits the proposed policy.

    Attributes:
        strategy: The rival strategy.
        budget: That budget, as the relative loss that a 95% interval may reach.
        best: The rival's best setting within it. None if it has none that helps every kind of user, or is not pickable.
        gain_to_beat: The proposed policy's least relative gain over the panel.
    """

    strategy: Strategy
    budget: float
    best: Finalist | None
    gain_to_beat: float

    @property
    def is_better(self) -> bool:
        return self.best is not None and self.best.worst_gain > self.gain_to_beat


def find_strategies_above(study: Study, scenario: Scenario, strategies: Sequence[Strategy]) -> list[Strategy]:
    """Return those of `strategies` that a reader of the frontier sees above the scenario's policy.

    These have more diversity at the policy's accuracy, or at some point of the Pareto frontier. They are in descending
    order of their diversity at the policy's accuracy.
    """
    points, outcome = compute_frontier_points(study, scenario, strategies), compute_outcome(study, scenario)
    axes = [get_accuracy_metric(scenario, outcome), scenario.measure.key]
    accuracy, diversity = (compute_mean(outcome[metric]) for metric in axes)
    heights = {}
    for strategy in strategies:
        curve = points[points["strategy"] == strategy.name]
        height = np.nan_to_num(interpolate_diversity(curve[axes].to_numpy(), accuracy))
        is_above = height > diversity or (curve["pareto"] & (curve[axes[1]] > diversity)).any()
        if is_above and strategy.name not in (scenario.strategy, BASELINE.name):
            heights[strategy] = height
    return sorted(heights, key=lambda strategy: -heights[strategy])


def find_rival(
    study: Study,
    scenario: Scenario,
    against: Policy,
    users: Sequence[User],
    panel: pd.DataFrame,
    strategies: Sequence[Strategy],
) -> Rival | None:
    """Return the first of `strategies` that beats the scenario's policy over the panel, or else the first of all.

    Args:
        study: The data and its caches.
        scenario: The proposed policy, with the measure and population.
        against: The control policy.
        users: The panel.
        panel: The proposed policy's table from `evaluate_panel`.
        strategies: The strategies to search, from `find_strategies_above`.

    Returns:
        None if there are no `strategies`, if a single simulated user gives no interval to set the budget, or if
        neither the policy nor any of `strategies` clearly helps every kind of user.
    """
    lowest_bound = get_lowest_bound(panel)
    if math.isnan(lowest_bound):
        return None
    search = Search(study, clear_searched_settings(scenario), against, tuple(users), max(-lowest_bound, 0))
    first = None
    for strategy in strategies:
        best = search.find_finalist(strategy, min_gain=0) if strategy.pickable else None
        rival = Rival(strategy, search.max_loss, best, panel["gain"].min())
        if rival.is_better:
            return rival
        first = first or rival
    return first if (panel["gain_low"] > 0).all() else None
