"""The comparison of an A/B test's arms, with the user as the sampling unit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from explore_core.analysis.estimates import Estimate, compute_mean, compute_standard_error, estimate_mean
from explore_core.errors import InputError

ARM_METRICS = ("steps", "category_count")
CONTROL_NAMES = ("control", "ctrl", "baseline", "holdout", "production")
"""Arm names that identify the control, in order of precedence and regardless of case."""
MAX_ARMS = 50
SAMPLE_RATIO_LEVEL = 0.001
"""Arm sizes are flagged if an even split gives so large an imbalance with a lower probability than this."""
_METRIC_COLUMNS = (
    *("mean", "low", "high", "baseline"),
    *("difference", "difference_low", "difference_high", "users"),
    *("change", "change_low", "change_high"),
)


def find_arm_members(rows: pd.DataFrame, user_count: int) -> dict[str, np.ndarray]:
    """Return, for each arm that occurs in a log's `rows`, a mask of shape (user_count,) of the users seen in it.

    The arms are in alphabetical order. Without an `arm` column the result is empty.

    Raises:
        InputError: There are more than MAX_ARMS arms.
    """
    if "arm" not in rows:
        return {}
    names, codes = rows["arm"].cat.categories, rows["arm"].cat.codes.to_numpy()
    if len(names) > MAX_ARMS:
        raise InputError(f"The arm column must have at most {MAX_ARMS} distinct values; got {len(names):,}.")
    # The extra last row receives the code -1, which marks a row without an arm.
    is_member = np.zeros((len(names) + 1, user_count), bool)
    is_member[codes, rows["user"].to_numpy()] = True
    members = {str(name): mask for name, mask in zip(names, is_member, strict=False) if mask.any()}
    return {name: members[name] for name in sorted(members, key=str.casefold)}


def resolve_control_arm(arms: Sequence[str], control_arm: str | None = None) -> str | None:
    """Return `control_arm` if it is given, else an arm in CONTROL_NAMES, else the first arm; None without arms.

    Raises:
        InputError: `control_arm` is not among `arms`.
    """
    if control_arm is None:
        by_folded_name = {arm.casefold(): arm for arm in arms}
        candidates = [*(by_folded_name[name] for name in CONTROL_NAMES if name in by_folded_name), *arms]
        return candidates[0] if candidates else None
    if not arms:
        raise InputError(f"The control arm is '{control_arm}', but the impression log has no arm column.")
    if control_arm not in arms:
        raise InputError(f"The control arm must be one of {', '.join(arms)}; got '{control_arm}'.")
    return control_arm


def compute_sample_ratio_p_value(user_counts: Sequence[int]) -> float:
    """Return the p-value of Pearson's chi-squared test that users were split evenly; 1 for fewer than two arms."""
    if len(user_counts) < 2 or not any(user_counts):
        return 1.0
    expected = np.mean(user_counts)
    return float(special.chdtrc(len(user_counts) - 1, np.sum((np.asarray(user_counts) - expected) ** 2) / expected))


def compare_means(treatment: np.ndarray, control: np.ndarray) -> tuple[Estimate, Estimate]:
    """Compare the means of two independent samples of non-negative values, one value per user.

    Returns:
        The difference with Welch's 95% interval, and the relative change with Fieller's, which uses the same
        quantile and therefore excludes zero exactly when Welch's does. An interval is NaN if a sample has fewer than
        two users. That of the change is also NaN if the control's mean cannot be told from zero.
    """
    treatment_mean, control_mean = compute_mean(treatment), compute_mean(control)
    treatment_variance, control_variance = compute_standard_error(treatment) ** 2, compute_standard_error(control) ** 2
    variance, quantile = treatment_variance + control_variance, 0.0
    if variance > 0:
        weighted = treatment_variance**2 / (len(treatment) - 1) + control_variance**2 / (len(control) - 1)
        quantile = float(special.stdtrit(variance**2 / weighted, 0.975))
    mean_difference, half_width = treatment_mean - control_mean, quantile * variance**0.5
    difference = Estimate(mean_difference, mean_difference - half_width, mean_difference + half_width)

    change = mean_difference / control_mean if control_mean else np.nan
    denominator = control_mean**2 - quantile**2 * control_variance
    if not denominator > 0:
        return difference, Estimate(change, np.nan, np.nan)
    center = treatment_mean * control_mean / denominator - 1
    radius = quantile * (treatment_mean**2 * control_variance + denominator * treatment_variance) ** 0.5 / denominator
    return difference, Estimate(change, center - radius, center + radius)


def average_by_user(sessions: pd.DataFrame) -> pd.DataFrame:
    """Return each user's mean of ARM_METRICS over their `sessions`, as far as those have them, by user code."""
    return sessions.groupby("user")[[metric for metric in ARM_METRICS if metric in sessions]].mean()


def summarize_arm(user_means: pd.DataFrame, control_means: pd.DataFrame | None) -> pd.DataFrame:
    """Summarise one arm against the control.

    Args:
        user_means: The arm's table from `average_by_user`.
        control_means: The same for the control, or None if the arm is the control.

    Returns:
        One row per metric, with the columns of `simulate` and the relative `change`, `change_low` and `change_high`.
    """
    rows = {}
    for metric in user_means:
        values = user_means[metric].to_numpy()
        if control_means is None:
            control_values, difference, change = values, Estimate(0.0, 0.0, 0.0), Estimate(0.0, 0.0, 0.0)
        else:
            control_values = control_means[metric].to_numpy()
            difference, change = compare_means(values, control_values)
        rows[metric] = (*estimate_mean(values), compute_mean(control_values), *difference, len(values), *change)
    return pd.DataFrame.from_dict(rows, orient="index", columns=_METRIC_COLUMNS).rename_axis("metric")
