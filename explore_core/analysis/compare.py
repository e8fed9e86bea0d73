"""The paper's experiment: every strategy at three levels of patience, the ablation, and the sensitivity to α."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from explore_core import parallel
from explore_core.analysis.estimates import compute_mean, estimate_mean
from explore_core.analysis.outcomes import Outcome, compute_outcome, flatten_outcome
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.config.strategies import Strategy

MEAN_STEPS = (5, 10, 20)
ALPHAS = (0.01, 0.1, 0.5, 1.0, 2.0, 4.0)


class _Block(NamedTuple):
    """Rows that are compared with each other."""

    table: str
    steps: int
    settings: list[Scenario]


def compare_strategies(
    study: Study, scenario: Scenario, strategies: Sequence[Strategy], alpha_steps: int = MEAN_STEPS[0]
) -> pd.DataFrame:
    """Simulate `strategies` at their default weights, and any EXPLORE among them also at weight 0 and over ALPHAS.

    The `alpha` table is for `alpha_steps` expected steps, and the others are for each of MEAN_STEPS.

    Returns:
        A row per `table`, `mean_steps` and `setting`, with each metric's mean and interval. `METRIC_best` marks a row
        whose paired lead over every other row of its block has an interval above zero.
    """
    defaults = [scenario.replace(strategy=strategy, weight=strategy.default_weight) for strategy in strategies]
    copula_settings = [setting for setting in defaults if setting.policy.strategy.uses_copula]
    blocks = [_Block("strategies", steps, defaults) for steps in MEAN_STEPS]
    blocks += [
        _Block("ablation", steps, [setting, setting.replace(weight=0)])
        for steps in MEAN_STEPS
        for setting in copula_settings
    ]
    blocks += [
        _Block("alpha", alpha_steps, [setting.replace(alpha=alpha) for alpha in ALPHAS]) for setting in copula_settings
    ]

    def compute_rows(block: _Block) -> list[dict[str, object]]:
        outcomes = parallel.map_parts(
            "", lambda setting: compute_outcome(study, setting.replace(mean_steps=block.steps)), block.settings
        )
        best = {metric: _find_clear_best(outcomes, metric) for metric in outcomes[0]}
        return [
            {"table": block.table, "mean_steps": block.steps, "strategy": setting.strategy, "setting": setting.label}
            | {"alpha": setting.policy.alpha}
            | flatten_outcome(outcome)
            | {f"{metric}_best": best_index == index for metric, best_index in best.items()}
            for index, (setting, outcome) in enumerate(zip(block.settings, outcomes, strict=True))
        ]

    return pd.DataFrame(
        [row for block_rows in parallel.map_parts("Comparing", compute_rows, blocks, serial=True) for row in block_rows]
    )


def _find_clear_best(outcomes: Sequence[Outcome], metric: str) -> int | None:
    """Return the index of the outcome whose paired lead in `metric` over every other is significant, or None."""
    best_index = max(range(len(outcomes)), key=lambda index: compute_mean(outcomes[index][metric]))
    leads = [estimate_mean(outcomes[best_index][metric] - other[metric]).sign > 0 for other in outcomes]
    return best_index if sum(leads) == len(outcomes) - 1 > 0 else None
