"""The chart of an A/B test, with its numbers and the line that says how to read it."""

import pandas as pd

from explore_core.reporting.charts import Chart
from explore_core.reporting.figures.impressions import draw_changes
from explore_core.reporting.impression_text import METRIC_LABELS
from explore_core.reporting.log_summary import LogSummary


def build_change_chart(summary: LogSummary) -> Chart:
    """Chart each treatment arm's relative change, beside its forecast range where that was checked.

    `summary` must have at least two arms.
    """
    checks_by_arm, rows = {check.arm: check.metrics for check in summary.checks}, []
    for metric in (metric for metric in METRIC_LABELS if metric in summary.metrics.index):
        for arm in summary.arms[1:]:
            row = {"metric": metric, "arm": arm.arm, **arm.metrics.loc[metric, ["change", "change_low", "change_high"]]}
            if check := checks_by_arm.get(arm.arm, {}).get(metric):
                row |= {"forecast_low": check.forecast[0], "forecast_high": check.forecast[1], "verdict": check.verdict}
            rows.append(row)
    changes = pd.DataFrame(rows)
    how_to_read = "Whiskers are 95% intervals. " + (
        "One that misses its bar contradicts the forecast."
        if summary.checks
        else "One that crosses zero shows no clear change."
    )
    return Chart("ab-test", draw_changes(changes), how_to_read, changes.assign(data=summary.name))
