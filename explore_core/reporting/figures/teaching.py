"""Figures that explain the model, and the data."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from explore_core.config.readings import READINGS
from explore_core.config.scenario import Policy
from explore_core.reporting.figures.style import (
    ACCENT,
    CONTRAST,
    GREY,
    Figure,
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

MAX_CANDIDATES_DRAWN, MAX_CATEGORIES_DRAWN = 1500, 20
_READING_COLOURS = (GREY, ACCENT, CONTRAST, "#009E73", "#CC79A7")
_POSITION_AXES: dict[str, Any] = {"xaxis": {"type": "category", "tickangle": 0}, "yaxis": {"tickformat": ".0%"}}
_PROBABILITY_HOVER = "%{y:.1%}"


def _format_positions(probabilities: pd.DataFrame, column: str) -> list[str]:
    return [
        f"{position}<br>{value:.2f}"
        for position, value in zip(probabilities["place"], probabilities[column], strict=True)
    ]


def draw_reading(probabilities: pd.DataFrame, notes: Sequence[str] = ()) -> Figure:
    """Draw a table from `compute_reading_probabilities`: the user's state after each item of one list."""
    positions = _format_positions(probabilities, "relevance")
    traces = [
        create_bars(positions, probabilities["interested"], "Interested", ACCENT, hovertemplate=_PROBABILITY_HOVER),
        create_bars(positions, probabilities["weary"], "Left weary", CONTRAST, hovertemplate=_PROBABILITY_HOVER),
        create_bars(positions, probabilities["reading"], "Still reading", GREY, hovertemplate=_PROBABILITY_HOVER),
    ]
    x = "Place in the list, and liking"
    return create_figure(
        "Reading one list", x, "Chance after this item", traces, notes, barmode="stack", **_POSITION_AXES
    )


def draw_choices(probabilities: pd.DataFrame) -> Figure:
    """Draw a table from `compute_choice_probabilities`: which item of one list is consumed, under each reading."""
    positions = _format_positions(probabilities, "liking")
    traces = [
        create_bars(
            positions,
            probabilities[name],
            row.label,
            _READING_COLOURS[index % len(_READING_COLOURS)],
            hovertemplate=_PROBABILITY_HOVER,
        )
        for index, (name, row) in enumerate(READINGS.items())
    ]
    x = "Place in the list, and liking"
    return create_figure("One list, read in different ways", x, "Chance of being taken", traces, **_POSITION_AXES)


def draw_weibull(curves: pd.DataFrame, mean: float) -> Figure:
    """Draw a table from `compute_weibull_curves`, with a line at `mean`, the expected number of steps."""
    steps = curves["step"]
    traces = [
        create_line(
            steps,
            curves["survival"],
            "Survival: still there",
            ACCENT,
            fill="tozeroy",
            fillcolor=with_opacity(ACCENT, 0.15),
        ),
        create_line(steps, curves["hazard"], "Hazard η: quits now", CONTRAST, "dash"),
    ]
    note = {"x": mean, "y": 0.95, "text": f" {mean:.2f} expected steps", "showarrow": False, "xanchor": "left"}
    return create_figure(
        "Patience runs out",
        "Step",
        "Chance",
        traces,
        shapes=[create_reference_line("x", mean)],
        annotations=[note],
        yaxis={"tickformat": ".0%", "range": [0, 1.02]},
    )


def _create_candidate_trace(rows: pd.DataFrame, name: str, marker: dict[str, Any]) -> dict[str, Any]:
    # Plotly copies arrays much faster than lists.
    arrays = {"x": rows["relevance"].to_numpy(), "y": rows["gain"].to_numpy()}
    return create_markers((), (), name, marker, **create_hover(map(escape_text, rows["title"].tolist()))) | arrays


def draw_copula(surface: pd.DataFrame, policy: Policy, candidates: pd.DataFrame | None = None) -> Figure:
    """Draw a table from `compute_copula_surface` as contours, with any `candidates` from `compute_copula_points`."""
    z = surface.pivot(index="gain", columns="relevance", values="copula")
    traces: list[dict[str, Any]] = [
        {
            "type": "contour",
            "x": z.columns.to_numpy(),
            "y": z.index.to_numpy(),
            "z": z.to_numpy(),
            "showscale": False,
            "hoverinfo": "skip",
            "colorscale": [[0, with_opacity(ACCENT, 0)], [1, with_opacity(ACCENT, 0.1)]],
            "line": {"color": GREY, "width": 1},
            "contours": {"start": 0.1, "end": 0.9, "size": 0.1, "showlabels": True, "labelfont": {"color": GREY}},
        }
    ]
    if candidates is not None:
        others = candidates[~candidates["listed"]]
        # Half of the drawn candidates are the most relevant ones, and half are an even sample of the rest.
        top = MAX_CANDIDATES_DRAWN // 2
        others = pd.concat([others[:top], others[top :: max(1, len(others) // top)]])
        chosen = {"color": policy.strategy.colour, "size": 14, "line": {"color": CONTRAST, "width": 2}}
        traces.append(
            _create_candidate_trace(others, "Other candidates", {"color": with_opacity(GREY, 0.45), "size": 5})
        )
        traces.append(
            _create_candidate_trace(candidates[candidates["listed"]], f"{policy.strategy.label}'s list", chosen)
        )
    unit = {"range": [-0.03, 1.03], "showgrid": False}
    return create_figure(
        "EXPLORE's copula",
        "Relevance (scaled)",
        "Diversity gain (scaled)",
        traces,
        [f"α {policy.alpha:g}, weight {policy.weight:g}, floor {policy.gain_floor:g}"],
        xaxis=unit,
        yaxis=unit,
    )


def draw_category_sizes(sizes: pd.DataFrame) -> Figure:
    """Draw the largest categories in the table from `Dataset.count_category_items`."""
    top = sizes[:MAX_CATEGORIES_DRAWN]
    trace = create_bars(
        top["items"], range(len(top)), "", ACCENT, orientation="h", hovertemplate="%{x:,} items<extra></extra>"
    )
    notes = [f"The {len(top)} largest of {len(sizes):,}"] if len(sizes) > len(top) else []
    names = create_row_axis([escape_text(name[:30]) for name in top["category"]])
    return create_figure("Items per category", "Items", "Category", [trace], notes, yaxis=names)
