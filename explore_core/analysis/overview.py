"""The numbers behind the first page and the report."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explore_core import parallel
from explore_core.analysis.outcomes import compute_details, summarize_outcomes
from explore_core.analysis.study import Study
from explore_core.analysis.sweep import compute_curve, sweep_weights
from explore_core.config.scenario import Policy, Scenario
from explore_core.config.strategies import Strategy


@dataclass(frozen=True)
class PolicyComparison:
    """Two policies, simulated on the same users with the same random draws."""

    summary: pd.DataFrame
    user: int
    trial: int
    """The session whose diversity and length are nearest to the means under both policies. Trials count from 1."""


def get_runnable_strategies(study: Study, scenario: Scenario) -> list[Strategy]:
    """Return the strategies that the data allows and that need no training first."""
    return study.resolve_strategies("all" if study.is_trained(scenario) else None)


def get_featured_strategies(study: Study, scenario: Scenario, extra: Collection[str] = ()) -> list[Strategy]:
    """Return the frontier's strategies: the featured ones, the scenario's, its measure's EXPLORE and any `extra`."""
    available = {
        strategy.name: strategy for strategy in (*get_runnable_strategies(study, scenario), scenario.policy.strategy)
    }
    names = (scenario.strategy, scenario.explore_strategy.name, *extra)
    return [strategy for name, strategy in available.items() if name in names or strategy.featured]


def _get_curve_scenario(scenario: Scenario, strategy: Strategy) -> Scenario:
    """The scenario's α applies only to its own strategy; any other EXPLORE keeps the default."""
    is_own = strategy == scenario.policy.strategy
    return scenario if is_own else scenario.replace(alpha=Policy.alpha).replace(strategy=strategy)


def compute_frontier_points(study: Study, scenario: Scenario, strategies: Sequence[Strategy]) -> pd.DataFrame:
    """Return the points of the frontier's curves for `strategies`."""
    return sweep_weights(study, [_get_curve_scenario(scenario, strategy) for strategy in strategies])


def sweep_until_timeout(
    study: Study, scenario: Scenario, strategies: Sequence[Strategy], timeout: float
) -> list[Strategy]:
    """Fill the Study's cache with the frontier's curves, starting none after `timeout` seconds of work on each core.

    Time spent waiting for a core does not count, or a busy server would redraw every page more often.

    Returns:
        The `strategies` whose curves are finished, in their order. Another call continues with the rest.
    """
    cpu_seconds: list[float] = []

    def sweep_strategy(strategy: Strategy) -> Strategy | None:
        if sum(cpu_seconds) > timeout * parallel.THREAD_COUNT:
            return None
        start = time.thread_time()
        compute_curve(study, _get_curve_scenario(scenario, strategy))
        cpu_seconds.append(time.thread_time() - start)
        return strategy

    # The scenario's own curve comes first, and then the slow ones, with which the registry ends.
    queue = sorted(strategies, key=lambda strategy: strategy == scenario.policy.strategy)[::-1]
    finished = parallel.map_parts("Sweeping", sweep_strategy, queue)
    return [strategy for strategy in strategies if strategy in finished]


def compare_policies(study: Study, scenario: Scenario, against: Policy) -> PolicyComparison:
    """Return the summary of the scenario's policy against the control policy `against`, and a typical session."""
    treatment, control = compute_details(study, scenario), compute_details(study, scenario.with_policy(against))
    values = [side.sessions[key] for side in (treatment, control) for key in (scenario.measure.key, "steps")]
    deviation = sum(((value - value.mean()) / (value.std() or 1)) ** 2 for value in values)
    user, trial = np.unravel_index(np.argmin(deviation), treatment.reason.shape)
    return PolicyComparison(summarize_outcomes(treatment.outcome, control.outcome), int(user), int(trial) + 1)
