"""The How it works page: lessons on the simulated user and on EXPLORE's copula."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explore_core.analysis.estimates import compute_mean, estimate_mean
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.outcomes import compute_outcome
from explore_core.analysis.panel import build_panel, compute_relative_change, evaluate_panel
from explore_core.config.readings import READINGS
from explore_core.config.scenario import Policy, Scenario, User
from explore_core.config.strategies import BASELINE
from explore_core.reporting import charts, wording
from pages.shell import controls, feedback, state
from pages.shell.widgets import draw_chart, draw_table

PREFERENCE_DECAY, MAX_EXAMPLE_LENGTH, LOOKAHEAD_WEIGHT = 0.8, 10, 0.8
CHART_HEIGHT = 360
FEED_LABELS = {"repeat": "Repeats", "no-repeat": "No repeats"}
tab = state.get_tab()
study, scenario = feedback.prepare_study(any_strategy=True)
diversity_metric, explore_strategy = scenario.measure.key, scenario.explore_strategy
preferences = tab.view.top * PREFERENCE_DECAY ** np.arange(min(scenario.k, MAX_EXAMPLE_LENGTH))
balanced_settings = {"strategy": explore_strategy, "weight": Policy.weight}
format_percent = partial(wording.format_percent, digits=0)


class Case(NamedTuple):
    """One of the opening examples, with the `settings` that produce it."""

    title: str
    summary: str
    settings: dict[str, Any]


def describe_difference(treatment: Scenario) -> str:
    """Return a sentence on how `treatment` differs from relevance only. A change within its interval is no change."""
    treatment_outcome, control_outcome = compute_outcome(study, treatment), compute_outcome(study, treatment.baseline)

    def describe_change(metric: str, decrease: str, unchanged: str, increase: str) -> str:
        change = estimate_mean(compute_relative_change(treatment_outcome, control_outcome, metric))
        return (decrease, unchanged, increase)[change.sign + 1].format(f"{abs(change.mean):.0%}")

    length = describe_change("steps", "{} shorter", "about as long", "{} longer")
    diversity = describe_change(diversity_metric, "{} lower", "about the same", "{} higher")
    return f"Sessions are {length}, and {METRICS[diversity_metric].label.lower()} is {diversity}."


def draw_case(case: Case) -> None:
    """Draw an opening example with its results under each feed, and a button that puts it into the sidebar."""
    treatment = scenario.replace(**case.settings)
    is_selected = treatment.canonical == scenario.canonical
    finding = "The other two are set against it." if treatment == scenario.baseline else describe_difference(treatment)
    st.markdown(f"**{case.title}**  \n{case.summary} {finding}")
    rows = []
    for feed, label in FEED_LABELS.items():
        outcome = compute_outcome(study, treatment.replace(feed=feed))
        means = [wording.format_number(key, compute_mean(outcome[key])) for key in (diversity_metric, "steps")]
        rows.append([f"{label} (now)" if feed == scenario.feed else label, *means])
    draw_table(pd.DataFrame(rows, columns=["Feed", METRICS[diversity_metric].label, "Items consumed"]), prose=True)
    label, action = "In the sidebar" if is_selected else "Set this up", partial(tab.update_settings, **case.settings)
    controls.draw_button(case.title, label, action, disabled=is_selected, width="stretch")


def start_lesson(title: str) -> tuple[DeltaGenerator, DeltaGenerator]:
    """Draw a lesson's title, and return its columns for the text and for the figure."""
    text_column, figure_column = st.columns([1, 1.7], gap="medium")
    text_column.subheader(title, anchor=False)
    return text_column, figure_column


def draw_reading_lesson() -> None:
    """Show the probabilities of staying and of quitting along one list."""
    text_column, figure_column = start_lesson("1. Reading a list")
    with text_column:
        st.write(
            "The user reads from the top. Before each item their patience may run out: they quit, **weary**. An item "
            "interests them with a chance equal to their liking for it; they then consume one item, which is one "
            "**step**, and get a new list. If nothing in a list interests them, they quit, **bored**."
        )
        help_text, set_top = f"Each next item has {PREFERENCE_DECAY:.0%} of it.", tab.create_setter("top")
        controls.draw_slider("top", "Liking for the first item", tab.view.top, set_top, 0.05, 1.0, 0.05, help=help_text)
        set_consumed = tab.create_setter("consumed")
        controls.draw_slider("consumed", "Items consumed so far", tab.view.consumed, set_consumed, 0, 20, 1)
    with figure_column:
        chart = charts.build_reading_chart(scenario, preferences, tab.view.consumed)
        staying, weary, bored = chart.numbers.iloc[-1][["interested", "weary", "reading"]]
        note = f"Here {staying:.0%} stay, {weary:.0%} leave weary and {bored:.0%} leave bored."
        draw_chart(chart, CHART_HEIGHT, note)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "The next list depends on the **feed**. The paper's drops only the consumed item, so the rest can come "
            "back. Many real feeds never repeat an item, and so run out of the best ones sooner."
        )
        controls.draw_segments("lesson_feed", "Feed", scenario.feed, tab.create_setter("feed"), FEED_LABELS)


def draw_choice_lesson() -> None:
    """Show which item of one list is consumed under each reading."""
    text_column, figure_column = start_lesson("2. Three ways to read the same list")
    chart = charts.build_choices_chart(scenario, preferences)
    with text_column:
        st.write("Which item do they consume? That varies by product, so EXPLORE tries three kinds of reader.")
        for name, reading in READINGS.items():
            first_share = chart.numbers[name].iloc[0]
            st.write(f"**{reading.label}.** {reading.summary} Here the first item gets {first_share:.0%}.")
    with figure_column:
        draw_chart(chart, CHART_HEIGHT)


def compute_gains(treatment: Scenario, users: list[User]) -> list[float]:
    """Return the relative gain in diversity of `treatment` over relevance only, for each of `users`."""
    return evaluate_panel(study, treatment, treatment.baseline.policy, users)["gain"].tolist()


def draw_overfitting_lesson() -> None:
    """Show that lists optimised for one reading gain less under the others."""
    text_column, figure_column = start_lesson("3. How a strategy can fool a simulator")
    aim = "distance" if scenario.measure.diversity == "distance" else "coverage"
    planner = next(strategy for strategy in study.resolve_strategies() if strategy.uses_plan and strategy.aim == aim)
    users = build_panel(study, scenario, [scenario.user.interest])
    lookahead = scenario.replace(strategy=planner, weight=LOOKAHEAD_WEIGHT)
    overfitted_gains = compute_gains(lookahead.replace(plan=User.reading), users)
    matched_gains = [compute_gains(lookahead.replace(plan=user.reading), [user])[0] for user in users]
    explore_gains = compute_gains(scenario.replace(**balanced_settings), users)
    rows = {
        f"{planner.label}, made for the paper's reader": overfitted_gains,
        f"{planner.label}, made for each reader": matched_gains,
        f"{explore_strategy.label}, which assumes no reader": explore_gains,
    }
    paper_gain = overfitted_gains[[user.reading for user in users].index(User.reading)]
    noun = METRICS[diversity_metric].noun
    with text_column:
        others = "and no less for the others"
        if min(overfitted_gains) < paper_gain:
            others = f"but only {format_percent(min(overfitted_gains))} for another"
        st.write(
            f"A strategy that knows the simulated user can play to their quirks. The paper's reader may take an item "
            f"that they never read, so novelty can hide at the foot of a list, where it costs nothing. Lists made for "
            f"that reader change {noun} by {format_percent(paper_gain)} for them, {others}."
        )
        st.write("That is why Tune judges every setting by its worst gain over all kinds of user.")
    with figure_column:
        cells = [[name, *map(format_percent, gains)] for name, gains in rows.items()]
        columns = ["Lists from", *(READINGS[user.reading].label for user in users)]
        draw_table(pd.DataFrame(cells, columns=columns), prose=True)
        st.caption(
            f"The change in {noun} against relevance only, on this data and feed. Compare along a row: the rows have "
            f"different weights, and so cost different shares of Recall."
        )


def draw_weibull_lesson() -> None:
    """Show the Weibull distribution of the session length."""
    text_column, figure_column = start_lesson("4. Growing weary")
    with text_column:
        st.write(
            "Patience follows a Weibull law. Move **λ** and **γ** in the sidebar: λ stretches it, and a γ above 1 "
            "makes each step more tiring than the last. If no list ever bores:"
        )
        st.latex(rf"E[\text{{steps}}] = \sum_{{t \ge 1}} e^{{-(t/\lambda)^\gamma}} = {scenario.mean_steps:.2f}")
        st.write("No strategy can keep users longer than that.")
    with figure_column:
        draw_chart(charts.build_weibull_chart(scenario), CHART_HEIGHT)


def format_copula(weight: float) -> str:
    """Return EXPLORE's score at `weight` as LaTeX."""
    if weight == 0:
        return "Z = T"
    if weight == 0.5:
        return r"Z = (R^{-\alpha} + T^{-\alpha} - 1)^{-1/\alpha}"
    return rf"Z = ({2 * weight:g} R^{{-\alpha}} + {2 - 2 * weight:g} T^{{-\alpha}} - 1)^{{-1/\alpha}}"


def draw_copula_lesson() -> None:
    """Show EXPLORE's score, with the sidebar's α, weight and floor."""
    text_column, figure_column = start_lesson("5. Asking for both")
    policy = scenario.policy
    with text_column:
        st.write(
            "EXPLORE scores each item by a Clayton copula of its relevance *R* and its diversity gain *T*, and lists "
            f"the best. At the sidebar's weight, {policy.weight:g}:"
        )
        st.latex(format_copula(policy.weight))
        st.markdown(
            f"- **The weight** trades relevance for diversity. The paper's is 0.5.\n"
            f"- **α** (now {policy.alpha:g}) says how strictly both are needed. Near 0, strength in one makes up for "
            f"the other. As α grows, only the weaker counts.\n"
            f"- **The floor** (now {policy.gain_floor:g}) is the least *T* that an item gets. Above weight 0.5 it "
            f"rises, so that a relevant item that adds nothing can still be listed."
        )
        st.write("Choose an EXPLORE strategy, and move **α** and the weight in the sidebar.")
    with figure_column:
        draw_chart(charts.build_copula_chart(scenario), CHART_HEIGHT)


cases = (
    Case("Relevance alone", "The risk: a filter bubble.", {"strategy": BASELINE}),
    Case("Diversity alone", "The risk: users leave.", {"strategy": explore_strategy, "weight": 0.0}),
    Case("The balance", "EXPLORE asks for both.", balanced_settings),
)
st.header("Users who leave change what a good list is", anchor=False)
grid = st.grid(len(cases), border=True)
for case in cases:
    with grid.container(height="stretch", vertical_alignment="distribute"):
        draw_case(case)
draw_reading_lesson()
draw_choice_lesson()
draw_overfitting_lesson()
draw_weibull_lesson()
draw_copula_lesson()
