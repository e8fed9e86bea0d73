"""The statistics of an impression log, against hand-worked cases, SciPy and an independent simulated user."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from explore_core import InputError
from explore_core.analysis.estimates import Estimate
from explore_core.analysis.impressions.ab_test import compare_means
from explore_core.analysis.impressions.forecast import check_forecast, check_metric, get_forecast_ranges
from explore_core.analysis.impressions.log_analysis import analyze_log
from explore_core.data.loading import load_impressions
from tests.impression_user import TrueUser, simulate_generic_log

ITEMS = pd.DataFrame({"item": list("abcdef"), "categories": ["x", "x|y", "y", "z", "z", "x"]})


def parse_lists(*lists):
    """Build rows from (user, session, arm, items), where a capital is a click and a dot a missing position."""
    rows = [
        (user, session, arm, index, position, item.lower(), int(item.isupper()))
        for index, (user, session, arm, items) in enumerate(lists)
        for position, item in enumerate(items, 1)
        if item != "."
    ]
    return pd.DataFrame(rows, columns=["user", "session", "arm", "list", "position", "item", "clicked"])


def analyze_rows(rows, items=ITEMS, control_arm=None):
    return analyze_log(load_impressions(rows, items), control_arm)


def test_hand_worked_log():
    rows = parse_lists(
        ("u", 1, "", "ABc"), ("u", 1, "", "cDe"), ("u", 1, "", "cef"), ("u", 2, "", "abc"), ("v", 1, "", "Cde")
    )
    result = analyze_rows(rows.drop(columns="arm"))
    assert (result.user_count, result.session_count, result.list_count, result.list_length) == (2, 3, 5, 3)
    assert result.metrics["mean"].to_dict() == {"steps": (3 / 2 + 1) / 2, "category_count": (3 / 2 + 1) / 2}
    assert result.repeat_rate == 3 / 6 and result.feed is None
    assert result.click_share.tolist() == [0.5, 0.5, 0]
    assert result.arms == () and result.production is result


def test_click_decay_conditions_on_listed_positions():
    # Position 1 gets four clicks for each one at position 4, so 4 ** a = 4. A single item carries no information.
    lists = [*["A..b"] * 4, "a..B", *["..C"] * 5]
    result = analyze_rows(parse_lists(*((f"u{index}", 1, "a", items) for index, items in enumerate(lists))))
    assert (result.click_decay, result.position_bias) == pytest.approx((1, 0.75))


@pytest.mark.parametrize("items", ["Abc", "abC", "A"])
def test_infinite_click_decay_is_none(items):
    result = analyze_rows(parse_lists(("u", 1, "a", items), ("v", 1, "a", items)))
    assert result.click_decay is result.position_bias is result.patience is result.repeat_rate is None


@pytest.mark.parametrize("seed", range(6))
def test_estimates_equal_a_naive_implementation(seed):
    rng = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product(map(range, (3, 2, 4, 4)), names=["user", "session", "list", "position"])
    rows = rows.to_frame(index=False).assign(item=rng.choice(list("abcdef"), 96), clicked=rng.random(96) < 0.4)
    rows = rows[(rng.random(96) < 0.8) | (rows.index == 0)]
    result = analyze_rows(pd.concat([rows, rows[::3]]).sample(frac=1, random_state=0))

    repeated = later = 0
    category_counts, categories = {}, dict(zip(ITEMS["item"], ITEMS["categories"].str.split("|"), strict=True))
    for (user, _), session in rows.groupby(["user", "session"]):
        clicked = {name for item in session["item"][session["clicked"]] for name in categories[item]}
        category_counts.setdefault(user, []).append(len(clicked))
        for index, listed in list(session.groupby("list"))[1:]:
            repeated += listed["item"].isin(session["item"][session["list"] < index]).sum()
            later += len(listed)
    assert result.repeat_rate == pytest.approx(repeated / later)
    expected_count = np.mean([np.mean(counts) for counts in category_counts.values()])
    assert result.metrics.at["category_count", "mean"] == pytest.approx(expected_count)

    list_index, position = rows.groupby(["user", "session", "list"]).ngroup(), rows["position"].to_numpy() + 1.0

    def compute_loss(decay):
        return -np.log(position**-decay / np.bincount(list_index, position**-decay)[list_index])[rows["clicked"]].sum()

    assert result.click_decay == pytest.approx(optimize.minimize_scalar(compute_loss).x, abs=1e-5)


@pytest.mark.parametrize("feed", ["repeat", "no-repeat"])
def test_feed_is_recovered(feed):
    assert analyze_rows(simulate_generic_log(TrueUser(feed=feed), 50, 2, seed=0), None).feed == feed


def test_log_without_item_ids_has_no_repeat_rate():
    rows = parse_lists(("u", 1, "a", "Ab"), ("u", 1, "a", "aB")).rename(columns={"item": "categories"})
    result = analyze_rows(rows, None)
    assert result.repeat_rate is result.feed is None and result.metrics.at["category_count", "mean"] == 2


def test_intervals_are_clustered_by_user():
    """Copies of a user's sessions add no information, so they must not narrow any interval."""
    rows = simulate_generic_log(TrueUser(), 150, 1, seed=1)
    copies = pd.concat([rows.assign(session=copy) for copy in range(4)])
    actual, expected = analyze_rows(copies, None).intervals, analyze_rows(rows, None).intervals
    assert set(actual) == {"click_decay", "position_bias", "repeat_rate", "scale", "shape"}
    assert np.array(list(actual.values())) == pytest.approx(np.array(list(expected.values())), rel=1e-3)


def test_difference_equals_scipy_welch_test():
    rng = np.random.default_rng(0)
    treatment, control = rng.gamma(2, 3, 12), rng.gamma(9, 1, 31)
    difference, change = compare_means(treatment, control)
    expected = stats.ttest_ind(treatment, control, equal_var=False).confidence_interval()
    assert difference[1:] == pytest.approx(tuple(expected))
    assert change.mean == pytest.approx(treatment.mean() / control.mean() - 1)


def test_aa_tests_raise_five_percent_false_alarms_and_intervals_cover_the_change():
    rng = np.random.default_rng(0)
    null = [compare_means(rng.gamma(2, 2, 150), rng.gamma(2, 2, 200)) for _ in range(2000)]
    assert 0.035 < np.mean([difference.sign != 0 for difference, _ in null]) < 0.065
    assert all(difference.sign == change.sign for difference, change in null)
    changes = [compare_means(rng.gamma(2, 3, 150), rng.gamma(2, 2, 200))[1] for _ in range(2000)]
    assert 0.935 < np.mean([change.low < 0.5 < change.high for change in changes]) < 0.965


def test_user_in_two_arms_is_flagged_and_counts_for_neither():
    lists = [("u", 1, "b", "ABc"), ("v", 1, "b", "ABC"), ("w", 1, "Control", "Abc"), ("x", 1, "Control", "aBc")]
    result = analyze_rows(parse_lists(*lists, ("both", 1, "b", "abc"), ("both", 2, "Control", "ABC")))
    assert result.multi_arm_users == ("both",) and result.user_count == 5
    assert [(arm.arm, arm.user_count) for arm in result.arms] == [("Control", 2), ("b", 2)]
    assert result.arms[1].metrics.loc["steps", ["mean", "baseline", "difference", "change"]].tolist() == [
        2.5, 1, 1.5, 1.5,
    ]  # fmt: skip


@pytest.mark.parametrize(("sizes", "is_flagged"), [((57, 81), False), ((60, 120), True), ((5,), False)])
def test_sample_ratio_mismatch(sizes, is_flagged):
    lists = [(f"{arm}-{user}", 1, f"arm{arm}", "Ab") for arm, size in enumerate(sizes) for user in range(size)]
    assert analyze_rows(parse_lists(*lists)).has_sample_ratio_mismatch == is_flagged


def test_invalid_arms_are_refused():
    rows = parse_lists(("u", 1, "a", "Ab"), ("v", 1, "b", "aB"))
    assert analyze_rows(rows, control_arm="b").control_arm == "b"
    with pytest.raises(InputError, match="must be one of a, b; got 'c'"):
        analyze_rows(rows, control_arm="c")
    with pytest.raises(InputError, match="has no arm column"):
        analyze_rows(rows.drop(columns="arm"), control_arm="a")
    with pytest.raises(InputError, match="Every user of arm 'a' is also in another arm"):
        analyze_rows(rows.assign(user="u"))


@pytest.mark.parametrize(
    ("observed", "forecast", "verdict", "required_users"),
    [
        ((0.12, 0.07, 0.17), (0.1, 0.2), "confirmed", None),
        ((0.04, 0.01, 0.07), (0.1, 0.2), "contradicted", None),
        ((0.4, 0.3, 0.5), (0.1, 0.2), "contradicted", None),
        ((0.125, -0.125, 0.375), (0.125, 0.2), "too-few-users", 1600),
        ((0.0, -0.04, 0.04), (-0.01, 0.01), "confirmed", None),
        ((0.1, 0.0, 0.2), (-0.01, 0.01), "too-few-users", 1600),
        ((0.1, math.nan, math.nan), (0.1, 0.2), "too-few-users", None),
    ],
)
def test_forecast_verdicts(observed, forecast, verdict, required_users):
    check = check_metric(Estimate(*observed), forecast, user_count=100)
    assert (check.verdict, check.required_users) == (verdict, required_users)


def test_unexpected_loss_of_steps_contradicts_a_confirmed_gain():
    lists = [(f"c{user}", 1, "control", "AFa.A" + "F" * (user % 2)) for user in range(40)]
    lists += [(f"t{user}", 1, "new", "A" + "dD"[user % 2]) for user in range(40)]
    panel = pd.DataFrame({"gain_low": [0.4, 0.45], "gain_high": [0.5, 0.6], "steps_change_low": -0.02})
    panel["steps_change_high"] = 0.0
    ranges = get_forecast_ranges(panel, "coverage")
    assert ranges == {"category_count": (0.4, 0.6), "steps": (-0.02, 0.0)}
    (check,) = check_forecast(analyze_rows(parse_lists(*lists)), ranges)
    assert check.metrics["category_count"].verdict == "confirmed"
    assert (check.arm, check.verdict, check.deciding_metric) == ("new", "contradicted", "steps")
    assert get_forecast_ranges(panel, "distance") == {"steps": (-0.02, 0.0)}
