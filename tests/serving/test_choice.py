"""Writing a choice file and reading it back."""

import json
from functools import reduce
from operator import getitem

import pandas as pd
import pytest

import explore_core as ex
from explore_core import InputError
from explore_core.analysis.selection import Criteria, assess_setting
from explore_core.analysis.study import get_study
from explore_core.config.strategies import STRATEGIES, create_custom_strategy
from explore_core.reporting import choice_file
from tests.helpers import ROOT


def top(scores, history, k, weight):
    return list(scores.index[:k])


def test_a_pick_comes_back_whole(small):
    pick = ex.pick(small, 0.2, strategies="mmr,msd,xquad", panel="first,whole", against="dum", candidates=80)
    saved = choice_file.parse_choice(choice_file.serialize_choice(small, pick).encode(), "c.json")
    for name, value in vars(saved.pick).items():
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(value, getattr(pick, name), check_exact=True)
        else:
            assert value == getattr(pick, name)
    assert [strategy.name for strategy in saved.pick.searched] == ["mmr", "msd", "xquad"]
    assert (saved.scenario, saved.depth, saved.data_digest) == (pick.choice, 80, small.digest)
    assert choice_file.serialize_choice(small, saved.pick) == choice_file.serialize_choice(small, pick)


def test_an_assessment_keeps_its_criteria_and_numbers(small):
    study = get_study(small)
    criteria = Criteria(0.08, ex.Scenario(strategy="mmr", weight=0.9).policy, ("first",), (STRATEGIES["xquad"],))
    assessment = assess_setting(study, ex.Scenario(weight=0.7, trials=2), criteria)
    saved = choice_file.parse_choice(choice_file.serialize_choice(small, assessment).encode(), "c.json")
    assert (saved.pick, saved.criteria, saved.assessment.users) == (None, criteria, assessment.users)
    pd.testing.assert_frame_equal(saved.assessment.panel, assessment.panel, check_exact=True)


@pytest.mark.parametrize(
    ("field", "value"), [("criteria.panel", "first"), ("pick.verdict", "maybe"), ("pick.panel.gain", ["high"])]
)
def test_a_damaged_result_names_its_field(small, field, value):
    document = json.loads(choice_file.serialize_choice(small, ex.pick(small, 0.2, "xquad", "first", trials=2)))
    *parents, name = field.split(".")
    reduce(getitem, parents, document)[name] = value
    with pytest.raises(InputError, match=f"c.json: `{field}` must"):
        choice_file.parse_choice(json.dumps(document).encode(), "c.json")


@pytest.mark.parametrize("feed", ["repeat", "no-repeat"])
def test_the_snippet_serves_the_simulated_lists(small, tmp_path, feed):
    result = ex.pick(small, 0.3, "explore-c", "first", feed=feed, trials=2)
    result.save(tmp_path / "c.json")
    snippet = choice_file.format_snippet(result.choice, str(tmp_path / "c.json"))
    simulated = ex.lists(small, **result.choice.to_dict())
    user, trial = simulated.loc[simulated["step"].idxmax(), ["user", "trial"]]
    session = simulated[(simulated["user"] == user) & (simulated["trial"] == trial)]
    variables = {"scores": ex.scores(small, user), "consumed": [], "shown": []}
    for _, rows in session.groupby("step"):
        exec(snippet, variables)
        assert variables["items"] == rows["item"].tolist()
        variables["consumed"] += rows.loc[rows["consumed"], "item"].tolist()
    assert session["step"].nunique() > 5 and session["item"].is_unique == (feed == "no-repeat")


def test_a_stored_version_3_pick_keeps_its_criteria():
    choice = ex.load_choice(ROOT / "tests" / "stored" / "choice-3.json")
    against, criteria = choice.pick.against, choice.criteria
    assert (choice.scenario.feed, against.strategy.name, against.max_per_category) == ("no-repeat", "category-cap", 4)
    assert (criteria.max_recall_loss, criteria.panel, len(criteria.strategies)) == (0.2, ("first", "whole"), 3)


def test_a_bare_scenario_and_version_1_have_no_pick(small):
    assert choice_file.parse_choice(choice_file.serialize_choice(small, ex.Scenario()).encode(), "c.json").pick is None
    old = choice_file.parse_choice((ROOT / "tests" / "stored" / "choice-1.json").read_bytes(), "c.json")
    assert (old.pick, old.depth, old.scenario.scaling, old.scenario.floor) == (None, None, "stretch", 0)


def test_a_file_holds_nothing_of_any_user(small):
    on_ratings, plain = (
        json.loads(
            choice_file.serialize_choice(small, get_study(small).create_scenario(strategy="mmr", features=features))
        )
        for features in ("interactions", "categories")
    )
    assert on_ratings | {"settings": None} == plain | {"settings": None}


def test_a_file_never_names_code(small, monkeypatch):
    with pytest.raises(InputError, match="top is your own function"):
        choice_file.serialize_choice(small, ex.Scenario(strategy=top))
    monkeypatch.setitem(STRATEGIES, "top", create_custom_strategy(top))
    text = choice_file.serialize_choice(small, ex.Scenario(strategy="mmr")).replace('"mmr"', '"top"')
    with pytest.raises(InputError, match="'top' is not a built-in"):
        choice_file.parse_choice(text.encode(), "c.json")
