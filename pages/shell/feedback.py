"""Progress bars, error messages and notices."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explore_core import progress
from explore_core.analysis.caveats import collect_caveats
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.config.strategies import Strategy
from explore_core.errors import InputError
from pages.shell import controls, state
from pages.shell.training import TrainingJob
from pages.shell.widgets import escape_markdown

PROGRESS_DELAY_SECONDS, PROGRESS_INTERVAL_SECONDS, TRAINING_POLL_SECONDS = 0.4, 0.25, 1.0
_TASK_PREFIX = slice(9)
"""Progress texts that share this prefix describe the same task."""


class ActionRequired(Exception):
    """Ends a page's script, without an error, until the user acts."""


def check_cancelled() -> None:
    """End this rerun if a control has changed or the tab has closed. Streamlit raises on a read of the state then."""
    st.session_state.get("tab")


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the enclosed work's progress, cancel the work when its rerun is obsolete, and display an InputError."""
    bar = st.container(key="progress").empty()
    next_update_time, last_text = time.monotonic() + PROGRESS_DELAY_SECONDS, ""

    def update_bar(fraction_done: float, text: str) -> None:
        nonlocal next_update_time, last_text
        check_cancelled()
        # A new task is shown at once, because it may not report again for seconds.
        if time.monotonic() >= next_update_time or (last_text and text[_TASK_PREFIX] != last_text[_TASK_PREFIX]):
            next_update_time, last_text = time.monotonic() + PROGRESS_INTERVAL_SECONDS, text
            bar.progress(min(fraction_done, 1.0), escape_markdown(text))

    with progress.use_listener(update_bar), show_errors(), suppress(ActionRequired):
        yield
    bar.empty()


@contextmanager
def show_errors() -> Iterator[None]:
    """Display an InputError from the enclosed code as one message."""
    try:
        yield
    except InputError as error:
        st.error(escape_markdown(str(error)))


@st.fragment(run_every=TRAINING_POLL_SECONDS)
def _show_training_progress(job: TrainingJob) -> None:
    if not job.is_alive():
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center", key="training"):
        st.progress(job.fraction_done, "Training DGRec. You can use the dashboard meanwhile.")
        st.button("Cancel", key="cancel-training", on_click=job.request_cancellation)


def show_notices(tab: state.Tab, data_errors: list[str]) -> None:
    """Display the tab's errors, `data_errors`, the settings that the data overrides, and any training in progress."""
    with st.container(gap="xsmall"):  # It is drawn even if empty, so that the browser keeps the elements below it.
        for error in (*tab.errors, *data_errors):
            st.error(escape_markdown(error))
        if tab.data and tab.data.category_names.empty:
            st.caption("Coverage is off, because these items have no categories. Diversity is measured as distance.")
        if reasons := tab.constrain_scenario().reasons:
            st.caption(escape_markdown(" ".join(reasons)))
        if (job := tab.training) and job.is_alive():
            _show_training_progress(job)
        elif job:
            tab.training = None
            with show_errors():
                if job.error:
                    raise job.error


def show_caveats(study: Study, scenario: Scenario) -> DeltaGenerator:
    """Display the caveats of the data and the scores. Return their container, which can take further warnings."""
    container = st.container(gap="xsmall")
    if sentences := collect_caveats(study, scenario):
        container.warning(escape_markdown(" ".join(sentences)))
    return container


def drop_failing_strategies(
    strategies: Iterable[Strategy],
    evaluate: Callable[[Strategy], object],
    warnings: DeltaGenerator,
    required: Collection[Strategy] = (),
) -> list[Strategy]:
    """Return `strategies` without the custom functions that fail, with a warning for each.

    Args:
        strategies: The strategies that the page would show.
        evaluate: Runs a strategy as the page will, which fills the Study's cache.
        warnings: The container for the warnings.
        required: The strategies that the page cannot do without. They are returned untested.
    """
    working = []
    for strategy in strategies:
        try:
            if strategy.function and strategy not in required:
                evaluate(strategy)
        except InputError as error:
            warnings.warning(escape_markdown(f"{strategy.label} is left out. {error}"))
        else:
            working.append(strategy)
    return working


def offer_training(study: Study, scenario: Scenario, label: str) -> None:
    """Draw a button with `label` that starts DGRec's training, unless the model is trained already."""
    tab = state.get_tab()
    if not study.is_trained(scenario):
        is_running = tab.training is not None
        controls.draw_button("train", label, tab.start_training, icon=":material/model_training:", disabled=is_running)


def prepare_study(any_strategy: bool = False) -> tuple[Study, Scenario]:
    """Return the tab's Study and Scenario, for a page that simulates.

    Args:
        any_strategy: Whether the page works without running the sidebar's strategy.

    Raises:
        ActionRequired: The page needs DGRec, which is not trained yet.
    """
    tab = state.get_tab()
    study, scenario = tab.study, tab.scenario
    if not any_strategy and scenario.policy.strategy.needs == "training" and not study.is_trained(scenario):
        st.info("DGRec is a neural network, and must be trained once for this data: from seconds to a few minutes.")
        offer_training(study, scenario, "Train DGRec")
        raise ActionRequired
    if note := study.get_experiment(scenario).sample.note:
        st.sidebar.caption(f"{note} Users and Candidates, under More settings, change that.")
    return study, scenario
