"""The two maps, against the public functions that they summarise."""

import pytest

from explore_core import Scenario, load, pick, simulate
from explore_core.analysis import maps
from explore_core.analysis.selection import Criteria
from explore_core.analysis.study import get_study

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")


def test_every_cell_of_the_patience_map_is_the_pick_at_its_patience(small):
    study, uncached_data = get_study(small), load("synthetic:120")
    against = Scenario(strategy="mmr", weight=0.9).policy
    criteria = Criteria(0.2, against, ("first", "whole", "scores"), tuple(study.resolve_strategies("explore-c,xquad")))
    cells = list(maps.iterate_patience_map(study, Scenario(trials=2), criteria))
    assert len({cell["setting"] for cell in cells}) > 3 and len(cells) == 9
    for cell in reversed(cells):
        patience = {"mean_steps": cell["mean_steps"], "shape": cell["shape"]}
        result = pick(
            uncached_data, 0.2, "explore-c,xquad", "first,whole,scores", against.to_dict(), trials=2, **patience
        )
        assert (cell["verdict"], cell["setting"]) == (result.verdict, result.choice.label)
        assert (cell["least_gain"], cell["most_gain"]) == (result.panel["gain"].min(), result.panel["gain"].max())
        assert cell["tied"] == "|".join(rival.strategy for rival in result.tied)


def test_explore_grid_holds_the_numbers_of_single_runs(small):
    against, uncached_data = Scenario(strategy="dum").policy, load("synthetic:120")
    grid = maps.compute_explore_grid(get_study(small), Scenario(diversity="distance", trials=3), against)
    assert grid["gain"].nunique() == len(grid) == 24
    for cell in grid[::5].itertuples():
        run = simulate(uncached_data, "dum", strategy="explore-d", alpha=cell.alpha, weight=cell.weight, trials=3)
        expected = run["difference"]["div_d"], run["mean"]["recall"] / run["baseline"]["recall"] - 1
        assert (cell.gain, cell.recall_change) == pytest.approx(expected)
