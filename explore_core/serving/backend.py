"""The compiled engine, set up for one scenario and one catalogue."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from explore_core.config.scenario import Scenario
from explore_core.engine import setup
from explore_core.engine.candidates import CandidateRules
from explore_core.engine.requests import COUNTERS, Requests, Service, rank_batch
from explore_core.serving.catalogue import Catalogue
from explore_core.serving.ids import ItemIndex


@dataclass(eq=False)
class Backend:
    """Answers encoded requests. It never changes, so threads can share it. Creating it compiles the kernels."""

    scenario: Scenario
    rules: CandidateRules
    min_depth: int
    """A request with fewer candidates is counted as shallow."""
    catalogue: Catalogue

    def __post_init__(self) -> None:
        scenario, item_ids = self.scenario, self.catalogue.item_ids
        self.index = ItemIndex(item_ids)
        self._service = Service(self.rules, len(item_ids), scenario.aim is not None, scenario.seed, self.min_depth)
        self._handle = setup.load_strategy(scenario, self.catalogue.build_space())
        self._rank_batch = rank_batch.load_dispatcher()

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out the compiled code, which another process must load for itself."""
        return Backend, (self.scenario, self.rules, self.min_depth, self.catalogue)

    def rank_requests(
        self, entries: np.ndarray, index_count: int, scores: np.ndarray, offsets: np.ndarray, has_profiles: bool, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the `lists` of `rank_batch`, for lists of `k` items, and its counters. See `Requests`."""
        lists, counters = np.empty((len(scores), k), np.int64), np.zeros(len(COUNTERS), np.int64)
        # Retrieval returns a batch's rows best first, which a stable sort notices. On other rows it is the slower one.
        is_sorted = len(scores) > 1 and not (scores[0, :-1] < scores[0, 1:]).any()
        order = scores.argsort(kind="stable" if is_sorted else None)
        requests = Requests(entries, scores, order, offsets, index_count, has_profiles, counters)
        self._rank_batch(self._handle, self._service, requests, lists)
        return lists, counters
