"""The sentences that only the report has: its title, its opening, the size of its A/B test, and its rival."""

import math

import pandas as pd

from explore_core.analysis.impact import Impact
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.panel import get_worst_changes
from explore_core.analysis.rivals import Rival
from explore_core.reporting.decision_text import format_budget, join_words
from explore_core.reporting.wording import describe_control, format_percent, format_rounded_count

_DIVERSITY_PHRASES = {
    "div_c": "covers {} categories",
    "fractional_coverage": "covers {} categories (counting one per item)",
    "div_d": "holds the equivalent of {} entirely different items",
}
"""What a visit does, by diversity metric. The coverages are multiplied by the number of categories."""
_SMALLEST_SHOWN_CHANGE = 0.0005


def choose_title(panel: pd.DataFrame, impact: Impact) -> str:
    """Return a title that claims no more variety than `panel` shows for each user and `impact` for the catalogue."""
    if (panel["gain_high"] < 0).all():
        return "Less variety per user"
    if not (panel["gain_low"] > 0).all():
        return "More variety for some kinds of user" if (panel["gain_low"] > 0).any() else "No clear gain in variety"
    if impact.shown_after < impact.shown_before:
        return "More variety per user, from fewer items overall"
    # The comparison uses the digits that the report shows.
    concentration = impact.catalogue.loc[["gini", "top_share"]].round(3)
    if (concentration["after"] > concentration["before"]).any():
        return "More variety per user, but more uneven exposure"
    return "More variety, and what it costs"


def _describe_budget_excess(panel: pd.DataFrame, max_loss: float) -> str:
    """Return a clause that names the metrics whose loss passes `max_loss`, or "" if `panel` is within that budget.

    A loss exceeds the budget if its estimate does, and may exceed it if only its 95% interval does.
    """
    for suffix, verb in (("", "exceeds"), ("_low", "may exceed")):
        worst = {metric: panel[f"{metric}_change{suffix}"].min() for metric in get_worst_changes(panel)}
        if nouns := [METRICS[metric].noun for metric, change in worst.items() if not change >= -max_loss]:
            return f", but its loss of {join_words(nouns)} {verb} the budget of {format_budget(max_loss)}"
    return ""


def describe_proposal(panel: pd.DataFrame, treatment_label: str, control_label: str, max_loss: float) -> str:
    """Return the first sentence. It recommends a test only if every kind of user in `panel` clearly gains.

    The recommendation states any loss beyond the budget `max_loss`.
    """
    control = describe_control(control_label)
    if (panel["gain_low"] > 0).all():
        excess = _describe_budget_excess(panel, max_loss)
        return f"{'You can test' if excess else 'Test'} {treatment_label} against {control}{excess}."
    if (panel["gain_high"] < 0).all():
        return f"For variety, keep {control}, because {treatment_label} gives less."
    qualifier = " to every kind of user" if (panel["gain_low"] > 0).any() else ""
    return f"For variety, keep {control}, because {treatment_label} does not clearly give more{qualifier}."


def _format_distinct_pair(before: float, after: float) -> tuple[str, str]:
    """Format both values with one decimal, or with up to three if that is needed to show their difference."""
    digits = next((digits for digits in (1, 2) if abs(after - before) >= 3 * 10**-digits), 3 if before != after else 1)
    return f"{before:,.{digits}f}", f"{after:,.{digits}f}"


def _describe_cost(change: float, noun: str) -> str:
    if change > -_SMALLEST_SHOWN_CHANGE:
        return f"{noun} does not fall"
    return f"{noun} falls by {format_percent(-change, sign='')}"


def describe_effect(panel: pd.DataFrame, diversity: str, accuracy: str, category_count: int) -> str:
    """Return the second sentence: the least gain in `panel` per visit, and the worst costs.

    Args:
        panel: A table from `evaluate_panel`.
        diversity: The key of its diversity metric.
        accuracy: The key of the accuracy metric to state.
        category_count: The number of categories in the data.
    """
    least, costs = panel.iloc[panel["gain"].to_numpy().argmin()], get_worst_changes(panel)
    unit = 1 if diversity == "div_d" else category_count
    before, after = _format_distinct_pair(least["before"] * unit, least["after"] * unit)
    gain = f"an average visit {_DIVERSITY_PHRASES[diversity].format(after)} instead of {before}"
    if least["before"] > 0:
        gain += f" ({format_percent(least['gain'])})"
    accuracy_cost = _describe_cost(costs[accuracy], f"accuracy ({METRICS[accuracy].noun})")
    cost = f"{accuracy_cost} and {_describe_cost(costs['steps'], 'session length')}"
    if len(panel) == 1:
        return f"For the simulated users, {gain}; {cost}."
    return f"For the kind of simulated user who gains least, {gain}; for the kind who loses most, {cost}."


def describe_required_users(arm_sizes: pd.DataFrame, diversity: str) -> str:
    """Return the third sentence: the users per arm that suffice for every kind in a table from `compute_arm_sizes`."""
    user_count = arm_sizes[diversity].max()
    if user_count == math.inf:
        return "No A/B test can be sized, because for some simulated users the change cannot be told from zero."
    return (
        f"To see this change in variety, an A/B test needs about {format_rounded_count(user_count)} users per arm, "
        f"with one visit each."
    )


def describe_rival(rival: Rival) -> str:
    """Return why a strategy above the proposed policy on the frontier is not better, or that it is."""
    opening = f"{rival.strategy.label} reaches higher on this chart"
    if not rival.strategy.pickable:
        return f"{opening}, but it cannot be deployed as a re-ranker of the same scores."
    budget = f"within the same worst-case loss of accuracy and session length ({format_percent(rival.budget, '')}),"
    if rival.best is None:
        return f"{opening}, but {budget} none of its settings clearly helps every kind of user."
    gain, gain_to_beat = format_percent(rival.best.worst_gain), format_percent(rival.gain_to_beat)
    if rival.is_better:
        label = rival.best.scenario.label
        return f"{opening}, and may be the better test: {budget} {label} gains at least {gain}, against {gain_to_beat}."
    return f"{opening}, but {budget} its least gain over the kinds of user is {gain}, against {gain_to_beat}."
