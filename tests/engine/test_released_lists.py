"""The lists that release 0.2.1 gave, on categories and on embeddings, with history, pins and masks."""

import json
import math

import pytest

from explore_core import Reranker
from tests.helpers import ROOT

CATALOGUE, REQUESTS, *CASES = map(json.loads, (ROOT / "tests/stored/engine-0.2.1.jsonl").read_text().splitlines())


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case["settings"].values())))
def test_lists_equal_those_of_the_release(case):
    reranker = Reranker(**CATALOGUE, **case["settings"])
    for request, expected in zip(REQUESTS, case["lists"], strict=True):
        scores = request["scores"] | dict.fromkeys(request.get("masked", ()), -math.inf)
        actual = reranker.rerank(scores, request["history"], request["k"], request["profile"], pin=request["pin"])
        assert actual == expected.split()
