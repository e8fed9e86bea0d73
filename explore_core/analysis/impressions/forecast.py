"""The check of a pick's forecast against the result of an A/B test."""

import math
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from explore_core.analysis.estimates import Estimate
from explore_core.analysis.impressions.log_analysis import LogAnalysis

type Verdict = Literal["confirmed", "contradicted", "too-few-users"]
type Range = tuple[float, float]

EQUIVALENCE_MARGIN = 0.05
"""A forecast of little change is confirmed if the observed interval lies within this distance of its range."""


@dataclass(frozen=True)
class MetricCheck:
    """One metric's observed relative change beside its forecast.

    Attributes:
        observed: The arm's change against the control, with its 95% interval.
        forecast: The lowest and the highest change that the simulation expects.
        required_users: For the verdict `too-few-users`, the users per arm at which the interval becomes narrow enough
            to give another verdict wherever it lies. None otherwise, and if there is no interval to extrapolate from.
    """

    observed: Estimate
    forecast: Range
    verdict: Verdict
    required_users: int | None = None


@dataclass(frozen=True)
class ForecastCheck:
    """The checks of one arm, by the name of the log's metric. The first metric is the primary one."""

    arm: str
    metrics: dict[str, MetricCheck]

    @property
    def deciding_metric(self) -> str:
        """The first metric that contradicts its forecast, or else the primary one."""
        contradicted = [name for name, check in self.metrics.items() if check.verdict == "contradicted"]
        return (contradicted or list(self.metrics))[0]

    @property
    def verdict(self) -> Verdict:
        """The verdict of the deciding metric."""
        return self.metrics[self.deciding_metric].verdict


def get_forecast_ranges(panel: pd.DataFrame, diversity: str) -> dict[str, Range]:
    """Return the forecast range of each metric of a log: the span of the panel's 95% intervals of its change.

    Args:
        panel: A pick's table, with one row per kind of user.
        diversity: The value of the setting `diversity`, which says what the table's `gain` measures.

    Returns:
        The range of `category_count` and of `steps`, as far as the table has them. Coverage is the category count
        over a constant, so the two have the same relative change.
    """
    columns = {"category_count": "gain" if diversity == "coverage" else "div_c_gain", "steps": "steps_change"}
    return {
        metric: (float(panel[f"{column}_low"].min()), float(panel[f"{column}_high"].max()))
        for metric, column in columns.items()
        if f"{column}_low" in panel
    }


def check_metric(observed: Estimate, forecast: Range, user_count: float, is_guardrail: bool = False) -> MetricCheck:
    """Compare an observed relative change with its forecast.

    The forecast is contradicted if the interval and the range are disjoint. Otherwise a forecast of a change is
    confirmed if the interval excludes zero, and a forecast of little change if the interval is within
    EQUIVALENCE_MARGIN of the range.

    Args:
        observed: The change with its 95% interval.
        forecast: The forecast range.
        user_count: The number of users per arm that gave the interval.
        is_guardrail: Treat the forecast as one of little change even if its range excludes zero.
    """
    low, high = forecast
    if math.isnan(observed.low):
        return MetricCheck(observed, forecast, "too-few-users")
    if observed.high < low or observed.low > high:
        return MetricCheck(observed, forecast, "contradicted")
    if is_guardrail or low <= 0 <= high:
        decisive_width = EQUIVALENCE_MARGIN
        is_confirmed = low - EQUIVALENCE_MARGIN <= observed.low and observed.high <= high + EQUIVALENCE_MARGIN
    else:
        decisive_width = min(abs(low), abs(high))
        is_confirmed = observed.sign != 0
    if is_confirmed:
        return MetricCheck(observed, forecast, "confirmed")
    required_users = math.ceil(user_count * ((observed.high - observed.low) / decisive_width) ** 2)
    return MetricCheck(observed, forecast, "too-few-users", required_users)


def check_forecast(analysis: LogAnalysis, ranges: dict[str, Range]) -> tuple[ForecastCheck, ...]:
    """Check every arm but the control against `ranges`, from `get_forecast_ranges`.

    The result is empty unless both have `category_count`, since steps alone cannot confirm a gain in diversity.
    """
    if "category_count" not in ranges or "category_count" not in analysis.metrics.index:
        return ()
    checks = []
    for arm in analysis.arms[1:]:
        # Two arms of the harmonic mean's size give an interval as wide as these two arms do.
        user_count = 2 / (1 / arm.user_count + 1 / analysis.arms[0].user_count)
        metrics = {}
        for metric, forecast in ranges.items():
            observed = Estimate(*arm.metrics.loc[metric, ["change", "change_low", "change_high"]].tolist())
            metrics[metric] = check_metric(observed, forecast, user_count, is_guardrail=metric == "steps")
        checks.append(ForecastCheck(arm.arm, metrics))
    return tuple(checks)
