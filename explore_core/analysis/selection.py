"""The pick: the setting with the largest worst gain in diversity over a panel of users, within a budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from explore_core import parallel, progress
from explore_core.analysis.caveats import check_scores
from explore_core.analysis.estimates import INTERVAL_SUFFIXES, estimate_mean
from explore_core.analysis.outcomes import summarize_outcomes
from explore_core.analysis.panel import (
    build_panel,
    compute_outcome_pair,
    compute_relative_change,
    evaluate_panel,
    get_lowest_bound,
    get_worst_changes,
)
from explore_core.analysis.search import Finalist, Search
from explore_core.analysis.study import Study
from explore_core.config import weibull
from explore_core.config.scenario import DEFAULT_RECALL_LOSS, Policy, Scenario, User
from explore_core.config.strategies import BASELINE, Strategy
from explore_core.errors import InputError
from explore_core.models.sample import DEFAULT_SESSIONS

MIN_USERS = 4
MIN_GAIN = 0.005
"""A smaller relative gain does not justify a change of policy."""
MIN_SHARE_OF_EXPLORE_GAIN = 1 / 3
"""The default search abandons a strategy that cannot reach this share of EXPLORE's worst gain."""
MAX_SESSION_FACTOR = 4
"""`recommend_trial_count` asks for at most this multiple of the default number of sessions."""


@dataclass(frozen=True)
class Criteria:
    """What a setting is judged by.

    Attributes:
        max_recall_loss: The budget: the largest relative loss that the 95% interval of Recall, NDCG or steps may reach.
        against: The policy to which gains and losses are relative. None is relevance-only.
        panel: The readings and interests to which the panel is narrowed. Empty is the whole panel.
        strategies: The strategies that a pick searches. Empty is all that suit the diversity measure.
    """

    max_recall_loss: float = DEFAULT_RECALL_LOSS
    against: Policy | None = None
    panel: tuple[str, ...] = ()
    strategies: tuple[Strategy, ...] = ()

    def get_baseline(self, scenario: Scenario) -> Policy:
        """Return `against`, or else relevance-only with the scenario's list length."""
        return self.against or Policy(strategy=BASELINE, k=scenario.policy.k)


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """One setting, judged for every kind of user.

    Attributes:
        choice: The setting.
        criteria: What it was judged by.
        users: The panel.
        panel: Its comparison with the baseline for each of `users`, from `evaluate_panel`.
        measured: The assumptions about the users that were measured in an impression log, such as `patience`.
    """

    choice: Scenario
    criteria: Criteria
    users: tuple[User, ...]
    panel: pd.DataFrame
    measured: tuple[str, ...] = ()

    @property
    def max_recall_loss(self) -> float:
        return self.criteria.max_recall_loss

    @property
    def against(self) -> Policy:
        """The baseline."""
        return self.criteria.get_baseline(self.choice)

    @property
    def is_within_budget(self) -> bool:
        return get_lowest_bound(self.panel) >= -self.max_recall_loss


@dataclass(frozen=True, kw_only=True)
class Pick(Assessment):
    """The assessment of the best setting that a search found, with its rivals.

    Attributes:
        verdict: `winner`; `tie` if `tied` is not empty; or `keep` if no setting qualifies, and then `choice`
            is the baseline.
        tied: The other strategies' best settings that `choice` does not clearly beat.
        searched: The strategies that were searched.
        summary: Every metric against the baseline, for the kind of user that `choice` names.
        finalists: A row for each strategy's best setting, the best first, and a last row for the baseline. It has the
            `least_gain` and `most_gain` over the panel as shares, the absolute `gain` where the share is least, and the
            worst `recall_change`, `ndcg_change` and `steps_change`. Mean relevance stands in for a missing Recall.
        finalists_panel: As `panel` for each row of `finalists`, with its `strategy` and `setting`.
    """

    verdict: Literal["winner", "tie", "keep"]
    tied: tuple[Scenario, ...]
    searched: tuple[Strategy, ...]
    summary: pd.DataFrame
    finalists: pd.DataFrame
    finalists_panel: pd.DataFrame


def get_pickable_strategies(study: Study) -> list[Strategy]:
    """Return the strategies that the data allows and that `Reranker` can reproduce from scores."""
    return [strategy for strategy in study.resolve_strategies() if strategy.pickable]


def recommend_trial_count(study: Study, scenario: Scenario) -> int | None:
    """Return the `trials` that make up for sessions which end before their first item, or None if there are enough."""
    user, user_count = scenario.user, len(study.get_experiment(scenario).sample)
    nonempty_share = weibull.compute_survival(np.ones(1), user.scale, user.shape)[0]
    factor = round(1 / max(nonempty_share**2, 1 / MAX_SESSION_FACTOR))
    trial_count = round(factor * DEFAULT_SESSIONS / user_count)
    return trial_count if factor > 1 and trial_count > study.get_trial_count(scenario) else None


def assess_setting(study: Study, scenario: Scenario, criteria: Criteria) -> Assessment:
    """Judge the scenario's own policy by `criteria`. The numbers equal those of a pick that chooses this policy."""
    users = tuple(build_panel(study, scenario, criteria.panel))
    panel = evaluate_panel(study, scenario, criteria.get_baseline(scenario), users)
    return Assessment(choice=scenario, criteria=criteria, users=users, panel=panel)


def clear_searched_settings(scenario: Scenario) -> Scenario:
    """Return the scenario without the policy settings that a search sets itself, and that so cannot affect a pick."""
    return scenario.with_policy(Policy(strategy=BASELINE, floor=scenario.policy.floor, k=scenario.policy.k))


def pick_policy(study: Study, scenario: Scenario, criteria: Criteria) -> Pick:
    """Find the setting with the largest worst gain over the panel, among those within the budget.

    Args:
        study: The data and its caches.
        scenario: The users, the measure and the population. Of its policy, only `k` and `floor` are used.
        criteria: The budget, the baseline, the panel and the strategies.

    Raises:
        InputError: If a strategy cannot be picked, there are too few users, or the scores cannot carry a decision.
    """
    scenario = clear_searched_settings(scenario)

    def compute_pick() -> Pick:
        strategies = select_strategies(study, scenario, criteria.strategies)
        _check_data(study, scenario)
        users = tuple(build_panel(study, scenario, criteria.panel))
        search = Search(study, scenario, criteria.get_baseline(scenario), users, criteria.max_recall_loss)
        finalists = _find_finalists(search, strategies, skip_weak=not criteria.strategies)
        return _build_pick(search, finalists, criteria, strategies)

    return study.get_or_compute(("pick", scenario, criteria), compute_pick)


def select_strategies(study: Study, scenario: Scenario, requested: Sequence[Strategy]) -> list[Strategy]:
    """Return the requested strategies, or by default all pickable ones that aim at no other diversity measure."""
    if not requested:
        aims = (None, "chosen", scenario.measure.diversity)
        return [strategy for strategy in get_pickable_strategies(study) if strategy.aim in aims]
    strategies = [strategy for strategy in requested if strategy != BASELINE]
    for strategy in strategies:
        if not strategy.pickable:
            raise InputError(f"{strategy.name} cannot be picked: Reranker could not reproduce its lists from scores.")
    return strategies


def _check_data(study: Study, scenario: Scenario) -> None:
    experiment = study.get_experiment(scenario)
    user_count = np.count_nonzero(experiment.liked_count) if experiment.has_heldout else len(experiment.sample)
    if user_count < MIN_USERS:
        condition = " with a liked held-out item" if experiment.has_heldout else ""
        raise InputError(f"A pick needs at least {MIN_USERS} simulated users{condition}; got {user_count}.")
    if blocking := check_scores(study, scenario).blocking:
        raise InputError(f"There is no pick. {blocking[0]}")


def _find_finalists(search: Search, strategies: Sequence[Strategy], skip_weak: bool) -> list[Finalist]:
    """Return each strategy's best setting, the best first. With `skip_weak`, EXPLORE's gain bounds the others'."""
    explore, min_gain = search.scenario.explore_strategy, MIN_GAIN
    finalists: list[Finalist | None] = []
    stage_count = 1
    if skip_weak and explore in strategies:
        strategies, stage_count = [strategy for strategy in strategies if strategy != explore], 2
        with progress.enter_stage("Searching", 0, stage_count):
            leader = search.find_finalist(explore, min_gain)
        if leader:
            finalists.append(leader)
            min_gain = max(min_gain, MIN_SHARE_OF_EXPLORE_GAIN * leader.worst_gain)
    # Strategies with more parameters take longer, so they start first and the threads end together.
    strategies = sorted(strategies, key=lambda strategy: -len(strategy.params))
    with progress.enter_stage("Searching" if stage_count > 1 else "", stage_count - 1, stage_count):
        finalists += parallel.map_parts("Searching", lambda item: search.find_finalist(item, min_gain), strategies)
    return sorted(filter(None, finalists), key=lambda finalist: -finalist.worst_gain)


def _build_pick(
    search: Search, finalists: Sequence[Finalist], criteria: Criteria, strategies: Sequence[Strategy]
) -> Pick:
    study, against, users = search.study, search.against, search.users
    settings = [*(finalist.scenario for finalist in finalists), search.scenario.with_policy(against)]
    panels = [evaluate_panel(study, setting, against, users) for setting in settings]
    labelled_panels = [
        panel.assign(strategy=setting.strategy, setting=setting.policy.format_label(search.scenario.policy))
        for setting, panel in zip(settings, panels, strict=True)
    ]
    tied = tuple(rival.scenario for rival in finalists[1:] if not _is_clearly_better(search, finalists[0], rival))
    user = search.scenario.user if search.scenario.user in users else users[0]
    choice = settings[0].replace(**vars(user))
    return Pick(
        verdict="tie" if tied else "winner" if finalists else "keep",
        choice=choice,
        criteria=criteria,
        users=users,
        panel=panels[0],
        tied=tied,
        searched=tuple(strategies),
        summary=summarize_outcomes(*compute_outcome_pair(study, settings[0], against, user)),
        finalists=pd.DataFrame(map(_summarize_panel, labelled_panels)),
        finalists_panel=pd.concat(labelled_panels, ignore_index=True),
    )


def _is_clearly_better(search: Search, leader: Finalist, rival: Finalist) -> bool:
    """Return whether the paired 95% interval of the difference between the two worst gains lies above zero."""

    def compute_gains(finalist: Finalist) -> np.ndarray:
        outcomes = compute_outcome_pair(search.study, finalist.scenario, search.against, finalist.worst_user)
        return compute_relative_change(*outcomes, finalist.scenario.measure.key)

    return estimate_mean(compute_gains(leader) - compute_gains(rival)).sign > 0


def _summarize_panel(panel: pd.DataFrame) -> dict[str, object]:
    """Return one setting's row of `Pick.finalists`, from its rows of `Pick.finalists_panel`."""
    least = panel.loc[panel["gain"].idxmin()]
    row = {"strategy": least["strategy"], "setting": least["setting"]}
    row |= {"least_gain": least["gain"], "most_gain": panel["gain"].max()}
    row |= {f"gain{suffix}": least[f"gain{suffix}"] * (least["before"] or 1) for suffix in INTERVAL_SUFFIXES}
    for metric in get_worst_changes(panel):
        worst = panel.loc[panel[f"{metric}_change"].idxmin()]
        name = "recall" if metric == "relevance" else metric
        row |= {f"{name}_change{suffix}": worst[f"{metric}_change{suffix}"] for suffix in INTERVAL_SUFFIXES}
    return row
