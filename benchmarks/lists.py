"""The simulator's lists per second, against pyversity."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import pyversity

from benchmarks.common import measure_seconds
from explore_core.analysis.simulation import map_batches
from explore_core.analysis.study import Study
from explore_core.cache import LRUCache
from explore_core.config.scenario import Scenario
from explore_core.data.loading import load

PEER_STRATEGIES = ("mmr", "dpp", "msd", "ssd")
OTHER_STRATEGIES = ("relevance", "explore-c", "explore-d", "lookahead-c", "lookahead-d", "calibrated")
PEER_USERS, ROUNDS = 30, 11


def _time_simulator(study: Study, scenario: Scenario, rounds: int = ROUNDS) -> float:
    """Return the median seconds for each list, the simulated user included."""

    def time_round() -> float:
        counts: list[int] = []
        study.logs = LRUCache(1)  # Otherwise the last round's lists would be reused.
        seconds = measure_seconds(
            lambda: counts.extend(map_batches(study, scenario, lambda batch: len(batch.log.ranks)))
        )
        return seconds / sum(counts)

    return median(time_round() for _ in range(rounds))


def _time_peer(study: Study, strategy: str) -> float:
    """Return pyversity's median seconds for each list on all of a user's candidates, from arrays that are ready."""
    (offsets, items, relevance), times = study.get_experiment(Scenario()).candidates, []
    for user in range(PEER_USERS):
        rows = slice(*offsets[user : user + 2])
        membership = study.data.categories[items[rows]].toarray()
        call = partial(
            pyversity.diversify, membership, relevance[rows], 10, pyversity.Strategy(strategy), diversity=0.5
        )
        times += [measure_seconds(call) for _ in range(ROUNDS)][1:]
    return median(times)


def _select_top(scores: Any, history: list[str], k: int, weight: float) -> list[str]:
    return scores.index.to_numpy()[:k].tolist()


def measure_rows(args: Namespace) -> Iterator[tuple[str, str]]:
    """Yield the table's rows, measured on MovieLens-1M."""
    study = Study(load(args.ml_1m))
    for name in PEER_STRATEGIES:
        seconds = _time_simulator(study, Scenario(strategy=name))
        yield (
            f"Lists per second over pyversity's, {name}",
            f"{_time_peer(study, name) / seconds:.0f}x ({seconds * 1e6:.1f} µs)",
        )
    others = {name: _time_simulator(study, Scenario(strategy=name)) for name in OTHER_STRATEGIES}
    yield "Other lists", ", ".join(f"{name} {seconds * 1e6:.1f} µs" for name, seconds in others.items())
    seconds = _time_simulator(study, Scenario(strategy="explore-d", users=300, pickiness=0, mean_steps=500), 3)
    yield "A list of explore-d in sessions of 500 steps", f"{seconds * 1e6:.1f} µs"
    seconds = _time_simulator(study, Scenario(strategy=_select_top, users=600, trials=1), 3)
    yield "A list from a Python function", f"{seconds * 1e3:.2f} ms"
