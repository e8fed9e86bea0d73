"""Distances and ranks go into the simulator, a custom function and Reranker as the model gives them."""

import json

import numpy as np
import pandas as pd
import pytest

import explore_core as ex
from explore_core import InputError, Reranker
from explore_core.reporting import choice_file, wording
from tests.helpers import ROOT, load_scores, write_file

ITEMS = pd.DataFrame({"item": range(40), "categories": [f"c{item % 7}|c{item % 3}" for item in range(40)]})
DISTANCES = np.random.default_rng(0).uniform(0.1, 2, (3, 40))
DISTANCES[:, :3] = np.inf, 1e9, np.finfo(np.float32).max
CATEGORIES = dict.fromkeys("abcd", "x")


def load_distances(score_range=None):
    rows = pd.DataFrame(DISTANCES).stack().rename_axis(["user", "item"]).rename("score").reset_index()
    return ex.load(scores=rows, items=ITEMS, best_score="lowest", score_range=score_range)


@pytest.mark.parametrize(("scaling", "score_range"), [("rank", None), ("stretch", None), ("rank", (0.3, 1.5))])
@pytest.mark.parametrize("strategy", ["relevance", "xquad"])
def test_served_lists_equal_the_simulated_lists(tmp_path, strategy, scaling, score_range):
    data, settings = load_distances(score_range), {"strategy": strategy, "weight": 0.6, "k": 5, "scaling": scaling}
    path = write_file(tmp_path, "choice.json", choice_file.serialize_choice(data, ex.Scenario(**settings)))
    direct = Reranker(ITEMS, best_score="lowest", score_range=score_range, **settings)
    for reranker in (Reranker.load(path), direct):
        assert (reranker.best_score, reranker.score_range) == ("lowest", score_range)
        for user, distances in enumerate(DISTANCES):
            history = []
            for _, shown in ex.replay(data, user, **settings).groupby("step"):
                expected = shown["item"].astype(int).tolist()
                assert reranker.rerank(dict(enumerate(distances)), history) == expected
                assert reranker.rerank_batch([range(40)], [distances], [history]).tolist() == [expected]
                if strategy == "relevance" and not history:
                    assert expected == distances.argsort()[:5].tolist()
                history += shown["item"][shown["consumed"]].astype(int).tolist()


def test_masks_and_faiss_padding_are_never_listed():
    reranker = Reranker(ITEMS, strategy="mmr", best_score="lowest", k=4)
    distances = np.array([[0.7, 0.2, 1e9, np.inf], [0.1, 0.4, *[np.finfo(np.float32).max] * 2]], np.float32)
    original = distances.copy()
    assert reranker.rerank_batch([[1, 2, 3, 4], [5, 6, -1, -1]], distances).tolist() == [[2, 1, -1, -1], [5, 6, -1, -1]]
    assert reranker.rerank({1: 0.7, 2: 0.2, 3: 1e9, 4: np.inf}, pin=[3]) == [2, 1]
    np.testing.assert_array_equal(distances, original)


def test_unsigned_ranks_do_not_wrap_around():
    reranker = Reranker(ITEMS, strategy="relevance", best_score="lowest", k=3)
    assert reranker.rerank_batch([[7, 8, 9]], np.array([[2, 0, 1]], np.uint8)).tolist() == [[8, 9, 7]]


def test_large_distances_beside_an_exact_match_are_not_masks():
    distances = {"a": 52_000, "b": 0, "c": 48_000, "d": 1e9}
    data = load_scores(distances, CATEGORIES, score_range=None, best_score="lowest")
    assert ex.replay(data, "u0", strategy="relevance").query("step == 1")["item"].tolist() == ["b", "c", "a"]
    assert Reranker(CATEGORIES, strategy="relevance", best_score="lowest").rerank(distances) == ["b", "c", "a"]


def test_scores_and_a_custom_function_get_the_models_values():
    def record_scores(scores, history, k, weight):
        received.append(list(scores.items()))
        return list(scores.index[:k])

    distances, received = {"a": 1.5, "b": 0.25, "c": 1.0}, []
    data = load_scores(distances, CATEGORIES, score_range=(0, 2), best_score="lowest")
    assert ex.scores(data, "u0").to_dict() == distances
    ex.replay(data, "u0", strategy=record_scores, k=1)
    assert received[0] == [("b", 0.25), ("c", 1.0), ("a", 1.5)]
    assert "clipped to 0 to 2 and mapped onto a relevance of 1 to 0" in wording.describe_scaling(data, ex.Scenario())


@pytest.mark.parametrize("version", [1, 2])
def test_earlier_versions_rank_the_highest_first(version):
    assert Reranker.load(ROOT / "tests" / "stored" / f"choice-{version}.json").best_score == "highest"


@pytest.mark.parametrize("value", [None, "nearest", ["lowest"]])
def test_invalid_best_score_is_refused(tmp_path, value):
    document = json.loads(choice_file.serialize_choice(load_distances(), ex.Scenario())) | {"best_score": value}
    with pytest.raises(InputError, match=r"c\.json: `best_score`"):
        Reranker.load(write_file(tmp_path, "c.json", json.dumps(document)))
    with pytest.raises(InputError, match="best_score"):
        Reranker(ITEMS, best_score=value)
