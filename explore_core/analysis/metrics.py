"""The registry of metrics: how each is computed from a Batch, and the words that present it.

A function and a row here are all that a new metric needs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from explore_core.analysis.batch import Batch


@dataclass(frozen=True)
class Metric:
    """A row of METRICS. It has exactly one of the three functions."""

    label: str
    noun: str
    """For the middle of a sentence."""
    axis: str
    meaning: str
    of_session: Callable[[Batch], np.ndarray] | None = None
    """Returns a value for each session. NaN leaves that session out."""
    of_step: Callable[[Batch], np.ndarray] | None = None
    """For what grows within a session: returns a value for each consumed item."""
    of_exposure: Callable[[np.ndarray], float] | None = None
    """Returns one number from how often each item was listed in all sessions. It has no interval."""
    needs: Literal["heldout", "paper", "categories", "training"] | None = None
    is_detail: bool = False
    """Whether sweeps and picks leave it out."""
    digits: int = 3

    def measure_sessions(self, batch: Batch) -> np.ndarray:
        """Return the metric for each session of `batch`, at the session's end."""
        if self.of_step:
            return batch.get_value_after(batch.step_counts, self.of_step(batch))
        assert self.of_session
        return self.of_session(batch)


def _compute_ndcg(batch: Batch) -> np.ndarray:
    discounts = 1 / np.log2(np.arange(batch.k) + 2)
    ideal = np.interp(batch.liked_counts, np.arange(1, batch.k + 1), discounts.cumsum())
    return batch.average_hits(discounts) / np.where(np.isnan(batch.liked_counts), np.nan, ideal)


def _compute_gini(exposure: np.ndarray) -> float:
    count = len(exposure)
    return float((2 * np.arange(1, count + 1) - count - 1) @ np.sort(exposure) / (count * max(exposure.sum(), 1)))


METRICS = {
    "recall": Metric(
        "Recall",
        "Recall",
        "Recall (share of liked items shown)",
        "The share of a user's liked, held-out items that a list shows, averaged over the session's lists.",
        lambda batch: batch.average_hits() / batch.liked_counts,
        needs="heldout",
    ),
    "ndcg": Metric(
        "NDCG",
        "NDCG",
        "NDCG (liked items shown, and how high)",
        "Like Recall, but a liked item counts for more near the top of the list. The best possible list has 1.",
        _compute_ndcg,
        needs="heldout",
    ),
    "recall_first": Metric(
        "Recall of the first list",
        "first-list Recall",
        "Recall of the first list",
        "The share of a user's liked, held-out items that their first list shows: the usual offline figure.",
        lambda batch: batch.count_first_hits() / batch.liked_counts,
        needs="heldout",
    ),
    "precision": Metric(
        "Precision",
        "precision",
        "Precision of the first list",
        "The share of the first list that the user liked in the held-out data.",
        lambda batch: batch.count_first_hits() / batch.k,
        needs="paper",
    ),
    "hit_rate": Metric(
        "Hit rate",
        "hit rate",
        "Hit rate of the first list",
        "The share of first lists that hold a liked, held-out item.",
        lambda batch: np.sign(batch.count_first_hits()),
        needs="paper",
    ),
    "relevance": Metric(
        "Mean relevance",
        "mean relevance",
        "Mean relevance of the lists (no Recall)",
        "The mean relevance of the lists shown. It stands in for Recall, which needs liked held-out items.",
        lambda batch: batch.average_listed(batch.relevance),
    ),
    "div_d": Metric(
        "Distance",
        "distance diversity",
        "Distance diversity",
        "How unlike the consumed items are, added up: at most 1 for each item.",
        of_step=lambda batch: batch.diversity.distance,
        digits=2,
    ),
    "div_c": Metric(
        "Coverage",
        "category coverage",
        "Coverage (share of categories)",
        "The share of all categories that a user has consumed by the session's end.",
        of_step=lambda batch: batch.diversity.category_count / batch.features.category_count,
        needs="categories",
    ),
    "fractional_coverage": Metric(
        "Fractional coverage",
        "fractional coverage",
        "Fractional coverage (one category an item)",
        "The coverage to expect if each consumed item counts as only one of its categories, so many tags do not help.",
        of_step=lambda batch: batch.diversity.fractional_category_count / batch.features.category_count,
        needs="categories",
    ),
    "steps": Metric(
        "Steps",
        "steps",
        "Steps (items consumed)",
        "How many items a user consumes before leaving.",
        lambda batch: batch.step_counts,
        digits=2,
    ),
    "popularity": Metric(
        "Popularity",
        "popularity",
        "Popularity of the listed items",
        "The share of users who have a listed item in their training data, on average.",
        lambda batch: batch.average_listed(batch.experiment.popularity[batch.items]),
        needs="training",
        is_detail=True,
    ),
    "catalogue": Metric(
        "Catalogue coverage",
        "catalogue coverage",
        "Share of the catalogue that was listed",
        "The share of all items that were listed to anyone. It grows with the number of sessions.",
        of_exposure=lambda exposure: float(np.mean(exposure > 0)),
        is_detail=True,
    ),
    "gini": Metric(
        "Gini",
        "the Gini index",
        "Gini index of exposure",
        "How unequally items are listed: 0 if all are listed equally often, near 1 if a few take every slot.",
        of_exposure=_compute_gini,
        is_detail=True,
    ),
}
