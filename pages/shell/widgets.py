"""Elements that several pages use. Users' text must pass through `escape_markdown` or a template."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import streamlit as st

from explore_core.config.strategies import Strategy
from explore_core.data.files import File, wrap_bytes
from explore_core.reporting.charts import Chart
from explore_core.reporting.exports import to_csv
from pages.shell import browser, state

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)


def escape_markdown(text: str) -> str:
    """Return Markdown that renders as `text`. A word joiner disables emoji codes and bare links; backslashes do not."""
    return re.sub(r"(?<=\\[:@])(?=\S)|(?<=www)(?=\\\.)", "\u2060", re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text))


def get_strategy_labels(strategies: Iterable[Strategy]) -> dict[str, str]:
    """Return the label of each strategy, by name."""
    return {strategy.name: strategy.label for strategy in strategies}


def draw_template(template: str, **values: Any) -> None:
    """Draw `templates/TEMPLATE.html` with `values`, which are escaped."""
    st.html(_templates.get_template(f"{template}.html").render(values))


def draw_table(rows: pd.DataFrame, prose: bool = False) -> None:
    """Draw a table of text. Its cells wrap if `prose` is set; otherwise it scrolls sideways on a narrow screen."""
    draw_template("table", columns=rows.columns, rows=rows.to_numpy(), prose=prose)


def draw_download(label: str, content: Any, name: str, **options: Any) -> None:
    """Draw a button that downloads `content` as the file `name`. `content` may be a function, called on a click."""
    st.download_button(
        label, content, name, on_click="ignore", icon=":material/download:", key=f"get-{name}", **options
    )


def draw_upload(name: str, label: str, on_upload: Callable[[File], object], **options: Any) -> None:
    """Draw a file uploader that passes a file to `on_upload` and then resets, so that only the Tab holds files."""
    # The count is in a list, because a write to the session state itself can be interrupted by a rerun.
    reset_count = st.session_state.setdefault(f"reset-count-{name}", [0])
    if uploaded := st.file_uploader(label, key=f"upload-{name}--{reset_count[0]}", **options):
        with state.get_tab().record_errors():
            on_upload(wrap_bytes(uploaded.name, uploaded.getvalue()))
        reset_count[0] += 1
        st.rerun()


def draw_chart(chart: Chart, height: int, note: str = "", on_click: browser.ClickHandler | None = None) -> None:
    """Draw a chart with its caption and a CSV download.

    Args:
        chart: The figure, its caption and its numbers.
        height: The figure's height in pixels, unless the style sheet overrides it.
        note: Markdown that is appended to the caption.
        on_click: Called with the custom data of a clicked point.
    """
    with st.container(gap=None):
        browser.draw_plot(chart, height, state.get_tab().view.images, on_click)
        with st.container(horizontal=True, wrap=False, vertical_alignment="top", key=f"caption-{chart.name}"):
            st.caption(f"{chart.how_to_read} {note}")
            draw_download("CSV", partial(to_csv, chart.numbers), f"{chart.name}.csv", type="tertiary")
