"""An impression log's analysis with its forecast check, as the library returns it and the command line prints it."""

from dataclasses import dataclass
from typing import Any

from explore_core.analysis.impressions.ab_test import ARM_METRICS
from explore_core.analysis.impressions.behavior import Behavior
from explore_core.analysis.impressions.forecast import ForecastCheck, check_forecast, get_forecast_ranges
from explore_core.analysis.impressions.log_analysis import LogAnalysis, analyze_log
from explore_core.analysis.impressions.log_categories import attach_categories, lacks_categories
from explore_core.data.impressions import ImpressionLog
from explore_core.reporting import impression_text
from explore_core.reporting.choice_file import ChoiceFile


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LogSummary(LogAnalysis):
    """A LogAnalysis with what is said about it.

    Attributes:
        name: The log's file name.
        caveats: Warnings about how the log was read, and about how its users were assigned to arms.
        choice_name: The name of the choice file whose forecast was checked, or None without one.
        checks: The check of each arm but the control. Empty if there is nothing to check.
    """

    name: str
    caveats: list[str]
    choice_name: str | None
    checks: tuple[ForecastCheck, ...]

    def list_paragraphs(self) -> list[str]:
        """Return the verdicts, the caveats, the estimates and the comparison of the arms, as text."""
        paragraphs = [". ".join(impression_text.describe_forecast_check(check)) for check in self.checks]
        if self.choice_name and not self.checks:
            paragraphs.append(impression_text.describe_missing_check(self))
        paragraphs += [f"Mind: {caveat}" for caveat in self.caveats]
        paragraphs.append(f"{self.name}: {impression_text.describe_size(self)}.")
        paragraphs.append(impression_text.format_behavior_table(self).to_string(index=False))
        paragraphs.append(impression_text.describe_arms(self))
        if len(self.arms) > 1:
            paragraphs += [impression_text.format_arm_table(self).to_string(index=False), impression_text.LOG_LIMITS]
        return paragraphs

    def __repr__(self) -> str:
        return "\n\n".join(self.list_paragraphs())

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that `explore analyze --json` prints."""
        return _serialize_behavior(self) | {
            "control_arm": self.control_arm,
            "arms": [{"arm": arm.arm} | _serialize_behavior(arm) for arm in self.arms],
            "multi_arm_user_count": len(self.multi_arm_users),
            "sample_ratio_p_value": self.sample_ratio_p_value,
            "sample_ratio_mismatch": self.has_sample_ratio_mismatch,
            "forecast_checks": list(map(_serialize_check, self.checks)),
            "caveats": self.caveats,
        }


def _serialize_behavior(behavior: Behavior) -> dict[str, Any]:
    counts = ("user_count", "session_count", "list_count", "list_length")
    estimates = ("click_decay", "position_bias", "repeat_rate", "feed")
    return {name: getattr(behavior, name) for name in (*counts, *estimates)} | {
        "patience": behavior.patience.to_dict() if behavior.patience else None,
        "intervals": behavior.intervals,
        "metrics": dict.fromkeys(ARM_METRICS) | behavior.metrics.to_dict("index"),
    }


def _serialize_check(check: ForecastCheck) -> dict[str, Any]:
    metrics = {
        metric: result.observed.to_columns("change")
        | {"forecast_low": result.forecast[0], "forecast_high": result.forecast[1]}
        | {"verdict": result.verdict, "required_users": result.required_users}
        for metric, result in check.metrics.items()
    }
    summary = ". ".join(impression_text.describe_forecast_check(check))
    return {"arm": check.arm, "verdict": check.verdict, "summary": summary, "metrics": metrics}


def summarize_log(log: ImpressionLog, control_arm: object = None, choice_file: ChoiceFile | None = None) -> LogSummary:
    """Analyse `log`, and check the forecast in `choice_file`, which also supplies categories if the log has none.

    Raises:
        InputError: As `analyze_log` does.
    """
    if choice_file and lacks_categories(log):
        log = attach_categories(log, choice_file.choice.items, choice_file.name)
    analysis, checks = analyze_log(log, control_arm), tuple[ForecastCheck, ...]()
    if choice_file and (assessment := choice_file.choice.assessment):
        checks = check_forecast(analysis, get_forecast_ranges(assessment.panel, assessment.choice.diversity))
    caveats = impression_text.list_log_caveats(log) + impression_text.describe_test_flags(analysis)
    choice_name = choice_file.name if choice_file else None
    return LogSummary(**vars(analysis), name=log.name, caveats=caveats, choice_name=choice_name, checks=checks)
