"""Results that are kept between calls, and the directory for those that are kept between runs."""

import dataclasses
import os
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import cachetools
import platformdirs
lazy import numpy as np

from explore_core import progress

_CELL_BYTES, _OBJECT_BYTES, _CAPACITY = 12, 64, 10**9
_MISSING = sentinel("_MISSING")


def get_cache_directory() -> Path:
    """Return the per-user directory for downloads and trained models."""
    return Path(os.environ.get("EXPLORE_CACHE") or platformdirs.user_cache_dir("explore"))


def estimate_bytes(value: Any) -> int:
    """Return roughly the memory of the arrays and tables in `value`, which may be nested."""
    match value:
        case np.ndarray():
            return value.nbytes
        case object(ndim=int(), size=cell_count):  # This is a pandas object or a sparse matrix.
            return _CELL_BYTES * int(cell_count)
        case dict():
            return sum(map(estimate_bytes, value.values()))
        case list() | tuple():
            return sum(map(estimate_bytes, value))
        case _ if dataclasses.is_dataclass(value):
            return estimate_bytes(vars(value))
    return _OBJECT_BYTES


class LRUCache:
    """A thread-safe cache of the most recently used results. The latest always stays, however large it is.

    Args:
        size: The most results to keep.
        megabytes: The most memory that they may take together, by `estimate_bytes`, or None for no limit.
    """

    def __init__(self, size: int, megabytes: float | None = None) -> None:
        def weigh_value(value: Any) -> int:
            memory_share = 0 if megabytes is None else estimate_bytes(value) / (megabytes * 2**20)
            return int(_CAPACITY * min(max(memory_share, 1 / size), 1))

        self._values = cachetools.LRUCache[Hashable, Any](_CAPACITY, weigh_value)
        self._pending: dict[Hashable, threading.Event] = {}
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable) -> Any:
        """Return the result under `key`, or None."""
        with self._lock:
            return self._values.get(key)

    def store_value(self, key: Hashable, value: Any) -> None:
        """Keep `value` under `key`, and evict the least recently used results as needed."""
        with self._lock:
            self._values[key] = value

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the result under `key`, from `compute()` if it is missing. Concurrent callers share the work."""
        while True:
            with self._lock:
                if (value := self._values.get(key, _MISSING)) is not _MISSING:
                    return value
                finished = self._pending.get(key)
                if finished is None:
                    finished = self._pending[key] = threading.Event()
                    break
            if not finished.wait(0.2):
                progress.report("Waiting for work that is under way")
        try:
            value = compute()
            self.store_value(key, value)
            return value
        finally:
            with self._lock:
                del self._pending[key]
            finished.set()
