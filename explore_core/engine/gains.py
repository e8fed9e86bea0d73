"""What each group would add to the session's diversity, kept in the SessionState.

Before each list, the loop calls the function of the strategy's objective, if any. It has a strategy's signature, with
the ranks that were `consumed` since its last call as the last argument. Only the one that is needed gets compiled.
"""

import numpy as np

from .compiler import FloatArray, Helper, IndexArray, jit_strategy
from .context import FRACTIONAL_COVERAGE, Context, Params
from .distances import Distances, fill_distances
from .features import ItemFeatures, cover_categories, fill_category_sums, get_category_share
from .groups import Candidates, find_remaining, get_group_id
from .ragged import get_row_range, get_unsigned_range

CACHED_NUMBERS = 2**12
"""Embeddings with so many numbers in all stay in the processor's cache while they are compared with several others."""


@jit_strategy
def update_coverage_gains(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, consumed: IndexArray
) -> None:
    """Set each group's gain to its uncovered categories. For Lookahead, count its upcoming candidates instead."""
    categories, state, fractional = features.categories, context.state, params.objective == FRACTIONAL_COVERAGE
    has_changed = len(consumed) == len(context.history)
    for category in range(features.category_count if has_changed else 0):
        state.uncovered[category, 0] = 1
    upcoming_count = 0 if state.gains[0] else min(params.upcoming_count, len(candidates.items))
    for rank in range(upcoming_count):
        state.gains[candidates.groups[rank]] += 1
    for group in range(min(upcoming_count, len(state.gains))):
        for entry in get_row_range(categories, candidates.group_ids[group]) if state.gains[group] else range(0):
            state.upcoming[categories.values[entry]] += state.gains[group]
    for index in range(len(consumed)):
        group_id = get_group_id(candidates, consumed[index])
        has_changed |= cover_categories(categories, group_id, state.uncovered, fractional) > 0
    has_changed &= not params.upcoming_count
    if has_changed:
        fill_category_sums(features, candidates.group_ids, state.uncovered, state.workspace, state.gains)
    for group in range(len(state.gains) if has_changed and fractional else 0):
        state.gains[group] *= get_category_share(features.categories, candidates.group_ids[group], fractional)


@Helper
def _add_distances(
    distances: Distances, candidates: Candidates, ranks: IndexArray, row: FloatArray, out: FloatArray
) -> None:
    """Add to each group's element of `out` its distances from the candidates at `ranks`. `row` is workspace."""
    targets = candidates.group_ids
    block_size = 8 * max(CACHED_NUMBERS // 8 // max(distances.embeddings.shape[1], 1), 1)
    for start in range(0, len(targets), block_size):
        stop = min(start + block_size, len(targets))
        for index in range(len(ranks)):
            fill_distances(distances, get_group_id(candidates, ranks[index]), targets, start, stop, row)
            for target in get_unsigned_range(start, stop):
                out[target] += row[target]


@jit_strategy
def update_distance_gains(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, consumed: IndexArray
) -> None:
    """Set each group's gain to its summed distance to the history.

    While that is empty, the most relevant remaining candidate stands in for it, unless the strategy looks ahead.
    """
    state, upcoming_count = context.state, min(params.upcoming_count, len(candidates.items))
    if len(consumed) == len(context.history):
        state.gains[:] = 0
    if upcoming_count and not state.upcoming.any():
        _add_distances(
            features.distances, candidates, np.arange(upcoming_count, dtype=np.uint32), state.workspace, state.upcoming
        )
    if not (upcoming_count or len(context.history)):
        consumed = np.full(1, find_remaining(state.removed, 0), np.uint32)
    _add_distances(features.distances, candidates, consumed, state.workspace, state.gains)
