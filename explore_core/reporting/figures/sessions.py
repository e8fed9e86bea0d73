"""Figures of session lengths, and of diversity by step."""

import math
from typing import Any

import pandas as pd

from explore_core.analysis.metrics import METRICS
from explore_core.analysis.sessions import SHARE_DRAWN
from explore_core.config.scenario import Policy
from explore_core.config.strategies import get_strategy
from explore_core.reporting.figures.style import (
    GREY,
    Figure,
    create_axis,
    create_bars,
    create_figure,
    create_line,
    escape_text,
    with_opacity,
)

_DASHES = ("solid", "dash", "dashdot", "longdash")
_DOTTED = {"color": GREY, "width": 2, "dash": "dot"}


def _describe_bin(first: int, last: float) -> str:
    if last == math.inf:
        return f"{first} steps or more"
    return f"{first} steps" if first == last else f"{first} to {last:.0f} steps"


def draw_steps(table: pd.DataFrame, treatment: Policy, control: Policy) -> Figure:
    """Draw a table from `compute_step_distribution`: bars by reason for `treatment`, and a line for `control`."""
    colour, starts = treatment.strategy.colour, table["steps"].tolist()
    ranges = list(map(_describe_bin, starts, table["steps_to"], strict=True))
    hover: dict[str, Any] = {"customdata": ranges, "hovertemplate": "%{customdata}: %{y:.1%}"}
    traces = [
        create_bars(starts, table["weary"], "Weary", with_opacity(colour, 0.5), **hover),
        create_bars(starts, table["bored"], "Bored", colour, **hover),
    ]
    if table["exhausted"].any():
        hatched = {"color": with_opacity(colour, 0.7), "pattern": {"shape": "/"}}
        traces.append(create_bars(starts, table["exhausted"], "Ran out", colour, marker=hatched, **hover))
    control_colour = GREY if control.strategy == treatment.strategy else control.strategy.colour
    traces.append(create_line(starts, table["baseline"], "Comparison", control_colour, **hover))
    traces.append(create_line(starts, table["weibull"], "Patience", GREY, line=_DOTTED, **hover))
    return create_figure(
        "How long sessions last",
        METRICS["steps"].axis,
        "Sessions",
        traces,
        [f"Bars: {treatment.format_label(control)}", f"Comparison: {control.format_label(treatment)}"],
        barmode="stack",
        bargap=0.12,
        yaxis={"tickformat": ".0%"},
    )


def draw_growth(table: pd.DataFrame) -> Figure:
    """Draw a table from `compute_growth`, with the fraction of sessions still active under its first policy."""
    metric, last = METRICS[table["metric"].iloc[0]], int(table["step"].max())
    curves = [curve.to_dict("list") for _, curve in table.groupby("curve")]
    strategies, traces = [curve["strategy"][0] for curve in curves], []
    for index, (curve, strategy) in enumerate(zip(curves, strategies, strict=True)):
        colour, x = get_strategy(strategy).colour, [*curve["step"], last]
        # Curves of one strategy have the same colour, so their dashes differ.
        dash = _DASHES[strategies[:index].count(strategy) % len(_DASHES)]
        mean, low, high = ([*curve[column], curve[column][-1]] for column in ("mean", "low", "high"))
        band = {"mode": "none", "fill": "toself", "fillcolor": with_opacity(colour, 0.25), "hoverinfo": "skip"}
        traces.append(create_line(x + x[::-1], high + low[::-1], "", colour, showlegend=False, **band))
        name = escape_text(curve["setting"][0])
        hover = f"{name}<br>%{{y:.{metric.digits}f}} after %{{x}} steps<extra></extra>"
        traces.append(create_line(x, mean, name, colour, dash, hovertemplate=hover))
    active_style = {"yaxis": "y2", "line": _DOTTED, "hovertemplate": "%{y:.0%}", "showlegend": False}
    traces.append(create_line(curves[0]["step"], curves[0]["going"], "Still going", GREY, **active_style))
    right_axis = {"overlaying": "y", "side": "right", "range": [0, 1.02], "tickvals": [0, 0.5, 1], "showgrid": False}
    last_drawn = min(last, int(table["step"][table["going"] >= 1 - SHARE_DRAWN].max()) + 1)
    return create_figure(
        f"How {metric.label.lower()} grows",
        METRICS["steps"].axis,
        metric.label.replace(" ", "<br>"),  # The axis can be shorter than two words.
        traces,
        showlegend=True,
        yaxis2=create_axis("Still going", tickformat=".0%", ticklabelstandoff=8, **right_axis),
        yaxis={"rangemode": "tozero"},
        xaxis={"range": [0, max(last_drawn, 1)]},
    )
