"""Training and held-out data."""

import numpy as np
import pandas as pd
from scipy import sparse

from explore_core.data.dataset import Dataset

HELDOUT_SHARE = 0.2


def mark_last_fraction(
    users: np.ndarray, draws: np.ndarray, share: float, times: np.ndarray | None = None
) -> np.ndarray:
    """Return a mask of the `share` of each user's rows that comes last by `times`, and then by the uniform `draws`.

    `users` is sorted.
    """
    counts = np.bincount(users)
    first_marked = np.cumsum(counts) - np.round(share * counts)
    order = np.argsort(users + draws / 2)
    if times is not None:
        order = order[np.lexsort([times[order], users])]
    is_marked = np.empty(len(users), bool)
    is_marked[order] = np.arange(len(users)) >= np.repeat(first_marked, counts)
    return is_marked


def split_interactions(data: Dataset, method: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return the training and held-out rows of `data`, by the `method` "random" or "time".

    Data with own scores is never split, because their model may have seen every interaction.
    """
    rows = data.interactions
    if data.heldout is not None or data.scores is not None:
        return rows, data.heldout
    draws = np.random.default_rng([seed, 1]).random(len(rows))
    times = rows["time"].to_numpy() if method == "time" else None
    is_heldout = mark_last_fraction(rows["user"].to_numpy(), draws, HELDOUT_SHARE, times)
    return rows[~is_heldout], rows[is_heldout]


def build_matrix(rows: pd.DataFrame, values: np.ndarray | float, shape: tuple[int, int]) -> sparse.csr_array:
    """Return users × items with `values` at the `rows`, which are sorted by user. Zeros stay stored."""
    offsets = np.searchsorted(rows["user"].to_numpy(), np.arange(shape[0] + 1)).astype(np.int32)
    values = np.broadcast_to(values, len(rows)).astype(float)
    return sparse.csr_array((values, rows["item"].to_numpy(copy=True), offsets), shape=shape)
