"""The pages' logic, without a browser."""

from types import SimpleNamespace

import pytest

from explore_core import load, simulate
from explore_core.analysis import overview
from explore_core.analysis.study import get_study
from explore_core.cli import launch
from explore_core.config.strategies import STRATEGIES, create_custom_strategy
from explore_core.reporting import charts, wording
from tests.helpers import take_top_k
from tests.pages.app_driver import (
    click_button,
    find_chart,
    find_widget,
    open_link,
    read_metrics,
    read_tables,
    read_text,
    start_app,
    switch_page,
    upload_table,
)

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")
PAGES = ["frontier", "tune", "replay", "how_it_works", "compare", "present", "data"]
VIEWS = ["decision", "who", "patience", "test", "pinned"]


def test_tiles_follow_reading_and_accuracy_and_show_the_panel_range():
    app, data = start_app(accuracy="ndcg"), load("synthetic:100")
    find_widget(app, "reading").select("Takes the first they like").run()
    means = simulate(data, reading="first", trials=2)["mean"]
    assert read_metrics(app)[:2] == [f"{means['ndcg']:.3f}", f"{means['div_c']:.3f}"]
    kinds = [{"reading": r, "interest": i} for r in ("whole", "position", "first") for i in ("scores", "measured")]
    rows = [simulate(data, trials=2, **kind).loc["div_c"] for kind in kinds]
    gains = [row["difference"] / row["baseline"] for row in rows]
    assert f"{min(gains):+.0%} to {max(gains):+.0%}" in read_text(app)


def test_view_survives_a_switch_to_data_without_categories():
    app = start_app("data", strategy="dum", added="dum", searched="dum;mmr", beside="dum", pins="strategy=dum")
    upload_table(app, "interactions", load("synthetic:100").interactions.to_csv())
    for page in ("frontier", "tune", "replay", "present"):
        assert not switch_page(app, page).error, page
    find_widget(switch_page(app, "replay"), "data").select("Synthetic news").run()
    assert find_widget(app, "beside").value == find_widget(app, "strategy").value == "DUM"


@pytest.mark.parametrize("kind", ["no categories", "own scores", "one user", "all seen", "paper"])
def test_every_page_runs_on_every_kind_of_data(kind, reference, small, monkeypatch):
    rows = small.interactions[["user", "item"]]
    data = {
        "no categories": lambda: load(rows),
        "own scores": lambda: reference,
        "one user": lambda: load(rows[rows["user"] == 0]),
        "all seen": lambda: load(rows[:1]),
        "paper": lambda: small,
    }[kind]()
    scenario = get_study(data).create_scenario(
        trials=1, model="svd", protocol="paper" if kind == "paper" else "standard"
    )
    monkeypatch.setattr(launch, "initial_state", launch.InitialState(data, scenario))
    app = open_link({}, "data")
    tab = app.session_state.tab
    tab.update_view(searched=("xquad",))
    for page in PAGES:
        assert len(switch_page(app, page).error) == (page == "tune" and len(data.users) == 1), page
        assert tab.data is data
    for view in VIEWS:
        tab.update_view(subject="sidebar", view=view)
        assert not switch_page(app, "tune").error, view


@pytest.mark.parametrize(("before", "after", "shown"), [(4.814, 4.811, "0.00"), (4.806, 4.804, "−0.01")])
def test_tile_difference_matches_the_rounded_values(before, after, shown):
    assert wording.format_difference("steps", before, after) == shown


def test_custom_strategy_runs_on_every_page(monkeypatch):
    monkeypatch.setitem(STRATEGIES, "top", create_custom_strategy(take_top_k, "top"))
    small = {"users": "40", "trials": "1"}
    app = start_app(strategy="top", subject="sidebar", **small)
    assert read_metrics(app) == read_metrics(start_app(strategy="relevance", **small))
    for page in ("tune", "replay", "compare"):
        assert not switch_page(app, page).error, page
    find_widget(switch_page(app, "present"), "strategy").select("MMR").run()
    find_widget(app, "against").select("top (weight 0.5)").run()
    assert "Compared with top (weight 0.5), MMR" in app.get("iframe")[0].proto.srcdoc


@pytest.mark.parametrize("pickiness", [0, 1])
def test_opening_cases_describe_their_results(pickiness):
    """Users whom everything interests stay as long, whatever the list."""
    steps = simulate(load("synthetic:100"), weight=0, trials=2, pickiness=pickiness).loc["steps"]
    claim = f"{-steps['difference'] / steps['baseline']:.0%} shorter" if pickiness else "about as long"
    assert f"users leave. Sessions are {claim}," in read_text(start_app("how_it_works", pickiness=str(pickiness)))


def test_replay_explains_unread_choices_only_where_they_occur():
    assert "unread item" in read_text(start_app("replay"))
    assert "unread" not in read_text(start_app("replay", reading="first"))


def test_lessons_show_both_feeds_and_replay_follows_the_selected_one():
    app, data = start_app("how_it_works", data="synthetic:40"), load("synthetic:40")
    for row, feed in zip(read_tables(app)[2], ("repeat", "no-repeat"), strict=True):
        means = simulate(data, trials=2, feed=feed)["mean"]
        assert row[1:] == [f"{means['div_c']:.3f}", f"{means['steps']:.2f}"]

    def count_repeats():
        """Compare the left side's first two lists, and go back to the first."""
        first, second = read_tables(switch_page(app, "replay"))[0], read_tables(click_button(app, "next"))[0]
        first_titles = {row[1].lstrip("✔★ ") for row in first}
        is_repeat = [row[1].lstrip("✔★ ") in first_titles for row in second]
        assert [row[0].endswith("↻") for row in second] == is_repeat
        click_button(app, "back")
        return sum(is_repeat)

    assert count_repeats() == 9
    find_widget(switch_page(app, "how_it_works"), "lesson_feed").set_value("No repeats").run()
    assert app.query_params["feed"] == "no-repeat" and count_repeats() == 0


def test_copula_lesson_describes_the_weight_of_its_chart():
    app = start_app("how_it_works", weight="0.7")
    assert "weight 0.7, floor 0.4" in find_chart(app, "copula").json
    assert "At the sidebar's weight, 0.7" in read_text(app) and "**The floor** (now 0.4)" in read_text(app)
    assert r"Z = (1.4 R^{-\alpha} + 0.6 T" in app.latex[-1].value


def test_failing_custom_strategy_is_left_out_unless_selected(monkeypatch):
    monkeypatch.setitem(STRATEGIES, "broken", create_custom_strategy(lambda *arguments: 1 / 0, "broken"))
    app = start_app(data="synthetic:30", trials="1", added="broken")
    assert "broken is left out" in read_text(app) and find_chart(app, "frontier")
    assert "broken is left out" in read_text(switch_page(app, "compare")) and read_tables(app)
    assert "broken is left out" in read_text(switch_page(app, "present")) and app.get("iframe")
    find_widget(switch_page(app, "frontier"), "strategy").select("broken").run()
    assert "ZeroDivisionError" in app.error[0].value and not app.metric


def test_tune_leaves_out_a_failing_custom_strategy_unless_it_is_named(monkeypatch):
    monkeypatch.setitem(STRATEGIES, "broken", create_custom_strategy(lambda *arguments: [], "broken"))
    app = start_app("tune", panel="first;scores", max_recall_loss="0.3")
    assert "broken is left out" in read_text(app) and not app.error
    assert "returned 0 items" in start_app("tune", searched="broken").error[0].value


def test_slow_frontier_is_drawn_in_parts_until_it_is_complete(monkeypatch):
    """Each new curve advances the sweep's clock past the timeout."""
    swept, drawn = set(), []
    compute_curve, build_chart = overview.compute_curve, charts.build_frontier_chart

    def record_sweep(study, scenario):
        swept.add(scenario.policy.strategy)
        return compute_curve(study, scenario)

    def record_chart(study, scenario, strategies):
        drawn.append({strategy.name for strategy in strategies})
        return build_chart(study, scenario, strategies=strategies)

    monkeypatch.setattr(overview, "time", SimpleNamespace(thread_time=lambda: 1000 * len(swept)))
    monkeypatch.setattr(overview, "compute_curve", record_sweep)
    monkeypatch.setattr(charts, "build_frontier_chart", record_chart)
    assert "Click a point" in read_text(start_app(strategy="mmr"))
    assert len(drawn) > 1 and drawn[0] < drawn[-1] == {strategy.name for strategy in swept} >= {"mmr", "dpp", "xquad"}
