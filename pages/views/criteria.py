"""The controls for a pick's criteria, which Decision, Who gains and Maps share."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from explore_core.analysis.outcomes import compute_outcome
from explore_core.analysis.overview import get_runnable_strategies
from explore_core.analysis.panel import MATCH_LABELS, PANEL
from explore_core.analysis.selection import Criteria, get_pickable_strategies, recommend_trial_count, select_strategies
from explore_core.analysis.study import Study
from explore_core.config.control import resolve_control_policy
from explore_core.config.scenario import MAX_RECALL_LOSS, Policy, Scenario
from explore_core.config.strategies import BASELINE
from explore_core.errors import InputError
from explore_core.reporting import decision_text
from pages.shell import controls, feedback
from pages.shell.setting_controls import draw_setting
from pages.shell.state import Tab, parse_control_value
from pages.shell.view import SUBJECTS, normalize_policy
from pages.shell.widgets import get_strategy_labels

MAX_BUDGET_PERCENT = 50.0
_BASELINE_LABELS = {"weight": "Its weight", "alpha": "Its α", "max_per_category": "Its cap", "k": "Its list length"}
"""These labels tell the baseline's controls from the sidebar's."""
_NO_RECALL = (
    "There is no Recall, because this data has no liked held-out items. The budget limits the lists' mean relevance, "
    "as your scores rate it, and the steps. Add a held-out file on the Data page to limit Recall."
)


def get_criteria(tab: Tab, study: Study, scenario: Scenario) -> Criteria:
    """Return the criteria that the controls show. A failing custom function is searched only if it is named.

    Raises:
        InputError: If the baseline cannot run on this data.
    """
    view = tab.view
    if view.against and view.against.strategy not in get_runnable_strategies(study, scenario):
        raise InputError(f"{view.against.label} cannot run on this data, or is not trained yet. Change Compare with.")
    strategies = tuple(strategy for strategy in get_pickable_strategies(study) if strategy.name in view.searched)
    if not strategies:
        candidates = select_strategies(study, scenario, ())
        working = feedback.drop_failing_strategies(
            candidates, lambda strategy: compute_outcome(study, scenario.replace(strategy=strategy)), st.container()
        )
        if working != candidates:
            strategies = tuple(working)
    return Criteria(view.max_recall_loss, view.against, tuple(tab.panel), strategies)


def draw_controls(tab: Tab, study: Study, scenario: Scenario, show_subject: bool = True) -> None:
    """Draw the controls. With `show_subject`, the user chooses between the best setting and the sidebar's."""
    view, has_recall = tab.view, study.get_experiment(scenario).has_heldout
    is_searching = view.subject == "best" or not show_subject
    with st.container(horizontal=True, vertical_alignment="bottom", key="search"):
        if show_subject:
            subjects = SUBJECTS | ({"sidebar": "Saved choice"} if tab.reopened else {})
            controls.draw_segments("subject", "Show", view.subject, tab.create_setter("subject"), subjects)
        accuracy = "Recall, NDCG" if has_recall else "mean relevance"
        controls.draw_slider(
            "max_recall_loss",
            MAX_RECALL_LOSS.label if has_recall else "Most relevance to give up",
            round(100 * view.max_recall_loss, 6),
            lambda percent: tab.update_view(max_recall_loss=percent / 100),
            0.0,
            MAX_BUDGET_PERCENT,
            1.0,
            format="%g%%",
            help=f"The budget: the largest loss of {accuracy} and steps that a 95% interval may reach, for any kind "
            "of user. Steps are the items consumed in a session.",
            disabled=not is_searching and view.view != "decision",
        )
        _draw_baseline_controls(tab, study, scenario)
    with st.container(horizontal=True, key="search-scope"):
        interests = {name: f"Likes {label.lower()}" for name, label in tab.get_allowed_choices("interest").items()}
        controls.draw_multiselect(
            "panel",
            PANEL.label,
            view.panel,
            tab.create_setter("panel"),
            tab.get_allowed_choices("reading") | interests | MATCH_LABELS,
            placeholder="All",
            help="A setting must hold for every kind of user. If you know your users, name their reading or interest. "
            "Calibrate adds Matched, which makes every kind resemble the sidebar's user, or drops it.",
            wrap=True,
        )
        controls.draw_multiselect(
            "searched",
            "Strategies to search",
            view.searched,
            tab.create_setter("searched"),
            get_strategy_labels(get_pickable_strategies(study)),
            placeholder="All",
            help="Leave it empty to search all that suit the diversity measure.",
            disabled=not is_searching,
            wrap=True,
        )
    # This container always exists, so that the elements below keep their positions.
    with st.container():
        if not has_recall:
            st.caption(_NO_RECALL)
        if trial_count := recommend_trial_count(study, scenario):
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                st.caption(decision_text.describe_few_sessions(trial_count, "Setting Trials to"))
                set_trials = partial(tab.update_settings, trials=trial_count)
                controls.draw_button("more-trials", f"Use {trial_count} trials", set_trials)


def _draw_baseline_controls(tab: Tab, study: Study, scenario: Scenario) -> None:
    """Draw the baseline's strategy, and a control for each of its parameters that has a value."""
    baseline = tab.view.against or Criteria().get_baseline(scenario)
    controls.draw_select(
        "against",
        "Compare with",
        baseline.strategy.name,
        partial(_set_baseline_strategy, tab),
        get_strategy_labels([*get_runnable_strategies(study, scenario), baseline.strategy]),
        help="What you run today. The gain and the budget are relative to it, here and on Present.",
    )
    names = [name for name in baseline.strategy.params if getattr(baseline, name) is not None]
    if baseline.k != scenario.policy.k:
        names.append("k")
    for name in names:
        on_change = partial(_set_baseline_parameter, tab, name)
        choices, label = tab.get_allowed_choices(name), _BASELINE_LABELS.get(name, "")
        draw_setting(name, getattr(baseline, name), on_change, choices, key_prefix="baseline-", label=label)


def _set_baseline_strategy(tab: Tab, name: str) -> None:
    policy: Policy | None = None
    if name != BASELINE.name:
        policy = normalize_policy(resolve_control_policy(tab.scenario.baseline, name))
    tab.update_view(against=policy)


def _set_baseline_parameter(tab: Tab, name: str, value: Any) -> None:
    if tab.view.against:
        with tab.record_errors():
            tab.update_view(against=replace(tab.view.against, **{name: parse_control_value(name, value)}))
