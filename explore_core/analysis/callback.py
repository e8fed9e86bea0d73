"""Ask the user's own function for lists, and validate what it returns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from explore_core import progress
from explore_core.config.scenario import Policy
from explore_core.config.score_order import orient_scores
from explore_core.data.dataset import Dataset
from explore_core.engine.strategies.callback import current_callback
from explore_core.errors import InputError
from explore_core.models.experiment_data import ExperimentData


class CallbackAdapter:
    """Lets the engine call the `function(scores, history, k, weight)` of `policy`, with ids in place of ranks."""

    def __init__(self, data: Dataset, experiment: ExperimentData, policy: Policy) -> None:
        self._data, self._experiment, self._policy = data, experiment, policy
        self._catalogue_ids = data.items.to_numpy(object)
        self._item_indices = {item_id: item for item, item_id in enumerate(self._catalogue_ids)}
        self._item_ranks, self._item_scores = np.full(len(data.items), -1), np.empty(len(data.items))
        self._user, self._items = -1, np.empty(0, np.intp)
        self._error: BaseException | None = None

    @contextmanager
    def activate_callback(self) -> Iterator[None]:
        """Serve the lists of the enclosed simulation. At its end, raise the first error that occurred, if any."""
        with current_callback.set(self._try_fill_list):
            yield
        if self._error:
            raise self._error

    def _try_fill_list(self, user: int, removed: np.ndarray, history: np.ndarray, out: np.ndarray) -> bool:
        if self._error is None:
            try:
                out[:] = self._make_list(user, removed, history, len(out))
            except BaseException as error:  # Ctrl-C and a page's cancellation are raised later too.
                self._error = error
        return self._error is None

    def _make_list(self, user: int, removed: np.ndarray, history: np.ndarray, length: int) -> list[int]:
        progress.report("", user / len(self._experiment.sample))
        if user != self._user:
            self._load_user(user)
        remaining, function = ~removed, self._policy.strategy.function
        scores = pd.Series(self._scores[remaining], pd.Index(self._ids[remaining], object, False), copy=False)
        assert function
        try:
            result = function(scores, self._ids[history].tolist(), length, self._policy.weight)
            listed = list(result) if pd.api.types.is_list_like(result) else None
        except Exception as error:
            raise self._create_error(history, f"raised {type(error).__name__}: {error}") from error
        is_table = isinstance(result, pd.Series | pd.DataFrame)
        if listed is None or (is_table and not all(str(value) in self._item_indices for value in listed)):
            raise self._create_error(history, f"returned {type(result).__name__}, not a list of item ids")
        if len(listed) != length:
            raise self._create_error(history, f"returned {len(listed)} items, where k is {length}")
        return self._find_ranks(listed, removed, history)

    def _load_user(self, user: int) -> None:
        self._item_ranks[self._items] = -1
        offsets, items, _ = self._experiment.candidates
        self._user, self._items = user, items[offsets[user] : offsets[user + 1]].astype(np.intp)
        self._item_ranks[self._items] = np.arange(len(self._items))
        scores = orient_scores(self._experiment.scorer.get_user_scores(user), self._data.best_score)
        self._item_scores[scores.index.to_numpy()] = scores.to_numpy()
        self._ids, self._scores = self._catalogue_ids.take(self._items), self._item_scores.take(self._items)

    def _find_ranks(self, listed: list[Any], removed: np.ndarray, history: np.ndarray) -> list[int]:
        ranks: list[int] = []
        for item_id in map(str, listed):
            rank = int(self._item_ranks[self._item_indices[item_id]]) if item_id in self._item_indices else -1
            if rank < 0:
                raise self._create_error(history, f"listed '{item_id[:60]}', which is not among this user's candidates")
            if removed[rank]:
                verb = "consumed" if rank in history else "been shown"
                raise self._create_error(history, f"listed '{item_id}', which the user has already {verb}")
            if rank in ranks:
                raise self._create_error(history, f"listed '{item_id}' twice")
            ranks.append(rank)
        return ranks

    def _create_error(self, history: np.ndarray, fault: str) -> InputError:
        user_id, label = self._data.users[self._experiment.sample.users[self._user]], self._policy.strategy.label
        return InputError(f"For user '{user_id}' at step {len(history) + 1}, the strategy {label} {fault}.")
