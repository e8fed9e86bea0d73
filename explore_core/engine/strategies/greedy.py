"""The search for the next item of a greedy list, which looks no deeper than it must.

Groups are in the order of their relevance, which bounds what they can score. So only the first few are *active*: they
are compared with each selected item and scored. More join while their bound reaches the best score. The list is the
same as if all had been scored, but on embeddings most distances are never computed.
"""

from typing import NamedTuple

from ..compiler import BoolArray, FloatArray, Helper, IndexArray
from ..groups import NO_RANK, Candidates, Heads, pop_head
from .common import NO_SCORE, find_best_head

STEP = 16
"""Groups become active so many at a time, which suits vector instructions."""


class Search(NamedTuple):
    """To fill `position`, compare groups `start` to `stop` with the list from `first_position` on, and score them."""

    start: int
    stop: int
    first_position: int
    position: int


@Helper
def start_search(candidates: Candidates, heads: Heads, removed: BoolArray, pins: IndexArray) -> Search:
    """Return the Search for the first position after the ranks `pins`, which leave `heads`. Their groups are active."""
    stop = STEP
    for position in range(len(pins)):
        stop = max(stop, candidates.groups[pins[position]] + 1)
        pop_head(heads, candidates, removed, pins[position])
    return Search(0, min(stop, len(candidates.group_ids)), 0, len(pins))


@Helper
def advance_search(
    search: Search,
    scores: FloatArray,
    bounds: FloatArray,
    heads: Heads,
    candidates: Candidates,
    removed: BoolArray,
    out: IndexArray,
) -> Search:
    """Return the next Search: for further groups whose `bounds` reach the best of `scores`, or else for the next
    position, after moving the best of `heads` into `out`."""
    rank, stop, position = find_best_head(scores, heads, search.stop), search.stop, search.position
    score, limit = scores[candidates.groups[min(rank, len(removed) - 1)]], min(2 * search.stop, len(bounds))
    best_score = NO_SCORE if rank == NO_RANK else score
    while stop < limit and bounds[stop] >= best_score:
        stop += STEP
    stop, out[position] = min(stop, len(bounds)), rank
    pop_head(heads, candidates, removed, rank if stop == search.stop else int(NO_RANK))
    return Search(0, stop, position, position + 1) if stop == search.stop else Search(search.stop, stop, 0, position)
