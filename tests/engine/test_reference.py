"""Against the results of the paper's authors' code."""

import json
import math

import pandas as pd
import pytest

from explore_core import Reranker, scores, simulate
from tests.helpers import REFERENCE

LISTS = [json.loads(line) for line in (REFERENCE / "lists.jsonl").read_text().splitlines()]
MEANS = pd.read_csv(REFERENCE / "means.csv").to_dict("records")


def test_all_160_lists(reference):
    items = dict(pd.read_csv(REFERENCE / "items.csv").to_numpy())
    assert len(LISTS) == 160
    for case in LISTS:
        params = {name: case[name] for name in ("strategy", "alpha", "weight") if name in case}
        reranker = Reranker(items, score_range=(1, 5), **params)
        assert reranker.rerank(scores(reference, case["user"]), case["history"], k=10) == case["list"], case


@pytest.mark.parametrize("row", MEANS, ids=lambda row: f"{row['strategy']}-k{row['k']}")
def test_means(reference, row):
    settings = {
        name: row[name] for name in ("strategy", "weight", "alpha", "scale", "shape", "k") if pd.notna(row[name])
    }
    means = simulate(reference, trials=1000, **settings)["mean"]
    for metric in ("div_d", "div_c", "steps"):
        combined = row[f"{metric}_se"] * math.sqrt(1 + 10_000 / 40_000)
        assert abs(means[metric] - row[metric]) < 4 * combined, metric
