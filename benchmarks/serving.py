"""`Reranker` against pyversity, in one run: python -m benchmarks.serving

Both sides start from the same request and end with ids. pyversity has a float32 matrix of the whole catalogue, gathers
its rows with one `take`, and is given the scores as they are. "Bare" is its `diversify` alone, on ready arrays.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyversity

from benchmarks.common import create_parser, measure_seconds, print_table
from explore_core import Reranker
from explore_core.config.strategies import STRATEGIES

ITEMS, CATEGORIES, TOPICS, K, HISTORY = 20_000, 20, 30, 10, 3
SIZES, DIMENSIONS, PEERS = (50, 200, 1000), (64, 768), ("mmr", "dpp", "msd", "ssd")
REQUESTS, ROUNDS = 24, 5
BATCH_USERS, BATCH_SIZE, PEER_USERS = 10_000, 200, 200
"""pyversity has no batch call, so it is timed on some of the users, one after the other."""
FIRST_LIST = """
import time
start = time.perf_counter()
from explore_core import Reranker
Reranker({"a": "x", "b": "x|y", "c": "z"}, strategy="mmr").rerank({"a": 3, "b": 2, "c": 1})
print(time.perf_counter() - start)
"""
FIRST_RESULT = """
import resource, time
import numpy as np
vectors = np.random.default_rng(0).standard_normal((50_000, 768), np.float32)
start = time.perf_counter()
import pandas as pd
import explore_core as ex
rng, users, each = np.random.default_rng(1), 5000, 60
log = pd.DataFrame({"user": np.repeat(np.arange(users), each), "item": rng.permutation(users * each) % len(vectors)})
ex.simulate(ex.load(log, embeddings=(range(len(vectors)), vectors)), strategy="mmr")
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""


class Request(NamedTuple):
    scores: dict[str, float]
    history: list[str]


class Catalogue:
    """A catalogue in both sides' forms. Items have up to three categories, or vectors that cluster by topic."""

    def __init__(self, dimensions: int | None) -> None:
        self.rng = rng = np.random.default_rng(0)
        self.name = f"{dimensions} dimensions" if dimensions else "categories"
        self.ids = [str(item) for item in range(ITEMS)]
        self.row_of = {str(item): item for item in range(ITEMS)}
        if dimensions:
            common, topics, own = (rng.standard_normal((n, dimensions), np.float32) for n in (1, TOPICS, ITEMS))
            self.matrix = own + topics[rng.integers(TOPICS, size=ITEMS)] + 0.7 * common  # cosines of 0.2 and 0.6
            self.arguments: dict[str, Any] = {"embeddings": (self.ids, self.matrix)}
        else:
            self.matrix = np.zeros((ITEMS, CATEGORIES), np.float32)
            for share in (1, 0.6, 0.3):
                self.matrix[np.arange(ITEMS), rng.integers(CATEGORIES, size=ITEMS)] += rng.random(ITEMS) < share
            self.matrix = self.matrix.clip(max=1)
            self.arguments = {"items": {item: np.flatnonzero(row).tolist() for item, row in enumerate(self.matrix)}}

    def get_strategies(self) -> list[str]:
        allowed = [strategy for strategy in STRATEGIES.values() if strategy.needs != "training"]
        return [strategy.name for strategy in allowed if "items" in self.arguments or strategy.geometry]

    def draw_request(self, size: int) -> Request:
        """New candidates, in no order, of which some have been consumed."""
        ids = [self.ids[item] for item in self.rng.choice(ITEMS, size, replace=False)]
        return Request(dict(zip(ids, self.rng.random(size).tolist(), strict=True)), ids[:HISTORY])

    def prepare_arrays(self, request: Request) -> tuple[list[str], np.ndarray, np.ndarray]:
        scores = request.scores.copy()
        for item in request.history:
            del scores[item]
        ids = list(scores)
        rows = np.fromiter(itemgetter(*ids)(self.row_of), np.intp, len(ids))
        return ids, self.matrix.take(rows, axis=0), np.fromiter(scores.values(), np.float32, len(ids))

    def rerank_with_peer(self, strategy: str, request: Request) -> list[str]:
        ids, vectors, scores = self.prepare_arrays(request)
        return [ids[at] for at in _call_pyversity(strategy, vectors, scores).tolist()]


def _call_pyversity(strategy: str, vectors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return pyversity.diversify(vectors, scores, K, strategy=strategy, diversity=0.5).indices


def _time_requests(catalogue: Catalogue, size: int, rerankers: dict[str, Reranker]) -> dict[str, float]:
    """Seconds per request. The sides take turns, each time on new requests; each gets its best round's median."""
    sides: dict[str, Callable[[Request], Callable[[], object]]] = {}
    for name, reranker in rerankers.items():
        sides[name] = lambda request, call=reranker.rerank: partial(call, *request)  # type: ignore[misc]
    for name in PEERS:
        sides[f"peer {name}"] = partial(partial, catalogue.rerank_with_peer, name)
        sides[f"bare {name}"] = lambda r, name=name: partial(_call_pyversity, name, *catalogue.prepare_arrays(r)[1:])  # type: ignore[misc]
    best = dict.fromkeys(sides, np.inf)
    for _ in range(ROUNDS):
        for name, side in sides.items():
            requests = [catalogue.draw_request(size) for _ in range(REQUESTS)]
            best[name] = min(best[name], float(np.median([measure_seconds(side(request)) for request in requests])))
    return best


def _compare_batches(catalogue: Catalogue, rerankers: dict[str, Reranker]) -> list[float]:
    """For each of PEERS, the median of the rounds' ratios. A machine's speed changes less within a round."""
    ids = np.array([catalogue.rng.choice(ITEMS, BATCH_SIZE, replace=False) for _ in range(BATCH_USERS)], np.int32)
    scores = -np.sort(-catalogue.rng.random(ids.shape, np.float32))  # best first, as `implicit` returns them

    def run_peer(name: str) -> None:
        for row, values in zip(ids[:PEER_USERS], scores, strict=False):
            row[_call_pyversity(name, catalogue.matrix.take(row, axis=0), values)]

    def measure_ratio(name: str) -> float:
        sides = partial(rerankers[name].rerank_batch, ids, scores), partial(run_peer, name)
        seconds, peer_seconds = np.transpose([[measure_seconds(side) for side in sides] for _ in range(ROUNDS)])
        return np.median(peer_seconds / seconds) * BATCH_USERS / PEER_USERS

    return list(map(measure_ratio, PEERS))


def _run_script(code: str, **environment: str) -> list[float]:
    output = subprocess.check_output([sys.executable, "-P", "-Wignore", "-c", code], env=os.environ | environment)
    return list(map(float, output.split()))


def _format_range(ratios: Iterable[float], digits: int = 1) -> str:
    least, *_, most = sorted(ratios)
    return f"{least:.{digits}f}x to {most:.{digits}f}x"


def _create_rerankers(catalogue: Catalogue) -> dict[str, Reranker]:
    return {name: Reranker(**catalogue.arguments, strategy=name, k=K) for name in catalogue.get_strategies()}


def _get_peer(name: str) -> str:
    return name if name in PEERS else "mmr"


def measure_rows(args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Ranges over the strategies."""
    sizes, batches = " / ".join(f"{size:,}" for size in SIZES), []
    for catalogue in map(Catalogue, (None, *DIMENSIONS)):
        rerankers = _create_rerankers(catalogue)
        timed = [_time_requests(catalogue, size, rerankers) for size in SIZES]
        for what, names in ((", ".join(PEERS), PEERS), ("the others against mmr", rerankers.keys() - set(PEERS))):
            ratios = (
                _format_range(times[f"peer {_get_peer(name)}"] / times[name] for name in names) for times in timed
            )
            yield f"`rerank` against pyversity on {catalogue.name}, {sizes} candidates: {what}", " / ".join(ratios)
        batches.append(f"{_format_range(_compare_batches(catalogue, rerankers), 0)} on {catalogue.name}")
    yield f"`rerank_batch` against pyversity, {BATCH_USERS:,} users with {BATCH_SIZE} candidates", "; ".join(batches)
    with tempfile.TemporaryDirectory() as empty_directory:
        seconds, memory = _run_script(FIRST_RESULT, NUMBA_CACHE_DIR=empty_directory, PYTHONPATH=".")
    yield "A first simulation on 50,000 items of 768 dimensions, with compiling", f"{seconds:.0f} s, {memory:.1f} GiB"


def measure_strategies(args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    for catalogue in map(Catalogue, (None, *DIMENSIONS)):
        rerankers = _create_rerankers(catalogue)
        for size in SIZES:
            times = _time_requests(catalogue, size, rerankers)
            for name in rerankers:
                peer, bare = (times[f"{side} {_get_peer(name)}"] / times[name] for side in ("peer", "bare"))
                measured = f"{times[name] * 1e6:.0f} µs; {peer:.1f}x; bare {bare:.1f}x"
                yield f"{name} on {catalogue.name}, {size:,} candidates", measured


def measure_start(args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Yield the time to the first list with an empty and a filled compile cache, also for `args.before`."""

    def time_start(checkout: str) -> list[float]:
        with tempfile.TemporaryDirectory() as directory:
            return [_run_script(FIRST_LIST, NUMBA_CACHE_DIR=directory, PYTHONPATH=checkout)[0] for _ in range(2)]

    checkouts = list(filter(None, (".", args.before)))
    times = np.array([list(map(time_start, checkouts)) for _ in range(ROUNDS)])
    for checkout, (cold, warm) in zip(checkouts, np.median(times, axis=0), strict=True):
        yield f"From importing `Reranker` to its first list in {checkout}, cold and warm", f"{cold:.1f} s, {warm:.1f} s"
    if args.before:
        ratios = times[:, 0, 0] / times[:, 1, 0]
        yield "The cold start over the earlier version's", f"{np.median(ratios):.2f}x ({_format_range(ratios, 2)})"


def measure_agreement(args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Both sides get the same relevance, from 0 to 1, and the same weight."""
    catalogue = Catalogue(DIMENSIONS[0])
    requests = [catalogue.draw_request(BATCH_SIZE) for _ in range(100)]
    for name in PEERS:
        reranker = Reranker(**catalogue.arguments, strategy=name, weight=0.5, k=K, score_range=(0, 1))
        pairs = [(reranker.rerank(*request), catalogue.rerank_with_peer(name, request)) for request in requests]
        same, common = np.mean(
            [(actual == expected, len({*actual} & {*expected})) for actual, expected in pairs], axis=0
        )
        yield (
            f"{name} beside pyversity's",
            f"{same:.0%} of the lists are equal, with {common:.1f} of {K} items in common",
        )


if __name__ == "__main__":
    parts = {
        "speed": measure_rows,
        "strategies": measure_strategies,
        "start": measure_start,
        "agreement": measure_agreement,
    }
    flags = create_parser(__doc__, list(parts))
    flags.add_argument("--before", help="a checkout of an earlier release, to compare with in the same run")
    options = flags.parse_args()
    print_table(["What", "Measured"], (row for part in options.only for row in parts[part](options)))
