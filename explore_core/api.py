"""The public functions of the library. Invalid input raises InputError, and unreliable results warn with Caveat."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from explore_core.analysis.caveats import collect_caveats
from explore_core.analysis.ceiling import compute_ceiling
from explore_core.analysis.cluster import compute_curves_on_cluster
from explore_core.analysis.compare import compare_strategies
from explore_core.analysis.impact import Impact, compute_impact
from explore_core.analysis.impressions.calibration import calibrate_on_data, narrow_panel
from explore_core.analysis.outcomes import get_accuracy_metric
from explore_core.analysis.overview import compare_policies
from explore_core.analysis.panel import PanelFilter, parse_panel_filter
from explore_core.analysis.replay import collect_all_lists, find_user_index, replay_session
from explore_core.analysis.selection import Criteria, get_pickable_strategies, pick_policy
from explore_core.analysis.sessions import build_session_table
from explore_core.analysis.study import StrategyNames, Study, get_study
from explore_core.analysis.sweep import build_point_table, sweep_weights
from explore_core.analysis.weibull_fit import WeibullFit, fit_weibull
from explore_core.config.control import PolicySpec, resolve_control_policy
from explore_core.config.scenario import DEFAULT_RECALL_LOSS, MAX_RECALL_LOSS, Scenario
from explore_core.config.score_order import orient_scores
from explore_core.config.strategies import Strategy, is_placeholder
from explore_core.data import records
from explore_core.data.dataset import Dataset
from explore_core.data.loading import Source, load_table
from explore_core.docstrings import expand_docstring
from explore_core.errors import Caveat, InputError
from explore_core.reporting import wording
from explore_core.reporting.calibration_text import describe_calibration_gaps
from explore_core.reporting.choice_file import read_choice_file
from explore_core.reporting.decision import Decision
from explore_core.reporting.log_evidence import collect_log_evidence, find_measured
from explore_core.reporting.provenance import add_source_columns, describe_source_columns

# Only plot and report need Plotly.
lazy from explore_core.reporting.document import Report, build_report
lazy from explore_core.reporting.figures.style import Figure, enable_validation
lazy from explore_core.reporting.plotting import draw_named_chart, draw_result


def resolve_scenario(data: Dataset, settings: Mapping[str, Any]) -> tuple[Study, Scenario]:
    """Return the Study of `data` and the Scenario for `settings`, and warn the public function's caller of caveats."""
    study = get_study(data)
    scenario = study.create_scenario(**settings)
    for caveat in collect_caveats(study, scenario):
        warnings.warn(caveat, Caveat, stacklevel=3)
    return study, scenario


def _apply_calibration(
    study: Study, scenario: Scenario, panel: PanelFilter, control_arm: object
) -> tuple[Scenario, PanelFilter]:
    """Return the scenario and the panel with what the data's impression log determines and the caller has not set."""
    calibration = calibrate_on_data(study, scenario, control_arm)
    if calibration is None:
        return scenario, panel
    for gap in describe_calibration_gaps(calibration, scenario.explicit_settings):
        warnings.warn(gap, Caveat, stacklevel=3)
    settings = calibration.select_settings(scenario.explicit_settings)
    return scenario.replace(**settings), narrow_panel(parse_panel_filter(panel), settings)


def _resolve_optional_strategies(study: Study, strategies: StrategyNames) -> list[Strategy] | None:
    return None if strategies is None else study.resolve_strategies(strategies)


def _resolve_criteria(
    study: Study,
    scenario: Scenario,
    max_recall_loss: float,
    against: PolicySpec,
    panel: PanelFilter,
    strategies: StrategyNames,
) -> Criteria:
    """Validate the arguments of a pick. Here the strategies `all` are all pickable ones."""
    if isinstance(strategies, str) and strategies == "all":
        searched = get_pickable_strategies(study)
    else:
        searched = _resolve_optional_strategies(study, strategies) or []
    return Criteria(
        max_recall_loss=MAX_RECALL_LOSS.parse_value("max_recall_loss", max_recall_loss),
        against=None if against is None else resolve_control_policy(scenario, against),
        panel=parse_panel_filter(panel),
        strategies=tuple(searched),
    )


def _attach_metadata(table: pd.DataFrame, study: Study, scenario: Scenario, **extra: Any) -> pd.DataFrame:
    """Set `table.attrs`. The values must be JSON, because pandas copies them and writes them into Parquet files."""
    source = wording.describe_source(study.data, scenario)
    table.attrs = {"source": source, "caveats": collect_caveats(study, scenario), **extra}
    return table


@expand_docstring
def simulate(data: Dataset, against: PolicySpec = None, **settings: Any) -> pd.DataFrame:
    """Simulate one policy, and compare it with a control policy on the same users and random draws.

    Example: `simulate(load(), strategy="mmr", weight=0.8, mean_steps=10)`.

    Args:
        {data}
        {against}
        {settings}

    Returns:
        A row per metric, such as `recall`, `div_c` and `steps`. The columns are `mean` with its 95% interval `low` to
        `high`; the control's mean, `baseline`; the paired `difference` with `difference_low` and `difference_high`;
        and the number of `users` that the metric counts.

    Raises:
        InputError: If a setting is unknown or out of range, or needs an input that `data` lacks.
    """
    study, scenario = resolve_scenario(data, settings)
    comparison = compare_policies(study, scenario, resolve_control_policy(scenario, against))
    return _attach_metadata(comparison.summary, study, scenario)


@expand_docstring
def impact(data: Dataset, against: PolicySpec = None, **settings: Any) -> Impact:
    """Measure which items and groups of users gain and lose when a policy replaces the control policy.

    Args:
        {data}
        {against}
        {settings}

    Returns:
        An Impact with the tables `catalogue`, `items` and `groups`.

    Raises:
        InputError: If a setting is invalid.
    """
    study, scenario = resolve_scenario(data, settings)
    return compute_impact(study, scenario, resolve_control_policy(scenario, against))


@expand_docstring
def sessions(data: Dataset, **settings: Any) -> pd.DataFrame:
    """Simulate one policy, and return every session's metrics.

    Args:
        {data}
        {settings}

    Returns:
        A row per session: `user`, `trial`, a column per metric, and the `reason` why it ended.

    Raises:
        InputError: If a setting is invalid.
    """
    study, scenario = resolve_scenario(data, settings)
    table = build_session_table(study, scenario)
    user_ids = data.users[study.get_experiment(scenario).sample.users]
    return _attach_metadata(table.assign(user=user_ids[table["user"]]), study, scenario)


@expand_docstring
def lists(data: Dataset, **settings: Any) -> pd.DataFrame:
    """Simulate one policy, and return every list of every session.

    Args:
        {data}
        {settings}

    Returns:
        A row per listed item: `user`, `trial`, `step`, `place`, `item` and `consumed`. Counts start at 1.

    Raises:
        InputError: If a setting is invalid, or the table would have too many rows.
    """
    study = get_study(data)
    return collect_all_lists(study, study.create_scenario(**settings))


@expand_docstring
def sweep(
    data: Dataset, strategies: StrategyNames = None, scheduler: str | None = None, **settings: Any
) -> pd.DataFrame:
    """Simulate each strategy over its weight. By default that is every strategy that needs no training.

    Args:
        {data}
        {strategies}
        scheduler: The address of a Dask scheduler, such as "tcp://HOST:8786". By default the sweep runs locally.
        {settings}

    Returns:
        A row per point: `strategy`, `weight`, `alpha`, whether it is on the `pareto` frontier, and each metric with
        its 95% interval, as in `recall`, `recall_low` and `recall_high`. `plot` draws it.

    Raises:
        InputError: If a setting or strategy is invalid, or the cluster is unavailable.
    """
    study, scenario = resolve_scenario(data, settings)
    scenarios = [scenario.replace(strategy=strategy) for strategy in study.resolve_strategies(strategies)]
    if scheduler:
        points = build_point_table(scenario, compute_curves_on_cluster(scheduler, data, scenarios))
    else:
        points = sweep_weights(study, scenarios)
    figure_arguments = {
        "x": get_accuracy_metric(scenario, points),
        "y": scenario.measure.key,
        "ceiling": compute_ceiling(study, scenario)[scenario.measure.key],
        "notes": describe_source_columns(add_source_columns(points, data.name, scenario)),
    }
    return _attach_metadata(points, study, scenario, frontier=figure_arguments)


@expand_docstring
def compare(data: Dataset, strategies: StrategyNames = None, **settings: Any) -> pd.DataFrame:
    """Run the paper's experiment: each strategy at 5, 10 and 20 expected steps, the ablation, and a range of α.

    Args:
        {data}
        {strategies}
        {settings}

    Returns:
        A row per `table` ("strategies", "ablation" or "alpha"), `mean_steps` and `setting`. Each metric has its mean,
        its 95% interval and a flag for a clear best, as in `div_c`, `div_c_low`, `div_c_high` and `div_c_best`.
        `plot` draws it.

    Raises:
        InputError: If a setting or strategy is invalid.
    """
    study, scenario = resolve_scenario(data, settings)
    rows = compare_strategies(study, scenario, study.resolve_strategies(strategies))
    notes = describe_source_columns(add_source_columns(rows, data.name, scenario))
    return _attach_metadata(rows, study, scenario, comparison={"notes": notes})


@expand_docstring
def pick(
    data: Dataset,
    max_recall_loss: float = DEFAULT_RECALL_LOSS,
    strategies: StrategyNames = None,
    panel: PanelFilter = None,
    against: PolicySpec = None,
    control_arm: object = None,
    **settings: Any,
) -> Decision:
    """Find the policy whose least gain in diversity over all kinds of user is largest, within a budget.

    Example: `pick(load(), against={"strategy": "mmr", "weight": 0.8})`.

    If `data` has an impression log, the users are calibrated on it, except for the settings that are given.

    Args:
        {data}
        max_recall_loss: The largest loss, from 0 to 1, that the 95% interval of Recall, NDCG or steps may reach.
        strategies: The strategies to search: a list of names and functions, a string such as "xquad,mmr", or "all".
        {panel}
        {against}
        {control_arm}
        {settings}

    Returns:
        A Decision with `verdict`, `choice`, `tied`, `against`, `measured`, `caveats`, the tables `panel`, `summary`
        and `finalists`, and `save(path)`, which writes the file that `Reranker.load` reads. If `verdict` is "keep", no
        setting is clearly better than `against`, and `choice` is that policy.

    Raises:
        InputError: If an argument is invalid, or the data is too small or its scores too weak for a pick.
    """
    study, scenario = resolve_scenario(data, settings)
    scenario, panel = _apply_calibration(study, scenario, panel, control_arm)
    result = pick_policy(
        study, scenario, _resolve_criteria(study, scenario, max_recall_loss, against, panel, strategies)
    )
    result = replace(result, measured=find_measured(study, result.choice, data.impressions, control_arm))
    return Decision(**vars(result), data=data, caveats=collect_caveats(study, scenario))


@expand_docstring
def scores(data: Dataset, user: object, **settings: Any) -> pd.Series:
    """Return the raw scores of one user's candidates by item id, as `Reranker.rerank` takes them.

    Args:
        {data}
        {user}
        {settings}

    Raises:
        InputError: If `user` is not simulated, or a setting is invalid.
    """
    study = get_study(data)
    scenario = study.create_scenario(**settings)
    user_scores = study.get_experiment(scenario).scorer.get_user_scores(find_user_index(study, scenario, user))
    return orient_scores(user_scores, data.best_score).set_axis(data.items[user_scores.index]).rename("score")


@expand_docstring
def replay(data: Dataset, user: object, trial: int = 1, **settings: Any) -> pd.DataFrame:
    """Return the lists of one simulated session.

    Args:
        {data}
        {user}
        trial: Which of the user's sessions, from 1 to the setting `trials`.
        {settings}

    Returns:
        A row per listed item: `step`, `place`, `item`, `title`, `categories`, `relevance`, and whether it is `liked`
        in the held-out data, was `read` and was `consumed`.

    Raises:
        InputError: If `user` is not simulated, or `trial` or a setting is invalid.
    """
    study = get_study(data)
    scenario = study.create_scenario(**settings)
    return replay_session(study, scenario, find_user_index(study, scenario, user), trial).build_table(data)


def fit_patience(lengths: Dataset | Source | Sequence[int] | pd.Series, column: str | None = None) -> WeibullFit:
    """Fit the Weibull parameters λ and γ to observed session lengths, by maximum likelihood.

    Args:
        lengths: The number of items in each session, as numbers, a DataFrame or a file's path; or a data set whose
            log has sessions.
        column: The column of the lengths in a DataFrame or file, if it is not recognised.

    Returns:
        A WeibullFit with `scale`, `shape`, `mean_steps` and the table `histogram`. `plot` draws it.

    Raises:
        InputError: If there are fewer than three distinct lengths, or no Weibull distribution fits them.
    """
    if isinstance(lengths, Dataset):
        if lengths.session_lengths is None:
            raise InputError(lengths.session_rule)
        return fit_weibull(lengths.session_lengths)
    if pd.api.types.is_list_like(lengths) and not isinstance(lengths, pd.DataFrame):
        lengths = pd.DataFrame({"length": lengths})
    return fit_weibull(records.read_session_lengths(load_table(lengths, "lengths"), column or None))


@expand_docstring
def plot(
    what: Dataset | pd.DataFrame | Decision | WeibullFit,
    chart: str | None = None,
    *,
    against: PolicySpec = None,
    strategies: StrategyNames = None,
    panel: PanelFilter = None,
    max_recall_loss: float = DEFAULT_RECALL_LOSS,
    **settings: Any,
) -> Figure:
    """Return a Plotly figure of a result, or one of the dashboard's charts for a data set.

    Args:
        what: A result of `sweep`, `compare`, `pick` or `fit_patience`, which takes no other argument; or a data set.
        chart: The chart's name. "frontier" (the default) and "growth" use `against` and `strategies`. "steps",
            "groups", "items" and "explore-grid" use `against`. "panel" uses `against` and `panel`. "patience-map" uses
            `against`, `strategies`, `panel` and `max_recall_loss`. The others are "alpha", "reading", "choices",
            "weibull", "copula" and "categories".
        {against}
        {strategies}
        {panel}
        max_recall_loss: The largest loss, from 0 to 1, that the 95% interval of Recall, NDCG or steps may reach.
        {settings}

    Raises:
        InputError: If `what` cannot be drawn, or an argument is invalid.
    """
    if not isinstance(what, Dataset):
        if chart or against or strategies or panel or settings:
            raise InputError("plot takes no other argument with a result. To name a chart or a setting, pass the data.")
        return enable_validation(draw_result(what))
    study, scenario = resolve_scenario(what, settings)
    criteria = _resolve_criteria(study, scenario, max_recall_loss, against, panel, strategies)
    drawn = _resolve_optional_strategies(study, strategies)
    figure = draw_named_chart(chart or "frontier", study, scenario, criteria, drawn)
    return enable_validation(figure)


@expand_docstring
def report(
    data: Dataset,
    against: PolicySpec = None,
    title: str | None = None,
    strategies: StrategyNames = None,
    panel: PanelFilter = None,
    choice: str | os.PathLike[str] | None = None,
    control_arm: object = None,
    max_recall_loss: float | None = None,
    **settings: Any,
) -> Report:
    """Build the two-page HTML report that proposes the policy in `settings` in place of the control policy.

    Args:
        {data}
        {against}
        title: The heading. By default it is derived from the results.
        strategies: The strategies on its frontier: a list of names and functions, or a string such as "mmr,dpp".
        {panel}
        choice: The path of a choice file, which supplies what the other arguments omit. If `data` has an impression
            log, the report checks the choice's forecast against it. Without a choice, it calibrates on that log.
        {control_arm}
        max_recall_loss: The budget, as in `pick`; by default that of `choice`, or 0.05. The report's first sentence
            names any loss beyond it.
        {settings}

    Returns:
        A Report with `title`, `lead`, `details`, `caveats`, `html` and `save(path)`. A notebook displays it.

    Raises:
        InputError: If an argument is invalid.
    """
    choice_file = None if choice is None else read_choice_file(choice)
    if choice_file:
        saved = choice_file.choice
        settings = saved.scenario.replace(**settings).to_dict()
        panel = saved.criteria.panel if panel is None else panel
        max_recall_loss = saved.criteria.max_recall_loss if max_recall_loss is None else max_recall_loss
        if against is None and saved.criteria.against:
            if is_placeholder(saved.criteria.against.strategy):
                raise InputError(f"{choice_file.name} compares with your own function, so pass that as `against`.")
            against = saved.criteria.against.to_dict()
    study, scenario = resolve_scenario(data, settings)
    if not choice_file:
        scenario, panel = _apply_calibration(study, scenario, panel, control_arm)
    max_recall_loss = DEFAULT_RECALL_LOSS if max_recall_loss is None else max_recall_loss
    criteria = _resolve_criteria(study, scenario, max_recall_loss, against, panel, None)
    control = criteria.get_baseline(scenario)
    evidence = collect_log_evidence(study, scenario, control, data.impressions, control_arm, choice_file)
    drawn = _resolve_optional_strategies(study, strategies)
    return build_report(study, scenario, criteria, title, drawn, evidence)
