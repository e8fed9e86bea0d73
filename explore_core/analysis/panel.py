"""The panel: every reading with every interest that the data allows, and a policy's effect on each such user."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from explore_core import parallel
from explore_core.analysis.estimates import Estimate, compute_mean, estimate_mean
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.outcomes import Outcome, compute_outcome
from explore_core.analysis.study import Study
from explore_core.analysis.user_fit import can_match_clicks, match_user
from explore_core.config.scenario import SETTINGS, Policy, Scenario, User
from explore_core.config.settings import Setting
from explore_core.errors import InputError

PANEL_SETTINGS = ("interest", "reading")
"""The settings in which the panel's users differ."""
MATCHED, MATCHED_LENGTH = "matched", "matched-length"
MATCH_LABELS = {MATCHED: "Matched in length and clicks", MATCHED_LENGTH: "Matched in session length"}
"""The names in a panel filter that fit every kind of user to the scenario's own."""
PANEL = Setting(
    "Kinds of user",
    "Name readings or interests to narrow the panel to them; by default it has all.",
    str,
    choices={name: row for setting in PANEL_SETTINGS for name, row in SETTINGS[setting].choices.items()} | MATCH_LABELS,
)

type PanelFilter = Iterable[str] | str | None
"""Names of readings and interests, or of MATCH_LABELS, as an iterable or as `a,b`. None selects the whole panel."""
type Changes = Mapping[str, Estimate]
"""By metric: the change as a share of the baseline's mean."""


def parse_panel_filter(panel_filter: PanelFilter) -> tuple[str, ...]:
    """Return the distinct names in `panel_filter`, or raise InputError for one that is no choice of PANEL."""
    names = panel_filter.split(",") if panel_filter and isinstance(panel_filter, str) else panel_filter or ()
    return tuple(dict.fromkeys(PANEL.parse_value("panel", name) for name in names))


def build_panel(study: Study, scenario: Scenario, panel_filter: PanelFilter = None) -> list[User]:
    """Return the scenario's user with each combination of interest and reading that `panel_filter` selects.

    A filter that names no interest selects all that the data allows, and one that names no reading selects all.
    MATCHED_LENGTH fits each user's patience to the session lengths of the scenario's own user. MATCHED also fits the
    position bias to that user's clicks and, unless readings are named, drops the kinds that click elsewhere.
    """
    names = parse_panel_filter(panel_filter)
    interests = [name for name in SETTINGS["interest"].choices if name in names]
    readings = [name for name in SETTINGS["reading"].choices if name in names]
    if not interests:
        interests = list(SETTINGS["interest"].choices) if _can_measure_interest(study, scenario) else [User.interest]
    users = [
        replace(scenario.user, interest=interest, reading=reading)
        for interest, reading in product(interests, readings or SETTINGS["reading"].choices)
    ]
    if MATCH_LABELS.keys().isdisjoint(names):
        return users
    if MATCHED in names and not readings:
        users = [user for user in users if can_match_clicks(study, scenario, user)]
    return parallel.map_parts(
        "Matching each kind of user", lambda user: match_user(study, scenario, user, MATCHED in names), users
    )


def _can_measure_interest(study: Study, scenario: Scenario) -> bool:
    try:
        study.get_preferences(scenario.replace(interest="measured"))
    except InputError:
        return False
    return True


def get_budget_metrics(available: Container[str]) -> list[str]:
    """Return the metrics that a budget limits: Recall and NDCG, or mean relevance without them, and steps."""
    accuracy = [metric for metric in SETTINGS["accuracy"].choices if metric in available]
    return [*(accuracy or ["relevance"]), "steps"]


def compute_relative_change(treatment: Outcome, control: Outcome, metric: str) -> np.ndarray:
    """Return each user's difference in `metric`, divided by the control's mean unless that mean is 0."""
    return (treatment[metric] - control[metric]) / (compute_mean(control[metric]) or 1)


def compute_outcome_pair(study: Study, scenario: Scenario, against: Policy, user: User) -> tuple[Outcome, Outcome]:
    """Return the outcomes of the scenario's policy and of `against`, for one kind of user.

    That user gets the lists that each policy would serve to the scenario's own user, so a planner keeps its plan.
    """
    treatment, control = scenario.with_user(user), scenario.with_policy(against).with_user(user)
    return compute_outcome(study, treatment), compute_outcome(study, control)


def estimate_changes(study: Study, scenario: Scenario, against: Policy, user: User) -> Changes:
    """Return every metric's relative change from `against` to the scenario's policy, for one kind of user."""
    treatment, control = compute_outcome_pair(study, scenario, against, user)
    return {metric: estimate_mean(compute_relative_change(treatment, control, metric)) for metric in treatment}


def evaluate_panel(study: Study, scenario: Scenario, against: Policy, users: Sequence[User]) -> pd.DataFrame:
    """Compare the scenario's policy with `against` for each kind of user.

    Returns:
        A row for each of `users`, with its `interest` and `reading`, and the chosen diversity `before` and `after`.
        The other columns are shares of the mean under `against`, each with a `_low` and a `_high` for its 95% interval:
        `gain` for the chosen diversity; `METRIC_change` for each metric that a budget limits; `div_c_gain` if the
        items have categories; and `fractional_coverage_gain` if some item has several.
    """
    diversity = scenario.measure.key
    has_multiple_categories = bool((np.diff(study.data.categories.indptr) > 1).any())
    coverages = ("div_c", "fractional_coverage") if has_multiple_categories else ("div_c",)

    def build_row(user: User) -> dict[str, object]:
        treatment, control = compute_outcome_pair(study, scenario, against, user)
        changes = estimate_changes(study, scenario, against, user)
        row: dict[str, object] = {setting: getattr(user, setting) for setting in PANEL_SETTINGS}
        row |= {"before": compute_mean(control[diversity]), "after": compute_mean(treatment[diversity])}
        row |= changes[diversity].to_columns("gain")
        for metric in get_budget_metrics(changes):
            row |= changes[metric].to_columns(f"{metric}_change")
        for metric in coverages:
            if metric in changes:
                row |= changes[metric].to_columns(f"{metric}_gain")
        return row

    return pd.DataFrame(parallel.map_parts("Trying each kind of user", build_row, users))


def get_worst_changes(panel: pd.DataFrame) -> dict[str, float]:
    """Return the lowest mean change of each budgeted metric, in a table from `evaluate_panel`."""
    return {metric: float(panel[f"{metric}_change"].min()) for metric in METRICS if f"{metric}_change" in panel}


def get_lowest_bound(panel: pd.DataFrame) -> float:
    """Return the lowest end of any budgeted metric's 95% interval, or NaN if a single user gives no interval."""
    return float(panel[[f"{metric}_change_low" for metric in get_worst_changes(panel)]].to_numpy(float).min())
