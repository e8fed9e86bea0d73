"""Tune's views Calibrate and A/B test, without a browser."""

import numpy as np
import pandas as pd
import pytest

from explore_core import load, simulate
from explore_core.cli import launch
from explore_core.config.scenario import Scenario
from tests.impression_user import TrueUser, simulate_generic_log
from tests.pages.app_driver import click_button, open_link, read_text, start_app, switch_page, upload_table

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")


def show_view(app, view):
    app.session_state.tab.update_view(view=view)
    return switch_page(app, "tune")


def test_adopted_patience_reproduces_the_logged_session_lengths(monkeypatch):
    lengths = (4 * np.random.default_rng(0).weibull(0.8, 4000)).astype(int)
    session = np.repeat(np.arange(4000), lengths)
    data = load(pd.DataFrame({"user": session // 5, "item": np.arange(len(session)) % 300, "session": session}))
    monkeypatch.setattr(launch, "initial_state", launch.InitialState(data, Scenario(trials=1, users=20)))
    app = click_button(show_view(open_link({}, "data"), "patience"), "use-patience")
    scenario = app.session_state.tab.scenario.baseline.replace(trials=200)
    assert simulate(data, **scenario.to_dict()).at["steps", "mean"] == pytest.approx(lengths.mean(), rel=0.1)
    assert app.button(key="use-patience").disabled and "real logs" in read_text(app) and not app.error


def test_example_loop_goes_from_log_to_verdict():
    app = start_app("tune", view="patience", searched="explore-c", max_recall_loss="0.3")
    click_button(click_button(app, "example-log"), "use-calibration")
    tab = app.session_state.tab
    assert tab.scenario.position_bias == pytest.approx(0.6, abs=0.06) and tab.panel == ["matched"]
    assert app.button(key="use-calibration").disabled and not app.error
    assert "Measured in an impression log: patience" in read_text(show_view(app, "decision"))
    assert "Confirmed, for arm 'treatment'" in read_text(click_button(show_view(app, "test"), "example-test"))


def test_uploaded_log_takes_its_categories_from_the_open_data_and_survives_a_bad_upload():
    rows = simulate_generic_log(TrueUser(), 40, 2, seed=0)
    app = start_app("tune", view="test")
    upload_table(app, "log", rows.assign(arm=np.where(rows["user"] < 20, "a", "b")).to_csv(index=False))
    assert app.session_state.tab.impressions.categories.nnz and "The control is 'a'" in read_text(app)
    upload_table(app, "log", rows.assign(clicked=0).to_csv(index=False))
    assert len(app.error) == 1 and "click" in app.error[0].value and "The control is 'a'" in read_text(app)
