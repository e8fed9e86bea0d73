"""Choice files of each version, and the lists that their release gave for them under each of its strategies."""

import json

import pytest

from explore_core import Reranker
from explore_core.config.migration import FORMAT_VERSION
from explore_core.reporting import choice_file, decision_text
from tests.helpers import ROOT, write_file

STORED = ROOT / "tests" / "stored"
LISTS = [STORED / f"choice-{version}-lists.jsonl" for version in range(1, FORMAT_VERSION + 1)]
CASES = [json.loads(line) for file in LISTS for line in file.read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["file"] for case in CASES])
def test_the_lists_are_those_of_then(case, tmp_path):
    document = json.loads((STORED / case["file"]).read_text())
    for setting, expected in case["lists"].items():
        strategy, weight = setting.split()
        document["settings"] |= {"strategy": strategy, "weight": float(weight)}
        reranker = Reranker.load(write_file(tmp_path, "choice.json", json.dumps(document)))
        assert reranker.rerank(case["scores"], case["history"], profile=case["profile"]) == expected.split(), setting


def test_a_stored_pick_opens_with_its_numbers():
    content = (STORED / "choice-2.json").read_bytes()
    written, pick = json.loads(content)["pick"], choice_file.parse_choice(content, "choice-2.json").pick
    assert (pick.max_recall_loss, pick.panel["gain"].tolist()) == (0.2, written["panel"]["gain"])
    assert decision_text.format_finalists_table(pick)["Best setting"][0] == pick.choice.label


def test_a_version_that_a_tool_rewrote_as_a_decimal_means_the_same():
    document = json.loads((STORED / "choice-1.json").read_text())
    whole, decimal = (
        choice_file.parse_choice(json.dumps(document | {"version": one}).encode(), "a.json") for one in (1, 1.0)
    )
    assert decimal.scenario == whole.scenario and decimal.scenario.scaling == "stretch"
