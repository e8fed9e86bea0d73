import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import explore_core as ex
from explore_core.analysis.impact import Impact, compute_arm_sizes, compute_impact, compute_users_per_arm
from explore_core.analysis.study import get_study
from explore_core.reporting import report_text, wording

SETTING = {"strategy": "explore-c", "trials": 4}


def count_exposure(data, **settings):
    return ex.lists(data, **SETTING | settings)["item"].value_counts().reindex(data.items, fill_value=0)


def test_catalogue_and_item_tables_match_lists(small):
    actual = ex.impact(small, against="mmr", **SETTING)
    sides = {"before": count_exposure(small, strategy="mmr", weight=0.8), "after": count_exposure(small)}
    for side, counts in sides.items():
        gini = np.abs(np.subtract.outer(*[counts.to_numpy()] * 2)).mean() / (2 * counts.mean())
        expected = [(counts > 0).mean(), gini, counts.nlargest(10).sum() / counts.sum()]
        assert actual.catalogue.loc[["catalogue", "gini", "top_share"], side].tolist() == pytest.approx(expected)
        assert getattr(actual, f"shown_{side}") == (counts > 0).sum()
    share_change = sides["after"] / sides["after"].sum() - sides["before"] / sides["before"].sum()
    assert actual.items["change"].tolist() == pytest.approx(
        [*share_change.nlargest(10), *share_change.nsmallest(10)[::-1]]
    )
    assert actual.items["change"].tolist() == pytest.approx(share_change[actual.items["item"]].tolist())


def test_group_intervals_match_paired_t_test(sample):
    study = get_study(sample)
    groups = ex.impact(sample).groups.set_index("group")
    train = study.get_experiment(study.create_scenario()).train
    count = train.groupby("user").size()
    taste = train.groupby("item")["user"].transform("size").groupby(train["user"]).mean()
    after, before = (
        ex.sessions(sample, **side).groupby("user", sort=False)[["div_c", "recall"]].mean().reset_index(drop=True)
        for side in ({}, {"strategy": "relevance"})
    )
    members = {"Light users": count <= count.quantile(1 / 3), "Mainstream taste": taste > taste.median()}
    for name, is_member in members.items():
        assert groups.at[name, "users"] == is_member.sum()
        for column, metric in {"gain": "div_c", "accuracy_change": "recall"}.items():
            treatment, control = (side.loc[is_member, metric].dropna() for side in (after, before))
            interval = np.array(stats.ttest_rel(treatment, control).confidence_interval()) / control.mean()
            assert groups.loc[name, [f"{column}_low", f"{column}_high"]].tolist() == pytest.approx(interval)
    assert groups["users"][:3].sum() == groups["users"][3:].sum() == 671


def test_groups_and_popularity_require_interactions(reference):
    study = get_study(reference)
    scenario = study.create_scenario(trials=2)
    actual = compute_impact(study, scenario, scenario.baseline.policy)
    assert actual.groups.empty and "popularity" not in actual.catalogue.index and actual.accuracy == "relevance"


@pytest.mark.parametrize("metric", ["div_c", "recall"])
def test_arm_size_gives_80_percent_power(sample, metric):
    """Each arm draws its own users, with one session each, and a t-test judges them."""
    study, rng = get_study(sample), np.random.default_rng(0)
    scenario = study.create_scenario()
    size = compute_arm_sizes(study, scenario, scenario.baseline.policy, [scenario.user]).at[0, metric]
    sessions = [ex.sessions(sample, **side)[metric].dropna() for side in ({}, {"strategy": "relevance"})]

    def estimate_power(users):
        return np.mean(stats.ttest_ind(*(rng.choice(arm, (2000, users)) for arm in sessions), axis=1).pvalue < 0.05)

    assert estimate_power(size) == pytest.approx(0.8, abs=0.04) and estimate_power(size // 2) < 0.6


def test_arm_size_is_infinite_for_insignificant_difference():
    before, after = np.random.default_rng(0).normal(size=(2, 500, 3))
    assert compute_users_per_arm(before, after) == math.inf
    assert compute_users_per_arm(before, after + 0.5) == pytest.approx(63, rel=0.2)  # Cohen's table, for d = 0.5
    text = wording.describe_test_size(pd.DataFrame({"div_c": [123, 4501], "recall": [math.inf] * 2}))
    assert "130 to 4,600 users per arm" in text and "Recall cannot be told from zero" in text
    assert "130 or more users" in wording.describe_test_size(pd.DataFrame({"div_c": [123, math.inf]}))


@pytest.mark.parametrize(
    ("gains", "shown", "top_share", "title"),
    [
        ([0.1, 0.2], 950, 0.08, "More variety, and what it costs"),
        ([0.1, 0.2], 950, 0.0872, "More variety, and what it costs"),
        ([0.1, 0.2], 891, 0.11, "More variety per user, from fewer items overall"),
        ([0.1, 0.2], 950, 0.11, "More variety per user, but more uneven exposure"),
        ([0.0, 0.2], 950, 0.08, "More variety for some kinds of user"),
        ([0.0, 0.0], 950, 0.08, "No clear gain in variety"),
        ([-0.1, -0.2], 950, 0.08, "Less variety per user"),
    ],
)
def test_title_matches_gains_and_catalogue(gains, shown, top_share, title):
    panel = pd.DataFrame({"gain_low": np.subtract(gains, 0.01), "gain_high": np.add(gains, 0.01)})
    catalogue = pd.DataFrame({"before": [0.9, 0.087], "after": [0.9, top_share]}, index=["gini", "top_share"])
    assert report_text.choose_title(panel, Impact(catalogue, 923, shown, None, None, "div_c", "recall")) == title
