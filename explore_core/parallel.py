"""One pool of threads for all work that releases the GIL.

Numba's own `parallel=True` is not used, because its default threading layer aborts the process when two browser tabs
call it at once.
"""

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from explore_core import progress

THREAD_COUNT = os.process_cpu_count() or 1
_POLL_SECONDS = 0.1
_workers: ThreadPoolExecutor
core_slots: threading.Semaphore
"""Hold one during a short run of NumPy calls. Each call hands over the GIL, which is slow if many threads want it."""


def _create_workers() -> None:
    """Replace the pool and the slots. A forked child inherits none of its parent's threads."""
    global _workers, core_slots
    core_slots = threading.Semaphore(THREAD_COUNT)
    _workers = ThreadPoolExecutor(max(THREAD_COUNT - 1, 1), thread_name_prefix="explore")


_register_at_fork = getattr(os, "register_at_fork", lambda **hooks: None)  # Windows cannot fork.
_register_at_fork(after_in_child=_create_workers)
_create_workers()


def create_fork_safe_lock() -> threading.RLock:
    """Return a lock for the life of the process. A fork waits for it, so that no child inherits unfinished work.

    A fork acquires the newest of these locks first, so the holder of one may acquire only older ones.
    """
    lock = threading.RLock()
    _register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


class _CancelledError(Exception):
    """Ends a worker's part after the caller has cancelled the whole."""


def map_parts[P, T](
    text: str, work: Callable[[P], T], parts: Sequence[P], counted: bool = True, serial: bool = False
) -> list[T]:
    """Return `work(part)` for each of `parts`, in order, computed on all cores.

    The calling thread works too, so it never waits for workers that are busy for another tab. If its progress listener
    raises, the workers stop at their next report.

    Args:
        text: What the progress reports say.
        work: A function that releases the GIL for most of its time.
        parts: Its arguments.
        counted: Whether the reports number the parts, as in "2 of 5".
        serial: Whether to use the calling thread alone, for work that is not thread-safe.
    """
    pending, results, cancelled = iter(range(len(parts))), {}, threading.Event()

    def check_cancelled(share: float, status: str) -> None:
        if cancelled.is_set():
            raise _CancelledError

    def run_worker() -> None:
        with progress.use_listener(check_cancelled):
            for index in pending:
                progress.report(text)
                results[index] = work(parts[index])

    futures = [_workers.submit(run_worker) for _ in range(0 if serial else min(THREAD_COUNT, len(parts)) - 1)]
    try:
        for index in pending:
            with progress.enter_stage(text if counted else "", index, len(parts)):
                progress.report("" if counted else text)
                results[index] = work(parts[index])
        for future in futures:
            if not future.cancel():
                while not wait([future], _POLL_SECONDS).done:
                    progress.report(text, len(results) / len(parts))
                future.result()
    finally:
        cancelled.set()
    return [results[index] for index in range(len(parts))]


def map_slices[T](text: str, work: Callable[[slice], T], length: int, max_length: float = math.inf) -> list[T]:
    """Return `work` of equal slices of `range(length)`, none longer than `max_length`. See `map_parts`."""
    rounds = max(1, math.ceil(length / (max(max_length, 1) * THREAD_COUNT)))
    step = max(1, math.ceil(length / (rounds * THREAD_COUNT)))
    slices = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    return map_parts(text, work, slices, counted=False)
