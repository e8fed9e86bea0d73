"""The Calibrate view: settings from an impression log or, without one, patience from session lengths."""

import streamlit as st

from explore_core.analysis.impressions.calibration import calibrate_on_log
from explore_core.analysis.impressions.log_analysis import analyze_log
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.data.impressions import ImpressionLog
from explore_core.reporting import calibration_text, impression_text
from explore_core.reporting.calibration_charts import build_click_share_chart, build_survival_chart
from pages.shell import feedback
from pages.shell.state import Tab
from pages.shell.widgets import draw_chart, draw_table, escape_markdown
from pages.views import session_lengths
from pages.views.adoption import draw_adopt_button
from pages.views.impression_source import add_example_log, draw_control_arm, draw_log_upload

CHART_HEIGHT = 370


def draw_view(tab: Tab, study: Study, scenario: Scenario) -> None:
    """Draw the calibration on the tab's impression log, or the ways to supply one and the fit to session lengths."""
    with st.container(), feedback.show_errors():
        if log := tab.impressions:
            _draw_calibration(tab, study, scenario, log)
    with st.container():
        upload_column, help_column = st.columns(2, gap="medium")
        with upload_column:
            draw_log_upload(tab, "Another impression log" if log else "An impression log: the lists shown, and clicks")
        if not log:
            with help_column:
                st.write("A log shows how long your users stay, where they click, and whether items are shown again.")
                if st.button("Try an example log", key="example-log", type="primary"):
                    add_example_log(tab, scenario, scenario.baseline.policy, None)
                    st.rerun()
    with st.container():
        if not log:
            st.subheader("Without a log: patience from session lengths", anchor=False)
            session_lengths.draw_section(tab, study, scenario)


def _draw_calibration(tab: Tab, study: Study, scenario: Scenario, log: ImpressionLog) -> None:
    analysis = analyze_log(log, tab.control_arm)
    behavior = analysis.production
    calibration = calibrate_on_log(study, scenario, behavior)
    source = f"{log.name}, arm '{analysis.control_arm}'" if analysis.arms else log.name
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draw_control_arm(tab, [arm.arm for arm in analysis.arms])
        draw_adopt_button(tab, "use-calibration", "Use these estimates", calibration.settings)
        st.write(f"From **{escape_markdown(source)}**: {impression_text.describe_size(behavior)}.")
    with st.container():
        for sentence in (
            *impression_text.list_log_caveats(log),
            *calibration_text.describe_calibration_gaps(calibration),
        ):
            st.warning(escape_markdown(sentence))
    click_column, length_column = st.columns(2, gap="medium")
    with click_column:
        draw_chart(build_click_share_chart(study, calibration, behavior, log.name), CHART_HEIGHT)
    with length_column:
        draw_chart(build_survival_chart(calibration, log.name), CHART_HEIGHT)
    calibrated_column, observed_column = st.columns(2, gap="medium")
    with calibrated_column:
        draw_table(calibration_text.format_calibration_table(calibration))
        st.caption(
            "With these settings, simulated sessions match the log's. They differ from the log's own figures, since "
            "simulated users also leave when bored, and prefer the top of a list for its relevance too."
        )
    with observed_column:
        draw_table(impression_text.format_behavior_table(behavior))
