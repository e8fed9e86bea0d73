"""The figure of accuracy against diversity."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explore_core.analysis.estimates import Estimate
from explore_core.analysis.metrics import METRICS
from explore_core.config.scenario import Policy
from explore_core.config.strategies import BASELINE, get_strategy
from explore_core.reporting.figures.labels import position_labels
from explore_core.reporting.figures.style import (
    GREY,
    Figure,
    create_figure,
    create_hover,
    create_line,
    create_markers,
    create_reference_line,
    escape_text,
    with_opacity,
)
from explore_core.reporting.wording import format_interval, format_number

_PADDING, _HEADROOM = 0.06, 0.1
"""The margins around the points and above the ceiling, as fractions of the points' range."""
_MAX_CEILING_GAP = 0.75
"""In the same unit. A ceiling farther above the points would flatten the curves, so only its value is given."""


class Ring(NamedTuple):
    """The outline that highlights a point."""

    symbol: str
    glyph: str
    """The symbol as a character, for the key below the title."""
    labelled: bool


CIRCLE, SQUARE = Ring("circle-open", "◯", labelled=True), Ring("square-open", "☐", labelled=False)


class Mark(NamedTuple):
    """A highlighted policy."""

    role: str
    setting: str
    point: Mapping[str, Any]
    """The columns of a sweep's row."""
    ring: Ring | None
    """If None, the point has only a label."""


def _format_hover(label: str, point: Mapping[str, Any], x: str, y: str) -> str:
    estimates = {m: Estimate(point[m], point[f"{m}_low"], point[f"{m}_high"]) for m in (x, y, "steps")}
    rows = [
        f"{METRICS[m].label} {format_number(m, e.mean)} (95%: {format_interval(m, e, '')})"
        for m, e in estimates.items()
    ]
    return "<br>".join([f"<b>{escape_text(label)}</b>", *rows])


def _get_custom_data(point: Mapping[str, Any]) -> list[Any]:
    """Return the point's strategy, weight and α, which a click on it sends to the dashboard."""
    return [None if pd.isna(point[name]) else point[name] for name in ("strategy", "weight", "alpha")]


def _create_curve(rows: list[dict[str, Any]], x: str, y: str) -> dict[str, Any]:
    strategy = get_strategy(rows[0]["strategy"])
    is_single_point, alpha = not strategy.has_weight, rows[0]["alpha"] if strategy.uses_copula else Policy.alpha
    title = strategy.label if alpha == Policy.alpha else f"{strategy.label}, α {alpha:g}"
    marker = {
        "color": strategy.colour,
        "symbol": strategy.symbol,
        "line": {"width": 0},
        "size": [11 if row["pareto"] or is_single_point else 8 for row in rows],
        "opacity": [1 if row["pareto"] else 0.8 if is_single_point else 0.5 for row in rows],
    }
    return create_markers(
        [row[x] for row in rows],
        [row[y] for row in rows],
        escape_text(title),
        marker,
        mode="markers" if is_single_point else "lines+markers",
        line={
            "color": with_opacity(strategy.colour, 0.6),
            "width": 2,
            "dash": "dot" if strategy.aim == "distance" else "solid",
        },
        customdata=[_get_custom_data(row) for row in rows],
        **create_hover(
            _format_hover(title + ("" if is_single_point else f", weight {row['weight']:g}"), row, x, y) for row in rows
        ),
    )


def _create_ring(mark: Mark, ring: Ring, x: str, y: str) -> dict[str, Any]:
    marker = {
        "symbol": ring.symbol,
        "size": 21,
        "color": get_strategy(mark.point["strategy"]).colour,
        "line": {"width": 3},
    }
    hover = create_hover([_format_hover(f"{mark.role}: {mark.setting}", mark.point, x, y)])
    return create_markers(
        [mark.point[x]],
        [mark.point[y]],
        mark.role,
        marker,
        showlegend=False,
        customdata=[_get_custom_data(mark.point)],
        **hover,
    )


def draw_frontier(
    points: pd.DataFrame, x: str, y: str, ceiling: float, marks: Sequence[Mark] = (), notes: Sequence[str] = ()
) -> Figure:
    """Draw each strategy's curve and the Pareto frontier.

    Args:
        points: The rows of a sweep.
        x: The key of the accuracy metric.
        y: The key of the diversity metric.
        ceiling: The upper bound on the expected value of `y`.
        marks: The policies to highlight.
        notes: Lines below the title.
    """
    rows = points.to_dict("records")
    pareto_rows = sorted((row for row in rows if row["pareto"]), key=lambda row: row[x])
    # The baseline is drawn last, because every curve ends at its point and would hide it.
    names = sorted(points["strategy"].unique(), key=lambda name: name == BASELINE.name)
    band = {"line": {"color": with_opacity(GREY, 0.3), "width": 13}, "hoverinfo": "skip"}
    traces = [
        create_line([row[x] for row in pareto_rows], [row[y] for row in pareto_rows], "Frontier", GREY, **band),
        *(_create_curve([row for row in rows if row["strategy"] == name], x, y) for name in names),
        *(_create_ring(mark, mark.ring, x, y) for mark in reversed(marks) if mark.ring),
    ]
    targets = {m.role: np.array([m.point[x], m.point[y]]) for m in marks if not m.ring or m.ring.labelled}
    positions = np.nan_to_num([[point[x], point[y]] for point in (*rows, *(mark.point for mark in marks))])
    low, high = positions.min(axis=0), positions.max(axis=0)
    in_view = ceiling - high[1] <= _MAX_CEILING_GAP * (high[1] - low[1])
    high[1] = max(high[1], ceiling) if in_view else high[1] + _PADDING * (high[1] - low[1])
    span = np.where(high > low, high - low, 1)
    low, high = low - _PADDING * span, high + [_PADDING, 0] * span
    text = (
        "Ceiling: no strategy can expect more"
        if in_view
        else f"↑ No strategy can expect more than {format_number(y, ceiling)}"
    )
    note = {"text": text, "showarrow": False, "xanchor": "right", "yanchor": "bottom", "xref": "paper", "x": 1}
    return create_figure(
        f"The {METRICS[x].noun} and diversity frontier",
        METRICS[x].axis,
        METRICS[y].axis,
        traces,
        [*(f"{mark.ring.glyph} {mark.role}: {mark.setting}" for mark in marks if mark.ring), *notes],
        annotations=[
            *position_labels(targets, positions, low, high),
            note | {"y": ceiling if in_view else float(high[1])},
        ],
        xaxis={"range": [float(low[0]), float(high[0])]},
        yaxis={"range": [float(low[1]), float(high[1] + _HEADROOM * span[1])]},
        **({"shapes": [create_reference_line("y", ceiling)]} if in_view else {}),
    )
