"""Numbers and results as text, shared by the pages, the report and the command line."""

import math
from itertools import repeat

import numpy as np
import pandas as pd

from explore_core.analysis.estimates import INTERVAL_SUFFIXES, Estimate
from explore_core.analysis.impact import CATALOGUE_METRICS, Impact
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.outcomes import get_accuracy_metric
from explore_core.config.scenario import SETTINGS, Scenario
from explore_core.config.score_order import orient_range
from explore_core.config.strategies import BASELINE
from explore_core.data.dataset import Dataset
from explore_core.models.scorers import get_score_range
from explore_core.reporting.provenance import describe_data, describe_user_kind, describe_weibull

GROUPS_NOTE = (
    "Light to heavy users are thirds by their number of past items; niche and mainstream are halves by how popular "
    "those are."
)


def _normalize_sign(text: str) -> str:
    """Use the Unicode minus sign, and drop the sign of a zero."""
    return text.replace("-", "−") if any(digit in text for digit in "123456789") else text.lstrip("+-")


def format_number(metric: str, value: float, sign: str = "") -> str:
    """Format `value` with the digits of `metric`. `sign` is "+" to show a plus sign. NaN gives `n/a`."""
    return "n/a" if math.isnan(value) else _normalize_sign(f"{value:{sign}.{METRICS[metric].digits}f}")


def format_percent(value: float, sign: str = "+", digits: int = 1) -> str:
    """Format the fraction `value` as a percentage. `sign` is "" to omit a plus sign. NaN gives `n/a`."""
    return "n/a" if math.isnan(value) else _normalize_sign(f"{value:{sign}.{digits}%}")


def format_difference(metric: str, before: float, after: float) -> str:
    """Format the difference of the rounded values, so that it agrees with `before` and `after` as they are shown."""
    digits = METRICS[metric].digits
    return format_number(metric, round(float(after), digits) - round(float(before), digits), "+")


def format_metric_columns(rows: pd.DataFrame, best: str = "* {}") -> dict[str, list[str]]:
    """Return columns of the main metrics as mean ± half the interval. The pattern `best` formats a clear best."""
    columns = {}
    metrics = ["div_d", "div_c", "fractional_coverage", "steps", "recall" if "recall" in rows else "relevance", "ndcg"]
    if "fractional_coverage" in rows and np.allclose(rows["fractional_coverage"], rows["div_c"]):
        metrics.remove("fractional_coverage")  # The two are equal if no item has several categories.
    for metric in metrics:
        if metric in rows:
            cells = zip(rows[metric], rows[f"{metric}_high"], rows.get(f"{metric}_best", repeat(False)), strict=False)
            columns[METRICS[metric].label] = [
                (best if is_best else "{}").format(
                    f"{format_number(metric, mean)} ± {format_number(metric, high - mean)}"
                )
                for mean, high, is_best in cells
            ]
    return columns


def get_difference(summary: pd.DataFrame, metric: str) -> Estimate:
    """Return the paired difference in `metric` from a table of `summarize_outcomes`."""
    return Estimate(*(summary.at[metric, f"difference{suffix}"] for suffix in INTERVAL_SUFFIXES))


def format_interval(metric: str, estimate: Estimate, sign: str = "+") -> str:
    """Format the 95% interval of `estimate` as `low to high`."""
    if math.isnan(estimate.low):
        return "n/a"
    return f"{format_number(metric, estimate.low, sign)} to {format_number(metric, estimate.high, sign)}"


def _describe_change(summary: pd.DataFrame, metric: str) -> str:
    change, baseline, noun = get_difference(summary, metric), summary.loc[metric, "baseline"], METRICS[metric].noun
    if math.isnan(change.low):
        return f"changes {noun} by {format_number(metric, change.mean, '+')} (one user gives no interval)"
    if change.low == change.high == 0:
        return f"leaves {noun} unchanged"
    size, low, high = (
        format_percent(value / baseline) if baseline else format_number(metric, value, "+") for value in change
    )
    if not change.sign:
        return f"makes no clear difference to {noun} (95% interval: {low} to {high})"
    size, low, high = (text.lstrip("+−") for text in (size, low, high))
    ends = f"{low} to {high}" if change.sign > 0 else f"{high} to {low}"
    return f"{'raises' if change.sign > 0 else 'lowers'} {noun} by {size} (95% interval: {ends})"


def describe_control(control_label: str) -> str:
    """Return the control policy's label as it reads in the middle of a sentence."""
    return control_label.replace(BASELINE.label, "ranking by relevance only")


def describe_summary(summary: pd.DataFrame, scenario: Scenario, control_label: str, treatment_label: str) -> str:
    """State the gain and the cost in a table of `summarize_outcomes`."""
    gain = _describe_change(summary, scenario.measure.key)
    cost = _describe_change(summary, get_accuracy_metric(scenario, summary.index))
    control = describe_control(control_label)
    return f"Compared with {control}, {treatment_label} {gain} and {cost}, for this kind of simulated user."


def describe_user(reading: str, interest: str) -> str:
    """Return the label of one kind of user."""
    return f"{SETTINGS['reading'].get_label(reading)}; likes {SETTINGS['interest'].get_label(interest).lower()}"


def format_range(low: str, high: str) -> str:
    """Return `low to high`, or one of them if they are equal."""
    return low if low == high else f"{low} to {high}"


def format_gain_extremes(panel: pd.DataFrame, metric: str) -> list[str]:
    """Format the least and the largest gain in `panel`: as percentages, or as differences if any baseline is 0."""
    if (panel["before"] > 0).all():
        return [format_percent(gain, digits=0) for gain in (panel["gain"].min(), panel["gain"].max())]
    gains = panel["after"] - panel["before"]
    return [format_number(metric, gain, "+") for gain in (gains.min(), gains.max())]


def format_gain_range(panel: pd.DataFrame, metric: str) -> str:
    """Format the range of gains in a table from `evaluate_panel`, such as `+12% to +19%`."""
    return format_range(*format_gain_extremes(panel, metric))


def format_summary_table(summary: pd.DataFrame, control_label: str = BASELINE.label) -> pd.DataFrame:
    """Return a table of `summarize_outcomes` as text."""
    rows = [
        {
            "Metric": METRICS[key].label,
            "Mean": format_number(key, row["mean"]),
            "95% interval": format_interval(key, Estimate(row["mean"], row["low"], row["high"]), ""),
            control_label: format_number(key, row["baseline"]),
            "Difference": format_difference(key, row["baseline"], row["mean"]),
            "Its 95% interval": format_interval(key, get_difference(summary, key)),
        }
        for key, row in summary.iterrows()
    ]
    return pd.DataFrame(rows)


def describe_scaling(data: Dataset, scenario: Scenario) -> str:
    """Return a sentence that says how scores are mapped to relevance."""
    source = "Your scores" if data.scores is not None else f"The {scenario.population.model} model's scores"
    if limits := orient_range(get_score_range(data, scenario.population), data.best_score):
        relevance = "1 to 0" if data.best_score == "lowest" else "0 to 1"
        return f"{source} are clipped to {limits[0]:g} to {limits[1]:g} and mapped onto a relevance of {relevance}."
    if scenario.population.scaling == "rank":
        return f"{source} count only by their order: a user's best candidate has relevance 1, and their 16th has 0.5."
    return f"{source} are stretched for each user, so that their worst candidate has relevance 0 and their best 1."


def describe_source(data: Dataset, scenario: Scenario) -> str:
    """Return the data set's name, with the protocol and the feed unless they are the defaults."""
    return describe_data(data.name, scenario.protocol, scenario.feed)


def describe_user_briefly(scenario: Scenario) -> str:
    """Describe the simulated user in one line."""
    kind = describe_user_kind(scenario.reading, scenario.interest, scenario.position_bias)
    return f"{kind.capitalize()}; {describe_weibull(scenario.scale, scenario.shape)}"


def _describe_transition(before: str, after: str) -> str:
    return f"stays at {after}" if before == after else f"goes from {before} to {after}"


def describe_catalogue_change(impact: Impact, opening: str = "The") -> str:
    """Return a sentence, starting with `opening`, on the number of distinct items shown and the top ten's share."""
    shown = _describe_transition(f"{impact.shown_before:,}", f"{impact.shown_after:,}")
    top = _describe_transition(*(format_percent(share, "") for share in impact.catalogue.loc["top_share"]))
    return f"{opening} number of distinct items shown {shown}, and the top ten's share of all slots {top}."


def format_catalogue_table(impact: Impact) -> pd.DataFrame:
    """Return the catalogue metrics of `impact` as text."""
    rows = [["Distinct items shown", f"{impact.shown_before:,}", f"{impact.shown_after:,}"]]
    for key, values in impact.catalogue.iterrows():
        cells = [format_number(key, value) if key == "gini" else format_percent(value, "") for value in values]
        rows.append([CATALOGUE_METRICS[key].label, *cells])
    return pd.DataFrame(rows, columns=["Catalogue", "Before", "After"])


def format_groups_table(impact: Impact) -> pd.DataFrame:
    """Return the changes by group of users as text, each with half its interval."""
    text, rows = pd.DataFrame({"Users": impact.groups["group"]}), impact.groups
    for column, metric in {"gain": impact.diversity, "accuracy_change": impact.accuracy}.items():
        cells = zip(rows[column], rows[f"{column}_high"], strict=True)
        text[METRICS[metric].label] = [
            f"{format_percent(mean)} ± {format_percent(high - mean, '')}" for mean, high in cells
        ]
    return text


def format_rounded_count(count: float) -> str:
    """Format `count`, rounded up to two significant digits."""
    unit = 10 ** max(len(str(int(count))) - 2, 0)
    return f"{math.ceil(count / unit) * unit:,}"


def describe_test_size(arm_sizes: pd.DataFrame) -> str:
    """Return the range of users per arm for each metric in a table from `compute_arm_sizes`."""
    requirements, unclear_nouns, sentences = list[str](), list[str](), list[str]()
    for metric in (column for column in arm_sizes if column in METRICS):
        least, most = arm_sizes[metric].min(), arm_sizes[metric].max()
        if least == math.inf:
            unclear_nouns.append(METRICS[metric].noun)
            continue
        low = format_rounded_count(least)
        count = f"{low} or more" if most == math.inf else format_range(low, format_rounded_count(most))
        unit = "" if requirements else " users per arm"
        requirements.append(f"{count}{unit} to see the change in {METRICS[metric].noun}")
    if requirements:
        qualifier = ", depending on the kind of user" if len(arm_sizes) > 1 else ""
        sentences.append(
            f"An A/B test needs {', and '.join(requirements)}{qualifier} (one session each, 80% power at the 5% level)."
        )
    if unclear_nouns:
        nouns = " and ".join(unclear_nouns)
        sentences.append(f"The change in {nouns} cannot be told from zero, so no test can be sized for it.")
    return " ".join(sentences)
