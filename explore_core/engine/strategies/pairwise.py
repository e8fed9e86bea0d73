"""Greedy lists of items that are far apart: MMR (Carbonell and Goldstein 1998) and MSD (Borodin et al. 2012).

Both select by weight · relevance + (1 − weight) · distance to the selected items: the least for MMR, the mean for MSD.
The search is lazy (Minoux 1978). A block of groups is compared with the next selected item only while it could hold
the best score, if all its missing distances were the greatest possible.
"""

import numpy as np

from ..compiler import IndexArray, Kernel, jit_strategy
from ..context import Context, Params
from ..distances import ONE, ZERO, fill_distances
from ..features import ItemFeatures
from ..groups import NO_RANK, Candidates, copy_heads, find_remaining, get_group_id, pop_head
from ..ragged import get_unsigned_range
from .common import MAX_DIVERSITY, NO_SCORE, mix_relevance

TABLE_BLOCK_SIZE, COMPUTED_BLOCK_SIZE = 32, 16


def _create_strategy(name: str, uses_mean: bool) -> Kernel:
    """Return the kernel `name`: MSD if `uses_mean`, and else MMR. Each is compiled without the other's branches."""

    def select_far_apart(
        candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
    ) -> None:
        # Reading the arguments before any allocation lets Numba drop the reference counts of their other arrays.
        weight, distances, pin_count = params.weight, features.distances, context.pin_count
        workspace, removed, heads = context.state.workspace, context.state.removed, copy_heads(context.state.heads)
        group_ids, size = candidates.group_ids, len(candidates.group_ids)
        block_size = TABLE_BLOCK_SIZE if len(distances.table) else COMPUTED_BLOCK_SIZE
        totals, row = workspace[:size], workspace[size:]
        # By the first group of a block: how many selected items it was compared with, and its best score by those.
        counts, maxima, visited_stop = np.empty(size, np.uint32), workspace[2 * size :], 0
        for position in range(len(out)):
            best_score, best_rank = NO_SCORE, np.uint32(NO_RANK if position else find_remaining(removed, 0))
            for start in range(0, size if position and position >= pin_count else 0, block_size):
                bound = mix_relevance(weight, candidates.first_heads.relevance[start], MAX_DIVERSITY)
                if bound < best_score:
                    break
                stop, count = min(start + block_size, size), np.int64(counts[start]) if start < visited_stop else 0
                maximum = maxima[start] if count else bound
                while count < position:
                    missing_share = np.float32(1 - count / position) if uses_mean else ZERO
                    if maximum + (bound - maximum) * missing_share < best_score:
                        break
                    fill_distances(distances, get_group_id(candidates, out[count]), group_ids, start, stop, row)
                    scale, maximum_bits = (ONE - weight) * np.float32(1 / (count + 1) if uses_mean else 1), np.int32(0)
                    for group in get_unsigned_range(start, stop):
                        total = totals[group] + row[group] if uses_mean else min(totals[group], row[group])
                        totals[group] = total if count else row[group]
                        score = weight * heads.relevance[group] + scale * totals[group]
                        row[group] = NO_SCORE if heads.ranks[group] == NO_RANK else score
                        maximum_bits = max(maximum_bits, np.float32(row[group]).view(np.int32))  # This is vectorised.
                    count, maximum = count + 1, np.int32(maximum_bits).view(np.float32)
                counts[start], maxima[start], visited_stop = count, maximum, max(visited_stop, stop)
                if count == position and maximum >= best_score:
                    best_score, best_rank = maximum, NO_RANK if maximum > best_score else best_rank
                    for group in get_unsigned_range(start, stop):
                        best_rank = min(best_rank, heads.ranks[group] if row[group] == maximum else NO_RANK)
            if position >= pin_count:
                out[position] = best_rank
            pop_head(heads, candidates, removed, out[position])

    select_far_apart.__name__ = name
    return jit_strategy(select_far_apart)


select_mmr, select_msd = _create_strategy("select_mmr", False), _create_strategy("select_msd", True)
