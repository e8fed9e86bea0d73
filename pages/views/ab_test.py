"""The A/B test view: each arm against the control, and the verdict on a saved choice's forecast."""

from functools import partial

import streamlit as st

from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.data.files import File
from explore_core.reporting import impression_text
from explore_core.reporting.ab_test_charts import build_change_chart
from explore_core.reporting.choice_file import parse_choice_file, serialize_choice
from explore_core.reporting.log_summary import LogSummary, summarize_log
from pages.shell import feedback
from pages.shell.state import Tab
from pages.shell.widgets import draw_chart, draw_table, draw_upload, escape_markdown
from pages.views import decision
from pages.views.impression_source import add_example_log, draw_control_arm, draw_log_upload

CHART_MARGIN_HEIGHT, CHART_ROW_HEIGHT = 170, 60
_INTRODUCTION = (
    "Run the choice that you saved under Decision against your current policy, and log the lists of both arms with an "
    "arm column. This view then says whether the forecast held."
)


def draw_view(tab: Tab, study: Study, scenario: Scenario) -> None:
    """Draw the test's result, if the tab has a log with arms, and the boxes for the log and the choice file."""
    with st.container(), feedback.show_errors():
        summary = summarize_log(log, tab.control_arm, tab.opened) if (log := tab.impressions) else None
        if summary and len(summary.arms) > 1:
            _draw_result(tab, summary)
        else:
            st.info(f"{escape_markdown(impression_text.describe_arms(summary)) if summary else ''} {_INTRODUCTION}")
            meaning = "Simulate a test of the opened choice, or else of Decision's setting. It replaces the log in use."
            if st.button("Try an example test", key="example-test", type="primary", help=meaning):
                _start_example_test(tab)
                st.rerun()
    log_column, choice_column = st.columns(2, gap="medium")
    with log_column:
        draw_log_upload(tab, "The test's impression log")
    with choice_column:
        label = "The choice that was tested" + (f" (now {escape_markdown(tab.opened.name)})" if tab.opened else "")
        draw_upload(
            "tested", label, partial(_open_choice, tab), type="json", max_upload_size=decision.MAX_UPLOAD_MEGABYTES
        )


def _open_choice(tab: Tab, file: File) -> None:
    """Open the choice as Decision does, but stay on this view and on the open data, which the check does not need."""
    source = tab.source
    tab.open_choice(file)
    tab.switch_source(source)
    tab.update_view(view="test")


def _start_example_test(tab: Tab) -> None:
    """Simulate a test of the opened choice. Without one, first open the result that Decision shows."""
    if not tab.opened:
        content = serialize_choice(tab.study.data, decision.compute_result(tab, tab.study, tab.scenario)).encode()
        tab.opened = parse_choice_file(content, "example-choice.json")
    choice = tab.opened.choice
    scenario = tab.study.constrain_scenario(choice.scenario).scenario
    add_example_log(tab, scenario, choice.criteria.get_baseline(scenario), scenario.policy)


def _draw_result(tab: Tab, summary: LogSummary) -> None:
    for caveat in summary.caveats:
        st.warning(escape_markdown(caveat))
    for check in summary.checks:
        title, text = map(escape_markdown, impression_text.describe_forecast_check(check))
        draw_alert = {"confirmed": st.success, "contradicted": st.warning}.get(check.verdict, st.info)
        draw_alert(f"**{title}.** {text}")
    if not summary.choice_name:
        st.info("Open the choice file below to check its forecast.")
    elif not summary.checks:
        st.info(escape_markdown(impression_text.describe_missing_check(summary)))
    chart = build_change_chart(summary)
    chart_column, table_column = st.columns(2, gap="medium")
    with chart_column:
        draw_chart(chart, CHART_MARGIN_HEIGHT + CHART_ROW_HEIGHT * len(chart.numbers))
    with table_column:
        draw_control_arm(tab, [arm.arm for arm in summary.arms])
        draw_table(impression_text.format_arm_table(summary))
        source = f"From {summary.name}."
        if tab.opened and summary.checks:
            source += f" The forecast is that of {tab.opened.name}, for {tab.opened.choice.scenario.label}."
        st.caption(escape_markdown(f"{source} {impression_text.describe_arms(summary)} {impression_text.LOG_LIMITS}"))
