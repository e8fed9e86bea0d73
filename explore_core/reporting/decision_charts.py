"""The charts of a decision: a pick's finalists, and the two maps."""

from collections.abc import Iterable

import pandas as pd

from explore_core.analysis import maps
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.outcomes import compute_outcome, get_accuracy_metric
from explore_core.analysis.panel import PANEL_SETTINGS, build_panel
from explore_core.analysis.selection import Criteria, Pick
from explore_core.analysis.study import Study
from explore_core.config.scenario import Policy, Scenario
from explore_core.reporting import decision_text
from explore_core.reporting.charts import Chart
from explore_core.reporting.figures import people, tuning
from explore_core.reporting.provenance import add_source_columns


def _describe_criteria(baseline_label: str, max_recall_loss: float) -> str:
    return f"Against {baseline_label}; budget {decision_text.format_budget(max_recall_loss)}"


def build_finalists_chart(pick: Pick, data_name: str) -> Chart:
    """Chart each finalist's gain for each kind of user. It takes no Study, since `pick` may come from a file."""
    baseline_label, rivals = decision_text.get_baseline_label(pick), decision_text.get_rival_panels(pick)
    notes = [_describe_criteria(baseline_label, pick.max_recall_loss)]
    return Chart(
        "finalists",
        people.draw_finalists(pick.finalists_panel if rivals.empty else rivals, pick.choice.measure.key, notes),
        "Right is better. The pick goes by each row's leftmost marker: the kind of user who gains least.",
        add_source_columns(pick.finalists_panel.assign(against=baseline_label), data_name, pick.choice),
    )


def build_patience_map_chart(
    study: Study, scenario: Scenario, criteria: Criteria, cells: Iterable[maps.MapCell]
) -> Chart:
    """Chart the `cells` that `maps.iterate_patience_map` has yielded so far. The others are left blank."""
    table, metric = pd.DataFrame(cells), METRICS[scenario.measure.key]
    baseline_label = criteria.get_baseline(scenario).format_label(scenario.policy)
    notes = [_describe_criteria(baseline_label, criteria.max_recall_loss)]
    users = build_panel(study, scenario, criteria.panel)
    panel_columns = {
        name: [list(dict.fromkeys(getattr(user, name) for user in users))] * len(table) for name in PANEL_SETTINGS
    }
    return Chart(
        "patience-map",
        tuning.draw_patience_map(table, notes),
        f"Each cell: Decision's pick at that patience, and the {metric.noun} that it gains, from the kind of user who "
        f"gains least to the one who gains most. Grey cells have no clear winner. Real logs lie below the paper's "
        f"γ = 2.",
        add_source_columns(table.assign(against=baseline_label, **panel_columns), study.data.name, scenario),
    )


def build_explore_grid_chart(study: Study, scenario: Scenario, against: Policy) -> Chart:
    """Chart EXPLORE's gain and cost relative to `against`, over α and the weight."""
    grid, metric = maps.compute_explore_grid(study, scenario, against), METRICS[scenario.measure.key]
    accuracy = METRICS[get_accuracy_metric(scenario, compute_outcome(study, scenario.with_policy(against)))]
    baseline_label = against.format_label(scenario.policy)
    notes = [f"Against {baseline_label}"]
    return Chart(
        "explore-grid",
        tuning.draw_explore_grid(grid, scenario.measure.key, notes),
        f"Each cell: the {metric.noun} gained (darker is more), then the change in {accuracy.noun}.",
        add_source_columns(grid.assign(against=baseline_label), study.data.name, scenario),
    )
