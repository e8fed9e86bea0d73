"""The charts of the pages, the report and `plot`: each joins a table from `analysis` with a figure from `figures`.

In every builder, `against` is the control policy, and None, where it is allowed, means relevance only.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explore_core.analysis import formulas, sessions
from explore_core.analysis.ceiling import compute_ceiling
from explore_core.analysis.impact import compute_impact
from explore_core.analysis.outcomes import compute_outcome, flatten_outcome, get_accuracy_metric
from explore_core.analysis.overview import compute_frontier_points, get_featured_strategies
from explore_core.analysis.panel import PanelFilter, build_panel, evaluate_panel, get_worst_changes
from explore_core.analysis.study import Study
from explore_core.analysis.weibull_fit import WeibullFit
from explore_core.config.scenario import Policy, Scenario
from explore_core.config.strategies import Strategy
from explore_core.data.dataset import Dataset
from explore_core.reporting import wording
from explore_core.reporting.figures import people, teaching, tuning
from explore_core.reporting.figures import sessions as session_figures
from explore_core.reporting.figures.frontier import CIRCLE, SQUARE, Mark, Ring, draw_frontier
from explore_core.reporting.figures.style import Figure, build_notes_layout
from explore_core.reporting.provenance import add_source_columns, describe_source_columns

EXAMPLE_LIST = (0.8, 0.6, 0.5, 0.3, 0.2)
"""The user's preference for each item of the lessons' default list."""


class Chart(NamedTuple):
    """A figure, a line on how to read it, and the table behind it."""

    name: str
    """The stem of its exported files' names."""
    figure: Figure
    how_to_read: str
    numbers: pd.DataFrame

    def build_export_layout(self) -> dict[str, Any]:
        """Return the layout properties that make an exported image name the data and the user model of `numbers`."""
        return build_notes_layout(self.figure, describe_source_columns(self.numbers))


def _get_control(scenario: Scenario, against: Policy | None) -> Policy:
    return against or scenario.baseline.policy


def _describe_policies(scenario: Scenario, against: Policy) -> list[str]:
    return [scenario.policy.format_label(against), f"against {against.format_label(scenario.policy)}"]


def _create_mark(study: Study, setting: Scenario, role: str, other: Policy, ring: Ring | None) -> Mark:
    policy = setting.policy
    parameters = {
        name: getattr(policy, name) if name in policy.strategy.params else np.nan for name in ("weight", "alpha")
    }
    point = {"strategy": setting.strategy, **parameters, **flatten_outcome(compute_outcome(study, setting))}
    return Mark(role, policy.format_label(other), point, ring)


def get_default_strategies(study: Study, scenario: Scenario, against: Policy) -> list[Strategy]:
    """Return the featured strategies, and those of the scenario and of `against`."""
    by_name = {strategy.name: strategy for strategy in get_featured_strategies(study, scenario)}
    by_name.setdefault(against.strategy.name, against.strategy)
    return list(by_name.values())


def build_frontier_chart(
    study: Study, scenario: Scenario, against: Policy | None = None, strategies: Sequence[Strategy] | None = None
) -> Chart:
    """Chart accuracy against diversity. The table ends with a row for each ringed point, with its role in `marked`."""
    control = _get_control(scenario, against)
    strategies = strategies or get_default_strategies(study, scenario, control)
    points, y = compute_frontier_points(study, scenario, strategies), scenario.measure.key
    marks = [
        _create_mark(study, scenario, "This setting", control, CIRCLE),
        _create_mark(study, scenario.with_policy(control), "Comparison", scenario.policy, SQUARE),
    ]
    rows = [{**mark.point, "marked": mark.role, "setting": mark.setting} for mark in marks]
    paper_setting = scenario.with_policy(Policy(strategy=scenario.explore_strategy, k=scenario.policy.k))
    on_chart = (points["strategy"] == paper_setting.strategy) & (points["alpha"] == paper_setting.alpha)
    is_paper_measure = scenario.measure.diversity != "fractional-coverage"
    if (
        is_paper_measure
        and on_chart.any()
        and scenario.policy.floor is None
        and paper_setting.canonical != scenario.canonical
    ):
        marks.append(_create_mark(study, paper_setting, "Paper's EXPLORE", scenario.policy, None))
    ceiling = compute_ceiling(study, scenario)[y]
    return Chart(
        "frontier",
        draw_frontier(points, get_accuracy_metric(scenario, points), y, ceiling, marks),
        "Up and right is better. Each curve is one strategy as its weight moves; the grey band joins the points that "
        "no other beats.",
        add_source_columns(
            pd.concat([points, pd.DataFrame(rows)], ignore_index=True).assign(ceiling=ceiling),
            study.data.name,
            scenario,
        ),
    )


def build_steps_chart(study: Study, scenario: Scenario, against: Policy | None = None) -> Chart:
    """Chart the distribution of session lengths, by the reason why sessions end."""
    treatment, control = scenario.policy, _get_control(scenario, against)
    table = sessions.compute_step_distribution(study, scenario, control)
    settings = {"setting": treatment.format_label(control), "baseline_setting": control.format_label(treatment)}
    return Chart(
        "steps",
        session_figures.draw_steps(table, treatment, control),
        "Weary: patience ran out. Bored: no item interested them. Dotted: patience alone. The last bar holds the rest.",
        add_source_columns(table.assign(**settings), study.data.name, scenario),
    )


def build_growth_chart(
    study: Study, scenario: Scenario, against: Policy | None = None, more: Sequence[Policy] = ()
) -> Chart:
    """Chart the chosen diversity by step, for the scenario's policy, the control and any `more` policies."""
    table = sessions.compute_growth(study, scenario, [_get_control(scenario, against), *more])
    note = "Higher is broader; bands are 95% intervals. Dotted: sessions still going. Ended ones keep their last value."
    return Chart(
        "growth", session_figures.draw_growth(table), note, add_source_columns(table, study.data.name, scenario)
    )


def build_panel_chart(study: Study, scenario: Scenario, against: Policy, panel: PanelFilter = None) -> Chart:
    """Chart the scenario's policy against `against`, for each kind of user that `panel` selects."""
    table = evaluate_panel(study, scenario, against, build_panel(study, scenario, panel))
    return build_panel_table_chart(table, study.data, scenario, against)


def build_panel_table_chart(table: pd.DataFrame, data: Dataset, scenario: Scenario, against: Policy) -> Chart:
    """Chart a `table` from `evaluate_panel`. It takes no Study, since the table may come from a file."""
    accuracy, colour = get_accuracy_metric(scenario, get_worst_changes(table)), scenario.policy.strategy.colour
    return Chart(
        "panel",
        people.draw_panel(table, scenario.measure.key, accuracy, colour, _describe_policies(scenario, against)),
        "Right is better. Each point is one kind of simulated user, with its 95% interval.",
        add_source_columns(table.assign(setting=scenario.label, against=against.label), data.name, scenario),
    )


def build_groups_chart(study: Study, scenario: Scenario, against: Policy) -> Chart:
    """Chart the changes in diversity and accuracy by group of users."""
    impact, colour = compute_impact(study, scenario, against), scenario.policy.strategy.colour
    return Chart(
        "groups",
        people.draw_groups(
            impact.groups, impact.diversity, impact.accuracy, colour, _describe_policies(scenario, against)
        ),
        f"Right is better; whiskers are 95% intervals. {wording.GROUPS_NOTE}",
        add_source_columns(
            impact.groups.assign(setting=scenario.label, against=against.label), study.data.name, scenario
        ),
    )


def build_items_chart(study: Study, scenario: Scenario, against: Policy) -> Chart:
    """Chart the items whose exposure changes most."""
    table = compute_impact(study, scenario, against).items
    return Chart(
        "items",
        people.draw_items(table, _describe_policies(scenario, against)),
        "The change in each item's share of all slots in all lists, in percentage points.",
        add_source_columns(table.assign(setting=scenario.label, against=against.label), study.data.name, scenario),
    )


def build_weibull_fit_chart(fit: WeibullFit, data_name: str = "") -> Chart:
    """Chart the observed session lengths with their fitted distribution. `data_name` names their source."""
    table = fit.histogram.assign(scale=fit.scale, shape=fit.shape)
    return Chart(
        "patience-fit",
        tuning.draw_weibull_fit(fit.histogram, [f"From {fit.sessions:,} sessions"]),
        "The closer the line follows the bars, the better a Weibull fits. The last bar holds all longer sessions.",
        table.assign(data=data_name) if data_name else table,
    )


def _add_weibull_columns(table: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    return table.assign(scale=scenario.scale, shape=scenario.shape)


def build_reading_chart(scenario: Scenario, relevances: Any = EXAMPLE_LIST, step: int = 0) -> Chart:
    """Chart the user's state after each item of a list with `relevances`, after `step` consumed items."""
    probabilities = formulas.compute_reading_probabilities(np.asarray(relevances, float), scenario, step)
    figure = teaching.draw_reading(probabilities, [f"List {step + 1} of a session"])
    note = "Each bar: where users are after that item. Those still reading after the last one leave bored."
    return Chart("reading", figure, note, _add_weibull_columns(probabilities, scenario))


def build_choices_chart(scenario: Scenario, preferences: Any = EXAMPLE_LIST) -> Chart:
    """Chart which item of a list with `preferences` is consumed, under each reading."""
    probabilities = formulas.compute_choice_probabilities(np.asarray(preferences, float), scenario)
    note = "Which item a user takes once one has interested them. Only the paper's user often takes a late one."
    return Chart("choices", teaching.draw_choices(probabilities), note, _add_weibull_columns(probabilities, scenario))


def build_weibull_chart(scenario: Scenario) -> Chart:
    """Chart the survival and hazard functions of the scenario's patience."""
    curves = _add_weibull_columns(formulas.compute_weibull_curves(scenario), scenario)
    note = "Solid: the share of users whom patience alone would keep so long. Dashed: the chance of quitting per item."
    return Chart("weibull", teaching.draw_weibull(curves, scenario.mean_steps), note, curves)


def build_copula_chart(scenario: Scenario, candidates: pd.DataFrame | None = None) -> Chart:
    """Chart the contours of EXPLORE's score, with any `candidates` from `compute_copula_points`."""
    surface = formulas.compute_copula_surface(scenario)
    note = "Items on one contour score the same, and EXPLORE lists those nearest to the top right."
    figure = teaching.draw_copula(surface, scenario.policy, candidates)
    return Chart("copula", figure, note, surface if candidates is None else candidates)


def build_categories_chart(study: Study) -> Chart:
    """Chart the number of items in each category."""
    sizes, name = study.data.count_category_items(), study.data.name
    note = "An item counts once in each of its categories."
    return Chart("categories", teaching.draw_category_sizes(sizes), note, sizes.assign(data=name))


def build_sensitivity_chart(study: Study, scenario: Scenario, rows: pd.DataFrame, metric: str) -> Chart:
    """Chart `metric` over α, from the `rows` of the table "alpha" of `compare_strategies`."""
    figure = tuning.draw_sensitivity(rows, metric)
    steps = rows["mean_steps"].iloc[0]
    note = f"At {steps} expected steps. A flat line means that α matters little. Whiskers are 95% intervals."
    return Chart(f"alpha-{metric}", figure, note, add_source_columns(rows, study.data.name, scenario))
