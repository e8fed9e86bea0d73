"""What an impression log and a saved choice add to the report."""

from dataclasses import dataclass

from explore_core.analysis.impressions.behavior import ASSUMPTIONS
from explore_core.analysis.impressions.calibration import calibrate_on_log
from explore_core.analysis.impressions.log_analysis import analyze_log
from explore_core.analysis.study import Study
from explore_core.config.scenario import Policy, Scenario
from explore_core.data.impressions import ImpressionLog
from explore_core.errors import InputError
from explore_core.reporting.choice_file import ChoiceFile
from explore_core.reporting.log_summary import LogSummary, summarize_log


@dataclass(frozen=True)
class LogEvidence:
    """The evidence about one scenario.

    Attributes:
        measured: The names of the assumptions that were measured in a log.
        test: The summary of the A/B test of the scenario's policy, if there was one.
        arguments: The command-line arguments that supply the same evidence again.
    """

    measured: tuple[str, ...] = ()
    test: LogSummary | None = None
    arguments: tuple[str, ...] = ()


def find_measured(study: Study, scenario: Scenario, log: ImpressionLog | None, control_arm: object) -> tuple[str, ...]:
    """Return the assumptions for which `scenario` has the values that calibration on `log` gives.

    There are none without a log, or with one whose arms cannot be told apart.
    """
    if log is None:
        return ()
    try:
        behavior = analyze_log(log, control_arm).production
    except InputError:
        return ()
    return calibrate_on_log(study, scenario, behavior).find_measured(scenario)


def collect_log_evidence(
    study: Study,
    scenario: Scenario,
    against: Policy,
    log: ImpressionLog | None,
    control_arm: object,
    choice_file: ChoiceFile | None,
) -> LogEvidence:
    """Collect the evidence for a report on the scenario's policy against the policy `against`.

    `choice_file` counts only while it describes that very comparison. It then says what was measured before the test,
    and `log` is the test's. Otherwise `log` is the one that the scenario may have been calibrated on.

    Raises:
        InputError: As `analyze_log` does.
    """
    arguments = []
    if log and log is not study.data.impressions:
        arguments += ["--impressions", log.name]
    if log and control_arm is not None:
        arguments.append(f"--control-arm={control_arm}")
    saved = choice_file.choice.assessment if choice_file else None
    if not (choice_file and saved and _is_same_comparison(saved.choice, saved.against, scenario, against)):
        return LogEvidence(find_measured(study, scenario, log, control_arm), arguments=tuple(arguments))
    test = summarize_log(log, control_arm, choice_file) if log else None
    measured = tuple(name for name in saved.measured if _is_same_assumption(name, saved.choice, scenario))
    return LogEvidence(
        measured, test if test and len(test.arms) > 1 else None, (*arguments, "--choice", choice_file.name)
    )


def _is_same_comparison(saved: Scenario, saved_against: Policy, scenario: Scenario, against: Policy) -> bool:
    """Return whether both sides make the same lists as the saved ones, whatever their unused parameters are."""
    pairs = ((saved.policy, scenario.policy), (saved_against, against))
    return all(scenario.with_policy(old).canonical == scenario.with_policy(new).canonical for old, new in pairs)


def _is_same_assumption(assumption: str, saved: Scenario, scenario: Scenario) -> bool:
    return all(getattr(saved, name) == getattr(scenario, name) for name in ASSUMPTIONS[assumption])
