import numpy as np
import pandas as pd
import pytest
from scipy import stats

from explore_core import InputError, Scenario, compare, fit_patience, lists, load, progress, sessions, simulate, sweep
from explore_core.analysis.compare import _find_clear_best
from explore_core.analysis.formulas import compute_copula
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.replay import compute_copula_points, replay_session
from explore_core.analysis.sessions import compute_growth, compute_step_distribution
from explore_core.analysis.study import get_study
from explore_core.config.strategies import STRATEGIES
from explore_core.data.files import wrap_bytes
from explore_core.reporting import comparison, wording


def test_intervals_are_paired_with_the_user_as_the_unit(small):
    treatment, control = (
        sessions(small, strategy=s).groupby("user").mean(numeric_only=True) for s in ("mmr", "relevance")
    )
    table = simulate(small, strategy="mmr")
    for metric in ("recall", "div_c", "steps"):
        a, b = treatment[metric].dropna(), control[metric].dropna()
        assert table.loc[metric, ["low", "high"]].tolist() == pytest.approx(
            stats.ttest_1samp(a, 0).confidence_interval()
        )
        paired = table.loc[metric, ["difference_low", "difference_high"]].tolist()
        assert paired == pytest.approx(stats.ttest_rel(a, b).confidence_interval())


@pytest.mark.parametrize("settings", [{}, {"mean_steps": 60, "shape": 0.5}, {"diversity": "distance"}])
def test_growth_and_step_distribution_match_sessions(small, settings):
    scenario, table = Scenario(**settings), sessions(small, **settings)
    curve = compute_growth(get_study(small), scenario)
    assert curve.iloc[-1][["mean", "low", "high"]].tolist() == pytest.approx(
        simulate(small, **settings).loc[scenario.measure.key][:3].tolist()
    )
    assert curve["mean"][0] == 0 and curve["mean"].is_monotonic_increasing
    assert curve["going"].tolist() == pytest.approx([(table["steps"] >= step).mean() for step in curve["step"]])
    bars = compute_step_distribution(get_study(small), scenario, scenario.baseline.policy)
    for bar in bars.itertuples():
        within = table["steps"].between(bar.steps, bar.steps_to)
        assert (bar.weary, bar.bored) == pytest.approx(
            [(within & (table["reason"] == r)).mean() for r in ("weary", "bored")]
        )
    assert bars[["baseline", "weibull"]].sum().tolist() == pytest.approx([1, 1])


def test_sweep_covers_untrained_strategies_without_wide_gaps(sample):
    points = sweep(sample, trials=1)
    assert set(points["strategy"]) == set(STRATEGIES) - {"dgrec"}
    baseline_recall = simulate(sample, strategy="relevance", trials=1)["mean"]["recall"]
    for name, curve in points.dropna(subset="weight").groupby("strategy"):
        gaps = (curve["recall"] / baseline_recall).clip(lower=0.75).diff().abs()
        assert (gaps[curve["weight"].diff() > 0.011] < 0.07).all(), name
    mmr_point = points[(points["strategy"] == "mmr") & (points["weight"] == 0.8)].iloc[0]
    assert mmr_point["div_c"] == simulate(sample, strategy="mmr", weight=0.8, trials=1)["mean"]["div_c"]


@pytest.mark.parametrize("strategy", ["explore-c", "explore-d", "explore-f"])
def test_every_alpha_shares_the_cached_result_of_weight_zero(strategy):
    """Each data set has a cache of its own, so the results are equal only if α has no effect."""
    low, high = ({"strategy": strategy, "alpha": alpha, "weight": 0, "trials": 1} for alpha in (0.01, 20))
    assert Scenario(**low).canonical == Scenario(**high).canonical
    assert Scenario(**low | {"weight": 0.01}).canonical != Scenario(**high | {"weight": 0.01}).canonical
    data = load("synthetic:120")
    expected = simulate(load("synthetic:120"), **low)["mean"][["recall", "div_c", "div_d"]]
    start = sweep(data, strategy, alpha=20, trials=1).iloc[0]
    assert (start["weight"], start["alpha"]) == (0, 20) and start[expected.index].tolist() == expected.tolist()


def test_cancelled_sweep_leaves_caches_consistent(small):
    calls, settings = [], {"k": 9, "trials": 1}

    def cancel_at_ninth_report(fraction, text):
        calls.append(fraction)
        if len(calls) == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.use_listener(cancel_at_ninth_report):
        sweep(small, **settings)
    assert len(calls) == 9
    pd.testing.assert_frame_equal(sweep(small, **settings), sweep(load("synthetic:120"), **settings), check_exact=True)


def test_best_is_marked_only_for_significant_lead(small):
    rows = compare(small, "relevance,random,explore-c,msd", trials=4)
    assert set(rows["mean_steps"]) == {5, 10, 20} and set(rows["table"]) == set(comparison.TABLE_TITLES)
    first = rows[(rows["table"] == "strategies") & (rows["mean_steps"] == 5)].set_index("strategy")
    assert first.index[first["div_c_best"]].tolist() == ["explore-c"]
    noise = np.random.default_rng(0).normal(size=(2, 200))
    for lead, best in ((0.05, None), (0.5, 1)):
        assert (
            _find_clear_best([{"m": noise[0] - noise[0].mean()}, {"m": noise[1] - noise[1].mean() + lead}], "m") == best
        )
    text = comparison.format_latex(rows, "my_data & 5%")
    assert text.isascii() and text.count(r"\begin{tabular}") == 3 and r"\textbf{" in text
    assert r"my\_data \& 5\%" in text


@pytest.mark.parametrize("strategy", ["explore-d", "explore-c"])
@pytest.mark.parametrize("floor", [0, 0.3])
def test_listed_candidates_have_highest_copula_values(small, strategy, floor):
    scenario = Scenario(strategy=strategy, alpha=2, weight=0.6, floor=floor, mean_steps=10)
    session = replay_session(get_study(small), scenario, 3)
    assert len(session.steps) > 2
    for step in range(3):
        points = compute_copula_points(get_study(small), scenario, session, step)
        z = compute_copula(points["relevance"].to_numpy(float), points["gain"].to_numpy(float), 2, 0.6, floor)
        assert points["listed"].sum() == 10 and z[points["listed"]].min() >= z[~points["listed"]].max() - 1e-6


def test_catalogue_metrics_match_lists(small):
    shown = lists(small, strategy="mmr", trials=3)["item"].value_counts().reindex(small.items, fill_value=0).to_numpy()
    gini = np.abs(shown[:, None] - shown).mean() / (2 * shown.mean())
    actual = simulate(small, strategy="mmr", trials=3)["mean"]
    assert actual[["catalogue", "gini"]].tolist() == pytest.approx([np.mean(shown > 0), gini])
    assert [METRICS["gini"].of_exposure(np.array(x)) for x in ([3, 3, 3], [0, 0, 0, 8])] == [0, 0.75]


def test_summary_claims_only_significant_changes():
    columns = ["baseline", "difference", "difference_low", "difference_high"]
    summary = pd.DataFrame([[0.5, 0.1, 0.05, 0.15], [0.2, -0.01, -0.03, 0.01]], ["div_c", "recall"], columns)
    assert wording.describe_summary(summary, Scenario(), "A", "DUM") == (
        "Compared with A, DUM raises category coverage by 20.0% (95% interval: 10.0% to 30.0%) and makes no clear "
        "difference to Recall (95% interval: −15.0% to +5.0%), for this kind of simulated user."
    )


@pytest.mark.parametrize(("scale", "shape"), [(6.2, 2), (3, 0.6), (40, 1.3)])
@pytest.mark.parametrize("min_length", [0, 1])
def test_weibull_fit_recovers_known_parameters(scale, shape, min_length):
    lengths = (scale * np.random.default_rng(0).weibull(shape, 40_000)).astype(int)
    fit = fit_patience(lengths[lengths >= min_length])
    assert (fit.scale, fit.shape) == pytest.approx((scale, shape), rel=0.04)
    assert fit.histogram["fitted"].tolist() == pytest.approx(fit.histogram["observed"].tolist(), abs=0.01)


@pytest.mark.parametrize("text", [
    "1\n2\n2\n3\n5\n", "My export\n\nSession Length\n1\n2\n\n2\n3\n5\n", "session;steps\na;1\nb;2\nc;2,0\nd;3\ne;5\n",
    "length,sessions\n1,1\n2,2\n3,1\n5,1\n9,0\n", ",length\n0,1\n1,2\n2,2\n3,3\n4,5\n", "Gelesen\n1\n2\n2\n3\n5\n",
    "session,length\na,1\nb,2\nc,2\nd,3\ne,5\nTotal,13\n,\n",
])  # fmt: skip
def test_session_length_file_variants_give_same_fit(text):
    fit, expected = fit_patience(wrap_bytes("l.csv", text.encode())), fit_patience([1, 2, 2, 3, 5])
    assert (fit.scale, fit.shape, fit.sessions) == (expected.scale, expected.shape, 5)


@pytest.mark.parametrize("lengths", [[3, 3, 3], [1, 2, -3], [1.5, 2, 3], ["a", "b"], [], [1e6, 2e6, 3e6]])
def test_invalid_lengths_raise_input_error(lengths):
    with pytest.raises(InputError):
        fit_patience(lengths)
