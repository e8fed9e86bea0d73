"""The loop from log to pick to test to verdict, through the command line and the library."""

import json

import pandas as pd
import pytest

import explore_core as ex
from explore_core import cli
from tests.helpers import MARKUP_STRINGS

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")
DATA = ("--data", "synthetic:200")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Holds an example log, the choice that was picked with it, and the log of a test of that choice."""
    path = tmp_path_factory.mktemp("loop")
    log, choice, test = (str(path / name) for name in ("log.csv", "choice.json", "test.csv"))
    assert cli.main(["example-log", *DATA, "--out", log]) == 0
    pick = ["pick", *DATA, "--impressions", log, "--strategies", "explore-c", "--max-recall-loss", "0.2"]
    assert cli.main([*pick, "--out", choice]) == 0
    assert cli.main(["example-log", "--choice", choice, "--out", test]) == 0
    return path


@pytest.fixture
def run_command(directory, monkeypatch, capsys):
    def call_main(*arguments, status=0):
        capsys.readouterr()
        assert cli.main(arguments) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    monkeypatch.chdir(directory)
    return call_main


def test_pick_adopts_the_example_users_parameters(directory):
    pick = ex.load_choice(directory / "choice.json").pick
    assert (pick.choice.scale, pick.choice.shape, pick.choice.position_bias) == pytest.approx((7, 1.2, 0.6), rel=0.08)
    assert pick.criteria.panel == ("matched",) and len(pick.panel) == 2
    assert pick.measured == ("patience", "position_bias", "feed", "list_length")


def test_flags_override_the_log_and_the_log_overrides_a_choice(run_command):
    arguments = ("pick", "--choice", "choice.json", "--impressions", "test.csv", "--json")
    result = json.loads(run_command(*arguments, "--mean-steps", "3"))
    assert result["settings"]["mean_steps"] == pytest.approx(3, rel=1e-3)
    assert result["measured"] == ["position_bias", "feed", "list_length"]
    assert "Assumed: patience and what interests users" in result["summary"]
    assert json.loads(run_command(*arguments))["settings"]["scale"] != ex.load_choice("choice.json").scenario.scale


def test_json_has_the_documented_fields(run_command):
    result = json.loads(run_command("analyze", "--impressions", "test.csv", "--choice", "choice.json", "--json"))
    rows = pd.read_csv("test.csv")
    assert (result["user_count"], result["session_count"]) == (200, len(rows.groupby(["user", "session"])))
    assert result["feed"] == "repeat" and result["position_bias"] == pytest.approx(result["click_decay"] - 0.25)
    assert set(result["patience"]) == {"scale", "shape", "mean_steps", "sessions"}
    control, treatment = result["arms"]
    assert (control["arm"], control["user_count"], treatment["arm"]) == ("control", 100, "treatment")
    steps = rows.groupby(["arm", "user", "session"])["clicked"].sum().groupby(["arm", "user"]).mean()
    expected = steps["treatment"].mean() - steps["control"].mean()
    assert treatment["metrics"]["steps"]["difference"] == pytest.approx(expected)
    assert [check["verdict"] for check in result["forecast_checks"]] == ["confirmed"]


def test_each_verdict_is_reached(directory):
    rows, choice = pd.read_csv(directory / "test.csv"), directory / "choice.json"

    def check_rows(rows, **options):
        return ex.analyze_impressions(rows, choice=choice, **options)

    assert repr(check_rows(rows.drop(columns="categories"))) == repr(check_rows(rows))  # The choice has the categories.
    assert repr(check_rows(rows, control_arm="treatment")).startswith("Contradicted, for arm 'control'")
    small = check_rows(rows[(rows["session"] == 1) & (rows["user"] < 16)])
    assert small.checks[0].verdict == "too-few-users" and "users per arm" in repr(small)
    assert "cannot show Recall" in repr(small)
    unlogged = rows[rows["session"] == 1].assign(clicked=rows["clicked"].where(rows["arm"] == "control", 0))
    assert "Arm 'treatment' has no click" in check_rows(unlogged).caveats[0]
    assert "only the arm 'control'" in repr(check_rows(rows[rows["arm"] == "control"]))


def test_report_states_the_measured_assumptions_and_the_verdict(run_command, directory):
    rows = pd.read_csv("test.csv")
    rows.replace({"arm": {"treatment": MARKUP_STRINGS[3]}}).to_csv("renamed.csv", index=False)
    run_command("report", "--choice", "choice.json", "--impressions", "renamed.csv", "--strategies", "relevance")
    html = (directory / "report.html").read_text()
    assert "Measured in an impression log: patience, position bias, feed and list length" in html
    assert "Confirmed, for arm" in html and MARKUP_STRINGS[3] not in html


def test_analyze_calibrates_if_it_has_data(run_command):
    result = json.loads(run_command("analyze", *DATA, "--impressions", "log.csv", "--json"))
    assert result["arms"] == [] and result["calibration"]["settings"]["scale"] > result["patience"]["scale"]


def test_invalid_arguments_get_one_message(run_command):
    assert "needs --impressions" in run_command("analyze", status=2)
    error = run_command("pick", *DATA, "--impressions", "test.csv", "--control-arm", "old", status=2)
    assert "must be one of control, treatment; got 'old'" in error
    assert "needs an impression log" in run_command("pick", *DATA, "--control-arm", "old", status=2)
