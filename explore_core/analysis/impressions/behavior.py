"""What a log alone shows of its users: session lengths, click positions and repeated items."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from explore_core.analysis.estimates import Estimate, estimate_from_influence
from explore_core.analysis.impressions.ab_test import average_by_user, summarize_arm
from explore_core.analysis.impressions.aggregation import LogTables
from explore_core.analysis.impressions.click_decay import (
    PREFERENCE_DECAY,
    compute_click_share,
    estimate_click_decay,
    estimate_list_length,
)
from explore_core.analysis.weibull_fit import WeibullFit, estimate_weibull_intervals, fit_weibull
from explore_core.errors import InputError

ASSUMPTIONS = {
    "patience": ("scale", "shape", "pickiness"),
    "position_bias": ("reading", "position_bias"),
    "feed": ("feed",),
    "list_length": ("k",),
}
"""What a log can measure, with the settings that hold each."""
MAX_NO_REPEAT_RATE, MIN_REPEAT_RATE = 0.05, 0.5
"""A repeat rate between these two matches neither feed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Behavior:
    """Estimates for a group of users. An estimate that their rows do not determine is None.

    Attributes:
        list_length: The most common last position of a clicked list.
        click_decay: The maximum-likelihood a, if clicks fall on a list's positions in proportion to position ** -a.
        position_bias: `click_decay` less PREFERENCE_DECAY, and at least 0.
        repeat_rate: The share of the items in a session's later lists that the session had shown before.
        patience: The Weibull fit to the clicks per session.
        intervals: 95% intervals over users, as (low, high), of `click_decay`, `position_bias`, `repeat_rate`,
            `scale` and `shape`, as far as those were estimated.
        click_share: The share of clicks by position.
        metrics: `mean`, `low` and `high` over the users, of `steps` and, if items have categories, `category_count`.
        user_means: Each user's mean of those metrics.
        sessions: One row per session, as in `LogTables`.
    """

    user_count: int
    session_count: int
    list_count: int
    list_length: int | None
    click_decay: float | None
    position_bias: float | None
    repeat_rate: float | None
    patience: WeibullFit | None
    intervals: dict[str, tuple[float, float]]
    click_share: pd.Series = field(repr=False)
    metrics: pd.DataFrame = field(repr=False)
    user_means: pd.DataFrame = field(repr=False)
    sessions: pd.DataFrame = field(repr=False)

    @property
    def feed(self) -> str | None:
        """The value of the setting `feed` that the repeat rate indicates, if it indicates one."""
        if self.repeat_rate is None or MAX_NO_REPEAT_RATE <= self.repeat_rate <= MIN_REPEAT_RATE:
            return None
        return "repeat" if self.repeat_rate > MIN_REPEAT_RATE else "no-repeat"


def _estimate_repeat_rate(sessions: pd.DataFrame) -> Estimate | None:
    """Return the ratio estimate with its interval, or None if no session has a second list."""
    repeated, later = sessions["repeated_item_count"].to_numpy(), sessions["later_item_count"].to_numpy()
    if not later.any():
        return None
    rate = repeated.sum() / later.sum()
    estimate = estimate_from_influence(rate, (repeated - rate * later) / later.sum(), sessions["user"].to_numpy())
    return Estimate(*np.clip(np.array(estimate), 0, 1).tolist())


def estimate_behavior(tables: LogTables, has_item_ids: bool) -> Behavior:
    """Estimate all that `tables` determine. The repeat rate is estimated only if the log `has_item_ids`."""
    sessions, user_means = tables.sessions, average_by_user(tables.sessions)
    estimates: dict[str, Estimate] = {}
    if decay := estimate_click_decay(tables):
        estimates["click_decay"] = decay
        estimates["position_bias"] = Estimate(*np.maximum(np.array(decay) - PREFERENCE_DECAY, 0).tolist())
    if has_item_ids and (repeat_rate := _estimate_repeat_rate(sessions)):
        estimates["repeat_rate"] = repeat_rate
    try:
        weibull = fit_weibull(sessions["steps"].value_counts().sort_index())
    except InputError:
        weibull = None
    if weibull:
        estimates |= estimate_weibull_intervals(weibull, sessions["steps"].to_numpy(), sessions["user"].to_numpy())
    values = {name: estimate.mean for name, estimate in estimates.items()}
    return Behavior(
        user_count=len(user_means),
        session_count=len(sessions),
        list_count=int(sessions["list_count"].sum()),
        list_length=estimate_list_length(tables),
        click_decay=values.get("click_decay"),
        position_bias=values.get("position_bias"),
        repeat_rate=values.get("repeat_rate"),
        patience=weibull,
        intervals={name: (estimate.low, estimate.high) for name, estimate in estimates.items()},
        click_share=compute_click_share(tables),
        metrics=summarize_arm(user_means, None)[["mean", "low", "high"]],
        user_means=user_means,
        sessions=sessions,
    )
