"""A damaged choice file gets one message, before any kernel sees it."""

import base64
import copy
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explore_core as ex
from explore_core import InputError, Reranker
from explore_core.reporting import choice_file, decision_text, wording
from explore_core.serving import choice_schema
from tests.helpers import ROOT, write_file

STORED = ROOT / "tests" / "stored"
PLAIN = json.loads((STORED / "choice-1.json").read_text())
ODD = [None, True, -1, 0, 1, 2**31, 2**63, 10**400, 0.5, 1e308, math.inf, math.nan]
ODD += ["", "x", "\ud800", [], {}, [[]], [0]]


def with_features(features, **parts):
    return {"settings": PLAIN["settings"] | {"features": features}, **parts}


def with_vectors(*numbers):
    return with_features("embeddings", embeddings=base64.b64encode(np.array(numbers, "<f4").tobytes()).decode())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "upgrade"),
        ({"format": "other"}, "not a choice"),
        ({"items": 3}, "c.json: `items` must be a list; got int."),
        ({"items": []}, "`items"),
        ({"items": [["a", "drama"]]}, "`items"),
        ({"items": [["a", []], ["a", []]]}, "`items"),
        ({"settings": PLAIN["settings"] | {"alpha": -1}}, "alpha must"),
        ({"settings": PLAIN["settings"] | {"strategy": "os.system"}}, "not a built-in"),
        ({"settings": PLAIN["settings"] | {"self": 1}}, "Unknown setting 'self'"),
        ({"score_range": [5, 1]}, "score range"),
        ({"depth": 0}, "depth must"),
        ({"columns": [[1.0], [0], [0, 1, 1, 1]]}, "`columns"),
        (with_features("interactions", columns=[[1.0], [-5], [0, 1, 1, 1]]), "`columns"),
        (with_features("interactions", columns=[[1.0], [2**32], [0, 1, 1, 1]]), "`columns"),
        (with_features("interactions", columns=[[], [], [0, 10**9, 0, 0]]), "`columns"),
        (with_features("interactions", columns=[[1.0], [0], [0, 1]]), "`columns"),
        (with_features("interactions", columns=[[1.0], [0.5], [0, 1, 1, 1]]), "`columns"),
        (with_features("interactions", columns=[[math.nan], [0], [0, 1, 1, 1]]), "`columns"),
        (with_features("interactions", columns=[[1.0, 1.0], [4, 4], [0, 2, 2, 2]]), "`columns"),
        (with_vectors(1, 0, 0, 1, 1), "`embeddings`"),
        (with_vectors(1, 0, 0, 1, 3, 4), "`embeddings`"),
        (with_vectors(1, 0, 0, 1, math.nan, 0), "`embeddings`"),
        (with_vectors(), "`embeddings`"),
    ],
)
def test_error_names_the_damaged_field(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        Reranker.load(write_file(tmp_path, "c.json", json.dumps(PLAIN | change)))


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[" * 100_000, b"[]", b"1" * 5000, json.dumps(PLAIN)[:-9]])
def test_other_content_is_refused(tmp_path, content):
    with pytest.raises(InputError, match="not a choice file"):
        Reranker.load(write_file(tmp_path, "c.json", content))


def test_lone_surrogate_is_replaced():
    text = json.dumps(PLAIN | {"data": PLAIN["data"] | {"name": "\ud800 \U0001f600"}})
    assert choice_file.parse_choice(text.encode(), "c.json").data_name == "? \U0001f600"


def test_missing_files_and_those_past_the_limit(tmp_path, monkeypatch):
    for path in (tmp_path, tmp_path / "none.json"):
        with pytest.raises(InputError, match="cannot be read"):
            Reranker.load(path)
    monkeypatch.setattr(choice_schema, "MAX_VALUES", 1000)
    with pytest.raises(InputError, match="the limit is 1,000"):
        choice_file.parse_choice(json.dumps([[]] * 1000).encode(), "c.json")


@pytest.fixture(scope="module")
def documents(small):
    pick = ex.pick(small, 0.2, strategies="mmr,msd", panel="whole", against="dum", candidates=40)
    unit = with_vectors(1, 0, 0, 1, 0.6, 0.8)
    return [
        json.loads(choice_file.serialize_choice(small, pick)),
        json.loads((STORED / "choice-1-ratings.json").read_text()),
        PLAIN | unit,
    ]


def damage_document(document, random):
    """With one value, at any depth, replaced, dropped or repeated."""
    parent = document = copy.deepcopy(document)
    while True:
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.85):
            break
        parent = parent[key]
    if (draw := random.random()) < 0.15:
        del parent[key]
    else:
        parent[key] = random.choice(ODD) if draw < 0.9 else [parent[key]] * 2
    return document


def open_and_use(path):
    """As the dashboard and a service would."""
    try:
        opened = choice_file.parse_choice(path.read_bytes(), path.name)
        if opened.pick:
            (
                decision_text.describe_verdict(opened.pick),
                decision_text.format_finalists_table(opened.pick),
                wording.format_summary_table(opened.pick.summary),
            )
        reranker = Reranker.load(path)
    except InputError as error:
        assert len(str(error).encode()) < 1500
        return
    shown = reranker.rerank({item: math.sin(at) for at, item in enumerate(opened.items)})
    assert len(set(shown)) == min(reranker.scenario.k, len(opened.items), reranker.depth or math.inf)


@pytest.mark.filterwarnings("ignore:This choice was tuned")
@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_any_damage_is_refused_or_harmless(documents, tmp_path_factory, random):
    text = json.dumps(damage_document(random.choice(documents), random))
    open_and_use(write_file(tmp_path_factory.getbasetemp(), "damaged.json", text))
