import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from explore_core import InputError, Scenario, load, replay, scores, sessions, simulate
from explore_core.analysis.study import Study, get_study
from explore_core.engine.candidates import create_rules
from explore_core.models import candidates, factors
from explore_core.models import sample as sampling
from explore_core.models.split import split_interactions
from tests.helpers import load_scores

RULES = [create_rules("rank", None, None), create_rules("stretch", None, None), create_rules("rank", (-1, 2), None)]


def test_svd_reaches_its_recall_on_the_bundled_data(sample):
    assert simulate(sample, strategy="relevance")["mean"]["recall_first"] >= 0.19


def test_svd_matches_a_dense_decomposition():
    rng = np.random.default_rng(0)
    weights = rng.choice([0, 0.3, 1], (30, 12))
    user, item = weights.nonzero()
    model = factors.fit_svd(
        pd.DataFrame({"user": user, "item": item, "liked": weights[user, item] == 1}), weights.shape
    )
    by_item = weights.sum(0) ** -0.25
    scaled = weights * weights.sum(1, keepdims=True) ** -0.5 * by_item
    _, values, right = np.linalg.svd(scaled, full_matrices=False)
    assert model.users @ model.items.T == pytest.approx(scaled @ right.T * values**0.5 @ right / by_item, abs=1e-7)


@pytest.mark.parametrize("unit", [1, 25])
def test_mf_predicts_held_out_ratings_on_any_scale(sample, unit):
    train, heldout = (part.assign(rating=part["rating"] * unit) for part in split_interactions(sample, "random", 0))
    model = factors.fit_mf(train, (671, 3496), 10, (0.5 * unit, 5 * unit))
    errors = (model.users[heldout["user"]] * model.items[heldout["item"]]).sum(1) - heldout["rating"]
    assert np.sqrt(np.mean(errors**2)) < 0.88 * unit < heldout["rating"].std()


@given(st.integers(0, 1000), st.integers(1, 12), st.sampled_from(RULES))
def test_candidates_from_a_model_equal_those_from_its_scores(seed, depth, rules):
    rng, rules = np.random.default_rng(seed), rules._replace(depth=depth)
    model = factors.Factors(rng.integers(-2, 3, (5, 2)).astype(float), rng.integers(-2, 3, (9, 2)).astype(float))
    seen = rng.random((5, 9)) < rng.random((5, 1)) * 1.3
    rows = (~seen).sum(axis=1), (~seen).nonzero()[1], (model.users @ model.items.T)[~seen]
    actual = candidates.build_from_factors(model, np.arange(5), sparse.csr_array(seen), rules)
    np.testing.assert_equal(actual, candidates.build_from_rows(*rows, rules, 9))


def test_uneven_rows_are_ranked_in_blocks(monkeypatch):
    monkeypatch.setattr(candidates, "_BLOCK_CELLS", 6)
    counts, scores = np.array([1, 0, 2, 8, 1, 2]), np.random.default_rng(0).random(14)
    actual = candidates.build_from_rows(counts, np.arange(14), scores, RULES[0], 14)
    assert actual.offsets.tolist() == [0, 1, 1, 3, 11, 12, 14]
    assert actual.items.tolist() == np.lexsort([-scores, np.repeat(range(6), counts)]).tolist()


def test_ties_go_to_the_higher_raw_score_and_then_the_earlier_item():
    rows = np.array([4]), np.array([3, 2, 1, 0]), np.array([6.0, 7, 6, 3])
    actual = candidates.build_from_rows(*rows, create_rules("rank", (1, 5), None), 4)
    assert (actual.items.tolist(), actual.relevance.tolist()) == ([2, 1, 3, 0], [1, 1, 1, 0.5])


def test_relevance_by_rank_and_by_stretching():
    rows = np.array([5]), np.arange(5), np.array([9.0, 4, 4, 2, -1])
    assert candidates.build_from_rows(*rows, RULES[0], 5).relevance == pytest.approx(np.array([1, 2, 2, 4, 5]) ** -0.25)
    assert candidates.build_from_rows(*rows, RULES[1], 5).relevance == pytest.approx([1, 0.5, 0.5, 0.3, 0])


def test_any_increasing_transform_of_the_scores_gives_identical_results(reference):
    rows = reference.scores.assign(item=reference.items[reference.scores["item"]])
    items = pd.DataFrame({"item": reference.items, "categories": map(reference.get_categories, range(120))})

    def simulate_transformed(transform, **settings):
        return sessions(load(scores=rows.assign(score=transform(rows["score"])), items=items), trials=3, **settings)

    for transform in (np.exp, np.log, lambda score: score**3 - 1000):
        pd.testing.assert_frame_equal(simulate_transformed(transform), simulate_transformed(abs), check_exact=True)
    assert not simulate_transformed(np.exp, scaling="stretch").equals(simulate_transformed(abs, scaling="stretch"))


def test_measured_preference_follows_the_smoothed_hit_rate():
    likers = {"a": 4, "b": 3, "c": 4, "d": 0}
    heldout = pd.DataFrame([(f"u{u}", i) for i, n in likers.items() for u in range(n)], columns=["user", "item"])
    study = get_study(
        load_scores({"a": 0.9, "b": 0.8, "c": 0.7, "d": 0.1}, dict.fromkeys(likers, "x"), 5, heldout=heldout)
    )
    assert study.get_preferences(Scenario(interest="measured")) == pytest.approx(
        np.tile([1, 0.875, 0.875, 4**-0.375], 5) * 0.45
    )


def measure_novel_preferences(likers_of_old, likers_of_new):
    """200 users know only `x`, and 200 know and like `x` and `y`. Every other user has the `y` item first."""
    users = pd.Series([f"u{u}" for u in range(400)])
    known = pd.concat(
        [pd.DataFrame({"user": users, "item": "seen-x"}), pd.DataFrame({"user": users[200:], "item": "seen-y"})]
    )
    own = pd.concat(
        [
            pd.DataFrame({"user": users, "item": "old", "score": users.index % 2 * 2}),
            pd.DataFrame({"user": users, "item": "new", "score": 1}),
        ]
    )
    likers = {"old": [*users[:likers_of_old], *users[200:]], "new": [*users[200 - likers_of_new :]]}
    heldout = pd.DataFrame([(u, item) for item, user_ids in likers.items() for u in user_ids], columns=["user", "item"])
    items = pd.DataFrame({"item": ["seen-x", "seen-y", "old", "new"], "categories": list("xyxy")})
    data = load(known, items=items, scores=own, heldout=heldout)
    rows = Study(data).get_preferences(Scenario(interest="measured")).reshape(-1, 2)
    return rows[data.users.get_indexer(["u0", "u1", "u200"])] / 0.45


def test_novelty_factor_matches_the_worked_case():
    factor = (20 + 5) / (40 + 5) / ((460 + 5) / (440 + 5))
    assert measure_novel_preferences(60, 20) == pytest.approx(np.array([[factor, 1], [1, factor], [1, 1]]))


def test_novelty_factor_is_not_confounded_by_hit_counts():
    assert measure_novel_preferences(20, 20) == pytest.approx(np.ones((3, 2)))


def test_measured_interest_needs_held_out_data(reference):
    with pytest.raises(InputError, match="'measured' needs held-out data"):
        simulate(reference, interest="measured")


@pytest.mark.parametrize("scaling", ["rank", "stretch"])
def test_relevance_is_scaled_before_the_cut(small, scaling):
    whole, cut = (replay(small, "0", strategy="relevance", scaling=scaling, candidates=n)[:10] for n in (None, 12))
    assert whole["relevance"].tolist() == cut["relevance"].tolist()


def test_only_the_paper_protocol_keeps_seen_items(small):
    seen = np.sum(split_interactions(small, "random", 0)[0]["user"] == 0)
    assert len(scores(small, "0")) == len(small.items) - seen
    assert len(scores(small, "0", protocol="paper")) == len(small.items)


def test_the_paper_protocol_ranks_held_out_items_and_counts_everyone(small):
    scenario = Scenario(protocol="paper", k=3)
    assert (scenario.model, scenario.trials) == ("mf", 20)
    hits, liked = [], []
    for user, rows in split_interactions(small, "random", 0)[1].groupby("user"):
        predicted = scores(small, small.users[user], protocol="paper").to_numpy()[rows["item"]]
        hits.append(rows["liked"].to_numpy()[np.argsort(-predicted)[:3]].sum())
        liked.append(rows["liked"].sum())
    actual = simulate(small, protocol="paper", k=3, strategy="relevance")["mean"][["recall", "precision", "hit_rate"]]
    hits = np.array(hits)
    assert actual.tolist() == pytest.approx([np.mean(hits / np.maximum(liked, 1)), hits.mean() / 3, np.mean(hits > 0)])


def test_big_data_is_sampled_and_says_so(monkeypatch):
    for name, value in {
        "MAX_UNSAMPLED_PAIRS": 1000,
        "SAMPLED_USERS": 20,
        "SAMPLED_CANDIDATES": 50,
        "MAX_PAIRS": 3000,
    }.items():
        monkeypatch.setattr(sampling, name, value)
    data = load("synthetic:60")
    sampled = get_study(data).get_experiment(Scenario())
    assert sampled.candidate_counts.tolist() == [50] * 20
    assert (
        sampled.sample.note == "Simulated on a seeded sample of 20 of the 60 users and each user's top 50 candidates."
    )
    assert len(get_study(data).get_experiment(Scenario(users=30, candidates=7)).candidates.items) == 210
    with pytest.raises(InputError, match="limit is 3,000"):
        simulate(data, users=60, candidates=100)
