"""Who gains and who loses: the catalogue, single items, and groups of users."""

import streamlit as st

from explore_core.analysis.impact import CATALOGUE_METRICS, compute_arm_sizes, compute_impact
from explore_core.analysis.panel import build_panel
from explore_core.analysis.selection import pick_policy
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.reporting import charts, wording
from pages.shell.state import Tab
from pages.shell.view import normalize_policy
from pages.shell.widgets import draw_chart, draw_table, escape_markdown
from pages.views.criteria import draw_controls, get_criteria

GROUPS_CHART_HEIGHT, ITEMS_CHART_HEIGHT = 300, 540


def draw_view(tab: Tab, study: Study, scenario: Scenario) -> None:
    """Draw the effect of the best setting or of the sidebar's, always on the sidebar's kind of user."""
    draw_controls(tab, study, scenario)
    criteria = get_criteria(tab, study, scenario)
    baseline = criteria.get_baseline(scenario)
    if tab.view.subject == "best":
        scenario = scenario.with_policy(pick_policy(study, scenario, criteria).choice.policy)
    baseline_label = escape_markdown(baseline.format_label(scenario.policy))
    if normalize_policy(scenario.policy) == normalize_policy(baseline):
        st.info(f"This setting is the baseline itself, {baseline_label}, so nobody gains or loses.")
        return
    impact, label = compute_impact(study, scenario, baseline), escape_markdown(scenario.policy.format_label(baseline))
    st.info(f"**From {baseline_label} to {label}.** {wording.describe_catalogue_change(impact)}")
    left_column, right_column = st.columns(2, gap="medium")
    with left_column:
        draw_table(wording.format_catalogue_table(impact))
        metrics = [CATALOGUE_METRICS[key] for key in impact.catalogue.index]
        source = f"{wording.describe_source(study.data, scenario)}. {wording.describe_user_briefly(scenario)}."
        definitions = "\n\n".join(f"**{metric.label}.** {metric.meaning}" for metric in metrics)
        st.caption(escape_markdown(source), help=definitions)
        if not impact.groups.empty:
            draw_chart(charts.build_groups_chart(study, scenario, baseline), GROUPS_CHART_HEIGHT)
    with right_column:
        draw_chart(charts.build_items_chart(study, scenario, baseline), ITEMS_CHART_HEIGHT)
    users = build_panel(study, scenario, criteria.panel)
    st.write(wording.describe_test_size(compute_arm_sizes(study, scenario, baseline, users)))
