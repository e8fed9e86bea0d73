"""The Present page: a preview of the report, and its download."""

import streamlit as st

from explore_core.analysis.overview import compute_frontier_points, get_featured_strategies, get_runnable_strategies
from explore_core.analysis.selection import Criteria
from explore_core.config.scenario import Policy
from explore_core.config.strategies import BASELINE
from explore_core.errors import InputError
from explore_core.reporting.document import build_report
from explore_core.reporting.figures.style import get_plotly_script
from explore_core.reporting.log_evidence import collect_log_evidence
from pages.shell import browser, controls, feedback, state
from pages.shell.view import MAX_TITLE_LENGTH, normalize_policy

tab = state.get_tab()
study, scenario = feedback.prepare_study()
against, available = tab.view.against, get_runnable_strategies(study, scenario)


def list_control_policies() -> dict[Policy | None, str]:
    """Return labels for relevance only, the pins, custom strategies at the sidebar's weight, and the link's policy."""
    custom = [
        normalize_policy(scenario.replace(strategy=strategy).policy) for strategy in available if strategy.function
    ]
    policies = [pin for pin in (*tab.view.pins, *custom) if pin.strategy in available] + ([against] if against else [])
    labels: dict[Policy | None, str] = {policy: policy.format_label(scenario.policy) for policy in policies}
    return {None: BASELINE.label} | {policy: label for policy, label in labels.items() if policy != baseline}


def link_plotly_script(html: str) -> str:
    """Replace the inline plotly.js with the server's cached copy, since each rerun would otherwise send 5 MB."""
    return html.replace(f"<script>{get_plotly_script()}</script>", '<script src="plotly.min.js"></script>', 1)


baseline = normalize_policy(scenario.baseline.policy)
st.header("One decision, on two pages", anchor=False)
tools = st.container(horizontal=True, vertical_alignment="bottom", key="tools")
with tools:
    placeholder = "Leave it empty for one that fits the results"
    controls.draw_text_input(
        "title",
        "Title",
        tab.view.title,
        tab.create_setter("title"),
        max_chars=MAX_TITLE_LENGTH,
        placeholder=placeholder,
    )
    controls.draw_select(
        "against",
        "Compare the sidebar's setting with",
        None if against == baseline else against,
        tab.create_setter("against"),
        list_control_policies(),
        help="Pin a setting in the sidebar, such as what runs today, and it appears here. Both sides get the same "
        "simulated users and random numbers.",
    )
if against and against.strategy not in available:
    raise InputError(f"{against.label} cannot run on this data, or is not trained yet. Choose another comparison.")
strategies = feedback.drop_failing_strategies(
    get_featured_strategies(study, scenario, [*tab.view.added, (against or baseline).strategy.name]),
    lambda strategy: compute_frontier_points(study, scenario, [strategy]),
    st.container(),
    required=[scenario.policy.strategy, (against or baseline).strategy],
)
criteria = Criteria(tab.view.max_recall_loss, against, tuple(tab.panel))
control = criteria.get_baseline(scenario)
evidence = collect_log_evidence(study, scenario, control, tab.impressions, tab.control_arm, tab.opened)
document = build_report(study, scenario, criteria, tab.view.title, strategies, evidence).html
with tools:
    browser.draw_deferred_download("Download the report", lambda: document, "report.html", type="primary")
st.caption(
    "One file that opens offline, and prints on A4 or Letter. For slides, use the buttons under its charts. Tune sets "
    "its budget and its kinds of user."
)
with st.container(key="preview"):
    st.iframe(link_plotly_script(document), height="stretch", alt="The report")
