"""The click model: a click falls on a position of its list in proportion to position ** -decay."""

import numpy as np
import pandas as pd
from scipy import sparse
lazy from scipy import optimize

from explore_core.analysis.estimates import Estimate, estimate_from_influence
from explore_core.analysis.impressions.aggregation import LogTables

PREFERENCE_DECAY = 0.25
"""The part of the click decay that is attributed to preference, which also falls with the position in a ranked list."""
MAX_DECAY = 20.0
"""The bound of the search. The estimate is infinite if every click is on the first, or the last, listed position."""


def _compute_moments(layouts: sparse.csr_array, positions: np.ndarray, decay: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of the logarithm of the clicked position, for each row of `layouts`."""
    log_position = np.log(positions, dtype=float)
    weight = np.exp(-decay * log_position)
    total = layouts @ weight
    mean = layouts @ (weight * log_position) / total
    return mean, layouts @ (weight * log_position**2) / total - mean**2


def _solve_decay(
    layouts: sparse.csr_array, positions: np.ndarray, layout_share: np.ndarray, mean_log_position: float
) -> float | None:
    """Return the decay at which the expected log position equals the observed one, or None if none is finite."""

    def compute_score(decay: float) -> float:
        return layout_share @ _compute_moments(layouts, positions, decay)[0] - mean_log_position

    # The tolerance exceeds rounding errors, which would otherwise give a root for lists of a single item.
    if compute_score(-MAX_DECAY) < 1e-12 or compute_score(MAX_DECAY) > -1e-12:
        return None
    return optimize.brentq(compute_score, -MAX_DECAY, MAX_DECAY, xtol=1e-9)


def fit_decay_to_shares(click_share: np.ndarray) -> float | None:
    """Return the maximum-likelihood decay of complete lists, or None if it is not finite.

    Args:
        click_share: The share of clicks at positions 1, 2, ..., of shape (list length,).
    """
    positions = np.arange(1, len(click_share) + 1)
    complete_layout = sparse.csr_array(np.ones((1, len(positions))))
    return _solve_decay(complete_layout, positions, np.ones(1), click_share @ np.log(positions))


def estimate_click_decay(tables: LogTables) -> Estimate | None:
    """Estimate the decay by maximum likelihood, given the positions that each click's list has.

    Returns:
        The estimate with a 95% interval clustered by user, or None if there is no click or no finite estimate.
    """
    if tables.clicks.empty:
        return None
    layout, log_position = tables.clicks["layout"].to_numpy(), np.log(tables.clicks["position"].to_numpy(float))
    layout_share = np.bincount(layout, minlength=tables.layouts.shape[0]) / len(layout)
    decay = _solve_decay(tables.layouts, tables.positions, layout_share, log_position.mean())
    if decay is None:
        return None
    mean, variance = _compute_moments(tables.layouts, tables.positions, decay)
    influence = (mean[layout] - log_position) / variance[layout].sum()
    return estimate_from_influence(decay, influence, tables.clicks["user"].to_numpy())


def compute_click_share(tables: LogTables) -> pd.Series:
    """Return the share of clicks by position, corrected for how often each position was listed.

    Where every list is complete, it is the plain share. Positions that no clicked list has are omitted.
    """
    layout_count = np.bincount(tables.clicks["layout"], minlength=tables.layouts.shape[0])
    exposure = pd.Series(layout_count @ tables.layouts, pd.Index(tables.positions, name="position"))
    exposure = exposure[exposure > 0]
    click_rate = tables.clicks["position"].value_counts().reindex(exposure.index, fill_value=0) / exposure
    return (click_rate / click_rate.sum()).rename("click_share")


def estimate_list_length(tables: LogTables) -> int | None:
    """Return the most common last position of the clicks' lists, or None without clicks."""
    if tables.clicks.empty:
        return None
    last_index = tables.layouts.indices[tables.layouts.indptr[1:] - 1]
    return int(tables.positions[np.bincount(last_index[tables.clicks["layout"]]).argmax()])
