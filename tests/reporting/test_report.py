import html
import math
import re
import subprocess

import pandas as pd
import pytest

import explore_core as ex
from explore_core.analysis.panel import build_panel, evaluate_panel
from explore_core.analysis.rivals import find_rival, find_strategies_above
from explore_core.analysis.study import get_study
from explore_core.data import synthetic
from explore_core.reporting import report_text
from explore_core.reporting.command import format_command
from tests.helpers import extract_command


def read_element(report, element_id):
    match = re.search(rf'<(\w+) id="{element_id}">(.*?)</\1>', report.html, re.S)
    return match and html.unescape(re.sub(r"<[^>]+>", "", match[2]))


def test_opening_and_tiles_are_for_the_user_who_gains_least(sample):
    policy = {"strategy": "xquad", "weight": 0.8}
    report = ex.report(sample, strategies="xquad", panel="measured", max_recall_loss=0.2, **policy)
    readings = ("whole", "position", "first")
    summaries = [ex.simulate(sample, interest="measured", reading=reading, **policy) for reading in readings]
    changes = pd.DataFrame([summary["mean"] / summary["baseline"] - 1 for summary in summaries]).reset_index(drop=True)
    before, after = summaries[changes["div_c"].idxmin()].loc["div_c", ["baseline", "mean"]]
    proposal, effect, size = re.split(r"(?<=\.) (?=[A-Z])", report.lead)
    assert proposal == "Test xQuAD (weight 0.8) against ranking by relevance only."
    categories = re.search(r"covers ([\d.]+) categories instead of ([\d.]+)", effect).groups()
    assert list(map(float, categories)) == pytest.approx([19 * after, 19 * before], abs=0.05)
    assert f"({changes['div_c'].min():+.1%})" in effect
    assert f"(Recall) falls by {-changes['recall'].min():.1%}" in effect
    assert re.search(r"about [\d,]+ users per arm", size)
    assert read_element(report, "sentence") == report.lead
    assert f"<b>{before:.3f} → {after:.3f}</b>" in report.html


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ([0.1, 0.2], "Test A against B."),
        ([0.0, 0.2], "For variety, keep B, because A does not clearly give more to every kind of user."),
        ([0.0, 0.0], "For variety, keep B, because A does not clearly give more."),
        ([-0.1, -0.2], "For variety, keep B, because A gives less."),
    ],
)
def test_proposal_requires_a_clear_gain_for_every_user(gains, expected):
    panel = pd.DataFrame({"gain_low": pd.Series(gains) - 0.01, "gain_high": pd.Series(gains) + 0.01})
    assert report_text.describe_proposal(panel, "A", "B", 0.05) == expected


@pytest.mark.parametrize(
    ("max_loss", "expected"),
    [
        (0.11, "Test A against B."),
        (0.1, "You can test A against B, but its loss of NDCG may exceed the budget of 10%."),
        (0.05, "You can test A against B, but its loss of NDCG exceeds the budget of 5%."),
        (0, "You can test A against B, but its loss of Recall and NDCG exceeds the budget of 0%."),
    ],
)
def test_proposal_names_each_loss_beyond_the_budget(max_loss, expected):
    panel = pd.DataFrame({"gain_low": 0.1, "recall_change": [-0.04, 0], "ndcg_change": [0, -0.09], "steps_change": 0})
    panel = panel.join((panel.filter(like="change") - 0.02).add_suffix("_low"))
    assert report_text.describe_proposal(panel, "A", "B", max_loss) == expected


def test_required_users_suffice_for_every_kind():
    assert "about 4,600 users" in report_text.describe_required_users(pd.DataFrame({"div_c": [123, 4501]}), "div_c")
    assert "No A/B test" in report_text.describe_required_users(pd.DataFrame({"div_c": [123, math.inf]}), "div_c")


def test_report_names_a_better_strategy_only_if_it_is_above(sample):
    options = {"strategies": "mmr,xquad", "panel": "first,scores", "weight": 0.8}
    text = read_element(ex.report(sample, strategy="mmr", **options), "rival")
    weight, gain = re.search(r"may be the better test.* xQuAD \(weight ([\d.]+)\) gains at least (\S+),", text).groups()
    coverage = ex.simulate(sample, strategy="xquad", weight=weight, reading="first").loc["div_c"]
    assert gain == f"{coverage['mean'] / coverage['baseline'] - 1:+.1%}"
    assert read_element(ex.report(sample, strategy="xquad", **options), "rival") is None


def test_strategy_that_lost_the_pick_is_explained_as_worse(sample):
    study, result = get_study(sample), ex.pick(sample, strategies="explore-c,xquad")
    choice, against = result.choice, result.choice.baseline.policy
    losers = [strategy for strategy in result.searched if strategy.name != choice.strategy]
    users = build_panel(study, choice)
    rival = find_rival(study, choice, against, users, evaluate_panel(study, choice, against, users), losers)
    assert rival.budget <= 0.05 and 0 < rival.best.worst_gain < rival.gain_to_beat == result.panel["gain"].min()
    assert f"is {rival.best.worst_gain:+.1%}, against {rival.gain_to_beat:+.1%}." in report_text.describe_rival(rival)
    assert find_strategies_above(study, choice, study.resolve_strategies("relevance,random")) == []


def test_report_has_no_user_id_or_directory(tmp_path):
    tables = synthetic.generate_tables(120, 300)
    ratings = tables["interactions"].assign(user=lambda table: table["user"].astype(str) + "@example.com")
    directory = tmp_path / "private-directory"
    (directory / "private-subdirectory").mkdir(parents=True)
    paths = directory / "table.csv", directory / "private-subdirectory" / "table.csv"
    ratings.to_csv(paths[0], index=False)
    tables["items"].to_csv(paths[1], index=False)
    report = ex.report(ex.load(paths[0], items=paths[1]), strategies="dum", panel="first", trials=1)
    assert not re.search(rf"@example\.com|private-(sub)?directory|{re.escape(tmp_path.name)}", report.html)
    assert extract_command(report.html)[1:5] == ["--data", "table.csv", "--items", "2/table.csv"]


def test_shell_parses_formatted_command():
    arguments = ["a b", "it's $HOME `x` \\", "日本語" * 50, "x" * 300, "'" * 70, "--last"]
    command = format_command(["printf", "%s\\n", *arguments])
    assert subprocess.check_output(["sh", "-c", command], text=True).splitlines() == arguments
    assert max(map(len, command.splitlines())) <= 120
