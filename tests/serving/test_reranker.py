"""One request at a time: the simulator's lists, and what ordinary serving brings besides."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explore_core as ex
from explore_core import InputError, Reranker
from explore_core.analysis.study import get_study
from explore_core.config.strategies import STRATEGIES
from explore_core.data import synthetic
from explore_core.reporting import choice_file
from tests.helpers import create_random_catalogue, write_file

ITEMS = {"a": ["drama"], "b": ["drama", "war"], "c": ["comedy"]}
SERVED = [name for name, strategy in STRATEGIES.items() if strategy.pickable]
LIST_GREEDY = [name for name in SERVED if not STRATEGIES[name].aim]


@pytest.fixture(scope="module")
def embedded():
    tables = synthetic.generate_tables(40, 300, per_user=15, topics=6)
    vectors = np.random.default_rng(0).normal(0.3, 1, (300, 20))
    return ex.load(tables["interactions"], items=tables["items"], embeddings=(tables["items"]["item"], vectors))


def save_choice(directory, data, **settings):
    return write_file(
        directory, "choice_file.json", choice_file.serialize_choice(data, get_study(data).create_scenario(**settings))
    )


def create_request(kind, seed=0, count=60):
    """Scores by id, best first, and a Reranker's arguments."""
    relevance, _, items = create_random_catalogue(seed, items=count)
    vectors = dict(enumerate(np.random.default_rng(seed).normal(0.5, 1, (count, 12))))
    return dict(enumerate(relevance)), {"items": items} | ({"embeddings": vectors} if kind == "embeddings" else {})


@pytest.mark.parametrize(
    "more",
    [
        {"features": "categories"},
        {"features": "categories", "scaling": "stretch", "candidates": 20, "reading": "first"},
        {"features": "categories", "model": "mf", "candidates": 60, "distance": "minkowski"},
        {"features": "interactions", "distance": "cosine", "diversity": "distance"},
        {"features": "embeddings", "diversity": "distance"},
    ],
)
def test_saved_choice_gives_the_simulators_lists(embedded, tmp_path, more):
    data = embedded
    for strategy in ("relevance", *SERVED):
        settings = {"strategy": strategy, "weight": 0.4, "alpha": 2, "k": 6, "mean_steps": 9} | more
        needed = {"data": data} if more["features"] == "interactions" else {}
        reranker = Reranker.load(save_choice(tmp_path, data, **settings), **needed)
        past = get_study(data).get_experiment(reranker.scenario).past
        for position, user in enumerate(data.users[:3]):
            scores, profile, history = ex.scores(data, user, **settings), data.items[past[[position]].indices], []
            for _, shown in ex.replay(data, user, **settings).groupby("step"):
                assert reranker.rerank(scores, history, profile=profile) == shown["item"].tolist(), strategy
                history += shown["item"][shown["consumed"]].tolist()


def test_load_names_the_arguments_that_it_needs(embedded, small, tmp_path, monkeypatch):
    path = save_choice(tmp_path, embedded, strategy="mmr", features="interactions")
    for data, message in ((None, "data=explore_core.load"), (small, "other data"), ("x.csv", "must be a data set")):
        with pytest.raises(InputError, match=message):
            Reranker.load(path, data=data)
    scores, settings = ex.scores(embedded, embedded.users[0]), {"strategy": "mmr", "features": "embeddings"}
    expected = Reranker.load(save_choice(tmp_path, embedded, **settings)).rerank(scores)
    monkeypatch.setattr(choice_file, "MAX_EMBEDDING_VALUES", 100)
    path = save_choice(tmp_path, embedded, **settings)
    with pytest.raises(InputError, match="embeddings=, or data="):
        Reranker.load(path)
    backwards = (embedded.items[::-1], embedded.embeddings[::-1])
    assert Reranker.load(path, data=embedded).rerank(scores) == expected
    assert Reranker.load(path, embeddings=backwards).rerank(scores) == expected


@pytest.mark.parametrize("scaling", ["rank", "stretch"])
def test_requests_are_cut_to_the_depth_of_the_tuning(small, tmp_path, scaling):
    scores = ex.scores(small, small.users[0]).sort_values(ascending=False)
    top = pd.DataFrame(
        [(user, *pair) for user in "uv" for pair in scores[:40].items()], columns=["user", "item", "score"]
    )
    items = pd.DataFrame({"item": small.items, "categories": map(small.get_categories, range(len(small.items)))})
    data = ex.load(scores=top, items=items)
    settings = {"strategy": "mmr", "weight": 0.3, "scaling": scaling}
    reranker = Reranker.load(save_choice(tmp_path, data, **settings))
    assert reranker.depth == 40
    assert reranker.rerank(scores) == reranker.rerank(scores[:40]) != Reranker(items, **settings).rerank(scores)
    with warnings.catch_warnings(record=True, action="always") as trigger:
        for count in (20, 19, 5):
            reranker.rerank(scores[:count])
    assert ["about 40 candidates" in str(warning.message) for warning in trigger] == [True]
    assert reranker.counts["shallow_pools"] == 2


@given(
    st.lists(st.floats(min_value=-998) | st.sampled_from([0.0, 1.0, 1 + 1e-15, math.nan, -math.inf]), max_size=150),
    st.randoms(),
)
def test_candidates_are_sorted_for_any_scores(values, random):
    values = values * random.choice([1, 8])
    ids = random.sample(range(len(values)), len(values))
    scores, known = dict(zip(ids, values, strict=True)), len(values) // 2 + 1
    kept = [item for item in ids if scores[item] > float(np.finfo(np.float32).min)]
    expected = sorted(kept, key=lambda item: (-scores[item], min(item, known)))[:200]
    assert Reranker(dict.fromkeys(range(known), "x"), strategy="relevance", k=200).rerank(scores) == expected


@pytest.mark.parametrize("strategy", SERVED)
def test_extreme_and_masked_scores_do_not_affect_others(strategy):
    scores, catalogue = create_request("categories")
    reranker, stretching = (Reranker(**catalogue, strategy=strategy, scaling=how) for how in ("rank", "stretch"))
    expected = reranker.rerank(scores, [5])
    for odd in ({59: -500}, {0: 1e9}, {0: math.inf}):
        assert reranker.rerank(scores | odd, [5]) == expected
    assert stretching.rerank(scores | {0: math.inf}) == stretching.rerank(scores | {0: scores[1]})
    for one in (reranker, stretching):
        without = one.rerank({item: score for item, score in scores.items() if item not in expected[:2]}, [5])
        for mask in (-1e9, -math.inf, math.nan, np.finfo(np.float32).min):
            assert one.rerank(scores | dict.fromkeys(expected[:2], mask), [5]) == without
    assert reranker.counts["nan_scores"] == 2


@pytest.mark.parametrize("kind", ["categories", "embeddings"])
@pytest.mark.parametrize("strategy", SERVED)
def test_pins_influence_the_rest_of_the_list(kind, strategy):
    scores, catalogue = create_request(kind)
    reranker = Reranker(**catalogue, strategy=strategy, weight=0.3, k=6)
    expected = reranker.rerank(scores, [9])
    if strategy in LIST_GREEDY:
        assert reranker.rerank(scores, [9], pin=expected[:3]) == expected
    else:
        assert reranker.rerank(scores, [9], pin=[40, 2]) == [40, 2, *reranker.rerank(scores, [9, 40, 2], k=4)]
    twins = {"items": {"ad": "x", "twin": "x", "other": "y", "last": "x"}}
    if kind == "embeddings":
        twins["embeddings"] = {"ad": [1, 0], "twin": [1, 0], "other": [0, 1], "last": [1, 0]}
    reranker = Reranker(**twins, strategy=strategy, weight=0.1, max_per_category=1, k=2)
    scores = {"twin": 3, "other": 2, "last": 1}
    assert reranker.rerank(scores, pin=["ad"], profile=["twin", "other"]) == ["ad", "other"]


@pytest.mark.parametrize("strategy", ["mmr", "xquad", "random"])
def test_pins_yield_to_exclusions_and_history(strategy):
    scores, catalogue = create_request("categories")
    rerank = Reranker(**catalogue, strategy=strategy, k=4).rerank
    shown = rerank(scores | {3: -math.inf}, [1], exclude=[2], pin=[1, 2, 3, "new", 50, 50])
    assert shown[:2] == ["new", 50] and len(set(shown) - {1, 2, 3}) == 4
    assert rerank(scores, pin=range(20, 30)) == [20, 21, 22, 23]
    assert rerank({}, pin=[7]) == [7] and rerank({7: 1}, [7], exclude=[7]) == []


@pytest.mark.parametrize("kind", ["categories", "embeddings"])
@pytest.mark.parametrize("strategy", [name for name in SERVED if name != "category-cap"])  # The cap gives no credit.
def test_unknown_id_gets_no_diversity_credit(kind, strategy):
    catalogue = {"items": {item: f"c{item}" for item in range(8)}}
    catalogue |= {"embeddings": dict(enumerate(np.eye(8)))} if kind == "embeddings" else {}
    reranker = Reranker(**catalogue, strategy=strategy, weight=0.1, k=4, diversity="distance")
    scores = {0: 9, 1: 8, "new": 7, "newer": 6} | {item: 5 - item for item in range(2, 8)}
    shown = reranker.rerank(scores, [0], profile=range(8))
    assert len(shown) == 4 and not {"new", "newer"} & set(shown)
    assert set(reranker.rerank(scores, [0, "new"], k=20)) == set(scores) - {0, "new"}
    assert (reranker.counts["unknown_candidates"], reranker.counts["unknown_history"]) == (4, 1)


@pytest.mark.parametrize("kind", ["categories", "embeddings"])
@pytest.mark.parametrize("strategy", ["mmr", "dpp", "ssd", "dum", "xquad", "explore-d"])
def test_unknown_id_does_not_affect_other_items(kind, strategy):
    scores, catalogue = create_request(kind)
    reranker = Reranker(**catalogue, strategy=strategy, weight=0.4, score_range=(0, 1), k=5)
    scores["last"] = 0
    expected = reranker.rerank(scores, [3])
    assert reranker.rerank(scores, ["gone", 3]) == expected
    assert reranker.rerank(scores, [3], k=6, pin=["new"]) == ["new", *expected]


@pytest.mark.parametrize("kind", ["categories", "embeddings"])
def test_items_can_be_added_and_replaced(kind):
    (scores, catalogue), (_, other) = create_request(kind), create_request(kind, seed=1)
    live = Reranker(
        **{name: dict(list(part.items())[:30]) for name, part in catalogue.items()}, strategy="mmr", weight=0.2
    )
    before = live.rerank(scores)
    changes = {name: dict(list(part.items())[5:]) for name, part in other.items()}
    live.update(**changes)
    fresh = Reranker(**{name: catalogue[name] | changes[name] for name in catalogue}, strategy="mmr", weight=0.2)
    assert before != live.rerank(scores) == fresh.rerank(scores)
    with pytest.raises(InputError):
        live.update({"bad": [0.5, 0.5]}, embeddings={"bad": [1, 2]})
    assert live.rerank(scores) == fresh.rerank(scores) and live.counts["unknown_candidates"] == 30


def test_load_takes_newer_items(small, tmp_path):
    path, scores = save_choice(tmp_path, small, strategy="xquad", weight=0.1, k=1), ex.scores(small, small.users[0])
    scores["new"], history = scores.median(), small.items[::10]
    assert Reranker.load(path).rerank(scores, history) != ["new"]
    assert Reranker.load(path, items={"new": "p|q|r"}).rerank(scores, history) == ["new"]


@pytest.mark.filterwarnings("ignore:This choice was tuned")
def test_relevance_choice_accepts_embedding_updates(embedded, tmp_path):
    path = save_choice(tmp_path, embedded, strategy="relevance", features="embeddings")
    for reranker in (
        Reranker.load(path, embeddings={"x": [1, 0]}),
        Reranker(embeddings={"x": [1, 0]}, strategy="relevance"),
    ):
        reranker.update(embeddings=(["y"], np.ones((1, 2))))
        assert reranker.rerank({"x": 1, "y": 2}) == ["y", "x"] and not reranker.counts["unknown_candidates"]


def test_items_and_embeddings_may_be_tables(tmp_path):
    table = pd.DataFrame({"item": ["a", "b", "c"], "genres": ["drama", "drama|war", "comedy"]})
    vectors = pd.DataFrame({"item": ["a", "b", "c"], "e0": [1, 0.9, 0], "e1": [0, 0.1, 1]})
    for source in (
        {"items": table},
        {"items": table.set_index("item")},
        {"items": table.set_index("item").rename_axis(None)},
        {"items": table.set_index("item")["genres"]},
        {"items": write_file(tmp_path, "items.csv", table.to_csv(index=False))},
        {"embeddings": vectors},
        {"embeddings": write_file(tmp_path, "vectors.csv", vectors.to_csv(index=False))},
    ):
        assert Reranker(**source, strategy="mmr").rerank({"a": 3, "b": 2, "c": 1}) == ["a", "c", "b"]


def test_ids_are_compared_as_text_and_come_back_as_given():
    reranker = Reranker({"1": "x", 2: "x", "3": "y|z", "007": "w", 2**70: "v", "": "x", 0: "u"}, weight=0)
    assert reranker.rerank({2: 1.0, 3: 0.5}, history=[1, 1]) == [3, 2]
    assert reranker.rerank({np.int32(2): 1.0, 3.0: np.float32(0.5)}, history=np.array(["1"])) == [3, 2]
    assert reranker.rerank({2: 1.0, "": 0.9, 2**70: 0.5}, history=[1]) == [2**70, 2, ""]
    assert reranker.rerank({1: 1, "1": 2}) == ["1"]
    assert reranker.rerank({}) == reranker.rerank({1: 1}, ["1"]) == []
    assert not any(reranker.counts.values())
    assert reranker.rerank({7: 1}) == [7] and reranker.counts["unknown_candidates"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"a": "high"},), "to a number"),
        (({"a": None},), "to a number"),
        (({"a": 10**400},), "to a number"),
        (([1, 2],), "must map"),
        (({"a": 1}, "a"), "list of ids"),
        (({"a": 1}, 7), "list of ids"),
        (({"a": 1}, pd.DataFrame({"item": ["a"]})), "rather than a table"),
        (({"a": 1}, [], 0), "k must"),
    ],
)
def test_invalid_request_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Reranker(ITEMS).rerank(*arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"items": {"a": [0.1, 0.9]}}, "as embeddings="),
        ({"items": {"a": np.ones(4, np.float32)}}, "as embeddings="),
        ({"items": {"a": [0, 1, 1]}}, "as embeddings="),
        ({"items": pd.DataFrame({"item": ["a", "b"], "e0": [0.1, 0.2], "e1": [0.3, 0.7]})}, "embeddings="),
        ({"items": pd.DataFrame({"item": ["a", "b"], "categories": [[0.1, 0.2], [0.3, 0.7]]})}, "embeddings="),
        ({"items": pd.DataFrame(np.linspace(0.1, 0.9, 20).reshape(5, 4), list("abcde"))}, "embeddings="),
        ({"items": pd.DataFrame(np.linspace(0.1, 0.9, 20).reshape(5, 4))}, "embeddings="),
        ({"items": ["a", "b"]}, "items must"),
        ({"items": {}}, "at least one"),
        ({"items": {1: "x", "1": "y"}}, "same as text"),
        ({}, "give items="),
        ({"embeddings": {"a": [1, 0]}, "strategy": "explore-c"}, "give items="),
        ({"items": ITEMS, "strategy": "mmr", "features": "embeddings"}, "give embeddings="),
        ({"items": ITEMS, "strategy": "mmr", "features": "interactions"}, "needs the data"),
        ({"items": ITEMS, "strategy": "dgrec"}, "own trained model"),
        ({"items": ITEMS, "strategy": sorted}, "your own function"),
    ],
)
def test_invalid_catalogue_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Reranker(**arguments)
