"""The Frontier page: what the sidebar's setting gains and costs, and what the other strategies offer."""

from typing import Any

import pandas as pd
import streamlit as st

from explore_core.analysis.metrics import METRICS
from explore_core.analysis.outcomes import compute_details, get_accuracy_metric, summarize_outcomes
from explore_core.analysis.overview import (
    compute_frontier_points,
    get_featured_strategies,
    get_runnable_strategies,
    sweep_until_timeout,
)
from explore_core.analysis.panel import build_panel, evaluate_panel
from explore_core.config.strategies import BASELINE, Strategy
from explore_core.reporting import charts, wording
from pages.shell import controls, feedback, state
from pages.shell.widgets import draw_chart, escape_markdown, get_strategy_labels

SESSION_CHART_HEIGHT = 280
"""In pixels. The style sheet then fits all three charts to the window."""
PARTIAL_FRONTIER_SECONDS = 2.0
"""A sweep that takes longer shows the curves that it has, and continues in the next rerun."""
TILE_LABELS = {"steps": METRICS["steps"].axis, "fractional_coverage": METRICS["fractional_coverage"].label}
"""These have no room for the comparison, which the first tile names."""
tab = state.get_tab()
study, scenario = feedback.prepare_study()
baseline, diversity_metric = scenario.baseline, scenario.measure.key


def adopt_point(point: list[Any]) -> None:
    """Put a clicked point into the sidebar. `point` holds its strategy, weight and α, each None if it has none."""
    params = zip(("strategy", "weight", "alpha"), point, strict=False)
    tab.update_settings(**{name: value for name, value in params if value is not None})


def draw_tile(summary: pd.DataFrame, metric: str) -> None:
    """Draw the mean of `metric`, and its difference from relevance only."""
    row, difference = summary.loc[metric], wording.get_difference(summary, metric)
    interval = wording.format_interval(metric, difference)
    help_text = (
        f"{METRICS[metric].meaning} The difference from relevance only has a 95% interval of {interval}, "
        f"for this kind of simulated user."
    )
    if missing_count := int(summary.at["steps", "users"] - row["users"]):
        help_text += f" {missing_count:,} users have none, and are left out."
    st.metric(
        TILE_LABELS.get(metric, f"{METRICS[metric].label} vs relevance only"),
        wording.format_number(metric, row["mean"]),
        wording.format_difference(metric, row["baseline"], row["mean"]).replace("−", "-"),
        delta_color="normal" if difference.sign else "off",
        delta_arrow="auto" if difference.sign else "off",
        delta_description=f"from {wording.format_number(metric, row['baseline'])}",
        help=help_text,
    )
    if metric != diversity_metric:
        st.caption(f"95% interval: {interval}")


def evaluate_strategy(strategy: Strategy) -> None:
    """Simulate all that the growth chart and the frontier need of `strategy`."""
    compute_details(study, scenario.replace(strategy=strategy))
    compute_frontier_points(study, scenario, [strategy])


warnings = feedback.show_caveats(study, scenario)
outcome = compute_details(study, scenario).outcome
summary = summarize_outcomes(outcome, compute_details(study, baseline).outcome)
options = get_strategy_labels(strategy for strategy in get_runnable_strategies(study, scenario) if strategy != BASELINE)
added = [name for name in tab.view.added if name in options]

with st.container(key="tiles", horizontal=True, vertical_alignment="center"):
    tiles = {}
    for index, metric in enumerate((get_accuracy_metric(scenario, outcome), diversity_metric, "steps")):
        tiles[metric] = st.container(border=True, gap=None, key=f"tile-{index}")
        with tiles[metric]:
            draw_tile(summary, metric)
    controls.draw_multiselect(
        "added",
        "Add strategies",
        added,
        tab.create_setter("added"),
        options,
        placeholder="To the charts",
        help="Each joins the frontier, and the growth chart at the sidebar's weight.",
    )

# The session charts are faster, so they come first. The previous frontier stays on screen, faded, meanwhile.
frontier_column, session_column = st.columns([1.2, 1], gap="medium")
with session_column, st.container(key="session-charts"):
    draw_chart(charts.build_steps_chart(study, scenario), SESSION_CHART_HEIGHT)
    strategies = feedback.drop_failing_strategies(
        get_featured_strategies(study, scenario, added), evaluate_strategy, warnings, [scenario.policy.strategy]
    )
    added_policies = [scenario.replace(strategy=strategy).policy for strategy in strategies if strategy.name in added]
    draw_chart(charts.build_growth_chart(study, scenario, None, added_policies), SESSION_CHART_HEIGHT)
with frontier_column, st.container(key="frontier-slot"):
    finished = sweep_until_timeout(study, scenario, strategies, PARTIAL_FRONTIER_SECONDS)
    pending = ", ".join(strategy.label for strategy in strategies if strategy not in finished)
    note = f"**Still to come: {escape_markdown(pending)}.**" if pending else "Click a point to adopt it."
    if scenario.feed == "no-repeat":
        note += " **This feed never repeats an item.**"
    if "recall" not in summary.index:
        note += " There is no Recall, because this data has no liked held-out items: add some on the Data page."
    frontier = charts.build_frontier_chart(study, scenario, strategies=finished)
    draw_chart(frontier, 2 * SESSION_CHART_HEIGHT, note, adopt_point)
if pending:
    st.rerun()
panel = evaluate_panel(study, scenario, baseline.policy, build_panel(study, scenario))
tiles[diversity_metric].caption(f"**{wording.format_gain_range(panel, diversity_metric)}**, by how people read")
