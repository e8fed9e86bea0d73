"""How the pick changes with patience, and how EXPLORE's gain changes with α and the weight."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from explore_core import parallel, progress
from explore_core.analysis.estimates import compute_mean
from explore_core.analysis.outcomes import compute_outcome, get_accuracy_metric
from explore_core.analysis.panel import compute_relative_change
from explore_core.analysis.selection import Criteria, pick_policy
from explore_core.analysis.study import Study
from explore_core.config.scenario import Policy, Scenario

MAP_STEPS, MAP_SHAPES = (2, 5, 15), (2.0, 1.0, 0.5)
"""The shapes run from the paper's 2 to those of real logs: 0.35 to 0.88, or about 1.25 with a λ for each user."""
MAP_CELLS = tuple(product(MAP_STEPS, MAP_SHAPES))
"""Each cell's expected steps and shape. Short sessions come first, since they are the quickest to simulate."""
GRID_ALPHAS, GRID_WEIGHTS = (0.1, 0.5, 2.0, 8.0), (0.1, 0.3, 0.5, 0.6, 0.7, 0.8)

type MapCell = dict[str, object]


def iterate_patience_map(study: Study, scenario: Scenario, criteria: Criteria) -> Iterator[MapCell]:
    """Run `pick_policy` at each patience of `MAP_CELLS`, and yield each result as soon as it is known.

    A cell has `mean_steps`, `shape`, the `verdict`, the chosen `strategy` and `setting`, the `tied` strategies' names
    joined by `|`, and the `least_gain` and `most_gain` over the panel.
    """
    for index, (mean_steps, shape) in enumerate(MAP_CELLS):
        with progress.enter_stage("Mapping patience", index, len(MAP_CELLS)):
            pick = pick_policy(study, scenario.replace(mean_steps=mean_steps, shape=shape), criteria)
        yield {
            "mean_steps": mean_steps,
            "shape": shape,
            "verdict": pick.verdict,
            "strategy": pick.choice.strategy,
            "setting": pick.choice.label,
            "tied": "|".join(rival.strategy for rival in pick.tied),
            "least_gain": pick.panel["gain"].min(),
            "most_gain": pick.panel["gain"].max(),
        }


def compute_explore_grid(study: Study, scenario: Scenario, against: Policy) -> pd.DataFrame:
    """Compare the EXPLORE that aims at the chosen diversity with `against`, for the scenario's own kind of user.

    Returns:
        A row for each `alpha` and `weight`, with the absolute `gain` in diversity and the relative `recall_change`,
        which is that of the chosen accuracy metric.
    """
    strategy, diversity = scenario.explore_strategy, scenario.measure.key
    control = compute_outcome(study, scenario.with_policy(against))
    accuracy = get_accuracy_metric(scenario, control)

    def build_row(parameters: tuple[float, float]) -> dict[str, object]:
        alpha, weight = parameters
        treatment = compute_outcome(study, scenario.replace(strategy=strategy, alpha=alpha, weight=weight))
        return {
            "strategy": strategy.name,
            "alpha": alpha,
            "weight": weight,
            "gain": compute_mean(treatment[diversity] - control[diversity]),
            "recall_change": compute_mean(compute_relative_change(treatment, control, accuracy)),
        }

    return pd.DataFrame(parallel.map_parts("Trying α and weight", build_row, list(product(GRID_ALPHAS, GRID_WEIGHTS))))
