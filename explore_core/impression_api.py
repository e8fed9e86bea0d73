"""The public functions for impression logs."""

import os
import warnings
from typing import Any

import pandas as pd

from explore_core.analysis.impressions.example_log import generate_example_log
from explore_core.analysis.study import get_study
from explore_core.data.dataset import Dataset
from explore_core.data.loading import Source, load_impressions
from explore_core.docstrings import expand_docstring
from explore_core.errors import Caveat, InputError
from explore_core.reporting.choice_file import load_choice, read_choice_file
from explore_core.reporting.log_summary import LogSummary, summarize_log


@expand_docstring
def analyze_impressions(
    impressions: Source | Dataset,
    items: Source | None = None,
    control_arm: object = None,
    choice: str | os.PathLike[str] | None = None,
    **options: Any,
) -> LogSummary:
    """Estimate users' behaviour from an impression log, compare its arms, and check a saved choice's forecast.

    Example: `analyze_impressions("test.csv", items="items.csv", control_arm="a", choice="choice.json")`.

    Args:
        impressions: A path or DataFrame with a row for each item of each displayed list, or a data set loaded with one.
        items: A table of item and categories, unless the log or `choice` has the categories.
        {control_arm}
        choice: The path of the choice file that the other arms ran.
        **options: The arguments of `load` that say how to read a table, such as `columns` and `encoding`.

    Returns:
        A LogSummary with `user_count`, `session_count`, `list_count`, `click_decay`, `position_bias`, `repeat_rate`,
        `feed`, `patience` and their `intervals`; `arms`, each with its `arm`, `user_count` and table of `metrics`;
        and `checks`, each with its `arm` and `verdict`. What the log does not determine is None.

    Raises:
        InputError: If a file is invalid, the log has no click, or `control_arm` is not one of its arms.
    """
    choice_file = None if choice is None else read_choice_file(choice)
    if not isinstance(impressions, Dataset):
        log = load_impressions(impressions, items, **options)
    elif impressions.impressions is None or items is not None or options:
        raise InputError(
            "A data set as `impressions` must come from load(impressions=...), without `items` or options."
        )
    else:
        log = impressions.impressions
    summary = summarize_log(log, control_arm, choice_file)
    for caveat in summary.caveats:
        warnings.warn(caveat, Caveat, stacklevel=2)
    return summary


@expand_docstring
def generate_impressions(data: Dataset, choice: str | os.PathLike[str] | None = None, **settings: Any) -> pd.DataFrame:
    """Generate an example impression log of about 5,000 simulated sessions, whose users' behaviour is fixed.

    Args:
        {data}
        choice: The path of a choice file. The log is then an A/B test of that choice against its baseline, and
            otherwise a log of relevance only.
        {settings}

    Returns:
        A row per listed item: `user`, `session`, `list`, `position`, `item`, `categories`, `clicked` and, with a
        choice, `arm`.

    Raises:
        InputError: If `choice` or a setting is invalid.
    """
    study = get_study(data)
    if choice is None:
        scenario = study.create_scenario(**settings)
        return generate_example_log(study, scenario, scenario.baseline.policy, None)
    saved = load_choice(choice)
    scenario = study.create_scenario(**saved.scenario.replace(**settings).to_dict())
    return generate_example_log(study, scenario, saved.criteria.get_baseline(scenario), scenario.policy)
