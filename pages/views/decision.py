"""One setting across the panel of users, and its file: the best that a search finds, the sidebar's, or a saved one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from explore_core.analysis.selection import Assessment, Pick, assess_setting, pick_policy
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.reporting import charts, choice_file, decision_charts, decision_text, wording
from explore_core.reporting.log_evidence import find_measured
from pages.shell import browser, controls, feedback
from pages.shell.state import Tab
from pages.shell.view import normalize_policy
from pages.shell.widgets import draw_chart, draw_table, draw_upload, escape_markdown
from pages.views.criteria import draw_controls, get_criteria

MAX_UPLOAD_MEGABYTES = 200
CHART_MARGIN_HEIGHT, CHART_ROW_HEIGHT, MIN_CHART_ROWS = 170, 44, 3
FILE_NAME = "choice.json"


def draw_view(tab: Tab, study: Study, scenario: Scenario) -> None:
    """Draw the criteria's controls, the verdict with its numbers, and the box that opens a saved choice."""
    draw_controls(tab, study, scenario)
    with st.container(key="decision"), feedback.show_errors():
        opened = tab.reopened if tab.view.subject == "sidebar" else None
        if opened and opened.choice.assessment:
            _draw_result(tab, opened.choice.assessment, lambda: opened.content, f"As saved in {opened.name}: ")
        else:
            result = compute_result(tab, study, scenario)
            prefix = f"The setting of {opened.name}: " if opened else ""
            _draw_result(tab, result, partial(choice_file.serialize_choice, study.data, result), prefix)
    draw_upload(
        "saved", "Open a saved choice", tab.open_choice, type="json", max_upload_size=MAX_UPLOAD_MEGABYTES, width=340
    )


def compute_result(tab: Tab, study: Study, scenario: Scenario) -> Assessment:
    """Return the pick, or the assessment of the sidebar's setting, whichever the view shows."""
    evaluate_policy = pick_policy if tab.view.subject == "best" else assess_setting
    result = evaluate_policy(study, scenario, get_criteria(tab, study, scenario))
    return replace(result, measured=find_measured(study, result.choice, tab.impressions, tab.control_arm))


def _draw_result(tab: Tab, result: Assessment, get_content: Callable[[], str | bytes], prefix: str) -> None:
    """Draw the verdict, the buttons, the chart and the table. `get_content` returns the choice file's content."""
    data, diversity = tab.study.data, result.choice.measure.key
    if isinstance(result, Pick):
        draw_alert = st.success if result.verdict == "winner" else st.info
        chart = decision_charts.build_finalists_chart(result, data.name)
        table, note = decision_text.format_finalists_table(result), decision_text.describe_method(result)
    else:
        draw_alert = st.info if result.is_within_budget else st.warning
        chart = charts.build_panel_table_chart(result.panel, data, result.choice, result.against)
        table = decision_text.format_panel_table(result.panel, diversity)
        note = "A setting is within the budget if the 95% intervals of all these costs are."
    title, text = decision_text.describe_verdict(result)
    draw_alert(f"{escape_markdown(prefix)}**{escape_markdown(title)}.** {escape_markdown(text)}")
    _draw_buttons(tab, result.choice, get_content)
    chart_column, table_column = st.columns(2, gap="medium")
    with chart_column:
        draw_chart(chart, CHART_MARGIN_HEIGHT + CHART_ROW_HEIGHT * max(len(table), MIN_CHART_ROWS))
    with table_column:
        if not table.empty:
            draw_table(table)
        st.caption(escape_markdown(f"{wording.describe_source(data, result.choice)}. {note}"))


def _draw_buttons(tab: Tab, choice: Scenario, get_content: Callable[[], str | bytes]) -> None:
    is_custom = choice.policy.strategy.function is not None
    with st.container(horizontal=True, gap="xsmall"):
        # The download waits for a rerun, so a click during a search gets that search's result.
        browser.draw_deferred_download(
            FILE_NAME,
            get_content,
            FILE_NAME,
            type="primary",
            disabled=is_custom,
            help="A file cannot hold your own function." if is_custom else "For Reranker, or to open here again.",
        )
        controls.draw_button(
            "use",
            "Use this setting",
            partial(tab.adopt_policy, choice.policy),
            disabled=normalize_policy(choice.policy) == normalize_policy(tab.scenario.policy),
            help="Put its strategy and parameters into the sidebar, and so on every page.",
        )
        with st.popover("Serve it", icon=":material/code:", disabled=is_custom):
            st.code(choice_file.format_snippet(choice, FILE_NAME))
