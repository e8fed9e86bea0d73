"""A Reranker inside a service: what it imports, threads, and forks."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from explore_core import Reranker
from tests.helpers import ROOT, create_random_catalogue, write_file

SAVED = ROOT / "tests" / "stored" / "choice-1.json"
FORK = """
import os, signal, threading
from explore_core import Reranker

def serve():
    reranker = Reranker({"a": "x", "b": "x", "c": "y"}, strategy="mmr")
    return reranker.rerank({"a": 3, "b": 2, "c": 1}), reranker.rerank_batch([["a", "b"]] * 3000, [[1, 2]] * 3000)[-1, 0]

from explore_core.engine.compiler import Kernel
compile, begun = Kernel._compile_with_cache, threading.Event()
def compile_slowly(*arguments, **options):  # holds the first call inside all of its locks for a while
    if not begun.is_set():
        begun.set()
        threading.Event().wait(0.3)
    return compile(*arguments, **options)
Kernel._compile_with_cache = compile_slowly

threading.Thread(target=serve).start()
begun.wait()
if child := os.fork():
    raise SystemExit(os.waitpid(child, 0)[1] != 0)
signal.alarm(100)
print(*serve(), flush=True)
os._exit(0)
"""


def run_python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT)


def test_serving_imports_no_tables_charts_or_pages():
    code = (
        f"import sys; from explore_core import Reranker; relevance = Reranker.load({str(SAVED)!r});"
        "print(relevance.rerank({'a': 5, 'b': 4, 'c': 3}), relevance.scenario.label,"
        "{'streamlit', 'plotly', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert run_python(code) == "['a', 'c'] MMR (weight 0.3) set()\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork.")
def test_a_child_forked_during_another_threads_first_call_serves():
    assert run_python(FORK) == "['a', 'c', 'b'] b\n"


def test_a_pickled_copy_serves_in_another_process(tmp_path):
    """The other process must load its own kernels."""
    rerankers = [
        Reranker({"a": "x", "b": "x", "c": "y"}, strategy="mmr"),
        Reranker(embeddings={"a": [1, 0], "b": [1, 0.1], "c": [0, 1]}, strategy="mmr"),
        Reranker.load(SAVED.with_name("choice-1-ratings.json")),
    ]
    scores = [{"a": 3, "b": 2, "c": 1}] * 2 + [{str(item): -item for item in range(30)}]
    expected = list(map(Reranker.rerank, rerankers, scores, strict=False))
    path = write_file(tmp_path, "copies", pickle.dumps(rerankers))
    code = f"import pickle; copies = pickle.load(open({str(path)!r}, 'rb'));"
    assert (
        run_python(f"{code} print([relevance.rerank(s) for relevance, s in zip(copies, {scores})])") == f"{expected}\n"
    )
    assert expected[:2] == [["a", "c", "b"]] * 2


def test_one_instance_serves_several_threads_while_it_is_updated():
    relevance, _, items = create_random_catalogue(0, items=300, categories=12)
    reranker, histories = Reranker(items, strategy="dpp"), [[n % 7, 7 + n % 11, "gone"] for n in range(2000)]
    call = partial(reranker.rerank, dict(enumerate(relevance)))
    with ThreadPoolExecutor(4) as pool:
        lists = pool.map(call, histories)
        for n in range(5):
            reranker.update({f"new {n}": f"topic {n}"})
        assert list(lists) == list(map(call, histories))
    assert reranker.counts["unknown_history"] == 4000
