"""What holds for every strategy."""

import dataclasses
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explore_core import Reranker, Scenario, lists, load, parallel, replay, sessions, simulate
from explore_core.analysis import simulation
from explore_core.analysis.outcomes import compute_details, compute_outcome
from explore_core.analysis.replay import collect_all_lists
from explore_core.analysis.study import Study, get_study
from explore_core.config.strategies import STRATEGIES
from explore_core.data import synthetic
from explore_core.engine import features
from explore_core.engine import simulation as session_loop
from explore_core.models.split import split_interactions
from tests.helpers import create_random_catalogue

pytestmark = pytest.mark.usefixtures("short_training")
WEIGHTED = [name for name, strategy in STRATEGIES.items() if strategy.has_weight]
VARIANTS = [{"strategy": name} for name in STRATEGIES if name != "dgrec"]
VARIANTS += [{"strategy": f"lookahead-{aim}", "plan": plan} for aim in "cd" for plan in ("position", "first")]


@pytest.fixture(scope="module")
def tiny():
    return load("synthetic:40")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_lists_hold_k_distinct_unconsumed_items(small, strategy):
    for user in small.users[:6]:
        consumed = set()
        for _, shown in replay(small, user, strategy=strategy, k=7, mean_steps=10).groupby("step"):
            assert shown["item"].nunique() == len(shown) == 7
            assert not consumed & set(shown["item"])
            consumed |= set(shown["item"][shown["consumed"]])


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 4), st.sets(st.sampled_from("wxyz")), st.booleans()), min_size=1, max_size=12
    ),
    k=st.integers(1, 14),
    weight=st.sampled_from([0, 0.01, 0.5, 0.999999999]),
    alpha=st.sampled_from([1e-6, 1, 100]),
)
def test_no_list_is_short_while_candidates_remain(variant, rows, k, weight, alpha):
    history = [item for item, row in enumerate(rows) if row[2]]
    reranker = Reranker({item: row[1] for item, row in enumerate(rows)}, weight=weight, alpha=alpha, **variant)
    shown = reranker.rerank({item: row[0] for item, row in enumerate(rows)}, history, k)
    assert len(set(shown) - set(history)) == len(shown) == min(k, len(rows) - len(history))


@pytest.mark.parametrize("strategy", WEIGHTED)
@pytest.mark.parametrize("floor", [None, 0])
def test_weight_one_equals_relevance_only(small, strategy, floor):
    assert Scenario(strategy=strategy, weight=1).canonical.strategy == strategy, "the baseline's cache must not answer"
    actual = sessions(small, strategy=strategy, weight=1, floor=floor, trials=3)
    pd.testing.assert_frame_equal(actual, sessions(small, strategy="relevance", trials=3))


@pytest.mark.parametrize("strategy", ["explore-c", "explore-d"])
def test_floor_makes_explore_converge_to_relevance_only(sample, strategy):
    def compute_recall_share(**settings):
        recall = simulate(sample, strategy=strategy, weight=0.99, **settings).loc["recall"]
        return recall["mean"] / recall["baseline"]

    assert compute_recall_share(floor=0) < 0.98 and compute_recall_share() >= 0.99


@pytest.mark.parametrize("strategy", sorted(set(STRATEGIES) - {"dgrec"}))
def test_strategy_reads_only_its_declared_settings(strategy):
    """The caches rely on the traits. A Reranker has no such cache."""
    traits, (_, _, items) = STRATEGIES[strategy], create_random_catalogue(0, items=80, categories=12)
    changes = {"weight": 0.7, "alpha": 9, "floor": 0.6, "plan": "first", "max_per_category": 1}
    changes |= {"scale": 50, "pickiness": 4, "diversity": "distance"}
    declared = set(traits.params)
    declared |= {"scale", "pickiness"} if traits.uses_plan else set()
    declared |= {"diversity"} if traits.aim == "chosen" else set()
    scores = np.random.default_rng(0).random((40, 80))

    def make_lists(**settings):
        reranker = Reranker(items, **{"strategy": strategy, "weight": 0.4} | settings)
        return reranker.rerank_batch([range(80)] * 40, scores, [[0, 5]] * 40).tolist()

    assert {name for name, value in changes.items() if make_lists(**{name: value}) != make_lists()} == declared


@pytest.mark.parametrize("strategy", ["explore-d", "lookahead-c", "random", "dpp"])
@pytest.mark.parametrize("table_size", [4096, 0])
def test_reused_lists_equal_a_fresh_simulation(tiny, strategy, table_size, monkeypatch):
    monkeypatch.setattr(features, "MAX_TABLE_SIZE", table_size)
    data = dataclasses.replace(tiny)
    for weibull_settings in ({"scale": 4}, {"scale": 9}, {"scale": 3}, {"scale": 7, "shape": 0.6}):
        studies = (get_study(data), Study(data))
        used, fresh = (
            compute_outcome(s, s.create_scenario(strategy=strategy, reading="first", trials=5, **weibull_settings))
            for s in studies
        )
        np.testing.assert_equal(used, fresh)
    used, fresh = (
        compute_details(s, s.create_scenario(strategy=strategy, reading="first", trials=5))
        for s in (get_study(data), Study(data))
    )
    np.testing.assert_equal(used.exposure, fresh.exposure)


@pytest.mark.parametrize("strategy", [name for name, strategy in STRATEGIES.items() if strategy.is_greedy])
@pytest.mark.parametrize("weight", [0.1, 0.7])
def test_reused_prefix_changes_no_list(tiny, strategy, weight, monkeypatch):
    def collect_lists():
        study = Study(tiny)
        return collect_all_lists(study, study.create_scenario(strategy=strategy, weight=weight, trials=3))

    actual = collect_lists()
    monkeypatch.setattr(simulation, "Feed", lambda **fields: session_loop.Feed(**fields)._replace(keeps_prefix=False))
    pd.testing.assert_frame_equal(actual, collect_lists())


def test_weibull_change_makes_only_new_lists(tiny):
    asked, study = [], Study(tiny)
    scenario = study.create_scenario(
        strategy=lambda scores, history, k, weight: asked.append(1) or scores.index[:k], trials=2
    )
    for scale in (5, 8, 6):
        compute_outcome(study, scenario.replace(scale=scale))
    assert len(asked) == len(collect_all_lists(study, scenario.baseline.replace(scale=8))) / 10


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_results_are_independent_of_threads_batches_and_tables(tiny, strategy, monkeypatch):
    results = []
    for count, table_size, batch, work in ((1, 4096, 1024, 3e7), (2, 4096, 7, 1), (3, 0, 64, 1e6)):
        monkeypatch.setattr(simulation, "MAX_BATCH_SESSIONS", batch)
        monkeypatch.setattr(session_loop, "WORK_PER_CALL", work)
        monkeypatch.setattr(parallel, "THREAD_COUNT", count)
        monkeypatch.setattr(features, "MAX_TABLE_SIZE", table_size)
        data = dataclasses.replace(tiny, private=True)  # This has no caches, and DGRec is trained anew.
        results.append(sessions(data, strategy=strategy, trials=5))
    for other in results[1:]:
        pd.testing.assert_frame_equal(results[0], other, check_exact=True)


@pytest.fixture(scope="module")
def heldout_variants():
    tables = synthetic.generate_tables(40, 300)
    rows = tables["interactions"].sample(frac=1, random_state=0)
    return [
        load(rows[600:], items=tables["items"], heldout=part) for part in (rows[:300], rows[300:600].assign(rating=5))
    ]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_held_out_data_changes_no_list(heldout_variants, strategy):
    for model, described_by in (("svd", "categories"), ("mf", "interactions")):
        settings = {"strategy": strategy, "model": model, "features": described_by, "trials": 1}
        pd.testing.assert_frame_equal(*(lists(data, **settings) for data in heldout_variants))
        first, second = (pd.concat(replay(data, user, **settings) for user in range(8)) for data in heldout_variants)
        pd.testing.assert_frame_equal(first.drop(columns="liked"), second.drop(columns="liked"))


@pytest.mark.parametrize("strategy", sorted(set(STRATEGIES) - {"dgrec"}))
def test_heldout_data_changes_only_measured_preferences(heldout_variants, strategy):
    served, all_preferences, shared = {}, [], 0
    for data in heldout_variants:
        study = get_study(data)
        all_preferences.append(study.get_preferences(study.create_scenario(interest="measured")))
        table = lists(data, strategy=strategy, interest="measured", reading="position", trials=3)
        for (user, trial, step), rows in groupby(table.itertuples(), lambda row: (row.user, row.trial, row.step)):
            shown = {row.item: row.consumed for row in rows}
            if step == 1:
                history = ()
            shared += bool(history) and (user, trial, history) in served
            assert served.setdefault((user, trial, history), list(shown)) == list(shown)
            history += tuple(item for item, is_consumed in shown.items() if is_consumed)
    assert shared > 10 and not np.allclose(*all_preferences)


def test_ratings_held_out_by_the_split_change_no_list(small):
    rows = small.interactions.copy()
    held = split_interactions(small, "random", 0)[1].index
    rows.loc[held, "rating"], rows.loc[held, "liked"] = 6 - rows["rating"][held], ~rows["liked"][held]
    first, second = (
        sessions(d, features="interactions") for d in (small, dataclasses.replace(small, interactions=rows))
    )
    assert first["div_d"].equals(second["div_d"]) and first["relevance"].equals(second["relevance"])
    assert not np.allclose(first["recall"].mean(), second["recall"].mean())


def test_random_draws_are_independent_of_other_users_and_trial_count(small):
    everyone, some = (
        sessions(small, strategy="random", trials=4),
        sessions(small, strategy="random", trials=2, users=30),
    )
    pd.testing.assert_frame_equal(some, some[["user", "trial"]].merge(everyone))


def test_random_is_uniform():
    reranker = Reranker(dict.fromkeys(range(20), "x"), strategy="random")
    picks = [reranker.rerank({i: i + call / 1e4 for i in range(20)}, [3], 5) for call in range(1900)]
    counts = np.bincount(np.ravel(picks))
    assert counts[3] == 0 and np.abs(np.delete(counts, 3) - 500).max() < 70
