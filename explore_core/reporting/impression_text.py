"""The sentences and text tables that present an impression log's analysis on every interface."""

import math
from collections.abc import Sequence

import pandas as pd

from explore_core.analysis.estimates import Estimate
from explore_core.analysis.impressions.behavior import Behavior
from explore_core.analysis.impressions.click_decay import PREFERENCE_DECAY
from explore_core.analysis.impressions.forecast import ForecastCheck, Range
from explore_core.analysis.impressions.log_analysis import LogAnalysis
from explore_core.data.impressions import ImpressionLog
from explore_core.reporting.decision_text import join_words
from explore_core.reporting.wording import format_percent, format_rounded_count

METRIC_LABELS = {"category_count": "Categories per session", "steps": "Clicks per session"}
VERDICT_LABELS = {"confirmed": "Confirmed", "contradicted": "Contradicted", "too-few-users": "Too few users to tell"}
LOG_LIMITS = (
    "A log cannot show Recall or NDCG, since it does not hold what users would have liked among the items that were "
    "not shown, nor any effect that appears only after the test."
)
_MAX_EXAMPLE_USERS = 3


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_bounds(interval: Range | None, spec: str) -> str:
    """Format the bounds of `interval` with the format `spec`. Without an interval, return nothing."""
    if interval is None:
        return ""
    return "n/a" if math.isnan(interval[0]) else " to ".join(format(end, spec).replace("-", "−") for end in interval)


def format_change_range(interval: Range) -> str:
    """Format a range of relative changes, such as `+9.5% to +13.1%`."""
    return "n/a" if math.isnan(interval[0]) else " to ".join(map(format_percent, interval))


def _format_change(change: Estimate) -> str:
    return f"{format_percent(change.mean)} (95% interval: {format_change_range((change.low, change.high))})"


def describe_size(behavior: Behavior) -> str:
    """Return the numbers of users, sessions and lists, as a phrase."""
    counts = {"user": behavior.user_count, "session": behavior.session_count, "list": behavior.list_count}
    return ", ".join(_format_count(count, noun) for noun, count in counts.items())


def format_behavior_table(behavior: Behavior) -> pd.DataFrame:
    """Return what the log alone shows of its users. A missing estimate is replaced by its cause."""

    def format_row(label: str, name: str, value: float | None, spec: str, cause: str) -> list[str]:
        if value is None:
            return [label, f"unknown: {cause}", ""]
        return [label, format(value, spec).replace("-", "−"), format_bounds(behavior.intervals[name], spec)]

    weibull, no_fit = behavior.patience, "no Weibull fits these lengths"
    no_decay, no_rate = "all clicks are at one end", "needs item ids and a second list"
    rows = [
        *(
            [METRIC_LABELS[metric], f"{mean:.2f}", format_bounds((low, high), ".2f")]
            for metric, mean, low, high in behavior.metrics[["mean", "low", "high"]].itertuples()
        ),
        format_row("Weibull λ of the clicks", "scale", weibull.scale if weibull else None, ".3g", no_fit),
        format_row("Weibull γ of the clicks", "shape", weibull.shape if weibull else None, ".3g", no_fit),
        format_row("Click decay", "click_decay", behavior.click_decay, ".2f", no_decay),
        format_row(
            f"Position bias (decay − {PREFERENCE_DECAY})", "position_bias", behavior.position_bias, ".2f", no_decay
        ),
        format_row("Items shown again", "repeat_rate", behavior.repeat_rate, ".1%", no_rate),
        ["Feed", behavior.feed or "unknown", ""],
    ]
    if "category_count" not in behavior.metrics.index:
        rows.insert(1, [METRIC_LABELS["category_count"], "unknown: needs an items table", ""])
    return pd.DataFrame(rows, columns=["In the log", "Estimate", "95% interval"])


def list_log_caveats(log: ImpressionLog) -> list[str]:
    """Return a sentence for each guess of the reader that could change a conclusion."""
    return [f"{note.text}." for note in log.notes if note.caveat]


def describe_test_flags(analysis: LogAnalysis) -> list[str]:
    """Return a sentence for each sign that the users were not assigned or logged as intended."""
    flags = []
    if users := analysis.multi_arm_users:
        examples = ", ".join(f"'{user}'" for user in users[:_MAX_EXAMPLE_USERS])
        flags.append(
            f"The comparison leaves out {_format_count(len(users), 'user')} seen in several arms ({examples})."
        )
    for arm in analysis.arms:
        if not arm.metrics.at["steps", "mean"]:
            flags.append(f"Arm '{arm.arm}' has no click at all. Check its logging before you trust the comparison.")
    if analysis.has_sample_ratio_mismatch:
        sizes = join_words([f"{arm.user_count:,}" for arm in analysis.arms])
        flags.append(
            f"An even split would hardly give arms of {sizes} users (p = {analysis.sample_ratio_p_value:.1g}). Unless "
            f"the split was meant to be uneven, check the assignment and the logging before you trust the comparison."
        )
    return flags


def describe_arms(analysis: LogAnalysis) -> str:
    """Say what the arms are compared with, or why there is no comparison."""
    if not analysis.arms:
        return "The log has no arm column, so there is no A/B test to read out."
    if len(analysis.arms) == 1:
        return f"The log has only the arm '{analysis.control_arm}', so there is nothing to compare it with."
    return f"The control is '{analysis.control_arm}'. Each user counts once; differences have Welch's 95% interval."


def format_arm_table(analysis: LogAnalysis) -> pd.DataFrame:
    """Return a row for each metric and arm, with the difference from the control."""
    rows = []
    for metric in (metric for metric in METRIC_LABELS if metric in analysis.metrics.index):
        for arm in analysis.arms:
            row = arm.metrics.loc[metric]
            interval = format_bounds((row["difference_low"], row["difference_high"]), "+.2f")
            difference = f"{row['difference']:+.2f} ({interval})".replace("-", "−")
            comparison = ["", ""] if arm is analysis.arms[0] else [difference, format_percent(row["change"])]
            rows.append([METRIC_LABELS[metric], arm.arm, f"{arm.user_count:,}", f"{row['mean']:.2f}", *comparison])
    return pd.DataFrame(rows, columns=["Metric", "Arm", "Users", "Mean", "Difference", "Change"])


def describe_forecast_check(check: ForecastCheck) -> tuple[str, str]:
    """Return the verdict's title and its explanation, which starts with the deciding metric."""
    sentences = []
    for metric in dict.fromkeys([check.deciding_metric, *check.metrics]):
        result = check.metrics[metric]
        sentence = (
            f"{METRIC_LABELS[metric]} changed by {_format_change(result.observed)}, against a forecast of "
            f"{format_change_range(result.forecast)}"
        )
        if result.required_users:
            sentence += (
                f": undecided, since that takes about {format_rounded_count(result.required_users)} users per arm"
            )
        elif result.verdict == "too-few-users":
            sentence += ": undecided, with too few users even to estimate how many it takes"
        elif metric != check.deciding_metric:
            sentence += f": {result.verdict}"
        sentences.append(f"{sentence}.")
    return f"{VERDICT_LABELS[check.verdict]}, for arm '{check.arm}'", " ".join(sentences)


def describe_test_outcome(checks: Sequence[ForecastCheck]) -> str:
    """Return the verdicts of `checks` in one short sentence."""
    verbs = {
        "confirmed": "confirmed the change in categories",
        "contradicted": "contradicted this forecast",
        "too-few-users": "had too few users to tell",
    }
    if len(checks) == 1:
        return f"The A/B test {verbs[checks[0].verdict]}."
    return f"The A/B test {join_words(f"{verbs[check.verdict]} for arm '{check.arm}'" for check in checks)}."


def describe_missing_check(analysis: LogAnalysis) -> str:
    """Say why a choice's forecast could not be checked against `analysis`."""
    if len(analysis.arms) < 2:
        return "The forecast cannot be checked without a control and a treatment arm."
    if "category_count" not in analysis.metrics.index:
        return "The forecast cannot be checked, since the log's items have no categories."
    return "The choice file has no forecast of coverage. Open it on Tune, and save it again."
