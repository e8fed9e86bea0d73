"""Custom components, each a script in `scripts/`, for what Streamlit's own elements cannot do."""

import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from pages.shell import controls

# The import is lazy so that the browser can load Plotly before the server has imported the numerical libraries.
lazy from explore_core.reporting.charts import Chart

type ClickHandler = Callable[[list[Any]], object]
"""Takes the custom data of the clicked point."""
_CHART_HTML = '<div class="chart"></div>'
_IMAGE_SIZE = {"width": 800, "height": 450, "scale": 2.4}


@cache
def _read_script(name: str) -> str:
    return (Path(__file__).with_name("scripts") / f"{name}.js").read_text()


def _mount_component(name: str, key: str, html: str | None = None, **options: Any) -> Any:
    component = st.components.v2.component(name, html=html, js=_read_script(name), isolate_styles=False)
    return component(key=key, **options)


def load_plotly() -> None:
    """Make the browser load Plotly while the server imports and simulates."""
    _mount_component("chart", "script-plotly", _CHART_HTML)


def draw_plot(chart: Chart, height: int, image_format: str, on_click: ClickHandler | None) -> None:
    """Draw the figure of `chart`, and update it in place on later reruns.

    `st.plotly_chart` rebuilds a changed figure, which flickers, draws it three times and can drop a click.

    Args:
        chart: The chart. Its name must be unique on the page.
        height: In pixels.
        image_format: `png` or `svg`, for the camera button.
        on_click: Called with the custom data of a clicked point.
    """
    key = f"chart-{chart.name}"
    props = {
        "figure": chart.figure.to_json(),
        "image": _IMAGE_SIZE | {"format": image_format, "filename": chart.name},
        "exportLayout": chart.build_export_layout(),
        "alt": chart.how_to_read,
        "clickable": on_click is not None,
    }
    sent_state = _mount_component("chart", key, _CHART_HTML, data=props, height=height, on_click_change=lambda: None)
    if on_click:
        controls.watch_event(key, sent_state, lambda state: state.get("click") and on_click(state["click"]["point"]))


def draw_deferred_download(label: str, content: Callable[[], str | bytes], name: str, **options: Any) -> None:
    """Draw a button that downloads `content()` as the file `name` after a rerun, which applies any text just typed."""
    request_ids = st.session_state.setdefault("download-requests", [])
    controls.draw_button(
        "save", label, lambda: request_ids.append(uuid.uuid4().hex), icon=":material/download:", **options
    )
    st.download_button(name, content, name, on_click="ignore", key="script-file")
    props = {"button": "script-file", "request": request_ids[-1] if request_ids else None}
    _mount_component("save", "script-save", data=props)
    request_ids.clear()
