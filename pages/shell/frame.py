"""The steps of every rerun: apply the user's changes, update the link, open the data, draw the sidebar and the page."""

from pathlib import Path

import streamlit as st

from explore_core.errors import InputError
from pages.shell import controls, feedback, link, sidebar, state


def draw_frame() -> None:
    """Run one rerun of the dashboard."""
    tab = state.get_tab()
    controls.apply_events()
    link.read_link(tab)
    link.write_link(tab)  # Writing before st.navigation makes a change of page one entry in the browser's history.

    # The icon is an emoji, because the browser would fetch a Material icon from Google.
    st.set_page_config("EXPLORE", "🧭", "wide", initial_sidebar_state=290)
    page = st.navigation(
        [
            st.Page("../frontier.py", title="Frontier", icon=":material/show_chart:", default=True),
            st.Page("../tune.py", title="Tune", icon=":material/tune:"),
            st.Page("../replay.py", title="Replay", icon=":material/play_circle:"),
            st.Page("../how_it_works.py", title="How it works", icon=":material/school:"),
            st.Page("../compare.py", title="Compare", icon=":material/table_chart:"),
            st.Page("../present.py", title="Present", icon=":material/description:"),
            st.Page("../data.py", title="Data", icon=":material/database:"),
        ],
        position="top",
    )
    st.html(Path(__file__).with_name("style.css"))
    tab.playing &= page.title == "Replay"

    with feedback.show_progress():
        previous_source, data_errors = tab.source, []
        tab.apply_uploads()
        if tab.source != previous_source:
            link.write_link(tab)
        try:
            tab.open_data()
        except InputError as error:
            data_errors.append(str(error))
        sidebar.draw_sidebar(tab, sidebar.DISABLED_BY_PAGE.get(page.title, ()))
        feedback.show_notices(tab, data_errors)
        if tab.data or page.title == "Data":
            page.run()
    tab.errors.clear()  # This comes last, because an interrupted rerun may not have displayed them.
