"""The Replay page: one user's session under two policies, with the same random draws."""

import time
from functools import partial

import numpy as np
import streamlit as st

from explore_core.analysis.overview import compare_policies, get_runnable_strategies
from explore_core.analysis.replay import Replay, compute_copula_points, replay_session
from explore_core.config.readings import READINGS
from explore_core.config.scenario import Policy, Scenario
from explore_core.config.strategies import BASELINE, STRATEGIES
from explore_core.reporting import charts
from explore_core.reporting.provenance import add_source_columns
from pages.shell import controls, feedback, state
from pages.shell.setting_controls import draw_setting
from pages.shell.widgets import draw_chart, draw_template, escape_markdown, get_strategy_labels

SECONDS_PER_STEP, POLL_SECONDS = 2.0, 0.05
MAX_CHIPS, CHARACTER_WIDTH, COPULA_HEIGHT = 36, 8, 440
tab = state.get_tab()
study, scenario = feedback.prepare_study()
data, view = study.data, tab.view


def describe_step(session: Replay, step: int) -> str:
    """Return Markdown that says what the user did with the list at the 0-based `step`."""
    read_count, choice = session.steps.loc[step, ["read", "choice"]].astype(int)
    if choice < 0 and session.reason == "bored":
        return f"**Left bored** at list {step + 1}: nothing in it interested them."
    if choice < 0:
        moment = f"after {read_count} of its items" if read_count else "before they read it"
        return f"**Left weary** at list {step + 1}: patience ran out {moment}."
    action = "they took it" if choice + 1 == read_count else f"they chose item {choice + 1}"
    if choice >= read_count:
        action += ", unread"
    ending = " **Then no items were left.**" if step == len(session.steps) - 1 else ""
    return f"Item {read_count} caught their interest, and {action}.{ending}"


def get_covered_categories(session: Replay, step_count: int) -> set[str]:
    """Return the categories of the items consumed in the first `step_count` steps."""
    items = session.pool["item"].iloc[session.get_consumed(step_count)]
    return {name for item in items for name in data.get_categories(item)}


def draw_session(side: Scenario, session: Replay, step: int) -> None:
    """Draw one side's list at the 0-based `step`, or its last list if the session has ended."""
    st.subheader(escape_markdown(side.label), anchor=False)
    if session.steps.empty:
        st.write("This user has seen every item, so there is nothing to list.")
        return
    step, category_count = min(step, len(session.steps) - 1), len(data.category_names)
    row = session.steps.loc[step]
    before, after = get_covered_categories(session, step), get_covered_categories(session, step + 1)
    st.write(describe_step(session, step))
    is_repeat = np.isin(session.get_listed(step), session.ranks[:step])
    items = session.build_table(data, slice(step, step + 1)).assign(is_repeat=is_repeat)
    draw_template("list", items=items.itertuples(), read_count=row["read"], covered=before)
    totals = [f"{len(session.get_consumed(step + 1))} consumed"]
    if category_count:
        totals.append(f"**{row['categories']:.0f} of {category_count:,} categories**")
    if side.measure.diversity == "fractional-coverage":
        totals.append(f"fractionally **{row['fractional_categories']:.1f}**")
    st.write(f"So far: {', '.join(totals)}, distance {row['div_d']:.2f}")
    if category_count:
        names = data.category_names if category_count <= MAX_CHIPS else [*sorted(after - before), *sorted(before)]
        draw_template("chips", names=names[:MAX_CHIPS], before=before, after=after)


def draw_copula(name: str, side: Scenario, session: Replay, step: int) -> None:
    """Draw the candidates at the 0-based `step` over the copula's contours, if the side's strategy uses one."""
    if side.policy.strategy.uses_copula and side.weight < 1 and len(session.steps):
        candidates = compute_copula_points(study, side, session, min(step, len(session.steps) - 1))
        candidates = add_source_columns(candidates, data.name, side)
        chart = charts.build_copula_chart(side, candidates)._replace(name=f"candidates-{name}")
        draw_chart(chart, COPULA_HEIGHT, "Dots are candidates.")


def describe_marks() -> str:
    """Return the caption that explains the lists."""
    sentences = [
        "Rows show relevance. Orange line: where the reading stopped. ✔: consumed. ★: really liked, in held-out data."
    ]
    sentences.append("↻: shown before." if scenario.feed == "repeat" else "**This feed never repeats an item.**")
    if not data.category_names.empty:
        sentences.append("Orange categories came with this list, and “+2 new” counts those that an item would add.")
    sentences.append("Both sides use the same random numbers, so only the lists make the sessions differ.")
    reading = READINGS[scenario.user.reading]
    if reading.direct < 1:
        sentences.append(
            f" \n**Why may they take an unread item?** In this model, reading only decides whether they stay. "
            f"{reading.summary} *How people read*, in the sidebar, changes that."
        )
    return " ".join(sentences)


def select_session(name: str, value: object) -> None:
    """Set the View field `name`, and go back to the first list."""
    tab.update_view(**{name: value}, step=1)


def select_left_strategy(name: str) -> None:
    """Show the strategy `name` on the left, with its default parameters, which the sidebar then does not change."""
    strategy = STRATEGIES[name]
    policy = Policy(strategy=strategy, weight=strategy.default_weight)
    params = frozendict({param: getattr(policy, param) for param in strategy.params})
    tab.update_view(beside=name, beside_params=params, step=1)


def set_left_param(name: str, value: object) -> None:
    """Set one parameter of the left side's strategy."""
    with tab.record_errors():
        params = {**tab.view.beside_params, name: state.parse_control_value(name, value)}
        tab.update_view(beside_params=frozendict(params), step=1)


def draw_left_controls() -> Scenario:
    """Draw the controls of the left side's policy, and return that side's scenario."""
    options = get_strategy_labels(get_runnable_strategies(study, scenario))
    strategy = STRATEGIES[view.beside] if view.beside in options else BASELINE
    params = {name: value for name, value in view.beside_params.items() if name in strategy.params}
    left = scenario.replace(strategy=strategy, **params)
    help_text = "The strategy on the left. The right side shows the sidebar's."
    with st.container(horizontal=True, wrap=False, vertical_alignment="bottom", width="content", gap="xsmall"):
        controls.draw_select(
            "beside", "Beside", strategy.name, select_left_strategy, options, help=help_text, width=160
        )
        with st.popover("Adjust", disabled=not strategy.params, key="left-params"), st.container(width=260):
            for name in strategy.params:
                value, choices = getattr(left, name), tab.get_allowed_choices(name)
                draw_setting(name, value, partial(set_left_param, name), choices, key_prefix="beside_")
    return left


def move_step(offset: int) -> None:
    """Go `offset` lists forward."""
    tab.update_view(step=max(1, min(tab.view.step, last_step) + offset))


def toggle_playback() -> None:
    """Pause or play. At the last list, playing starts again from the first."""
    tab.playing = not tab.playing
    if tab.playing and tab.view.step >= last_step:
        tab.update_view(step=1)


# The typical session is that of the default policy and user model, so that it stays while those settings change.
reference = study.create_scenario(**vars(scenario.population))
typical = compare_policies(study, reference, reference.baseline.policy)
user_ids = data.users[study.get_experiment(scenario).sample.users].tolist()
trial_count = study.get_trial_count(scenario)
user_index = user_ids.index(view.user) if view.user in user_ids else typical.user
trial = min(view.trial or typical.trial, trial_count)

with st.container(horizontal=True, vertical_alignment="bottom", key="tools"):
    controls.draw_select(
        "user",
        "User",
        user_ids[user_index],
        partial(select_session, "user"),
        dict(zip(user_ids, user_ids, strict=True)),
        width=min(max(100, 70 + CHARACTER_WIDTH * max(map(len, user_ids))), 640),
        help="It starts with a typical one.",
    )
    trials = {number: str(number) for number in range(1, trial_count + 1)}
    controls.draw_select("trial", "Trial", trial, partial(select_session, "trial"), trials, width=80)
    sides = {"left": draw_left_controls(), "right": scenario}
    sessions = {name: replay_session(study, side, user_index, trial) for name, side in sides.items()}
    last_step = max(1, *(len(session.steps) for session in sessions.values()))
    step, is_single_list = min(view.step, last_step), last_step == 1
    tab.playing &= step < last_step
    controls.draw_slider(
        "step", "List", step, tab.create_setter("step"), 1, max(last_step, 2), 1, disabled=is_single_list
    )
    with st.container(horizontal=True, wrap=False, width="content", gap="xsmall"):
        controls.draw_button("back", "Back", partial(move_step, -1), disabled=step == 1)
        controls.draw_button("next", "Next", partial(move_step, 1), disabled=step == last_step)
        label, icon = ("Pause", ":material/pause:") if tab.playing else ("Play", ":material/play_arrow:")
        controls.draw_button(
            "play", label, toggle_playback, icon=icon, type="primary", width=96, disabled=is_single_list
        )

with st.container(key="sides"):
    if view.user not in (None, user_ids[user_index]):
        user_id = escape_markdown(str(view.user))
        st.caption(f"User {user_id} is not among the simulated ones, so this is a typical user.")
    for column, name in zip(st.columns(2, gap="medium"), sides, strict=True):
        with column.container(gap="xsmall"):
            draw_session(sides[name], sessions[name], step - 1)
st.caption(describe_marks())
for name in sides:
    draw_copula(name, sides[name], sessions[name], step - 1)

if tab.playing:
    for _ in range(round(SECONDS_PER_STEP / POLL_SECONDS)):
        time.sleep(POLL_SECONDS)
        feedback.check_cancelled()
    move_step(1)
    st.rerun()
