"""Figures for choosing a setting."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from explore_core.analysis.maps import MAP_CELLS, MAP_SHAPES
from explore_core.analysis.metrics import METRICS
from explore_core.config.strategies import get_strategy
from explore_core.reporting.figures.style import (
    ACCENT,
    CONTRAST,
    GREY,
    Figure,
    create_bars,
    create_figure,
    create_hover,
    create_line,
    escape_text,
    with_opacity,
)
from explore_core.reporting.wording import format_number, format_percent, format_range

_CELL_AXIS = {"type": "category", "showgrid": False}
_TIE_COLOUR, _PENDING_COLOUR = "#E4E4E4", "#F4F4F4"


def _create_heatmap(table: pd.DataFrame, x: str, y: str, text: list[str]) -> dict[str, object]:
    """Return a heatmap trace with a cell for each row of `table`, at the values of its columns `x` and `y`."""
    return {
        "type": "heatmap",
        "x": _format_ticks(table[x]),
        "y": _format_ticks(table[y]),
        "text": text,
        "texttemplate": "%{text}",
        "textfont": {"color": "black", "size": 12},
        "xgap": 3,
        "ygap": 3,
        "showscale": False,
    }


def _format_ticks(values: Iterable[float]) -> list[str]:
    return [f"{value:g}" for value in values]


def _lighten_colour(colour: str) -> str:
    """Return the colour halfway to white, on which black text is legible."""
    return "#" + bytes((channel + 255) // 2 for channel in bytes.fromhex(colour[1:])).hex()


def _describe_cell(cell: Any) -> tuple[str, str, str]:
    """Return the text, the hover text and the colour of one row from `maps.iterate_patience_map`."""
    strategy, setting = get_strategy(cell.strategy), escape_text(cell.setting)
    if cell.verdict == "keep":
        return f"Keep<br>{escape_text(strategy.label)}", f"Keep {setting}", _lighten_colour(GREY)
    gain = format_range(format_percent(cell.least_gain, digits=0), format_percent(cell.most_gain, digits=0))
    title, hover = f"<b>{escape_text(strategy.label)}</b>", f"{setting}: {gain}"
    if cell.verdict == "winner":
        return f"{title}<br>{gain}", hover, _lighten_colour(strategy.colour)
    tied = [escape_text(get_strategy(name).label) for name in cell.tied.split("|")]
    rivals = tied[0] if len(tied) == 1 else f"{len(tied)} others"
    return f"{title}<br>or {rivals}<br>{gain}", f"{hover}<br>Tied with {', '.join(tied)}", _TIE_COLOUR


def draw_patience_map(table: pd.DataFrame, notes: Sequence[str] = ()) -> Figure:
    """Draw the cells from `maps.iterate_patience_map`. A clear winner's cell has its colour, and any other is grey."""
    cells = {(cell.mean_steps, cell.shape): _describe_cell(cell) for cell in table.itertuples()}
    texts, hovers, colours = zip(
        *(cells.get(key, ("…", "Not searched yet", _PENDING_COLOUR)) for key in MAP_CELLS), strict=True
    )
    # A heatmap has no colour for each cell, so each cell gets its own value and its own band of the colour scale.
    count = len(colours)
    fill = {
        "z": [index + 0.5 for index in range(count)],
        "zmin": 0,
        "zmax": count,
        "colorscale": [[(index + end) / count, colour] for index, colour in enumerate(colours) for end in (0, 1)],
    }
    grid = pd.DataFrame(MAP_CELLS, columns=["mean_steps", "shape"])
    trace = _create_heatmap(grid, "mean_steps", "shape", list(texts)) | fill | create_hover(hovers)
    axes = {
        "xaxis": _CELL_AXIS,
        "yaxis": _CELL_AXIS | {"categoryorder": "array", "categoryarray": _format_ticks(sorted(MAP_SHAPES))},
    }
    return create_figure("Which strategy wins, by patience", "Expected steps", "Weariness γ", [trace], notes, **axes)


def draw_explore_grid(table: pd.DataFrame, diversity: str, notes: Sequence[str] = ()) -> Figure:
    """Draw a table from `maps.compute_explore_grid`, whose gains are in the metric `diversity`."""
    texts = [
        f"<b>{format_number(diversity, cell.gain, '+')}</b><br>{format_percent(cell.recall_change)}"
        for cell in table.itertuples()
    ]
    fill = {"z": table["gain"].tolist(), "colorscale": [[0, "#F1F6FB"], [1, "#56B4E9"]], "hoverinfo": "skip"}
    trace = _create_heatmap(table, "weight", "alpha", texts) | fill
    title = f"{get_strategy(table['strategy'].iloc[0]).label} over α and weight"
    return create_figure(title, "Relevance weight", "Copula α", [trace], notes, xaxis=_CELL_AXIS, yaxis=_CELL_AXIS)


def draw_weibull_fit(histogram: pd.DataFrame, notes: Sequence[str] = ()) -> Figure:
    """Draw `WeibullFit.histogram`: the observed session lengths as bars, and the fit as a line."""
    traces = [
        create_bars(histogram["steps"], histogram["observed"], "Observed", with_opacity(ACCENT, 0.55)),
        create_line(histogram["steps"], histogram["fitted"], "Fitted Weibull", CONTRAST),
    ]
    title = "Session lengths and their fit"
    return create_figure(title, "Items per session", "Share of sessions", traces, notes, yaxis={"tickformat": ".0%"})


def draw_sensitivity(rows: pd.DataFrame, metric: str) -> Figure:
    """Draw `metric` over α, from the rows of the table `alpha` of `compare_strategies`."""
    traces = [
        create_line(
            curve["alpha"],
            curve[metric],
            get_strategy(name).label,
            get_strategy(name).colour,
            "dot" if get_strategy(name).aim == "distance" else "solid",
            mode="lines+markers",
            error_y={"array": (curve[f"{metric}_high"] - curve[metric]).tolist(), "thickness": 1},
        )
        for name, curve in rows.groupby("strategy", sort=False)
    ]
    ticks = {"type": "log", "tickvals": rows["alpha"].unique().tolist()}
    title = f"{METRICS[metric].label} as α moves"
    return create_figure(title, "Copula α (log scale)", METRICS[metric].axis, traces, xaxis=ticks, showlegend=True)
