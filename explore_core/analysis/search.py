"""The search for one strategy's best setting: the largest worst gain over a panel, within a budget for all of it.

Simulating every kind of user at every weight would take thousands of runs. The weight is therefore searched for one
kind, the probe, and only the result is checked on the other kinds. A kind for which it exceeds the budget becomes the
probe, a kind that gains less joins the probes, and the search resumes from that weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from explore_core.analysis.line_search import Evaluation, find_feasible_maximum, get_coarse_stride
from explore_core.analysis.panel import estimate_changes, get_budget_metrics
from explore_core.analysis.study import Study
from explore_core.config.readings import READINGS
from explore_core.config.scenario import Policy, Scenario, User
from explore_core.config.strategies import Strategy

ALPHAS = (0.5, 0.1, 2.0)
"""The copula's α values, the usual winner first, since its gain lets the search abandon the others early."""
WEIGHTS = tuple(hundredths / 100 for hundredths in range(99, -1, -1))
"""Every weight that the sidebar's slider offers below 1, from the most relevant lists to the most diverse."""
FIRST_POSITION = 0.19
"""The share of a parameter's range at which its search starts: weight 0.8, near the usual limit of a small budget."""


class Finalist(NamedTuple):
    """A strategy's best setting, and the kind of user for whom its relative gain is least."""

    scenario: Scenario
    worst_user: User
    worst_gain: float


@dataclass(frozen=True)
class Search:
    """The inputs that the searches of all strategies share.

    Attributes:
        study: The data and its caches.
        scenario: Every setting except the strategy and the parameters that are searched.
        against: The policy to which gains and losses are relative.
        users: The panel.
        max_loss: The largest relative loss that the 95% interval of a budgeted metric may reach.
    """

    study: Study
    scenario: Scenario
    against: Policy
    users: tuple[User, ...]
    max_loss: float

    def find_finalist(self, strategy: Strategy, min_gain: float) -> Finalist | None:
        """Return the strategy's best setting within the budget.

        Returns None if no such setting has, for every kind of user, a relative gain above `min_gain` whose 95%
        interval excludes zero.
        """
        finalist, best_index = None, 0
        for variant in self.list_variants(strategy):
            settings = list_settings(variant)
            probes, start = [self._choose_probe(variant)], int(FIRST_POSITION * len(settings))
            stride = get_coarse_stride(len(settings))
            if finalist and not strategy.uses_plan:
                # Another α behaves much like the best so far, and most likely fails for the same kinds of user.
                probes, start, stride = [finalist.worst_user, self._find_costliest_user(finalist)], best_index, 1
            if better := self._search_settings(settings, probes, min_gain, start, stride):
                finalist, min_gain, best_index = better, better.worst_gain, settings.index(better.scenario)
        return finalist

    def list_variants(self, strategy: Strategy) -> list[Scenario]:
        """Return the strategy with each searched value of α, or with a plan for each reading in the panel."""
        scenario = self.scenario.replace(strategy=strategy)
        if strategy.uses_plan:
            readings = {user.reading for user in self.users}
            return [scenario.replace(plan=reading) for reading in READINGS if reading in readings]
        if strategy.uses_copula:
            return [scenario.replace(alpha=alpha) for alpha in ALPHAS]
        return [scenario]

    def _choose_probe(self, variant: Scenario) -> User:
        """Return the kind of user who is likely to gain least. The last has measured interest if the data allows it."""
        last = self.users[-1]
        if not variant.policy.strategy.uses_plan:
            return last
        # A plan suits its own reading best.
        others = (user for user in self.users if user.interest == last.interest and user.reading != variant.plan)
        return next(others, last)

    def _find_costliest_user(self, finalist: Finalist) -> User:
        return min(self.users, key=lambda user: self._compute_lowest_bound(finalist.scenario, user))

    def _search_settings(
        self, settings: Sequence[Scenario], probes: list[User], min_gain: float, start: int, stride: int
    ) -> Finalist | None:
        """Search one variant's ordered settings, changing the probes until the result holds for the whole panel."""
        first_rejected = len(settings)
        check_order = list(dict.fromkeys([*probes, *reversed(self.users)]))

        def evaluate_probes(index: int) -> Evaluation:
            gains, feasible, promising = zip(
                *(self._evaluate_user(settings[index], user, min_gain) for user in probes), strict=True
            )
            return Evaluation(min(gains), all(feasible) and index < first_rejected, all(promising))

        while (index := find_feasible_maximum(evaluate_probes, len(settings), start, stride)) is not None:
            evaluate = partial(self._evaluate_user, settings[index], min_gain=min_gain)
            rejecting = (user for user in check_order if not _is_acceptable(evaluate(user)))
            worst_user = next(rejecting, None) or min(self.users, key=lambda user: evaluate(user).objective)
            if worst_user in probes:
                return Finalist(settings[index], worst_user, evaluate(worst_user).objective)
            if evaluate(worst_user).is_feasible:
                probes = [*probes, worst_user]
            else:
                probes, first_rejected = [worst_user], index
            check_order = list(dict.fromkeys([worst_user, *check_order]))
            start, stride = index, 1
        return None

    def _evaluate_user(self, scenario: Scenario, user: User, min_gain: float) -> Evaluation:
        gain = estimate_changes(self.study, scenario, self.against, user)[scenario.measure.key]
        is_within_budget = self._compute_lowest_bound(scenario, user) >= -self.max_loss
        return Evaluation(gain.mean, is_within_budget, is_promising=gain.low > 0 and gain.mean > min_gain)

    def _compute_lowest_bound(self, scenario: Scenario, user: User) -> float:
        """Return the lowest end of any budgeted metric's 95% interval."""
        changes = estimate_changes(self.study, scenario, self.against, user)
        return min(changes[metric].low for metric in get_budget_metrics(changes))


def list_settings(variant: Scenario) -> list[Scenario]:
    """Return the variant at each value of its trade-off parameter, from the most relevant lists to the most diverse."""
    policy = variant.policy
    if policy.strategy.has_weight:
        return [variant.replace(weight=weight) for weight in WEIGHTS]
    if "max_per_category" in policy.strategy.params:
        return [variant.replace(max_per_category=cap) for cap in range(max(policy.k - 1, 1), 0, -1)]
    return [variant]


def _is_acceptable(evaluation: Evaluation) -> bool:
    return evaluation.is_feasible and evaluation.is_promising
