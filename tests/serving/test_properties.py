"""Seeded random requests under every strategy: the call returns, the list is valid, and all three paths agree."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explore_core as ex
from explore_core import Reranker
from explore_core.config.strategies import STRATEGIES
from tests.helpers import ROOT

SERVED = [name for name, strategy in STRATEGIES.items() if strategy.needs != "training"]
ITEM_COUNT = 40
MASKS = (-np.inf, float(np.finfo(np.float32).min))
IDS = st.integers(-1, 8) | st.integers(0, ITEM_COUNT + 3)  # The id −1 is padding, and the last four are unknown.
SETTINGS = st.fixed_dictionaries(
    {
        "features": st.sampled_from(["categories", "embeddings"]),
        "diversity": st.sampled_from(["coverage", "fractional-coverage", "distance"]),
        "scaling": st.sampled_from(["rank", "stretch"]),
        "weight": st.sampled_from([0, 0.3, 0.5, 0.9, 1]),
        "plan": st.sampled_from(["whole", "position", "first"]),
        "candidates": st.sampled_from([None, 1, 7, 25]),
        "k": st.sampled_from([1, 3, 12, 50]),
    }
)


def create_catalogue(seed):
    """Some items have no category or no vector, and many share theirs."""
    rng = np.random.default_rng(seed)
    items = {item: ["abcde"[column] for column in np.flatnonzero(rng.random(5) < 0.3)] for item in range(ITEM_COUNT)}
    return {"items": items, "embeddings": (range(ITEM_COUNT), rng.integers(-1, 2, (ITEM_COUNT, 3)))}


@pytest.mark.parametrize("strategy", SERVED)
@given(
    settings=SETTINGS,
    rows=st.lists(st.tuples(IDS, st.integers(-2, 9) | st.sampled_from([*MASKS, np.nan, np.inf])), max_size=45),
    history=st.lists(IDS, max_size=6),
    exclude=st.lists(IDS, max_size=6),
    pin=st.lists(IDS, max_size=4),
)
def test_list_is_valid_and_equals_the_batch(strategy, settings, rows, history, exclude, pin):
    reranker, k = Reranker(**create_catalogue(len(rows)), strategy=strategy, **settings), settings["k"]
    ids, scores = [item for item, _ in rows], [float(score) for _, score in rows]
    actual = reranker.rerank(pd.Series(scores, ids, float), history, exclude=exclude, pin=pin)

    banned = {-1, *history, *exclude, *(item for item, score in rows if score in MASKS)}
    pins = [item for item in dict.fromkeys(pin) if item not in banned][:k]
    allowed = {item for item, score in rows if not np.isnan(score)}.union(pins) - banned
    assert len(set(actual)) == len(actual) and set(actual) <= allowed and actual[: len(pins)] == pins
    if settings["candidates"] is None or set(exclude) - {-1}:
        assert len(actual) == min(k, len(allowed))

    lists = reranker.rerank_batch([ids[::-1], ids], [scores, scores], [pin, history], exclude=exclude, pin=[[], pin])
    assert lists[1].tolist() == actual + [-1] * (k - len(actual))


@pytest.mark.filterwarnings("ignore::explore_core.Caveat")
@pytest.mark.parametrize("strategy", [name for name in SERVED if name != "random"])
@pytest.mark.parametrize("seed", range(4))
def test_simulator_and_reranker_give_the_same_lists(strategy, seed):
    rng, catalogue = np.random.default_rng([seed, SERVED.index(strategy)]), create_catalogue(seed)
    settings = {
        "strategy": strategy,
        "feed": ["repeat", "no-repeat"][seed % 2],
        "features": ["categories", "embeddings"][seed // 2],
        "diversity": rng.choice(["coverage", "fractional-coverage", "distance"]),
        "scaling": rng.choice(["rank", "stretch"]),
        "reading": rng.choice(["whole", "position", "first"]),
        "weight": rng.choice([0, 0.3, 0.5, 0.9]),
        "k": rng.choice([1, 3, 12]),
        "pickiness": 0,
        "mean_steps": 20,
    }
    scores, profile = dict(enumerate(rng.integers(0, 25, ITEM_COUNT - 3).tolist())), range(ITEM_COUNT - 3, ITEM_COUNT)
    data = ex.load(
        pd.DataFrame({"user": "u", "item": profile}),
        scores=pd.DataFrame({"user": "u", "item": scores.keys(), "score": scores.values()}),
        items=pd.DataFrame({"item": range(ITEM_COUNT), "categories": map("|".join, catalogue["items"].values())}),
        embeddings=(range(ITEM_COUNT), catalogue["embeddings"][1].astype(float)),
    )
    in_data_order = {item: catalogue["items"][int(item)] for item in data.items}
    reranker = Reranker(in_data_order, embeddings=(data.items, data.embeddings), **settings)
    for _, session in ex.lists(data, trials=2, **settings).groupby("trial"):
        history, shown = [], []
        for _, rows in session.groupby("step"):
            exclude = shown if settings["feed"] == "no-repeat" else ()
            assert reranker.rerank(scores, history, profile=profile, exclude=exclude) == list(map(int, rows["item"]))
            history += rows["item"][rows["consumed"]].tolist()
            shown += rows["item"].tolist()


def test_properties_hold_with_bounds_checks(cache):
    """An error in a strategy is only printed, since it cannot pass through the function pointer that called it."""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(cache.mkdir("bounds_checks"))}
    environment["NUMBA_OPT"] = "1"  # This compiles sooner.
    command = [sys.executable, "-m", "pytest", __file__, "-qx", "-s", "-W", "error", "-k", "not bounds_checks"]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "IndexError" not in result.stdout + result.stderr, result.stdout + result.stderr
