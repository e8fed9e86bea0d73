"""The sidebar: a control for every setting. A setting that is not in `_MAIN_SETTINGS` appears under More settings."""

from collections.abc import Collection

import streamlit as st

from explore_core.config.scenario import MEAN_STEPS, PART_OF, SETTINGS, Policy, Scenario
from explore_core.config.strategies import STRATEGIES
from explore_core.data import synthetic
from explore_core.models.scorers import get_score_range
from pages.shell import controls
from pages.shell.setting_controls import draw_setting
from pages.shell.state import Tab
from pages.shell.view import IMAGE_FORMATS, normalize_policy
from pages.shell.widgets import escape_markdown

_SYNTHETIC_USER_COUNTS = (100, 300, synthetic.DEFAULT_USERS, 1000, 3000, 10_000, 30_000)
_STRATEGY_PARAMS = {param for strategy in STRATEGIES.values() for param in strategy.params}
_MAIN_SETTINGS = ("strategy", "weight", "alpha", "reading", "scale", "shape", "diversity")
_HEADINGS = {"policy": "The lists", "user": "The user", "measure": "The measure", "population": "The experiment"}
DISABLED_BY_PAGE = {"Compare": ("strategy", "weight", "scale", "mean_steps")}
"""The settings that a page sets itself, by the page's title."""


def _find_ineffective_settings(tab: Tab, scenario: Scenario, set_by_page: Collection[str]) -> set[str]:
    """Return the settings that would change nothing. A page that runs every strategy uses every parameter."""
    names = set(set_by_page) if "strategy" in set_by_page else _STRATEGY_PARAMS - set(scenario.policy.strategy.params)
    if tab.data and tab.data.scores is not None:
        names |= {"model", "split"}
    if tab.data and tab.data.heldout is not None:
        names.add("split")
    if tab.data and get_score_range(tab.data, scenario.population):
        names.add("scaling")
    if scenario.measure.features == "embeddings":
        names.add("distance")
    if len(tab.get_allowed_choices("diversity")) == 1:
        names.add("diversity")
    return names


def _draw_settings(tab: Tab, scenario: Scenario, disabled: Collection[str], *names: str) -> None:
    for name in names:
        value, choices = getattr(scenario, name), tab.get_allowed_choices(name)
        draw_setting(name, value, tab.create_setter(name), choices, disabled=name in disabled)


def _draw_data_controls(tab: Tab) -> None:
    sources = tab.get_sources()
    if tab.source not in sources:
        sources = {tab.source: "Missing data"} | sources
    help_text = "Whose ratings the simulation is built on; add your own on the Data page."
    controls.draw_select("data", "Data set", tab.source, tab.switch_source, sources, help=help_text)
    with st.container():  # It is drawn even if empty, so that the browser keeps the elements below it.
        if tab.data and tab.source.startswith("synthetic:"):
            controls.draw_select_slider(
                "size",
                synthetic.SIZE.label,
                len(tab.data.users),
                lambda user_count: tab.switch_source(f"synthetic:{user_count}"),
                _SYNTHETIC_USER_COUNTS,
                help=synthetic.SIZE.help,
            )


def _describe_strategy(policy: Policy) -> str:
    """Return the strategy's summary as Markdown, with the value of each parameter that More settings would hide."""
    sentences = [escape_markdown(policy.strategy.summary)]
    for name in policy.strategy.params:
        if name not in _MAIN_SETTINGS and not SETTINGS[name].optional:
            sentences.append(f"*{SETTINGS[name].label}* is {getattr(policy, name)}, under More settings.")
    return " ".join(sentences)


def _draw_more_settings(tab: Tab, scenario: Scenario, disabled: Collection[str]) -> None:
    for part, heading in _HEADINGS.items():
        st.markdown(f"**{heading}**")
        names = [name for name in SETTINGS if PART_OF[name] == part and name not in _MAIN_SETTINGS]
        _draw_settings(tab, scenario, disabled, *names)
    help_text = "The format that each chart's camera button saves."
    setter = tab.create_setter("images")
    controls.draw_segments("images", "Chart images", tab.view.images, setter, IMAGE_FORMATS, help=help_text)


def draw_sidebar(tab: Tab, set_by_page: Collection[str]) -> None:
    """Draw the sidebar for `tab`. The controls of `set_by_page`, and of settings without effect, are disabled."""
    scenario = tab.scenario
    disabled = _find_ineffective_settings(tab, scenario, set_by_page)
    with st.sidebar:
        _draw_data_controls(tab)
        _draw_settings(tab, scenario, disabled, "strategy")
        with st.container(key="summary"):
            if "strategy" in set_by_page:
                st.caption("This page runs every strategy, at its default weight and at each patience.")
            else:
                st.caption(_describe_strategy(scenario.policy))
        _draw_settings(tab, scenario, disabled, "weight", "alpha", "reading", "scale", "shape")
        controls.draw_number_input(
            "mean_steps",
            MEAN_STEPS.label,
            round(scenario.mean_steps, 2),
            tab.create_setter("mean_steps"),
            step=1.0,
            format="%.1f",
            help=MEAN_STEPS.help,
            disabled="mean_steps" in disabled,
        )
        _draw_settings(tab, scenario, disabled, "diversity")
        controls.draw_button(
            "pin",
            "Pin this setting",
            tab.pin_policy,
            icon=":material/keep:",
            width="stretch",
            disabled=not tab.data or normalize_policy(scenario.policy) in tab.view.pins,
            help="Keep this strategy with its parameters, to compare with others on the Tune page or in a report.",
        )
        expander = st.expander("More settings", key="more", on_change="rerun")
        if expander.open:  # Skipping the closed expander's controls halves the time to draw the sidebar.
            with expander:
                _draw_more_settings(tab, scenario, disabled)
