"""The style and the trace builders that all figures share. Colours must be legible on light and dark pages."""

import html
from collections.abc import Sequence
from functools import cache
from typing import Any

import plotly.graph_objects as go
lazy from plotly.offline import get_plotlyjs

type Figure = go.Figure
GREY, FAINT = "#858585", "rgba(133,133,133,0.25)"
ACCENT, CONTRAST = "#1F7FC4", "#D55E00"
PERCENT_AXIS = {"tickformat": ".3~%"}
"""The format of an axis of relative changes."""
_TITLE_HEIGHT, _NOTE_HEIGHT = 36, 17


def escape_text(text: object) -> str:
    """Escape `text`, so that Plotly interprets neither HTML nor hover template fields in it."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def with_opacity(colour: str, opacity: float) -> str:
    """Return the `#RRGGBB` `colour` as an `rgba()` string."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def create_axis(text: str, **properties: Any) -> dict[str, Any]:
    """Return the layout of an axis with the title `text`. `properties` are Plotly's, and override the defaults."""
    title = {"text": text, "font": {"size": 14}, "standoff": 12}
    return {
        "title": title,
        "tickfont": {"size": 13},
        "automargin": True,
        "zeroline": False,
        "gridcolor": FAINT,
    } | properties


def create_row_axis(labels: Sequence[str]) -> dict[str, Any]:
    """Return a y axis that puts `labels` at 0, 1, … from the top. Unlike a category axis, it allows duplicates."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(labels), "tickfont": {"size": 12}}
    return ticks | {"range": [max(len(labels), 1) - 0.5, -0.5], "showgrid": False, "ticklabelstandoff": 6}


def _append_notes(layout: dict[str, Any], notes: Sequence[str]) -> dict[str, Any]:
    if not notes:
        return {}
    title, margin = layout["title"], layout["margin"]
    # Every line ends in a break, because Plotly sets a subtitle without any half a line lower.
    text = title.get("subtitle", {}).get("text", "") + "".join(f"{escape_text(note)}<br>" for note in notes)
    return {
        "title": title | {"subtitle": {"text": text, "font": {"size": 12}}},
        "margin": margin | {"t": margin["t"] + _NOTE_HEIGHT * len(notes)},
    }


def build_notes_layout(figure: Figure, notes: Sequence[str]) -> dict[str, Any]:
    """Return the layout properties that, in place of those of `figure`, add the lines `notes` below its title."""
    return _append_notes(figure.layout.to_plotly_json(), notes)


def create_figure(
    title: str, x: str, y: str, traces: list[dict[str, Any]], notes: Sequence[str] = (), **layout: Any
) -> Figure:
    """Return a figure in the shared style.

    Plotly's validation takes several times as long as the rest, so only the tests run it. Without it there is no
    shorthand: write `{"title": {"text": …}}` in full.

    Args:
        title: The title. It is part of the figure, so that an exported image explains itself.
        x: The title of the x axis.
        y: The title of the y axis.
        traces: The traces, as dicts.
        notes: Lines of plain text below the title.
        **layout: Plotly's layout properties. `xaxis` and `yaxis` are merged with the defaults.
    """
    heading = {"text": title, "font": {"size": 17}, "x": 0, "xref": "container", "y": 1, "yanchor": "top"}
    heading |= {"pad": {"t": 8, "l": 4}}
    legend = {"orientation": "h", "x": 0, "xref": "container", "y": 0, "yref": "container", "yanchor": "bottom"}
    shared: dict[str, Any] = {
        # Setting any template keeps Plotly's large default out of the JSON.
        "template": {"layout": {"hovermode": "closest"}},
        "title": heading,
        "font": {"size": 13},
        "margin": {"l": 56, "r": 12, "t": _TITLE_HEIGHT, "b": 44},
        "legend": legend | {"font": {"size": 12}, "traceorder": "normal", "bgcolor": "rgba(0,0,0,0)"},
        "xaxis": create_axis(x, **layout.pop("xaxis", {})),
        "yaxis": create_axis(y, **layout.pop("yaxis", {})),
    }
    shared |= _append_notes(shared, notes)
    return go.Figure(traces, shared | layout, _validate=False)


def enable_validation(figure: Figure) -> Figure:
    """Return a copy of `figure` with validation on, so that shorthand such as `update_layout(title="…")` works."""
    return go.Figure(figure.to_dict())


@cache
def get_plotly_script() -> str:
    """Return the source of plotly.js from the installed package."""
    return get_plotlyjs()


def create_line(x: Any, y: Any, name: str, colour: str, dash: str = "solid", /, **properties: Any) -> dict[str, Any]:
    """Return a line trace. `properties` are Plotly's, and override the defaults."""
    style = {"color": colour, "width": 2.5, "dash": dash}
    return {"type": "scatter", "mode": "lines", "x": list(x), "y": list(y), "name": name, "line": style} | properties


def create_markers(x: Any, y: Any, name: str, marker: dict[str, Any], **properties: Any) -> dict[str, Any]:
    """Return a marker trace. `properties` are Plotly's, and override the defaults."""
    return {
        "type": "scatter",
        "mode": "markers",
        "x": list(x),
        "y": list(y),
        "name": name,
        "marker": marker,
    } | properties


def create_bars(x: Any, y: Any, name: str, colour: Any, **properties: Any) -> dict[str, Any]:
    """Return a bar trace. `colour` is one colour, or one per bar."""
    return {"type": "bar", "x": list(x), "y": list(y), "name": name, "marker": {"color": colour}} | properties


def create_hover(texts: Any) -> dict[str, Any]:
    """Return the trace properties that show one of `texts` for each point on hover."""
    return {"hovertext": list(texts), "hoverinfo": "text"}


def create_reference_line(axis: str, value: float) -> dict[str, Any]:
    """Return a dashed layout shape across the whole plot, at `value` on `axis`, such as "x", "x2" or "y"."""
    fixed, spanned = ("y", "x") if axis == "y" else ("x", "y")
    ends = {f"{fixed}ref": axis, f"{fixed}0": value, f"{fixed}1": value}
    ends |= {f"{spanned}ref": "paper", f"{spanned}0": 0, f"{spanned}1": 1}
    return {"type": "line", "line": {"color": GREY, "dash": "dash", "width": 1.5}} | ends
