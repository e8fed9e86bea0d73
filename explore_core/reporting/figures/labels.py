"""Labels with arrows, placed where they cover no point and no other label."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from explore_core.reporting.figures.style import GREY

SMALLEST_PLOT = np.array([260, 190])
"""In pixels. A label that is clear of the points in a plot of this size is clear in every larger one."""
_LETTER_WIDTH, _HEIGHT, _CLEARANCE = 6.5, 20, 7
_RING_RADIUS, _GRID_STEP = 14, 6
"""In pixels: the radius kept free at an arrow's head, and the spacing of the candidate positions."""
_LABEL_STYLE = {"bgcolor": "#4A5568", "font": {"color": "white", "size": 12}, "xanchor": "center", "yanchor": "middle"}
_ARROW_STYLE = {"arrowcolor": GREY, "arrowwidth": 1.2, "standoff": 11, "axref": "x", "ayref": "y"}


def position_labels(
    targets: Mapping[str, np.ndarray], points: np.ndarray, low: np.ndarray, high: np.ndarray
) -> list[Any]:
    """Return a Plotly annotation for each label, at the free position nearest to its target.

    All positions are (x, y) in the axes' units. A label for which no position is free is omitted.

    Args:
        targets: Maps each label's text to the point that its arrow indicates.
        points: The points that no label may cover, of shape (points, 2).
        low: The plot's lower left corner.
        high: Its upper right corner.
    """
    scale = SMALLEST_PLOT / (high - low)
    rings = (np.array(list(targets.values())).reshape(-1, 2) - low) * scale
    centres = np.vstack([(points - low) * scale, rings])
    half_sizes = np.repeat([[_CLEARANCE] * 2, [_RING_RADIUS] * 2], [len(points), len(rings)], axis=0)
    annotations = []
    for (text, target), ring in zip(targets.items(), rings, strict=True):
        half = np.array([_LETTER_WIDTH * len(text) + _CLEARANCE, _HEIGHT]) / 2
        xs, ys = (
            np.arange(margin, size - margin, _GRID_STEP) for margin, size in zip(half, SMALLEST_PLOT, strict=True)
        )
        near_x, near_y = (
            np.abs(positions[:, None] - centres[:, axis]) < half[axis] + half_sizes[:, axis]
            for axis, positions in enumerate((xs, ys))
        )
        distance = np.where(near_x @ near_y.T, np.inf, np.hypot(xs[:, None] - ring[0], ys - ring[1]))
        if np.isfinite(distance).any():
            column, row = np.unravel_index(np.argmin(distance), distance.shape)
            centre = np.array([xs[column], ys[row]])
            centres, half_sizes = np.vstack([centres, centre]), np.vstack([half_sizes, half + 1])
            ends = zip(("x", "y", "ax", "ay"), map(float, (*target, *(centre / scale + low))), strict=True)
            annotations.append(_LABEL_STYLE | _ARROW_STYLE | {"text": text} | dict(ends))
    return annotations
