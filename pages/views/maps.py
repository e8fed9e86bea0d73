"""How the pick changes with patience, and how EXPLORE's gain changes with α and the weight."""

from itertools import islice

import streamlit as st

from explore_core.analysis.maps import MAP_CELLS, iterate_patience_map
from explore_core.analysis.selection import clear_searched_settings
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario, User
from explore_core.reporting import decision_charts
from pages.shell.state import Tab
from pages.shell.widgets import draw_chart
from pages.views.criteria import draw_controls, get_criteria

CHART_HEIGHT = 500


def draw_view(tab: Tab, study: Study, scenario: Scenario) -> None:
    """Draw both maps. Each run draws the patience map's finished cells, then searches one more and reruns."""
    draw_controls(tab, study, scenario, show_subject=False)
    criteria = get_criteria(tab, study, scenario)
    map_key = tab.source, clear_searched_settings(scenario).replace(scale=User.scale, shape=User.shape), criteria
    finished_counts = st.session_state.setdefault("finished-map-cells", {})
    cells = iterate_patience_map(study, scenario, criteria)
    finished = list(islice(cells, finished_counts.get(map_key, 0)))
    map_column, grid_column = st.columns(2, gap="medium")
    with map_column:
        draw_chart(decision_charts.build_patience_map_chart(study, scenario, criteria, finished), CHART_HEIGHT)
    with grid_column:
        baseline = criteria.get_baseline(scenario)
        draw_chart(decision_charts.build_explore_grid_chart(study, scenario, baseline), CHART_HEIGHT)
    if len(finished) < len(MAP_CELLS):
        next(cells)
        finished_counts[map_key] = len(finished) + 1
        st.rerun()
