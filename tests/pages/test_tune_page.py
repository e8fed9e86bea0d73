"""The Tune page, without a browser."""

import dataclasses
import re

import pytest

from explore_core import Scenario, load, pick
from explore_core.analysis.selection import Criteria, assess_setting
from explore_core.analysis.study import get_study
from explore_core.cli import launch
from explore_core.reporting import choice_file
from explore_core.reporting.decision_text import describe_method, describe_verdict
from pages.shell.view import TUNE_VIEWS
from tests.helpers import ROOT
from tests.pages.app_driver import find_widget, open_link, read_text, start_app, switch_page, upload_table

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")


def test_tune_follows_its_budget_panel_and_strategies():
    app = start_app("tune", max_recall_loss="0.3", panel="first", searched="xquad")
    expected = pick(load("synthetic:100"), 0.3, "xquad", "first", trials=2)
    assert f"Choose {expected.choice.label}" in read_text(app) and "2 kinds of user" in read_text(app)
    find_widget(app, "view").set_value("Who gains").run()
    assert f"to {expected.choice.label}." in read_text(app) and re.search(r"[\d,]+ users per arm", read_text(app))


def test_baseline_controls_reach_the_pick_and_the_link():
    app = start_app("tune", max_recall_loss="0.3", panel="first", searched="xquad")
    find_widget(app, "against").set_value("MMR").run()
    find_widget(app, "baseline-weight").set_value(0.9).run()
    expected = pick(load("synthetic:100"), 0.3, "xquad", "first", {"strategy": "mmr", "weight": 0.9}, trials=2)
    assert describe_verdict(expected)[1] in read_text(app) and "Compared with MMR (weight 0.9)" in read_text(app)
    assert "strategy=mmr,weight=0.9" in app.session_state.tab.link["against"]


@pytest.mark.parametrize("view", ["decision", "who"])
def test_adopted_setting_keeps_its_numbers_and_changes_only_what_is_shown(view):
    query = {"version": "2", "data": "synthetic:100", "shape": "0.5", "max_recall_loss": "0.3", "panel": "first"}
    app = open_link(query | {"searched": "xquad"}, "tune")
    app.button(key="use").click().run()
    assert app.session_state.tab.requested.explicit_settings.keys() == {"shape", "strategy", "weight"}
    find_widget(app, "view").set_value(TUNE_VIEWS[view]).run()
    best = re.findall(r"by \d.*|goes from.*", app.main.get("success" if view == "decision" else "info")[0].value)
    find_widget(app, "subject").set_value("Sidebar's setting").run()
    assert best and best == re.findall(r"by \d.*|goes from.*", app.info[0].value)


@pytest.mark.parametrize(("budget", "is_within"), [("0.01", False), ("0.9", True)])
def test_report_agrees_with_tune_about_the_budget(budget, is_within):
    app = start_app("tune", subject="sidebar", panel="first;scores", max_recall_loss=budget)
    assert ("Within the budget" in read_text(app)) == is_within
    report = switch_page(app, "present").get("iframe")[0].proto.srcdoc
    assert ("<b>Test EXPLORE-C" in report, "exceeds the budget of 1%." in report) == (is_within, not is_within)


def test_saved_choice_restores_its_criteria(small):
    study, against = get_study(small), Scenario(strategy="dum").policy
    criteria = Criteria(0.08, against, ("first",), tuple(study.resolve_strategies("xquad,mmr")))
    assessment = assess_setting(study, Scenario(weight=0.7, trials=2), criteria)
    app = start_app("tune", subject="sidebar")
    upload_table(app, "saved", choice_file.serialize_choice(small, assessment), "c.json")
    assert re.search(r"As saved in c\.json: \*\*\w+ the budget of 8%.*Compared with DUM", read_text(app))
    shown = [find_widget(app, name).value for name in ("max_recall_loss", "against", "panel", "searched")]
    assert shown == [8, "DUM", ["Takes the first they like"], ["xQuAD", "MMR"]]


def test_version_2_pick_shows_its_saved_numbers_and_strategies():
    choice = choice_file.load_choice(ROOT / "tests/stored/choice-2.json")
    assert (choice.criteria.max_recall_loss, choice.criteria.against, choice.criteria.panel) == (0.2, None, ())
    assert [strategy.name for strategy in choice.criteria.strategies] == ["xquad", "mmr"]
    assert "12% to 25%" in describe_verdict(choice.pick)[1] and "one half" in describe_method(choice.pick)


def test_without_heldout_data_the_slider_names_relevance(reference, monkeypatch):
    monkeypatch.setattr(launch, "initial_state", launch.InitialState(reference, Scenario()))
    app = open_link({"searched": "xquad", "trials": "2"}, "tune")
    assert find_widget(app, "max_recall_loss").label == "Most relevance to give up"
    assert "There is no Recall, because" in read_text(app)


def test_saved_choice_opens_its_data_or_reports_it_missing(small):
    scenario = get_study(small).create_scenario(strategy="dpp", weight=0.37, k=4)
    app = start_app("tune", searched="mmr")
    assert upload_table(app, "saved", choice_file.serialize_choice(small, scenario), "c.json").digest == small.digest
    assert app.session_state.tab.scenario == scenario and "The setting of c.json" in read_text(app)
    assert "c.json" not in read_text(find_widget(app, "weight").set_value(0.5).run())
    renamed_choice = choice_file.serialize_choice(dataclasses.replace(small, arguments=("--data", "x.csv")), scenario)
    upload_table(app, "saved", renamed_choice, "c.json")
    assert not app.error  # The open data set has the same digest.
    app = start_app("tune", searched="mmr")
    upload_table(app, "saved", renamed_choice, "c.json")
    assert "missing" in app.error[0].value and app.session_state.tab.scenario == scenario
