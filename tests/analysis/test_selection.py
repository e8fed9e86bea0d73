"""The pick, against per-session results, exhaustive search and hand-worked cases."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from explore_core import InputError, Scenario, load, pick, scores, sessions, simulate
from explore_core.analysis.caveats import collect_caveats
from explore_core.analysis.panel import build_panel
from explore_core.analysis.search import Search, list_settings
from explore_core.analysis.selection import Criteria, assess_setting, recommend_trial_count
from explore_core.analysis.study import get_study
from explore_core.data import synthetic
from explore_core.models.split import split_interactions
from explore_core.reporting.decision_text import describe_verdict
from tests.helpers import load_scores

SCORES = {item: 1 - item / 100 for item in range(30)}


@pytest.fixture
def few_weights(monkeypatch):
    """Shortens the search for an own function that ignores its weight, which would be evaluated at all 100."""
    monkeypatch.setattr("explore_core.analysis.search.WEIGHTS", (0.9, 0.5, 0.1))


def create_heldout(items):
    return pd.DataFrame([(f"u{user}", item) for user in range(40) for item in items], columns=["user", "item"])


@pytest.mark.parametrize("against", [None, {"strategy": "mmr", "weight": 0.85}])
def test_whole_intervals_on_all_users_are_within_the_budget(sample, against):
    result = pick(sample, strategies="explore-c", against=against)
    assert len(result.panel) == len(result.panel.groupby(["reading", "interest"])) == 6
    for row in result.panel.to_dict("records"):
        settings = result.choice.to_dict() | {"reading": row["reading"], "interest": row["interest"]}
        treatment, control = (
            sessions(sample, **settings | policy).groupby("user")[["div_c", "recall", "ndcg", "steps"]].mean()
            for policy in ({}, against or {"strategy": "relevance"})
        )
        assert len(treatment) == 671
        for metric in treatment:
            column = "gain" if metric == "div_c" else f"{metric}_change"
            interval = stats.ttest_rel(treatment[metric].dropna(), control[metric].dropna()).confidence_interval()
            low, high = np.array(interval) / control[metric].mean()
            assert (row[f"{column}_low"], row[f"{column}_high"]) == pytest.approx((low, high))
            assert low > 0.05 if metric == "div_c" else low >= -0.05
    least, most = (f"{gain:.0%}" for gain in (result.panel["gain"].min(), result.panel["gain"].max()))
    text = describe_verdict(result)[1]
    assert f"raises category coverage by {least} to {most}, depending on how people read" in text
    assert "at most" not in text and ("MMR (weight 0.85)" in text) == bool(against)


@pytest.mark.usefixtures("few_weights")
def test_gain_and_verdict_are_relative_to_an_own_baseline():
    """Every list interests its reader, so t steps cover t categories under `vary_categories`, and 1 otherwise."""

    def repeat_category(scores, history, k, weight):
        return [str(len(history))]

    def vary_categories(scores, history, k, weight):
        return [str(10 + len(history))]

    data = load_scores(dict.fromkeys(range(20), 1.0), {i: "x" if i < 10 else f"c{i}" for i in range(20)}, users=40)
    settings = {"panel": "first", "k": 1, "scale": 2.5, "shape": 10, "trials": 1}
    result = pick(data, 0, [vary_categories], against=repeat_category, **settings)
    step_counts = sessions(data, strategy=vary_categories, k=1, scale=2.5, shape=10, trials=1)["steps"]
    assert (result.verdict, result.choice.strategy, result.against.strategy.name) == (
        "winner",
        "vary_categories",
        "repeat_category",
    )
    assert result.panel["gain"].item() == pytest.approx(step_counts.sum() / (step_counts > 0).sum() - 1)
    assert result.panel["gain"].item() == pytest.approx(np.exp(-((2 / 2.5) ** 10)), abs=0.1)
    kept = pick(data, 0, [repeat_category], against=vary_categories, **settings)
    assert (kept.verdict, kept.choice.strategy) == ("keep", "vary_categories")
    assert describe_verdict(kept)[0] == "Keep what you run: vary_categories (weight 0.5)"


@pytest.mark.parametrize(("tags", "coverage_factor"), [("b|c|d", 3), ("b", 1)])
@pytest.mark.usefixtures("few_weights")
def test_both_coverage_gains_are_stated_where_items_have_several_categories(tags, coverage_factor):
    """A session of two or more steps covers {a} under relevance-only, and {a} with `tags` under `insert_tagged`.

    That adds a category for each tag to the coverage, but always 1 in all to the fractional coverage.
    """

    def insert_tagged(scores, history, k, weight):
        return ["10"] if len(history) == 1 else scores.index[:1]

    data = load_scores(dict.fromkeys(range(11), 1.0), dict.fromkeys(range(10), "a") | {10: tags}, users=20)
    result = pick(data, 0, [insert_tagged], "first", k=1, scale=5, shape=10, trials=1)
    text = describe_verdict(result)[1]
    assert result.panel["gain"].item() == pytest.approx(coverage_factor) and f"by {coverage_factor:.0%}" in text
    if coverage_factor == 1:
        assert "fractional_coverage_gain" not in result.panel and "Fractional" not in text
    else:
        assert result.panel["fractional_coverage_gain"].item() == pytest.approx(1) and "changes by +100%" in text


def test_category_cap_is_searched_over_its_limit():
    """Items come in runs of six per category, so only a low cap mixes the categories within a list of six."""
    data = load_scores(SCORES, {i: f"c{i // 6}" for i in SCORES}, users=40, heldout=create_heldout(range(24)))
    result = pick(data, 0.5, "category-cap", "whole,scores", k=6, trials=5)
    gains = {
        cap: simulate(data, strategy="category-cap", max_per_category=cap, k=6, trials=5).at["div_c", "difference"]
        for cap in range(1, 6)
    }
    assert (result.verdict, result.choice.max_per_category) == ("winner", max(gains, key=gains.get))


def test_a_plan_for_one_reading_wins_only_if_the_panel_is_narrowed_to_it(sample):
    narrow, whole = (pick(sample, strategies="explore-c,lookahead-c", panel=panel) for panel in ("first", None))
    assert (narrow.choice.strategy, narrow.choice.plan, narrow.choice.reading) == ("lookahead-c", "first", "first")
    assert set(narrow.panel["reading"]) == {"first"} and len(narrow.panel) == 2
    assert narrow.panel["gain"].min() > whole.panel["gain"].min() and whole.choice.strategy == "explore-c"


@pytest.mark.parametrize("max_loss", [0.15, 1])
def test_search_comes_close_to_exhaustive_evaluation(small, max_loss):
    study, scenario = get_study(small), Scenario(strategy="xquad", trials=4)
    criteria = Criteria(max_loss, panel=("first", "whole", "measured"))
    assessments = [assess_setting(study, setting, criteria) for setting in list_settings(scenario)]
    best_gain = max(assessment.panel["gain"].min() for assessment in assessments if assessment.is_within_budget)
    users = tuple(build_panel(study, scenario, criteria.panel))
    search = Search(study, scenario, criteria.get_baseline(scenario), users, max_loss)
    assert 0.95 * best_gain <= search.find_finalist(scenario.policy.strategy, 0).worst_gain <= best_gain


def test_a_larger_budget_gives_a_larger_gain(sample):
    gains = [pick(sample, loss, "xquad", trials=1).panel["gain"].min() for loss in (0, 0.03, 0.05, 0.1, 0.2, 1)]
    assert gains[0] == 0 and all(smaller < larger for smaller, larger in pairwise(gains))


@pytest.mark.usefixtures("few_weights")
def test_budget_limits_ndcg_where_recall_is_unchanged():
    def reverse_list(scores, history, k, weight):
        return scores.index[:k][::-1]

    categories = {i: "x" if i < 5 else f"c{i}|d{i}" for i in SCORES}
    data = load_scores(SCORES, categories, users=40, heldout=create_heldout(range(3)))
    one_step = {"panel": "first,scores", "scale": 1.5, "shape": 10, "trials": 2}
    assert pick(data, 0.05, [reverse_list], **one_step).verdict == "keep"
    result = pick(data, 0.9, [reverse_list], **one_step)
    assert result.verdict == "winner" and result.panel["recall_change"].min() >= 0 > result.panel["ndcg_change"].max()


@pytest.mark.usefixtures("few_weights")
def test_budget_limits_steps_where_accuracy_rises():
    """The items that users liked have the lowest scores, and so bore the simulated user."""

    def show_liked(scores, history, k, weight):
        return [str(20 + len(history))]

    item_scores = {i: 1.0 if i < 20 else 0.7 for i in range(40)} | dict.fromkeys(range(40, 120), 0.0)
    categories = {i: "x" if i < 20 else f"c{i}" for i in item_scores}
    data = load_scores(item_scores, categories, users=40, heldout=create_heldout([0, 1, *range(20, 40)]))
    settings = {"panel": "first,scores", "k": 1, "trials": 2}
    result = pick(data, 0.9, [show_liked], **settings)
    assert result.panel["ndcg_change"].item() > 0 and result.panel["steps_change"].item() < -0.3
    assert pick(data, 0.2, [show_liked], **settings).verdict == "keep"


def test_keeps_relevance_where_all_items_are_alike():
    data = load_scores(SCORES, dict.fromkeys(SCORES, "x"), users=40, heldout=create_heldout(range(5)))
    result = pick(data, 0.5, diversity="distance", trials=2)
    assert (result.verdict, result.choice.strategy) == ("keep", "relevance")
    assert describe_verdict(result)[0] == "Keep relevance-only"


def test_keeps_relevance_where_all_diversity_costs_too_much():
    """Only category x is liked, and a list of two gives up half its Recall for any other."""
    categories = {i: "x" if i < 25 else f"c{i}" for i in SCORES}
    data = load_scores(SCORES, categories, users=40, heldout=create_heldout(range(25)))
    assert pick(data, 0, k=2, trials=10, panel="scores").verdict == "keep"
    assert pick(data, 0.6, k=2, trials=10, panel="scores").verdict != "keep"


def test_strategies_that_make_the_same_lists_tie():
    """With lists of two, MMR and MSD are the same rule."""
    data = load_scores(SCORES, {i: f"c{i // 6}" for i in SCORES}, users=40, heldout=create_heldout(range(24)))
    result = pick(data, 0.05, "mmr,msd", "whole", k=2, trials=10)
    assert result.verdict == "tie" and {result.choice.strategy, result.tied[0].strategy} == {"mmr", "msd"}
    assert describe_verdict(result)[0] == "No clear winner"


def test_a_tie_offers_the_finalist_with_the_largest_worst_gain(small):
    result = pick(small, 0.2, "mmr,xquad,explore-c", trials=2)
    worst_gains = result.finalists_panel.groupby("setting")["gain"].min()
    assert result.verdict == "tie" and result.choice.label == worst_gains.idxmax()


def test_without_heldout_data_the_budget_limits_relevance_and_steps(reference):
    result = pick(reference, strategies="xquad", trials=10)
    assert result.panel["interest"].tolist() == ["scores"] * 3 and result.verdict == "winner"
    assert result.panel[["relevance_change_low", "steps_change_low"]].min(axis=None) >= -0.05


def test_pick_changes_no_hidden_setting_and_ignores_the_searched_ones(small):
    settings = {"shape": 0.5, "mean_steps": 3, "panel": "first,position", "strategies": "xquad", "max_recall_loss": 0.3}
    result = pick(small, **settings)
    assert (result.choice.strategy, result.choice.trials, result.choice.plan) == ("xquad", None, None)
    pd.testing.assert_frame_equal(result.summary, simulate(small, **result.choice.to_dict()).loc[result.summary.index])
    assert pick(small, strategy="lookahead-c", plan="whole", weight=0.1, alpha=4, **settings).choice == result.choice


def test_more_trials_are_recommended_where_many_sessions_are_empty(small):
    study, impatient = get_study(small), Scenario(scale=np.log(4 / 3) ** -2, shape=0.5)  # Three in four take an item.
    assert recommend_trial_count(study, Scenario()) is None
    assert recommend_trial_count(study, impatient) == round(2 * 2000 / 120)
    assert recommend_trial_count(study, impatient.replace(trials=40)) is None


@pytest.mark.parametrize(
    "arguments",
    [{"max_recall_loss": 5}, {"strategies": "dgrec"}, {"users": 3}, {"panel": "skim"}, {"against": {"seed": 1}}],
)
def test_invalid_arguments_are_refused(small, arguments):
    with pytest.raises(InputError):
        pick(small, **arguments)


@pytest.mark.parametrize(
    ("kind", "expected_caveat", "is_refused"),
    [("model", None, False), ("popular", "no better than popularity", False), ("random", "chance", True),
     ("ten", "too short to rerank", True)],
)  # fmt: skip
def test_weak_scores_get_a_caveat_or_a_refusal(small, kind, expected_caveat, is_refused):
    train, heldout = (
        part.assign(user=small.users[part["user"]], item=small.items[part["item"]]).drop(columns="liked")
        for part in split_interactions(small, "random", 0)
    )
    rows = pd.concat({user: scores(small, user) for user in small.users}, names=["user", "item"]).reset_index()
    popularity = rows["item"].map(train["item"].value_counts()).fillna(0)
    rows["score"] = {"popular": popularity, "random": np.random.default_rng(0).random(len(rows))}.get(
        kind, rows["score"]
    )
    rows = rows.sort_values("score", ascending=False).groupby("user").head(10 if kind == "ten" else 300)
    data = load(train, items=synthetic.generate_tables(120, 300)["items"], scores=rows, heldout=heldout)
    caveats = collect_caveats(get_study(data), Scenario())
    assert expected_caveat in caveats[0] if expected_caveat else caveats == []
    if is_refused:
        with pytest.raises(InputError, match=f"no pick.*{expected_caveat}"):
            pick(data)


def test_caveat_does_not_deny_a_lead_over_popularity_that_it_shows():
    (caveat,) = collect_caveats(get_study(load("synthetic:50")), Scenario())
    assert "do not clearly rank better than popularity (top-of-list Recall 0.219, against 0.124" in caveat
