"""Means with their 95% intervals. The user is the sampling unit of every one."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

INTERVAL_SUFFIXES = ("", "_low", "_high")
"""The suffixes of the three columns that hold an Estimate in a table."""


class Estimate(NamedTuple):
    """A mean and the ends of its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """+1 or −1 if the interval excludes zero, else 0."""
        return int(self.low > 0) - int(self.high < 0)

    def to_columns(self, name: str) -> dict[str, float]:
        """Return the three values under `name`, `name_low` and `name_high`."""
        return {name + suffix: value for suffix, value in zip(INTERVAL_SUFFIXES, self, strict=True)}


def compute_mean(values: np.ndarray) -> float:
    """Return the mean of the `values` that are not NaN, or NaN if there are none."""
    values = values[~np.isnan(values)]
    return float(values.sum() / len(values)) if len(values) else np.nan


def compute_standard_error(values: np.ndarray) -> float:
    """Return the standard error of the mean of the `values` that are not NaN, or NaN if there are fewer than two."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return np.nan
    deviations = values - values.sum() / len(values)
    return float(np.sqrt((deviations * deviations).sum() / (len(values) - 1) / len(values)))


@cache
def _compute_t_quantile(user_count: int) -> float:
    return float(special.stdtrit(max(user_count - 1, 1), 0.975))


def estimate_mean(values: np.ndarray) -> Estimate:
    """Return the mean of `values`, of shape (users,), with Student's 95% interval. NaN leaves a user out."""
    user_count = np.count_nonzero(~np.isnan(values))
    mean, half_width = compute_mean(values), _compute_t_quantile(user_count) * compute_standard_error(values)
    return Estimate(mean, mean - half_width, mean + half_width)


def estimate_from_influence(value: float, influence: np.ndarray, users: np.ndarray) -> Estimate:
    """Return an estimator's `value` with a 95% interval that is clustered by user.

    Args:
        value: The point estimate.
        influence: Each observation's first-order contribution to the estimator's error, of shape (observations,).
        users: Each observation's user code, of the same shape. With a single user the interval is NaN.
    """
    by_user = np.bincount(users, influence)[np.bincount(users) > 0]
    error = estimate_mean(by_user * len(by_user))
    half_width = error.high - error.mean
    return Estimate(float(value), float(value - half_width), float(value + half_width))
