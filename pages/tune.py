"""The Tune page: which setting to ship, and for whom it holds."""

import streamlit as st

from explore_core.analysis.metrics import METRICS
from pages.shell import controls, feedback, state
from pages.shell.view import TUNE_VIEWS
from pages.views import ab_test, calibration, decision, maps, pinned, who

VIEWS = {"decision": decision, "who": who, "maps": maps, "patience": calibration, "test": ab_test, "pinned": pinned}
HEADINGS = {
    "decision": "The most {} you can afford",
    "who": "Who gains, and who loses",
    "maps": "When the answer changes",
    "patience": "How do your users behave?",
    "test": "Did the forecast hold?",
    "pinned": "Your settings, side by side",
}
tab = state.get_tab()
study, scenario = feedback.prepare_study()

with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    measure = METRICS[scenario.measure.key].label.lower()
    st.header(HEADINGS[tab.view.view].format(measure), anchor=False, width="content")
    controls.draw_segments(
        "view", "View", tab.view.view, tab.create_setter("view"), TUNE_VIEWS, label_visibility="collapsed", wrap=True
    )
feedback.show_caveats(study, scenario)
# Each view has its own position in the page, or the previous view's elements would stay visible while it loads.
for name, view in VIEWS.items():
    if name == tab.view.view:
        with st.container(), feedback.show_errors():
            view.draw_view(tab, study, scenario)
    else:
        st.empty()
