"""Calibration, by round trips from the independent NumPy user."""

import numpy as np
import pandas as pd
import pytest

from explore_core import fit_patience, load, simulate
from explore_core.analysis.impressions.calibration import (
    calibrate_on_log,
    calibrate_patience,
    compare_click_shares,
    narrow_panel,
)
from explore_core.analysis.impressions.log_analysis import analyze_log
from explore_core.analysis.panel import build_panel
from explore_core.analysis.study import get_study
from explore_core.data.loading import load_impressions
from tests.impression_user import TrueUser, simulate_generic_log

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")


@pytest.fixture(scope="module")
def data():
    return load("synthetic:120")


def calibrate_on_rows(data, rows, **settings):
    study, behavior = get_study(data), analyze_log(load_impressions(rows))
    return calibrate_on_log(study, study.create_scenario(**settings), behavior), behavior


def simulate_mean_steps(data, scenario, **changes):
    return simulate(data, **scenario.baseline.replace(trials=50, **changes).to_dict()).at["steps", "mean"]


@pytest.mark.parametrize("feed", ["repeat", "no-repeat"])
def test_known_parameters_are_recovered(data, feed):
    true_user = TrueUser(scale=7, shape=1.3, position_bias=0.8, feed=feed)
    calibration, behavior = calibrate_on_rows(data, simulate_generic_log(true_user, 1000, 4, seed=0))
    assert (calibration.scenario.feed, calibration.scenario.k, calibration.scenario.pickiness) == (feed, 10, 1)
    for name in ("scale", "shape", "position_bias"):
        low, high = calibration.intervals[name]
        assert low < getattr(true_user, name) < high and high - low < 0.2 * getattr(true_user, name), name
    # The plain fit to the lengths is too impatient to be the simulated user's.
    assert behavior.intervals["scale"][1] < true_user.scale


@pytest.mark.parametrize("feed", ["repeat", "no-repeat"])
def test_every_kind_in_the_calibrated_panel_has_the_logged_session_length(data, feed):
    calibration, behavior = calibrate_on_rows(data, simulate_generic_log(TrueUser(9, feed=feed), 600, 4, seed=1))
    users = build_panel(get_study(data), calibration.scenario, narrow_panel((), calibration.settings))
    assert [(user.interest, user.reading) for user in users] == [("scores", "position"), ("measured", "position")]
    for user in users:
        actual = simulate_mean_steps(data, calibration.scenario.with_user(user))
        assert actual == pytest.approx(behavior.metrics.at["steps", "mean"], rel=0.07)


@pytest.mark.parametrize("reading", ["whole", "first"])
def test_reading_that_fits_the_clicks_stays_in_the_panel(data, reading):
    calibration, _ = calibrate_on_rows(data, simulate_generic_log(TrueUser(3, reading=reading), 600, 2, seed=4))
    users = build_panel(get_study(data), calibration.scenario, narrow_panel((), calibration.settings))
    assert {user.reading for user in users} == {"position", reading}


def test_lengths_alone_keep_every_reading_and_the_position_bias(data):
    study = get_study(data)
    users = build_panel(study, study.create_scenario(scale=2), narrow_panel((), {"scale"}))
    assert len(users) == 6 and {user.position_bias for user in users} == {1} and users[-1].scale > 2.5


def test_unlogged_empty_sessions_do_not_bias_the_fit(data):
    rows = simulate_generic_log(TrueUser(scale=4, shape=0.8), 1000, 4, seed=2)
    calibration, _ = calibrate_on_rows(data, rows[rows.groupby(["session", "list"])["clicked"].transform("any")])
    assert (calibration.scenario.scale, calibration.scenario.shape) == pytest.approx((4, 0.8), rel=0.1)


def test_adopted_settings_are_a_fixed_point_and_explicit_ones_take_precedence(data):
    rows = simulate_generic_log(TrueUser(), 200, 3, seed=3)
    calibration, behavior = calibrate_on_rows(data, rows)
    again = calibrate_on_log(get_study(data), calibration.scenario, behavior)
    assert again.find_measured(calibration.scenario) == ("patience", "position_bias", "feed", "list_length")
    assert again.find_measured(calibration.scenario.replace(shape=3, k=5)) == ("position_bias", "feed")
    selected = calibration.select_settings({"mean_steps": 3, "reading": "first"})
    assert selected == {"feed": "repeat", "k": 10} and narrow_panel((), selected) == ()


def test_calibrated_click_shares_are_nearest_to_the_observed_ones(data):
    calibration, behavior = calibrate_on_rows(data, simulate_generic_log(TrueUser(), 600, 4, seed=1))
    shares = compare_click_shares(get_study(data), calibration, behavior).fillna("")
    table = shares.pivot(index="position", columns=["source", "reading", "interest"], values="click_share")
    errors = table.sub(behavior.click_share, axis=0).abs().sum().drop("observed", level="source")
    assert len(errors) == 7 and errors.idxmin()[0] == "calibrated" and errors.min() < 0.05


def test_log_that_determines_little_changes_little(data):
    rows = pd.DataFrame({"user": "u", "session": 1, "list": 1, "position": [1, 2], "item": [1, 2], "clicked": [1, 0]})
    calibration, _ = calibrate_on_rows(data, rows, feed="no-repeat")
    assert calibration.settings == {"k": 2} and calibration.scenario.feed == "no-repeat"


def test_imprecise_estimates_are_not_adopted(data):
    calibration, behavior = calibrate_on_rows(data, simulate_generic_log(TrueUser(), 6, 1, seed=0))
    assert behavior.patience and behavior.click_decay and calibration.settings == {"feed": "repeat", "k": 10}


def test_patience_from_lengths_alone_reproduces_them(data):
    lengths = (6 * np.random.default_rng(0).weibull(0.9, 5000)).astype(int)
    study, fit = get_study(data), fit_patience(lengths)
    scenario = study.create_scenario()
    assert simulate_mean_steps(data, scenario, scale=fit.scale, shape=fit.shape) < 0.9 * lengths.mean()
    actual = simulate_mean_steps(data, scenario, **calibrate_patience(study, scenario, fit))
    assert actual == pytest.approx(lengths.mean(), rel=0.05)
