"""The controls that supply an impression log, which the views Calibrate and A/B test share."""

from functools import partial

import streamlit as st

from explore_core.analysis.impressions.example_log import generate_example_log
from explore_core.config.scenario import Policy, Scenario
from explore_core.data.files import File, wrap_bytes
from explore_core.data.templates import TEMPLATES
from explore_core.reporting.exports import to_csv
from pages.shell import controls
from pages.shell.state import Tab
from pages.shell.widgets import draw_download, draw_upload, escape_markdown


def add_log(tab: Tab, file: File) -> None:
    """Make `file` the tab's impression log, as an upload on the Data page does."""
    tab.draft.add_file("impressions", file)
    tab.update_view(control_arm=None)


def add_example_log(tab: Tab, scenario: Scenario, control: Policy, treatment: Policy | None) -> None:
    """Generate an example log on the tab's data, and make it the tab's impression log."""
    rows = generate_example_log(tab.study, scenario, control, treatment)
    add_log(tab, wrap_bytes("example-test.csv" if treatment else "example-log.csv", to_csv(rows)))


def draw_log_upload(tab: Tab, label: str) -> None:
    """Draw the upload box with its template, and the error of an upload that does not load."""
    with st.container(gap="xsmall"):
        draw_upload("log", label, partial(add_log, tab))
        if tab.draft.error and tab.draft.uploads.get("impressions") is not tab.draft.loaded.get("impressions"):
            st.error(f"{escape_markdown(str(tab.draft.error))} You can correct how it is read on the Data page.")
        with st.container(horizontal=True, gap="small"):
            draw_download("Template", TEMPLATES["impressions"], "impressions.csv", type="tertiary")
            if upload := tab.draft.uploads.get("impressions"):
                remove = partial(tab.draft.remove_table, "impressions")
                controls.draw_button("remove-log", f"Remove {escape_markdown(upload.name)}", remove, type="tertiary")


def draw_control_arm(tab: Tab, arms: list[str]) -> None:
    """Draw the choice of the control among `arms`, whose first is the current one, if there are several."""
    if len(arms) > 1:
        options = {arm: arm for arm in sorted(arms)}
        meaning = "The arm that ran your current policy. Calibration uses its sessions alone."
        controls.draw_select(
            "control_arm", "Control arm", arms[0], tab.create_setter("control_arm"), options, help=meaning, width=240
        )
