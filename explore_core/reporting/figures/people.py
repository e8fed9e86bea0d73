"""Figures of gains and losses by kind of user, by group of users and by item."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from explore_core.analysis.estimates import INTERVAL_SUFFIXES
from explore_core.analysis.metrics import METRICS
from explore_core.config.readings import READINGS
from explore_core.config.scenario import SETTINGS, User
from explore_core.config.strategies import get_strategy
from explore_core.reporting.figures.style import (
    ACCENT,
    CONTRAST,
    GREY,
    PERCENT_AXIS,
    Figure,
    create_axis,
    create_bars,
    create_figure,
    create_hover,
    create_line,
    create_markers,
    create_reference_line,
    create_row_axis,
    escape_text,
    with_opacity,
)
from explore_core.reporting.wording import describe_user, format_percent

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross")
_MAX_TITLE_LENGTH, _MAX_LINE_LENGTH = 26, 17
_INTEREST_OFFSET = 0.16
"""The distance of each interest's marker from the middle of its row, in rows."""
_NO_GAIN_RANGE = [-0.05, 0.15]
"""Plotly would give an axis whose values are all 0 a range of ±100%."""


def _wrap_label(text: str) -> str:
    return "<br>".join(map(escape_text, textwrap.wrap(text, _MAX_LINE_LENGTH)))


def _truncate_title(title: str) -> str:
    return title if len(title) <= _MAX_TITLE_LENGTH else f"{title[:_MAX_TITLE_LENGTH]}…"


def _create_marker(colour: str, symbol: str, interest: str = User.interest) -> dict[str, Any]:
    """Return a marker that is filled for the paper's interest, and hollow for any other."""
    fill = colour if interest == User.interest else with_opacity(colour, 0)
    return {"color": fill, "symbol": symbol, "size": 10, "line": {"color": colour, "width": 2}}


def _get_row_offset(table: pd.DataFrame, interest: str) -> float:
    if table["interest"].nunique() == 1:
        return 0
    return -_INTEREST_OFFSET if interest == User.interest else _INTEREST_OFFSET


def _describe_interest(interest: str) -> str:
    return f"Likes {SETTINGS['interest'].get_label(interest).lower()}"


def draw_finalists(table: pd.DataFrame, diversity: str, notes: Sequence[str] = ()) -> Figure:
    """Draw `Pick.finalists_panel`: a row per policy, with the gain in the metric `diversity` for each kind of user."""
    symbols = {reading: _SYMBOLS[index % len(_SYMBOLS)] for index, reading in enumerate(READINGS)}
    settings, traces = [], []
    for row_index, (setting, rows) in enumerate(table.groupby("setting", sort=False)):
        colour, ends = get_strategy(rows["strategy"].iloc[0]).colour, [rows["gain"].min(), rows["gain"].max()]
        settings.append(escape_text(setting).replace(" (", "<br>("))
        span = {"line": {"color": with_opacity(colour, 0.25), "width": 18}, "showlegend": False, "hoverinfo": "skip"}
        traces.append(create_line(ends, [row_index] * 2, "", colour, **span))
        for row in rows.itertuples():
            hover = create_hover([f"{describe_user(row.reading, row.interest)}: {format_percent(row.gain)}"])
            marker = _create_marker(colour, symbols[row.reading], row.interest)
            y = row_index + _get_row_offset(table, row.interest)
            traces.append(create_markers([row.gain], [y], "", marker, showlegend=False, **hover))
    for reading in table["reading"].unique():
        traces.append(create_markers([None], [None], READINGS[reading].label, _create_marker(GREY, symbols[reading])))
    hollow = [
        f"Hollow: {_describe_interest(name).lower()}" for name in table["interest"].unique() if name != User.interest
    ]
    return create_figure(
        "Each finalist, for each kind of user",
        f"{METRICS[diversity].label} gained",
        "",
        traces,
        [*notes, *hollow],
        showlegend=True,
        shapes=[create_reference_line("x", 0)],
        xaxis=PERCENT_AXIS if table["gain"].any() else PERCENT_AXIS | {"range": _NO_GAIN_RANGE},
        yaxis=create_row_axis(settings),
    )


def _create_interval_traces(
    rows: pd.DataFrame, y: Sequence[float], name: str, marker: dict[str, Any], panes: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Return a trace of means with 95% intervals for each of the two `panes`."""
    traces = []
    for column, axis in zip(panes, ("x", "x2"), strict=True):
        mean, low, high = (rows[column + suffix] for suffix in INTERVAL_SUFFIXES)
        whiskers = {"array": (high - mean).tolist(), "color": marker["line"]["color"], "thickness": 1.5, "width": 0}
        texts = (
            f"{format_percent(m)} (95%: {format_percent(a)} to {format_percent(b)})"
            for m, a, b in zip(mean, low, high, strict=True)
        )
        legend = {"legendgroup": name, "showlegend": bool(name) and axis == "x"}
        traces.append(
            create_markers(mean, y, name, marker, xaxis=axis, error_x=whiskers, **legend, **create_hover(texts))
        )
    return traces


def _create_two_panes(
    title: str, labels: list[str], traces: list[dict[str, Any]], panes: Mapping[str, str], notes: Sequence[str]
) -> Figure:
    """Return a figure with the gain on the left and the cost on the right. `panes` maps each column to its metric."""
    left, right = (METRICS[metric].label for metric in panes.values())
    shared = PERCENT_AXIS | {"rangemode": "tozero", "nticks": 4, "tickangle": 0, "tickfont": {"size": 12}}
    return create_figure(
        title,
        left,
        "",
        traces,
        notes,
        shapes=[create_reference_line("x", 0), create_reference_line("x2", 0)],
        xaxis=shared | {"domain": [0, 0.45]},
        xaxis2=create_axis(right, domain=[0.55, 1], anchor="y", **shared),
        yaxis=create_row_axis(labels),
    )


def draw_panel(table: pd.DataFrame, diversity: str, accuracy: str, colour: str, notes: Sequence[str] = ()) -> Figure:
    """Draw a table from `evaluate_panel`: the changes in the metrics `diversity` and `accuracy` by kind of user."""
    readings, panes = list(table["reading"].unique()), {"gain": diversity, f"{accuracy}_change": accuracy}
    traces = []
    for interest, rows in table.groupby("interest", sort=False):
        y = [readings.index(reading) + _get_row_offset(table, interest) for reading in rows["reading"]]
        traces += _create_interval_traces(
            rows, y, _describe_interest(interest), _create_marker(colour, "circle", interest), panes
        )
    labels = [_wrap_label(READINGS[reading].label) for reading in readings]
    return _create_two_panes("The change, by how people read", labels, traces, panes, notes)


def draw_groups(table: pd.DataFrame, diversity: str, accuracy: str, colour: str, notes: Sequence[str] = ()) -> Figure:
    """Draw `Impact.groups`: the changes in the metrics `diversity` and `accuracy` by group of users."""
    panes = {"gain": diversity, "accuracy_change": accuracy}
    traces = _create_interval_traces(table, range(len(table)), "", _create_marker(colour, "circle"), panes)
    return _create_two_panes("The change, by group of users", table["group"].tolist(), traces, panes, notes)


def draw_items(table: pd.DataFrame, notes: Sequence[str] = ()) -> Figure:
    """Draw `Impact.items`: the change in each item's share of all list positions."""
    texts = (
        f"{escape_text(row.title[:80])}<br>{format_percent(row.before, '', 2)} → "
        f"{format_percent(row.after, '', 2)} of all slots"
        for row in table.itertuples()
    )
    colours = [ACCENT if change > 0 else CONTRAST for change in table["change"]]
    trace = create_bars(100 * table["change"], range(len(table)), "", colours, orientation="h", **create_hover(texts))
    titles = [escape_text(_truncate_title(title)) for title in table["title"]]
    return create_figure(
        "Items that gain and lose most",
        "Share of slots (points)",
        "",
        [trace],
        notes,
        xaxis={"tickformat": ".3~f"},
        yaxis=create_row_axis(titles),
    )
