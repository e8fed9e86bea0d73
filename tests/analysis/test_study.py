"""The caches, the threads and the limits."""

import gc
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from explore_core import InputError, Scenario, load, parallel, progress, simulate, sweep
from explore_core.analysis import simulation
from explore_core.analysis.outcomes import compute_outcome
from explore_core.analysis.overview import compare_policies
from explore_core.analysis.sessions import compute_growth, compute_step_distribution
from explore_core.analysis.study import Study, get_study
from explore_core.cache import LRUCache


def test_concurrent_requests_for_one_key_share_a_computation():
    cache, calls, barrier = LRUCache(4), [], threading.Barrier(8)

    def request_key(number):
        barrier.wait()
        return cache.get_or_compute(number % 2, lambda: calls.append(threading.Event().wait(0.05)) or object())

    with ThreadPoolExecutor(8) as pool:
        actual = list(pool.map(request_key, range(8)))
    assert len(calls) == len(set(actual)) == 2 and len(set(actual[::2])) == 1


def test_waiting_thread_takes_over_a_failed_computation():
    cache, started, waiting = LRUCache(4), threading.Event(), threading.Event()

    def fail_later():
        started.set()
        waiting.wait(10)
        raise TimeoutError

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(cache.get_or_compute, "key", fail_later)
        started.wait()
        with progress.use_listener(lambda fraction, text: waiting.set()):
            assert cache.get_or_compute("key", lambda: 7) == 7
        assert waiting.is_set() and isinstance(first.exception(), TimeoutError)


def test_cache_respects_its_count_and_memory_limits():
    cache = LRUCache(3, megabytes=2)
    for key in "abcd":
        cache.store_value(key, key)
        cache.get("a")
    assert [key in cache for key in "abcd"] == [True, False, True, True]
    for key in "ef":
        cache.store_value(key, {"rows": np.zeros(3 * 2**16)})  # 1.5 MB
    assert [key in cache for key in "aef"] == [False, False, True]


def test_concurrent_sweeps_equal_serial_ones():
    def run_work(data, scale):
        return sweep(data, "explore-c,mmr,lookahead-d", scale=scale, trials=2)

    shared, scales = load("synthetic:50"), [4, 9, 4, 6, 9, 3]
    with ThreadPoolExecutor(6) as pool:
        concurrent_results = list(pool.map(run_work, [shared] * 6, scales))
    for scale, actual in zip(scales, concurrent_results, strict=True):
        pd.testing.assert_frame_equal(actual, run_work(load("synthetic:50"), scale), check_exact=True)


def test_displayed_scenario_is_simulated_once(small, monkeypatch):
    study, scenario, strategies = Study(small), Scenario(trials=2), []

    class RecordingSimulator(simulation.Simulator):
        def __init__(self, study, scenario, *arguments):
            strategies.append(scenario.strategy)
            super().__init__(study, scenario, *arguments)

    monkeypatch.setattr(simulation, "Simulator", RecordingSimulator)
    compare_policies(study, scenario, scenario.baseline.policy)
    compute_step_distribution(study, scenario, scenario.baseline.policy)
    compute_growth(study, scenario.replace(diversity="distance"), [scenario.baseline.policy])
    compute_outcome(study, scenario)
    assert strategies == ["explore-c", "relevance"]


def test_study_is_released_with_its_data():
    data = load("synthetic:30")
    simulate(data)
    study = weakref.ref(get_study(data))
    assert study() is get_study(data)
    del data
    gc.collect()
    assert study() is None


def test_memory_does_not_grow_with_sessions_times_steps(small, monkeypatch):
    monkeypatch.setattr(simulation, "MAX_BATCH_ITEMS", 2**14)
    monkeypatch.setattr(get_study(small), "logs", LRUCache(1))
    simulate(small, strategy="relevance", trials=1)
    tracemalloc.start()
    steps = simulate(small, strategy="relevance", pickiness=0, scale=200, shape=10, trials=20)["mean"]["steps"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert steps > 150 and peak < 2400 * steps * 10  # a tenth of what the lists would take


@pytest.mark.parametrize(
    ("data", "settings", "unit"),
    [
        ("synthetic:60", {"k": 1, "pickiness": 0, "scale": 1000, "shape": 10, "trials": 10_000}, "lists"),
        ("synthetic:6000", {"users": 6000, "candidates": 20_000, "features": "interactions"}, "user-candidate pairs"),
    ],
)
def test_scenario_past_a_limit_is_refused(data, settings, unit):
    with pytest.raises(InputError, match=f"{unit}; the limit is"):
        simulate(load(data), **settings)


def test_one_long_session_can_be_cancelled(small):
    reports = []

    def cancel_third_report(fraction, text):
        reports.append(text)
        if len(reports) == 3:
            raise KeyboardInterrupt

    settings = {"strategy": "dpp", "k": 200, "users": 1, "trials": 1, "pickiness": 0, "shape": 10}
    simulate(small, scale=1, **settings)
    with pytest.raises(KeyboardInterrupt), progress.use_listener(cancel_third_report):
        simulate(small, scale=1000, **settings)


def test_workers_stop_when_the_caller_cancels(monkeypatch):
    monkeypatch.setattr(parallel, "THREAD_COUNT", 2)
    caller, worker_started, stopped = threading.current_thread(), threading.Event(), threading.Event()

    def run_work(part):
        if threading.current_thread() is caller:
            worker_started.wait(10)
            raise KeyboardInterrupt
        worker_started.set()
        try:
            for _ in range(2000):
                progress.report("")
                stopped.wait(0.01)
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        parallel.map_parts("", run_work, range(50))
    assert stopped.wait(10)


def test_no_more_threads_measure_batches_than_there_are_cores(small):
    study, active, active_counts = Study(small), set(), []

    def measure_batch(batch):
        active.add(threading.get_ident())
        time.sleep(0.02)
        active_counts.append(len(active))
        active.remove(threading.get_ident())

    thread_count, scenario = parallel.THREAD_COUNT + 4, study.create_scenario(strategy="relevance", trials=1)
    with ThreadPoolExecutor(thread_count) as executor:
        list(executor.map(lambda _: simulation.map_batches(study, scenario, measure_batch), range(thread_count)))
    assert len(active_counts) == thread_count and max(active_counts) <= parallel.THREAD_COUNT
