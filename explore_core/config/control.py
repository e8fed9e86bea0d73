"""The control policy of a comparison, from the value of `against`."""

from collections.abc import Callable, Mapping
from typing import Any

from explore_core.config.scenario import POLICY_SETTINGS, Policy, Scenario, resolve_strategy
from explore_core.errors import InputError

type PolicySpec = str | Callable[..., Any] | Mapping[str, Any] | None
"""A strategy's name, a user's function, a mapping of policy settings, or None for relevance only."""


def resolve_control_policy(scenario: Scenario, against: PolicySpec) -> Policy:
    """Return the policy that `scenario` is compared with.

    Parameters that `against` omits keep the scenario's values if the strategy is the same, and otherwise take that
    strategy's defaults. The list length `k` is the scenario's in both cases.

    Raises:
        InputError: If `against` names a setting outside the policy, or has an invalid value.
    """
    if against is None:
        return scenario.baseline.policy
    changes: dict[str, Any] = dict(against) if isinstance(against, Mapping) else {"strategy": against}
    for name in changes:
        if name not in POLICY_SETTINGS:
            raise InputError(f"against accepts only policy settings ({', '.join(POLICY_SETTINGS)}); got '{name}'.")
    strategy = changes["strategy"] = resolve_strategy(changes.get("strategy", scenario.policy.strategy))
    if strategy.name != scenario.strategy:
        scenario = scenario.with_policy(Policy(weight=strategy.default_weight, k=scenario.policy.k))
    return scenario.replace(**changes).policy
