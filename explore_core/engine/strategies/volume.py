"""Greedy lists whose items span a large volume: DPP (Chen et al. 2018) and SSD (Huang et al. 2021).

Both keep incremental Cholesky factors, which say how much of each item the selected ones leave unexplained.
"""

from typing import NamedTuple

import numpy as np

from ..compiler import FloatArray, FloatMatrix, Helper, IndexArray, jit_strategy
from ..context import Context, Params
from ..distances import ONE, TWO, ZERO, Distances, fill_distances
from ..features import ItemFeatures
from ..groups import Candidates, copy_heads
from ..ragged import get_unsigned_range
from .common import MAX_DIVERSITY, NO_SCORE, approximate_log, mix_relevance
from .greedy import Search, advance_search, start_search

MIN_RESIDUAL = np.float32(1e-4)
"""A squared residual below this is rounding error, and adds no volume."""
RATING_SPAN = np.float32(4)
"""DPP scales items by their predicted rating, from 1 to 5."""
WINDOW = 9
"""The selected items that SSD projects out. With the candidate, they make a window of ten."""


class Cholesky(NamedTuple):
    """The factors of the similarities between the groups and the selected items."""

    factors: FloatMatrix
    """By position and group."""
    residuals: FloatArray
    """By group: the squared norm of what its factors leave unexplained."""
    scales: FloatArray
    """By position: the reciprocal of the selected item's residual norm."""
    row: FloatArray
    """Workspace, by group."""
    window: int
    """Only so many of the last selected items are projected out."""


@Helper
def _create_cholesky(group_count: int, k: int, window: int) -> Cholesky:
    """Return the factors for an empty list of `k` positions, with every residual at 1."""
    factors, residuals = np.empty((k, group_count), np.float32), np.ones(group_count, np.float32)
    return Cholesky(factors, residuals, np.empty(k, np.float32), np.empty(group_count, np.float32), window)


@Helper
def _project_out(
    cholesky: Cholesky, distances: Distances, candidates: Candidates, search: Search, out: IndexArray
) -> None:
    """Take the items of `out` that `search` names out of the residuals of its groups.

    The first search for each position must hold the selected group.
    """
    factors, residuals, scales, row, window = cholesky
    groups, group_ids = get_unsigned_range(search.start, search.stop), candidates.group_ids
    for position in range(search.first_position, search.position):
        selected, first = candidates.groups[out[position]], position - window
        for group in get_unsigned_range(search.start, search.stop if first >= 0 else search.start):
            residuals[group] += factors[first, group] ** 2
        if search.start == 0:
            scales[position] = ONE / np.sqrt(residuals[selected]) if residuals[selected] > MIN_RESIDUAL else ZERO
        fill_distances(distances, group_ids[selected], group_ids, search.start, search.stop, row)
        for group in groups:
            row[group] = ONE - row[group]
        for earlier in get_unsigned_range(max(first + 1, 0), position):
            share = factors[earlier, selected]
            for group in groups:
                row[group] -= share * factors[earlier, group]
        scale = scales[position]
        for group in groups:
            factor = row[group] * (scale if residuals[group] else ZERO)  # Nothing explains an item without a vector.
            factors[position, group], residuals[group] = factor, residuals[group] - factor * factor


@jit_strategy
def select_dpp(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` greedily by the log-determinant of diag(w) S diag(w), w = (1 + 4 · relevance)^(weight / (1 − weight)).

    When no item adds volume, all tie, and the list fills up by relevance.
    """
    weight, heads, removed = params.weight, copy_heads(context.state.heads), context.state.removed
    size, workspace = len(heads.ranks), context.state.workspace
    bounds, qualities, scores = workspace[:size], workspace[size : 2 * size], workspace[2 * size :]
    cholesky = _create_cholesky(size, len(out), len(out))
    for relevance, values in ((candidates.first_heads.relevance, bounds), (heads.relevance, qualities)):
        for group in range(size):  # A quality is log w², times 1 − weight: the most that an item can add.
            values[group] = TWO * weight * approximate_log(ONE + RATING_SPAN * relevance[group])
    search = start_search(candidates, heads, removed, out[: context.pin_count])
    while search.position < len(out):
        _project_out(cholesky, features.distances, candidates, search, out)
        for group in get_unsigned_range(search.start, search.stop):
            residual = cholesky.residuals[group]  # A selected group has none left, so its later heads need no quality.
            score = qualities[group] + (ONE - weight) * approximate_log(residual)
            scores[group] = score if residual > MIN_RESIDUAL else NO_SCORE
        search = advance_search(search, scores, bounds, heads, candidates, removed, out)


@jit_strategy
def select_ssd(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` greedily by weight · relevance + (1 − weight) · norm of what the last items leave unexplained."""
    weight, heads, removed = params.weight, copy_heads(context.state.heads), context.state.removed
    bounds, scores = context.state.workspace[: len(heads.ranks)], context.state.workspace[len(heads.ranks) :]
    cholesky = _create_cholesky(len(bounds), len(out), WINDOW)
    for group in range(len(bounds)):
        bounds[group] = mix_relevance(weight, candidates.first_heads.relevance[group], MAX_DIVERSITY)
        cholesky.residuals[group] = features.distances.norms[candidates.group_ids[group]] > 0
    search = start_search(candidates, heads, removed, out[: context.pin_count])
    while search.position < len(out):
        _project_out(cholesky, features.distances, candidates, search, out)
        for group in get_unsigned_range(search.start, search.stop):
            residual = cholesky.residuals[group]
            norm = np.sqrt(residual if residual > MIN_RESIDUAL else ZERO)
            scores[group] = mix_relevance(weight, heads.relevance[group], norm)
        search = advance_search(search, scores, bounds, heads, candidates, removed, out)
