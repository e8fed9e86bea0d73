"""Share links, without a browser."""

from urllib.parse import parse_qsl

import pytest

from explore_core import load, simulate
from explore_core.config.scenario import SETTINGS
from explore_core.data import downloads
from explore_core.data.templates import TEMPLATES
from tests.helpers import REFERENCE, ROOT, write_file
from tests.pages.app_driver import find_widget, open_link, read_metrics, read_tables, read_text, start_app, switch_page

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")
LINK_1, LINK_2, LINK_3 = (
    dict(parse_qsl((ROOT / f"tests/stored/link-{version}.txt").read_text().strip("?\n"), keep_blank_values=True))
    for version in (1, 2, 3)
)


def test_version_1_link_keeps_its_settings_and_results():
    app = open_link(LINK_1)
    settings = {name: value for name, value in LINK_1.items() if name != "data"} | {"scaling": "stretch", "floor": 0}
    expected = simulate(load(LINK_1["data"]), **settings)["mean"]
    assert read_metrics(app) == [f"{expected['recall']:.3f}", f"{expected['div_d']:.2f}", f"{expected['steps']:.2f}"]
    assert dict(app.query_params).items() >= (LINK_1 | {"version": "3", "scaling": "stretch", "floor": "0.0"}).items()
    assert read_metrics(open_link(dict(app.query_params))) == read_metrics(app)


def test_version_2_link_keeps_its_settings_and_view():
    app = open_link(LINK_2)
    expected = simulate(load(LINK_2["data"]), **{name: LINK_2[name] for name in SETTINGS if name in LINK_2})["mean"]
    assert read_metrics(app) == [f"{expected['ndcg']:.3f}", f"{expected['div_d']:.2f}", f"{expected['steps']:.2f}"]
    shown = {
        "frontier": {"added": ["MSD", "SSD"]},
        "tune": {"view": "Pinned"},
        "replay": {"user": "14", "trial": "2", "beside": "DUM", "step": 2},
        "how_it_works": {"top": 0.8, "consumed": 4},
        "compare": {"table": "10 steps"},
        "present": {"title": "Ship it; now & here", "against": "MMR (weight 0.8)"},
    }
    for page, choices in shown.items():
        switch_page(app, page)
        assert {name: find_widget(app, name).value for name in choices} == choices and not app.error
    assert dict(app.query_params) == LINK_2 | {"version": "3"}


def test_hand_written_link_gives_the_results_of_the_same_flags():
    app = open_link({"data": "synthetic:100", "trials": "2", "strategy": "mmr", "weight": "0.65"})
    means = simulate(load("synthetic:100"), strategy="mmr", weight=0.65, trials=2)["mean"]
    assert read_metrics(app) == [f"{means['recall']:.3f}", f"{means['div_c']:.3f}", f"{means['steps']:.2f}"]
    assert "scaling" not in app.query_params and app.session_state.tab.scenario.scaling == "rank"


def test_link_opens_replay_with_its_policy():
    app = start_app("replay", strategy="mmr", weight="0.7", k="4")
    assert "MMR (weight 0.7)" in read_text(app) and list(map(len, read_tables(app))) == [4, 4]


def test_link_above_the_simulation_limit_is_refused():
    app = start_app(data="synthetic:60", k="1", pickiness="0", scale="1000", shape="10", trials="10000")
    assert "the limit is 100,000,000" in app.error[0].value.replace("\\", "")
    assert not app.metric and not find_widget(app, "scale").disabled


def test_stale_url_does_not_revert_a_control():
    app = start_app()
    first = dict(app.query_params)
    find_widget(app, "weight").set_value(0.6).run()
    app.query_params.clear()
    app.query_params.update(first)
    assert find_widget(app.run(), "weight").value == 0.6 and app.query_params["weight"] == "0.6"


@pytest.mark.parametrize(
    "link",
    [{"alpha": "0"}, {"weight": "nan"}, {"strategy": "**best**"}, {"against": "distance=cosine"}, {"step": "-1"}],
)
def test_invalid_link_parameter_gives_one_error(link):
    app = start_app(**link)
    assert len(app.error) == 1 and "must" in app.error[0].value and "**" not in app.error[0].value
    assert len(app.metric) == 3


@pytest.mark.parametrize("source", ["own:0123456789abcdef", "ml-1m", str(REFERENCE), "synthetic:1"])
def test_link_to_unavailable_data_reads_and_downloads_nothing(source, monkeypatch):
    monkeypatch.setattr(downloads, "fetch_archive", pytest.fail)
    app = start_app(data=source)
    assert len(app.error) == 1 and not app.metric and not app.exception
    assert app.run().query_params["data"] == source and not app.metric


def test_directory_does_not_shadow_a_public_data_set(tmp_path, monkeypatch):
    write_file(tmp_path, "synthetic:21/ratings.csv", TEMPLATES["interactions"])
    monkeypatch.chdir(tmp_path)
    assert len(start_app("data", data="synthetic:21").session_state.tab.data.users) == 21


def test_version_3_link_keeps_its_feed_and_criteria():
    app = open_link(LINK_3, "tune")
    tab = app.session_state.tab
    assert (tab.scenario.feed, tab.view.against.max_per_category, tab.view.max_recall_loss) == ("no-repeat", 4, 0.08)
    assert not app.error and tab.link == LINK_3
