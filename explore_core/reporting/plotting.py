"""The figure that `plot` returns for a result, or for a chart's name."""

from collections.abc import Callable, Sequence

import pandas as pd

from explore_core.analysis.compare import compare_strategies
from explore_core.analysis.maps import iterate_patience_map
from explore_core.analysis.selection import Criteria
from explore_core.analysis.study import Study
from explore_core.analysis.weibull_fit import WeibullFit
from explore_core.config.scenario import Scenario
from explore_core.config.strategies import Strategy
from explore_core.errors import InputError
from explore_core.reporting import charts, decision_charts
from explore_core.reporting.decision import Decision
from explore_core.reporting.figures.comparison import draw_comparison
from explore_core.reporting.figures.frontier import draw_frontier
from explore_core.reporting.figures.style import Figure


def _get_labelled_figure(chart: charts.Chart) -> Figure:
    """Return the chart's figure with notes that name its data and user model."""
    return chart.figure.update_layout(chart.build_export_layout())


def draw_result(result: object) -> Figure:
    """Return the figure for a result of `sweep`, `compare`, `pick` or `fit_patience`.

    Raises:
        InputError: If `result` is none of these, is empty, or lacks a column that the figure needs.
    """
    if isinstance(result, Decision):
        return _get_labelled_figure(decision_charts.build_finalists_chart(result, result.data.name))
    if isinstance(result, WeibullFit):
        return _get_labelled_figure(charts.build_weibull_fit_chart(result))
    if isinstance(result, pd.DataFrame) and len(result):
        try:
            if "frontier" in result.attrs:
                return draw_frontier(result, **result.attrs["frontier"])
            if "comparison" in result.attrs:
                return draw_comparison({"": result}, **result.attrs["comparison"])
        except KeyError as error:
            raise InputError(f"plot needs the column {error}, which these rows lack.") from None
    raise InputError("plot takes a data set, rows of sweep or compare, or the result of pick or fit_patience.")


def _build_alpha_chart(study: Study, scenario: Scenario) -> charts.Chart:
    rows = compare_strategies(study, scenario, [scenario.explore_strategy])
    return charts.build_sensitivity_chart(study, scenario, rows[rows["table"] == "alpha"], scenario.measure.key)


def draw_named_chart(
    name: str, study: Study, scenario: Scenario, criteria: Criteria, strategies: Sequence[Strategy] | None
) -> Figure:
    """Return the figure of the chart `name`. Each chart uses only the arguments that `api.plot` lists for it.

    Raises:
        InputError: If no chart has that name.
    """
    control = criteria.get_baseline(scenario)
    policies = [scenario.replace(strategy=strategy).policy for strategy in strategies or ()]
    builders: dict[str, Callable[[], charts.Chart]] = {
        "frontier": lambda: charts.build_frontier_chart(study, scenario, control, strategies),
        "steps": lambda: charts.build_steps_chart(study, scenario, control),
        "growth": lambda: charts.build_growth_chart(study, scenario, control, policies),
        "panel": lambda: charts.build_panel_chart(study, scenario, control, criteria.panel),
        "groups": lambda: charts.build_groups_chart(study, scenario, control),
        "items": lambda: charts.build_items_chart(study, scenario, control),
        "patience-map": lambda: decision_charts.build_patience_map_chart(
            study, scenario, criteria, iterate_patience_map(study, scenario, criteria)
        ),
        "explore-grid": lambda: decision_charts.build_explore_grid_chart(study, scenario, control),
        "alpha": lambda: _build_alpha_chart(study, scenario),
        "reading": lambda: charts.build_reading_chart(scenario),
        "choices": lambda: charts.build_choices_chart(scenario),
        "weibull": lambda: charts.build_weibull_chart(scenario),
        "copula": lambda: charts.build_copula_chart(scenario),
        "categories": lambda: charts.build_categories_chart(study),
    }
    if name not in builders:
        raise InputError(f"chart must be one of {', '.join(builders)}; got {name!r}.")
    return _get_labelled_figure(builders[name]())
