"""The sentences and tables that state a pick or an assessment, for the pages, the report and the command line."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from explore_core.analysis.impressions.behavior import ASSUMPTIONS
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.panel import get_lowest_bound, get_worst_changes
from explore_core.analysis.selection import Assessment, Pick
from explore_core.config.scenario import Scenario
from explore_core.config.strategies import BASELINE
from explore_core.reporting.wording import (
    describe_control,
    describe_user,
    format_gain_extremes,
    format_gain_range,
    format_percent,
    format_range,
)

_OTHER_COVERAGE = {"div_c": "fractional_coverage", "fractional_coverage": "div_c"}
_COVERAGE_SUBJECTS = {
    "fractional_coverage": "Fractional coverage, which gives an item no credit for having many categories,",
    "div_c": "Plain coverage, which favours items with many categories,",
}


def join_words(words: Iterable[str]) -> str:
    """Return `a`, `a and b` or `a, b and c`."""
    *leading, last = words
    return f"{', '.join(leading)} and {last}" if leading else last


def format_budget(max_recall_loss: float) -> str:
    return f"{100 * max_recall_loss:g}%"


def get_baseline_label(assessment: Assessment) -> str:
    return assessment.against.format_label(assessment.choice.policy)


def _get_other_coverage(panel: pd.DataFrame, diversity: str) -> str | None:
    """Return the coverage metric to state beside `diversity`, or None if no item has several categories."""
    return _OTHER_COVERAGE.get(diversity) if "fractional_coverage_gain" in panel else None


def _format_other_gain(panel: pd.DataFrame, metric: str) -> str:
    gains = panel[f"{metric}_gain"]
    return format_range(format_percent(gains.min(), digits=0), format_percent(gains.max(), digits=0))


def _describe_gain(panel: pd.DataFrame, diversity: str) -> str:
    """Return a verb phrase that claims a direction only if every kind of user's interval shows it."""
    noun, (least, most) = METRICS[diversity].noun, format_gain_extremes(panel, diversity)
    if (panel["after"] == panel["before"]).all():
        return f"leaves {noun} unchanged"
    if (panel["gain_low"] > 0).all():
        phrase = f"raises {noun} by {format_range(least, most).replace('+', '')}"
    elif (panel["gain_high"] < 0).all():
        phrase = f"lowers {noun} by {format_range(most, least).replace('−', '')}"
    else:
        phrase = f"changes {noun} by {format_range(least, most)}"
    cause = "how people read" if panel["reading"].nunique() > 1 else "what interests people"
    return phrase if least == most else f"{phrase}, depending on {cause}"


def describe_other_coverage(panel: pd.DataFrame, diversity: str) -> str:
    """Return a sentence with the gain in the coverage that was not chosen, or "" if the two coverages are equal."""
    metric = _get_other_coverage(panel, diversity)
    return f"{_COVERAGE_SUBJECTS[metric]} changes by {_format_other_gain(panel, metric)}." if metric else ""


def describe_costs(panel: pd.DataFrame) -> str:
    """Return a sentence with each budgeted metric's worst estimate, and the lowest end of their 95% intervals."""
    changes = join_words(
        f"{format_percent(change)} in {METRICS[metric].noun}" for metric, change in get_worst_changes(panel).items()
    )
    opening = f"Over the {len(panel)} kinds of user, the worst" if len(panel) > 1 else "For this kind of user, the"
    lowest = get_lowest_bound(panel)
    interval = (
        "one user gives no interval"
        if math.isnan(lowest)
        else f"their 95% intervals reach down to {format_percent(lowest)}"
    )
    return f"{opening} estimates are {changes}; {interval}."


def describe_panel(panel: pd.DataFrame, scenario: Scenario, baseline_label: str, subject: str) -> str:
    """State the gains and the worst costs in a table from `evaluate_panel`. `subject` names the scenario's policy."""
    diversity = scenario.measure.key
    gain = f"Compared with {describe_control(baseline_label)}, {subject} {_describe_gain(panel, diversity)}."
    return " ".join(filter(None, (gain, describe_other_coverage(panel, diversity), describe_costs(panel))))


def describe_budget(assessment: Assessment) -> str:
    """Return a phrase such as `a budget of 5% on Recall, NDCG and steps`."""
    nouns = join_words(METRICS[metric].noun for metric in get_worst_changes(assessment.panel))
    return f"a budget of {format_budget(assessment.max_recall_loss)} on {nouns}"


def describe_assumptions(measured: Sequence[str]) -> str:
    """Say which of the ASSUMPTIONS were `measured` in a log and which were not. Without any, return nothing."""
    if not measured:
        return ""
    assumed = [*(name for name in ASSUMPTIONS if name not in measured), "what interests users"]
    measured_text, assumed_text = (join_words(names).replace("_", " ") for names in (measured, assumed))
    return f"Measured in an impression log: {measured_text}. Assumed: {assumed_text}."


def describe_verdict(result: Assessment) -> tuple[str, str]:
    """Return a title and its explanation: a pick's verdict, or whether an assessed setting is within the budget."""
    title, text = _describe_result(result)
    return title, f"{text} {describe_assumptions(result.measured)}".rstrip()


def _describe_result(result: Assessment) -> tuple[str, str]:
    choice, baseline_label = result.choice, get_baseline_label(result)
    label = choice.policy.format_label(result.against)
    if not isinstance(result, Pick):
        title = (
            f"{'Within' if result.is_within_budget else 'Over'} the budget of {format_budget(result.max_recall_loss)}"
        )
        return title, describe_panel(result.panel, choice, baseline_label, label)
    if result.verdict == "keep":
        is_relevance_only = result.against.strategy == BASELINE
        return (
            "Keep relevance-only" if is_relevance_only else f"Keep what you run: {baseline_label}",
            f"No setting clearly raises {METRICS[choice.measure.key].noun} for every kind of user within "
            f"{describe_budget(result)}.",
        )
    if result.verdict == "tie":
        rivals = "; ".join(rival.label for rival in result.tied)
        text = describe_panel(result.panel, choice, baseline_label, label)
        return "No clear winner", f"{text} It does not clearly beat {rivals}."
    return f"Choose {label}", describe_panel(result.panel, choice, baseline_label, "it")


def describe_method(pick: Pick) -> str:
    """Return the note that explains the table of finalists."""
    if get_rival_panels(pick).empty:
        return "No strategy has a setting that qualifies, so only the baseline is shown. A larger budget may allow one."
    if "steps_change" not in pick.panel:
        method = (
            "An earlier release made this pick on one half of the users, reported it on the other, and held the budget "
            "for the estimates alone. Search again to hold it for their intervals."
        )
    else:
        method = "Each row is a strategy's best setting whose 95% intervals all stay within the budget."
    weak = "" if pick.criteria.strategies else ", or gains under a third as much as the first"
    return (
        f"{method} Gains run from the kind of user who gains least to the one who gains most; costs are the worst "
        f"estimate of any kind. A strategy without a row does not clearly help every kind{weak}."
    )


def describe_few_sessions(trial_count: int, control_name: str) -> str:
    """Explain a result of `recommend_trial_count`. `control_name` is what the reader's interface calls `trials`."""
    return (
        f"At this patience many sessions end before their first item, so the intervals are wide and the pick is "
        f"cautious. {control_name} {trial_count} narrows them, and may allow a larger gain."
    )


def _format_cells(panel: pd.DataFrame, diversity: str, gain_format: str, cost_format: str) -> dict[str, str]:
    """Return the ranges of the gains and the worst costs in `panel`, under headings from the two format strings."""
    cells = {gain_format.format(METRICS[diversity].label): format_gain_range(panel, diversity)}
    if other := _get_other_coverage(panel, diversity):
        cells[METRICS[other].label] = _format_other_gain(panel, other)
    for metric, change in get_worst_changes(panel).items():
        cells[cost_format.format(label=METRICS[metric].label, noun=METRICS[metric].noun)] = format_percent(change)
    return cells


def format_panel_table(panel: pd.DataFrame, diversity: str) -> pd.DataFrame:
    """Return a table from `evaluate_panel` as text, with a row for each kind of user."""
    return pd.DataFrame(
        {"Kind of user": describe_user(row.reading, row.interest)}
        | _format_cells(panel.iloc[[position]], diversity, "{}", "{label}")
        for position, row in enumerate(panel.itertuples())
    )


def get_rival_panels(pick: Pick) -> pd.DataFrame:
    """Return `pick.finalists_panel` without its last setting, which is the baseline."""
    table = pick.finalists_panel
    return table[table["setting"] != table["setting"].iloc[-1]]


def format_finalists_table(pick: Pick) -> pd.DataFrame:
    """Return each strategy's best setting as text, the best first. It is empty if there is none."""
    return pd.DataFrame(
        {"Best setting": setting} | _format_cells(panel, pick.choice.measure.key, "{} gained", "Worst {noun}")
        for setting, panel in get_rival_panels(pick).groupby("setting", sort=False)
    )
