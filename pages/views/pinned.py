"""The pinned settings beside the sidebar's, all on the sidebar's users, random draws and measure."""

from functools import partial

import pandas as pd
import streamlit as st

from explore_core.analysis.outcomes import compute_details, flatten_outcome
from explore_core.analysis.overview import get_runnable_strategies
from explore_core.analysis.study import Study
from explore_core.config.scenario import Policy, Scenario
from explore_core.reporting import charts, wording
from explore_core.reporting.exports import to_csv
from pages.shell import controls
from pages.shell.state import Tab
from pages.shell.view import normalize_policy, serialize_value
from pages.shell.widgets import draw_chart, draw_download, draw_table, escape_markdown

GROWTH_CHART_HEIGHT = 420


def draw_view(tab: Tab, study: Study, scenario: Scenario) -> None:
    """Draw the table of metrics, each pin's buttons, and the growth of diversity under each setting."""
    runnable, current = get_runnable_strategies(study, scenario), normalize_policy(scenario.policy)
    pins = [pin for pin in tab.view.pins if pin != current and pin.strategy in runnable]
    rows = pd.DataFrame(
        setting.to_dict() | flatten_outcome(compute_details(study, setting).outcome)
        for setting in (scenario, *map(scenario.with_policy, pins))
    ).assign(data=study.data.name)
    labels = [f"Now: {scenario.label}", *(pin.format_label(scenario.policy) for pin in pins)]
    draw_table(pd.DataFrame({"Setting": labels, **wording.format_metric_columns(rows)}))
    with st.container(horizontal=True, wrap=False):
        st.caption(
            f"{escape_markdown(wording.describe_source(study.data, scenario))}. ± is half the 95% interval. Every row "
            "has the sidebar's users, random draws and measure. Add rows with *Pin this setting*, in the sidebar."
        )
        draw_download("CSV", partial(to_csv, rows), "pinned.csv", type="tertiary")
    with st.container(horizontal=True):
        for pin in tab.view.pins:
            _draw_pin(tab, pin, scenario, is_runnable=pin.strategy in runnable)
    chart = charts.build_growth_chart(study, scenario, more=pins)
    draw_chart(chart._replace(name="pinned-growth"), GROWTH_CHART_HEIGHT)


def _draw_pin(tab: Tab, pin: Policy, scenario: Scenario, is_runnable: bool) -> None:
    label, key = escape_markdown(pin.format_label(scenario.policy)), serialize_value(pin)
    can_use = is_runnable and pin != normalize_policy(scenario.policy)
    with st.container(horizontal=True, vertical_alignment="center", border=True, width="content", gap="xsmall"):
        st.markdown(label if is_runnable else f"{label} (not for this data)", width="content")
        controls.draw_button(f"use-{key}", "Use", partial(tab.adopt_policy, pin), disabled=not can_use)
        controls.draw_button(f"unpin-{key}", "Unpin", partial(tab.unpin_policy, pin))
