"""`pick --against` and `--choice FILE`."""

import json
import shlex

import pytest

from explore_core import load_choice, report
from explore_core.cli import launch, main
from explore_core.config.strategies import STRATEGIES
from explore_core.data import synthetic
from tests.helpers import ROOT, extract_command, write_file

PICK = shlex.split("pick --data synthetic:120 --trials 2 --k 5 --max-recall-loss 0.3 --panel first --strategies xquad")


@pytest.fixture
def run_json(run_cli):
    return lambda *arguments: run_cli(*arguments, "--json")


def test_choice_supplies_the_data_settings_and_criteria(run_json):
    saved = run_json(*PICK, "--against", "mmr,weight=0.9", "--out", "c.json")
    assert (saved["against"]["strategy"], saved["against"]["weight"], saved["against"]["k"]) == ("mmr", 0.9, 5)
    repeated = run_json("pick", "--choice", "c.json")
    for key in ("summary", "data", "against", "choice", "max_recall_loss", "panel", "finalists"):
        assert repeated[key] == saved[key], key
    run = run_json("--choice", "c.json", "run")
    assert run["against"] == saved["against"] and run["metrics"]["div_c"] == saved["metrics"]["div_c"]


def test_flags_override_the_choice(run_json):
    run_json(*PICK, "--against", "dum", "--out", "c.json")
    run = run_json("run", "--choice", "c.json", "--data", "synthetic:60", "--mean-steps", "3", "--against", "relevance")
    assert (run["sessions"], run["settings"]["k"], run["against"]["strategy"]) == (120, 5, "relevance")
    assert run["settings"]["mean_steps"] == pytest.approx(3, abs=1e-4)


def test_report_applies_the_budget_of_the_choice_unless_a_flag_overrides_it(run_cli):
    run_cli(*PICK, "--out", "c.json")
    arguments = ["report", "--choice", "c.json", "--strategies", "relevance"]
    assert ". Test xQuAD" in run_cli(*arguments)
    assert "exceeds the budget of 1%." in run_cli(*arguments, "--max-recall-loss", "0.01")


def test_report_command_resets_what_the_choice_would_supply(run_cli, small, tmp_path):
    run_cli(*PICK, "--users", "60", "--out", "c.json")
    expected = report(small, strategies="relevance", panel=(), choice="c.json", users=None, max_recall_loss=0.02).html
    run_cli(*extract_command(expected))
    assert (tmp_path / "report.html").read_text() == expected


def test_choice_opens_the_dashboard(run_json, monkeypatch):
    run_json(*PICK, "--out", "c.json")
    states = []
    monkeypatch.setattr(launch, "serve_dashboard", lambda state, *_: states.append(state))
    assert main(["--choice", "c.json"]) == 0
    assert states[0].scenario == load_choice("c.json").scenario and len(states[0].data.users) == 120
    assert states[0].choice_file.choice.criteria.max_recall_loss == 0.3


def test_own_baseline_needs_its_strategy_file(run_json, run_failing, tmp_path):
    write_file(tmp_path, "ours.py", "def top(scores, history, k, weight):\n    return scores.index[:k]\n")
    saved = run_json(*PICK, "--strategy-file", "ours.py", "--against", "top", "--out", "c.json")
    del STRATEGIES["top"]
    for command in ("run", "example-log"):
        message = run_failing(command, "--choice", "c.json")
        assert "own function 'top'" in message and "--strategy-file" in message
    assert run_json("run", "--choice", "c.json", "--strategy-file", "ours.py")["against"] == saved["against"]


def test_missing_or_changed_data_is_reported(capsys, tmp_path):
    assert main(["data", "--choice", str(ROOT / "tests/stored/choice-2.json")]) == 2
    assert "choice-2.json cannot be loaded" in capsys.readouterr().err
    for name in ("interactions", "items"):
        synthetic.generate_tables(40, 60, per_user=15)[name].to_csv(tmp_path / f"{name}.csv", index=False)
    assert main(["data", "--choice", str(ROOT / "tests/stored/choice-2.json")]) == 0
    assert "has changed since" in capsys.readouterr().err


def test_choice_cannot_run_code_or_be_overwritten(run_json, capsys, tmp_path):
    run_json(*PICK, "--out", "c.json")
    assert main(["pick", "--choice", "c.json", "--out", "c.json"]) == 2 and "is an input" in capsys.readouterr().err
    write_file(tmp_path, "code.py", "open('ran', 'w').close()")
    document = json.loads((tmp_path / "c.json").read_text())
    document["data"]["arguments"] += ["--strategy-file", "code.py"]
    write_file(tmp_path, "c.json", json.dumps(document))
    run_json("data", "--choice", "c.json")
    assert not (tmp_path / "ran").exists()
