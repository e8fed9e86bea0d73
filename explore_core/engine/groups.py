"""One user's candidates, chained by group.

Of the candidates in one group only the most relevant remaining one, the *head*, can be selected next.
"""

from typing import NamedTuple

import numpy as np

from explore_core import parallel

from .candidates import Rankings
from .compiler import BoolArray, FloatArray, Helper, IndexArray, IntArray, Kernel
from .features import FeatureSpace
from .ragged import RaggedArray, compute_offsets

NO_RANK = np.uint32(2**31 - 1)
"""The rank of no candidate. It sorts after every other."""


class Heads(NamedTuple):
    """By group: the rank and relevance of its head. A group without one has NO_RANK, and any relevance."""

    ranks: IndexArray
    relevance: FloatArray


class Candidates(NamedTuple):
    """One user's candidates, best first. Their groups are numbered from 0, in the order of their best candidates."""

    items: IndexArray
    relevance: FloatArray
    groups: IndexArray
    next_ranks: IndexArray
    """These four are by rank. The last holds the next rank in the same group, or NO_RANK."""
    group_ids: IndexArray
    """By group: its number in the catalogue's ItemFeatures."""
    first_heads: Heads
    """The heads while all candidates remain. Their relevance bounds that of every later group."""
    model_order: IndexArray
    """For DGRec, the ranks in the order of its own scores. Otherwise it is empty."""


class CandidateTable(NamedTuple):
    """The Candidates of many users, end to end."""

    candidates: Candidates
    offsets: IntArray
    group_starts: IntArray
    group_counts: IntArray
    profiles: RaggedArray
    """By user: their items from before the session."""


@Helper
def get_user_candidates(table: CandidateTable, user: int) -> Candidates:
    """Return a view of the candidates of the `user` with that index in `table`."""
    source, start = table.candidates, table.group_starts[user]
    rows, ids = slice(table.offsets[user], table.offsets[user + 1]), slice(start, start + table.group_counts[user])
    heads = Heads(source.first_heads.ranks[ids], source.first_heads.relevance[ids])
    by_rank = source.items[rows], source.relevance[rows], source.groups[rows], source.next_ranks[rows]
    return Candidates(*by_rank, source.group_ids[ids], heads, source.model_order[rows])


@Helper
def link_groups(items: IndexArray, relevance: FloatArray, item_groups: IndexArray, workspace: IndexArray) -> Candidates:
    """Return the Candidates with these `items` and `relevance`.

    `item_groups` is that of ItemFeatures. `workspace` has an element for each group of the catalogue.
    """
    groups, next_ranks, group_count = np.empty(len(items), np.uint32), np.empty(len(items), np.uint32), 0
    for item in items:
        workspace[item_groups[item]] = NO_RANK
    for rank in range(len(items)):
        group_id = item_groups[items[rank]]
        if workspace[group_id] == NO_RANK:
            workspace[group_id], group_count = group_count, group_count + 1
        groups[rank] = workspace[group_id]
    group_ids, head_ranks = np.empty(group_count, np.uint32), np.empty(group_count, np.uint32)
    head_relevance = np.empty(group_count, np.float32)
    for group in range(group_count):
        head_ranks[group] = NO_RANK
    for index in range(len(items)):  # From the last rank, so that a group ends with the values of its first.
        last = np.uint32(len(items) - 1 - index)
        next_ranks[last], head_ranks[groups[last]] = head_ranks[groups[last]], last
        group_ids[groups[last]], head_relevance[groups[last]] = item_groups[items[last]], relevance[last]
    return Candidates(items, relevance, groups, next_ranks, group_ids, Heads(head_ranks, head_relevance), items[:0])


@Kernel
def _link_users(table: CandidateTable, item_groups: IndexArray, group_count: int, start: int, stop: int) -> None:
    """Store the result of `link_groups` in `table` for users `start` to `stop`."""
    out, workspace = table.candidates, np.empty(group_count, np.uint32)
    for user in range(start, stop):
        first, last, group_start = table.offsets[user], table.offsets[user + 1], table.group_starts[user]
        linked = link_groups(out.items[first:last], out.relevance[first:last], item_groups, workspace)
        table.group_counts[user] = len(linked.group_ids)
        for rank in range(last - first):
            out.groups[first + rank], out.next_ranks[first + rank] = linked.groups[rank], linked.next_ranks[rank]
        for group, rank in enumerate(linked.first_heads.ranks):
            index = group_start + group
            out.group_ids[index], out.first_heads.ranks[index] = linked.group_ids[group], rank
            out.first_heads.relevance[index] = linked.relevance[rank]


def build_candidate_table(rankings: Rankings, space: FeatureSpace, profiles: RaggedArray) -> CandidateTable:
    """Group every user's candidates in `rankings` as `space` does. `profiles` has a row for each user."""
    (offsets, items, relevance), group_counts = rankings, np.minimum(np.diff(rankings.offsets), space.group_count)
    group_starts = compute_offsets(group_counts)
    groups, next_ranks, group_ids = np.empty_like(items), np.empty_like(items), np.empty(group_starts[-1], np.uint32)
    heads = Heads(np.empty_like(group_ids), np.empty_like(group_ids, np.float32))
    candidates = Candidates(items, relevance, groups, next_ranks, group_ids, heads, items[:0])
    table = CandidateTable(candidates, offsets, group_starts, group_counts, profiles)

    def link_users(users: slice) -> None:
        _link_users(table, space.item_groups, space.group_count, users.start, users.stop)

    parallel.map_slices("Grouping candidates", link_users, len(group_counts))
    return table


@Helper
def get_group_id(candidates: Candidates, rank: int) -> int:
    """Return the number in ItemFeatures of the group of the candidate at `rank`."""
    return candidates.group_ids[candidates.groups[rank]]


@Helper
def find_remaining(removed: BoolArray, rank: int) -> int:
    """Return the first rank from `rank` on that is not `removed`. There must be one."""
    while removed[rank]:
        rank += 1
    return rank


@Helper
def copy_heads(heads: Heads) -> Heads:
    """Return a copy of `heads` that the caller may change."""
    return Heads(heads.ranks.copy(), heads.relevance.copy())


@Helper
def pop_head(heads: Heads, candidates: Candidates, removed: BoolArray, rank: int) -> None:
    """If the candidate at `rank` is a head, replace it by the next of its group that is not `removed`."""
    index = np.uint64(min(rank, len(removed) - 1))
    group, successor = candidates.groups[index], candidates.next_ranks[index]  # Two cache misses overlap here.
    head = successor if heads.ranks[group] == rank else heads.ranks[group]
    while head != NO_RANK and (head == rank or removed[head]):
        head = candidates.next_ranks[head]
    heads.ranks[group] = head
    heads.relevance[group] = candidates.relevance[min(head, len(removed) - 1)]
