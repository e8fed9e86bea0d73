"""Patience from session lengths alone: those of the loaded interactions, or of an uploaded table."""

from functools import partial

import streamlit as st

from explore_core import api
from explore_core.analysis.impressions.calibration import calibrate_patience
from explore_core.analysis.study import Study
from explore_core.analysis.weibull_fit import WeibullFit
from explore_core.config.scenario import Scenario
from explore_core.data.files import File
from explore_core.data.loading import load_table
from explore_core.errors import InputError
from explore_core.reporting import charts
from explore_core.reporting.calibration_text import PUBLIC_LOGS_NOTE
from pages.shell import controls, feedback
from pages.shell.state import Lengths, Tab
from pages.shell.widgets import draw_chart, draw_download, draw_upload, escape_markdown
from pages.views.adoption import draw_adopt_button

TEMPLATE = "length\n3\n7\n1\n4\n4\n12\n2\n6\n"
MAX_UPLOAD_MEGABYTES, CHART_HEIGHT = 200, 440
TYPICAL_SHAPE = 0.6
"""The middle of the range of γ in public logs."""


def draw_section(tab: Tab, study: Study, scenario: Scenario) -> None:
    """Draw the source of the lengths, the fit with its button, the upload box, and the chart."""
    control_column, chart_column = st.columns(2, gap="medium")
    fit = None
    with control_column:
        with st.container(), feedback.show_errors():
            fit = _fit_uploaded_lengths(tab, tab.lengths) if tab.lengths else _fit_logged_sessions(study)
            if fit:
                _draw_fit(tab, study, scenario, fit)
        with st.container(gap="xsmall"):
            label = "Or upload how many items each real session consumed"
            draw_upload("lengths", label, partial(_add_lengths, tab), max_upload_size=MAX_UPLOAD_MEGABYTES)
            draw_download("Template", TEMPLATE, "lengths.csv", type="tertiary")
        st.info(f"**What real logs look like.** {PUBLIC_LOGS_NOTE}")
        controls.draw_button(
            "real-shape",
            f"Try γ = {TYPICAL_SHAPE:g}, with the same expected steps",
            partial(tab.update_settings, shape=TYPICAL_SHAPE, mean_steps=round(scenario.mean_steps, 2)),
            disabled=scenario.user.shape == TYPICAL_SHAPE,
        )
    with chart_column:
        source_name = tab.lengths.table.name if tab.lengths else study.data.name
        chart = charts.build_weibull_fit_chart(fit, source_name) if fit else charts.build_weibull_chart(scenario)
        draw_chart(chart, CHART_HEIGHT)


def _add_lengths(tab: Tab, file: File) -> None:
    tab.lengths = Lengths(load_table(file, "lengths"))


def _fit_logged_sessions(study: Study) -> WeibullFit | None:
    """Say how the interactions were cut into sessions, and return the fit to those if there is one."""
    st.write(f"**From {escape_markdown(study.data.name)}.** {escape_markdown(study.data.session_rule)}")
    if study.data.session_lengths is None:
        return None
    try:
        return api.fit_patience(study.data)
    except InputError:
        st.write("No λ and γ fit these sessions. That is usual where people rate many items at one sitting.")
        return None


def _fit_uploaded_lengths(tab: Tab, lengths: Lengths) -> WeibullFit:
    """Draw the choice of the uploaded table's column, and return the fit to it. Raise InputError if none fits."""
    names = lengths.table.cells.column_names
    column = lengths.column or names[lengths.table.candidates.get("length", [0])[0]]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.draw_select(
            "length",
            f"Column of lengths in {escape_markdown(lengths.table.name)}",
            column,
            lambda name: setattr(tab, "lengths", lengths._replace(column=name)),
            {name: name for name in names},
        )
        controls.draw_button("remove-lengths", "Remove", partial(setattr, tab, "lengths", None))
    return api.fit_patience(lengths.table, column)


def _draw_fit(tab: Tab, study: Study, scenario: Scenario, fit: WeibullFit) -> None:
    st.success(
        f"**λ = {fit.scale:g}, γ = {fit.shape:g}**, or {fit.mean_steps:.1f} expected steps, from "
        f"{fit.sessions:,} sessions."
    )
    settings = calibrate_patience(study, scenario, fit)
    draw_adopt_button(tab, "use-patience", "Use this patience", settings)
    note = (
        f"It sets λ = {settings['scale']:g} and γ = {settings['shape']:g}, with which simulated sessions have these "
        f"lengths although they also end from boredom."
    )
    st.caption(f"{note} No session is empty, so the fit assumes that those were not logged." if fit.min_steps else note)
