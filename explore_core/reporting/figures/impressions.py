"""Figures of an impression log: click positions, session lengths, and an A/B test beside its forecast."""

import pandas as pd

from explore_core.config.scenario import SETTINGS, User
from explore_core.reporting.figures.style import (
    ACCENT,
    CONTRAST,
    GREY,
    PERCENT_AXIS,
    Figure,
    create_bars,
    create_figure,
    create_line,
    create_markers,
    create_reference_line,
    create_row_axis,
    escape_text,
    with_opacity,
)
from explore_core.reporting.impression_text import METRIC_LABELS

_OBSERVED_COLOR = with_opacity(ACCENT, 0.55)
_READING_COLORS = {"whole": GREY, "position": "#009E73", "first": "#CC79A7"}
_SHARE_AXIS = {"tickformat": ".0%", "rangemode": "tozero"}


def draw_click_shares(shares: pd.DataFrame) -> Figure:
    """Draw the table of `calibration.compare_click_shares`: bars for the log, and a line for each simulated user."""
    observed, calibrated = (shares[shares["source"] == source] for source in ("observed", "calibrated"))
    traces = [create_bars(observed["position"], observed["click_share"], "Observed", _OBSERVED_COLOR)]
    for (reading, interest), rows in shares[shares["source"] == "default"].groupby(["reading", "interest"], sort=False):
        is_default_interest = interest == User.interest
        label, color = SETTINGS["reading"].get_label(reading), _READING_COLORS.get(reading, GREY)
        trace = create_line(rows["position"], rows["click_share"], label, color, showlegend=is_default_interest)
        trace["line"] |= {"width": 1.5, "dash": "solid" if is_default_interest else "dot"}
        traces.append(trace | {"legendgroup": reading})
    if len(calibrated):
        points = calibrated["position"], calibrated["click_share"]
        traces.append(create_line(*points, "Calibrated", CONTRAST, mode="lines+markers"))
    title, x_axis = "Where clicks fall", {"tickformat": "d", "nticks": int(shares["position"].max()) + 1}
    return create_figure(title, "Position in the list", "Share of clicks", traces, xaxis=x_axis, yaxis=_SHARE_AXIS)


def draw_survival(survival: pd.DataFrame) -> Figure:
    """Draw `Calibration.survival`: the share of sessions with at least so many clicks."""
    survival = survival[1:]
    traces = [create_bars(survival.index, survival["observed"], "Observed", _OBSERVED_COLOR)]
    if "simulated" in survival:
        traces.append(create_line(survival.index, survival["simulated"], "Calibrated", CONTRAST))
    title = "How long sessions last"
    return create_figure(title, "Clicks in a session", "Sessions with at least so many", traces, yaxis=_SHARE_AXIS)


def draw_changes(changes: pd.DataFrame) -> Figure:
    """Draw each row's relative `change` with its interval and, where it has one, its forecast range."""
    rows, has_several_arms = range(len(changes)), changes["arm"].nunique() > 1
    labels = [
        f"{METRIC_LABELS[metric]}<br>{escape_text(arm)}" if has_several_arms else METRIC_LABELS[metric]
        for metric, arm in zip(changes["metric"], changes["arm"], strict=True)
    ]
    errors = {
        "array": (changes["change_high"] - changes["change"]).tolist(),
        "arrayminus": (changes["change"] - changes["change_low"]).tolist(),
        "symmetric": False,
        "color": ACCENT,
        "thickness": 2,
    }
    traces = [create_markers(changes["change"], rows, "Observed", {"color": ACCENT, "size": 11}, error_x=errors)]
    title = "Observed change"
    if "forecast_low" in changes:
        title = "Observed change and its forecast"
        width, color = changes["forecast_high"] - changes["forecast_low"], with_opacity(CONTRAST, 0.4)
        options = {"base": changes["forecast_low"].tolist(), "orientation": "h", "width": 0.5, "hoverinfo": "skip"}
        traces.append(create_bars(width, rows, "Forecast range", color, **options))
    layout = {"xaxis": PERCENT_AXIS, "yaxis": create_row_axis(labels), "shapes": [create_reference_line("x", 0)]}
    return create_figure(title, "Change against the control", "", traces, (), showlegend=True, **layout)
