import json

import numpy as np
import plotly.graph_objects as go
import pytest

from explore_core import fit_patience, simulate
from explore_core.analysis.compare import compare_strategies
from explore_core.analysis.maps import iterate_patience_map
from explore_core.analysis.replay import compute_copula_points, replay_session
from explore_core.analysis.selection import Criteria, pick_policy
from explore_core.analysis.study import get_study
from explore_core.config.strategies import STRATEGIES
from explore_core.config.weibull import compute_expected_steps
from explore_core.reporting import charts, decision_charts
from explore_core.reporting.figures.frontier import draw_frontier


def build_all_charts(study, scenario):
    mmr, strategies = scenario.replace(strategy="mmr", weight=0.8).policy, study.resolve_strategies("mmr,xquad")
    rows = compare_strategies(study, scenario, study.resolve_strategies("explore-c"))
    for draw in (
        charts.build_frontier_chart,
        charts.build_steps_chart,
        charts.build_growth_chart,
        charts.build_panel_chart,
        charts.build_groups_chart,
        charts.build_items_chart,
    ):
        yield draw(study, scenario, mmr)
    criteria = Criteria(0.1, panel=("first", "scores"), strategies=tuple(strategies))
    yield decision_charts.build_finalists_chart(pick_policy(study, scenario, criteria), study.data.name)
    cells = iterate_patience_map(study, scenario, criteria)
    yield decision_charts.build_patience_map_chart(study, scenario, criteria, cells)
    yield decision_charts.build_explore_grid_chart(study, scenario, scenario.baseline.policy)
    yield charts.build_weibull_fit_chart(fit_patience([1, 2, 2, 3, 3, 3, 4, 7, 9]))
    yield from (
        draw(scenario)
        for draw in (
            charts.build_reading_chart,
            charts.build_choices_chart,
            charts.build_weibull_chart,
            charts.build_copula_chart,
        )
    )
    yield charts.build_copula_chart(
        scenario, compute_copula_points(study, scenario, replay_session(study, scenario, 0), 0)
    )
    yield charts.build_categories_chart(study)
    yield charts.build_sensitivity_chart(study, scenario, rows[rows["table"] == "alpha"], "div_c")


@pytest.fixture(scope="module")
def study(small):
    return get_study(small)


def test_every_chart_passes_plotly_validation(study):
    for chart in build_all_charts(study, study.create_scenario(trials=2)):
        serialized = json.loads(chart.figure.to_json())
        assert json.loads(go.Figure(chart.figure.to_dict()).to_json()) == serialized, chart.name
        assert (
            serialized["layout"]["title"]["text"]
            and serialized["layout"]["xaxis"]["title"]["text"]
            and len(chart.numbers)
        )


def test_every_export_names_its_source_once(study):
    scenario = study.create_scenario(trials=1, reading="position", scale=7.7, shape=1.3)
    formula_charts = ("reading", "choices", "weibull")
    for chart in build_all_charts(study, scenario):
        if chart.name in ("copula", "patience-fit"):  # Neither depends on the scenario's data or user.
            continue
        notes = chart.build_export_layout()["title"]["subtitle"]["text"]
        assert notes.count("Synthetic news") == ("data" in chart.numbers) == (chart.name not in formula_charts)
        if chart.name == "categories":
            continue
        kind = {"panel": "6 kinds", "finalists": "takes the first", "patience-map": "takes the first"}
        assert notes.count(kind.get(chart.name, "favours the top")) == (chart.name not in formula_charts), notes
        if chart.name in ("patience-map", "alpha-div_c"):  # These set the patience themselves.
            means = map(compute_expected_steps, chart.numbers["scale"], chart.numbers["shape"], strict=True)
            assert list(means) == pytest.approx(chart.numbers["mean_steps"].tolist(), rel=1e-4) and "7.7" not in notes
        else:
            assert notes.count("λ 7.7, γ 1.3") == 1 and set(chart.numbers["scale"]) == {7.7}, chart.name


def test_frontier_marks_both_policies(study, small):
    scenario = study.create_scenario(weight=0.37, accuracy="ndcg")
    chart = charts.build_frontier_chart(
        study, scenario, scenario.replace(strategy="mmr", weight=0.83).policy, study.resolve_strategies("dum")
    )
    expected = simulate(small, weight=0.37, against={"strategy": "mmr", "weight": 0.83})
    rows, traces = chart.numbers.set_index("marked"), {trace.name: trace for trace in chart.figure.data}
    sides = {"This setting": ("mean", "explore-c", 0.37, 0.5), "Comparison": ("baseline", "mmr", 0.83, None)}
    for role, (column, *parameters) in sides.items():
        point = pytest.approx(expected.loc[["ndcg", "div_c"], column].tolist())
        assert rows.loc[role, ["ndcg", "div_c"]].tolist() == point == [*traces[role].x, *traces[role].y]
        assert f"weight {parameters[1]}" in traces[role].hovertext[0] and list(traces[role].customdata[0]) == parameters
    assert chart.figure.layout.xaxis.title.text.startswith("NDCG") and set(rows["data"]) == {"Synthetic news"}


@pytest.mark.parametrize(
    "draw",
    [
        charts.build_frontier_chart,
        charts.build_steps_chart,
        charts.build_growth_chart,
        charts.build_panel_chart,
        charts.build_groups_chart,
    ],
)
def test_an_exported_chart_names_both_settings(study, draw):
    scenario = study.create_scenario(trials=2, weight=0.37)
    figure = draw(study, scenario, scenario.replace(strategy="mmr", weight=0.83).policy).figure
    text = " ".join([figure.layout.title.subtitle.text or "", *(trace.name for trace in figure.data)])
    assert "EXPLORE-C (weight 0.37, α 0.5)" in text and "MMR (weight 0.83)" in text


def test_the_growth_chart_shows_the_chosen_measure(study, small):
    figure = charts.build_growth_chart(study, study.create_scenario(diversity="distance")).figure
    assert figure.layout.yaxis.title.text == "Distance"
    assert figure.data[1].y[-1] == pytest.approx(simulate(small).at["div_d", "mean"])


@pytest.mark.parametrize(("ceiling", "drawn"), [(0.65, True), (0.95, False)])
def test_distant_ceiling_is_annotated_instead_of_drawn(study, ceiling, drawn):
    points = charts.build_frontier_chart(study, study.create_scenario(trials=2)).numbers.query("marked.isna()")
    layout = draw_frontier(points.assign(div_c=np.linspace(0.4, 0.6, len(points))), "recall", "div_c", ceiling).layout
    assert (layout.yaxis.range[1] > ceiling) == bool(layout.shapes) == drawn
    assert ("0.950" in layout.annotations[-1].text) != drawn


def test_no_two_strategies_share_a_colour():
    assert len({strategy.colour for strategy in STRATEGIES.values()}) == len(STRATEGIES)
