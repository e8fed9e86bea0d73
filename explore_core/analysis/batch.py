"""A SessionLog with the views of it that the metrics share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explore_core.engine.diversity import DiversityGrowth, measure_diversity
from explore_core.engine.features import ItemFeatures
from explore_core.engine.ragged import compute_offsets
from explore_core.engine.simulation import SessionLog
from explore_core.engine.user_model import EXHAUSTED
from explore_core.models.experiment_data import ExperimentData


@dataclass(frozen=True, eq=False)
class Batch:
    """Some simulated sessions. Each view is computed on first use."""

    log: SessionLog
    users: np.ndarray
    trials: np.ndarray
    """By session, counting from 0."""
    experiment: ExperimentData
    features: ItemFeatures
    """What diversity is measured on."""
    counts_everyone: bool = False
    """The paper's protocol gives a user without a liked held-out item 0, and does not leave them out."""

    @property
    def k(self) -> int:
        """The length of a full list."""
        return self.log.ranks.shape[1]

    @cached_property
    def list_counts(self) -> np.ndarray:
        """By session."""
        return np.diff(self.log.offsets)

    @cached_property
    def step_counts(self) -> np.ndarray:
        """By session: the items consumed, one from every list but a last one at which the user quit."""
        return self.list_counts - (self.log.end_reasons != EXHAUSTED)

    @cached_property
    def liked_counts(self) -> np.ndarray:
        """By session, as a divisor: its user's number of liked held-out items, or NaN to leave the session out."""
        counts = self.experiment.liked_count[self.users]
        return np.where(counts > 0, counts, 1 if self.counts_everyone else np.nan)

    @cached_property
    def sessions(self) -> np.ndarray:
        """By list: the index of its session."""
        return np.repeat(np.arange(len(self.users)), self.list_counts)

    @cached_property
    def is_filled(self) -> np.ndarray:
        """By list and position: false past the end of a short list."""
        return np.arange(self.k, dtype=np.uint32) < self.log.lengths[:, None]

    @cached_property
    def _candidate_indices(self) -> np.ndarray:
        """By list and position: the index into the arrays of `experiment.candidates`."""
        starts = np.repeat(self.experiment.candidates.offsets[self.users], self.list_counts * self.k)
        return starts.reshape(-1, self.k) + self.log.ranks

    @cached_property
    def items(self) -> np.ndarray:
        """By list and position: the index into the catalogue."""
        return self.experiment.candidates.items.take(self._candidate_indices)

    @cached_property
    def relevance(self) -> np.ndarray:
        """By list and position."""
        return self.experiment.candidates.relevance.take(self._candidate_indices)

    @cached_property
    def _hits(self) -> tuple[np.ndarray, np.ndarray]:
        """The list and the position of every liked held-out item that was shown."""
        return np.divmod(np.flatnonzero(self.experiment.hits.take(self._candidate_indices) & self.is_filled), self.k)

    @cached_property
    def _step_offsets(self) -> np.ndarray:
        return compute_offsets(self.step_counts)

    @cached_property
    def diversity(self) -> DiversityGrowth:
        """By consumed item, in the order of the sessions."""
        rows = np.flatnonzero(self.log.choices >= 0)
        indices = self._candidate_indices.take(rows * self.k + self.log.choices[rows])
        groups = self.features.item_groups.take(self.experiment.candidates.items.take(indices))
        return measure_diversity(self.features, groups, self._step_offsets)

    def average_hits(self, position_values: np.ndarray | None = None) -> np.ndarray:
        """Return by session the mean number of hits in a list, or their mean sum of `position_values`."""
        rows, positions = self._hits
        values = None if position_values is None else position_values.take(positions)
        return np.bincount(self.sessions.take(rows), values, len(self.users)) / np.maximum(self.list_counts, 1)

    def count_first_hits(self) -> np.ndarray:
        """Return by session the number of hits in its first list."""
        rows, _ = self._hits
        sessions = self.sessions.take(rows)
        return np.bincount(sessions, rows == self.log.offsets.take(sessions), len(self.users))

    def average_listed(self, values: np.ndarray) -> np.ndarray:
        """Return by session the mean over its lists of each list's mean of `values`, or NaN if it has no list."""
        means = np.einsum("ij,ij->i", values, self.is_filled, dtype=float) / self.log.lengths
        return np.bincount(self.sessions, means, len(self.users)) / np.where(self.list_counts, self.list_counts, np.nan)

    def get_value_after(self, step_counts: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return one of `values`, which are by consumed item, after so many steps of each session, or 0 before any.

        The sessions are on the last axis of `step_counts`.
        """
        return np.append(values, 0)[np.where(step_counts > 0, self._step_offsets[:-1] + step_counts - 1, -1)]
