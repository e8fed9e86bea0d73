"""The loop over a Reranker's requests: build each one's candidates and context, and call the strategy."""

from typing import NamedTuple

import numpy as np

from .candidates import MASKED, PADDING, UNSEEN, CandidateRules, rank_columns, scale_scores
from .compiler import BoolArray, DoubleMatrix, Helper, IndexArray, IntArray, IntMatrix, Kernel
from .context import NO_OBJECTIVE, Context, StrategyHandle, create_state
from .groups import link_groups, pop_head
from .random_keys import derive_key

HISTORY, EXCLUDED, PINNED, PROFILE = PARTS = range(4)
COUNTERS = ("unknown_candidates", "unknown_history", "nan_scores", "shallow_pools")
UNKNOWN_CANDIDATES, UNKNOWN_HISTORY, NAN_SCORES, SHALLOW_POOLS = range(4)
NO_ENTRY = -1
USED = MASKED - 1
"""Stands in place of the rank of an item once the request has consumed, excluded or pinned it."""


class Service(NamedTuple):
    """How one Reranker reads all of its requests."""

    rules: CandidateRules
    item_count: int
    consumes_pins: bool
    """Whether the pins count as history, as they do for a strategy with an objective."""
    seed: int
    min_depth: int
    """A request with fewer candidates is counted as shallow."""


class Requests(NamedTuple):
    """Some requests. Each has a row of scored candidates, and a list of items for each of PARTS."""

    entries: IntArray
    """Item indices: the candidates, row by row, and then the parts. From the catalogue's size on, they are unknown."""
    scores: DoubleMatrix
    order: IntMatrix
    """`np.argsort(scores)`."""
    offsets: IntArray
    """Part p of request r, of n, has the entries from `offsets[p * n + r]` to the next offset."""
    index_count: int
    """A bound on the item indices."""
    has_profiles: bool
    """If not, the history stands in for the profile."""
    counters: IntArray
    """Receives the totals that COUNTERS names."""


class _Pool(NamedTuple):
    """One request's candidates. Consumed and pinned items that are none come last, with a relevance of 0."""

    entries: IntArray
    items: IndexArray
    removed: BoolArray
    """These three are by rank. Every unknown item has the index after the catalogue's last."""
    history: IndexArray
    shown: IndexArray
    """These two hold ranks. The history leaves out unknown ids, which tell nothing. The list starts with the pins."""
    pin_count: int
    has_exclusions: bool
    random_key: int


@Helper
def _get_part(offsets: IntArray, part: int, request: int) -> range:
    """Return the indices into `Requests.entries` of one `part` of one `request`."""
    index = part * (len(offsets) // (PROFILE + 1)) + request
    return range(offsets[index], offsets[index + 1])


@Helper
def _build_pool(
    service: Service, requests: Requests, request: int, columns: IntArray, k: int, item_ranks: IntArray
) -> _Pool:
    """Return the _Pool of a `request` for a list of `k` items, from the `columns` and `item_ranks` of its ranking."""
    entries, scores, offsets = requests.entries, requests.scores[request], requests.offsets
    counters, item_count = requests.counters, service.item_count
    capacity = size = depth = min(len(columns), service.rules.depth)
    for part in range(HISTORY, PROFILE):
        capacity += len(_get_part(offsets, part, request))
    pool_entries, items = np.empty(capacity, np.int64), np.empty(capacity, np.uint32)
    removed, history, shown = np.zeros(capacity, np.bool_), np.empty(capacity, np.uint32), np.empty(k, np.uint32)
    remaining_count, step, pin_count, has_exclusions = depth, 0, 0, False
    for part in range(HISTORY, PROFILE):
        for entry in _get_part(offsets, part, request):
            item = entries[entry]
            rank, is_known = item_ranks[item], item < item_count
            counters[UNKNOWN_HISTORY] += part == HISTORY and not is_known
            has_exclusions |= part == EXCLUDED and item != PADDING
            if item == PADDING or rank == USED or (part == PINNED and (rank == MASKED or pin_count == k)):
                continue
            item_ranks[item] = USED
            if 0 <= rank < depth:
                remaining_count -= 1
            elif part == EXCLUDED or (part == HISTORY and not is_known):
                continue
            else:
                rank, pool_entries[size], size = size, entry, size + 1
            removed[rank] = True
            if part == PINNED:
                shown[pin_count], pin_count = rank, pin_count + 1
            if is_known and (part == HISTORY or (part == PINNED and service.consumes_pins)):
                history[step], step = rank, step + 1

    checksum, unknown_count = 0, 0
    for rank in range(size):
        entry, score = pool_entries[rank], 0.0
        if rank < depth:
            entry, score = request * len(scores) + columns[rank], scores[np.uint32(columns[rank])]
        pool_entries[rank], items[rank] = entry, min(entries[np.uint64(entry)], item_count)
        unknown_count += rank < depth and items[rank] == item_count
        checksum += (np.float64(score).view(np.int64) + items[rank]) * (2 * rank + 1)
    key = derive_key(service.seed, checksum)  # It depends on nothing but the seed and the request.
    for index in range(step):
        key = derive_key(key, history[index])
    counters[UNKNOWN_CANDIDATES] += unknown_count
    counters[SHALLOW_POOLS] += 0 < depth < service.min_depth
    shown = shown[: pin_count + remaining_count]
    return _Pool(pool_entries, items[:size], removed[:size], history[:step], shown, pin_count, has_exclusions, key)


@Kernel
def rank_batch(handle: StrategyHandle, service: Service, requests: Requests, out: IntMatrix) -> None:
    """Fill each row of `out`, which is requests × k, with indices into `requests.entries`, and then with NO_ENTRY."""
    features = handle.features
    params = handle.params
    update_gains, select = handle.update_gains, handle.select
    rules, item_count, (_, k) = service.rules, service.item_count, out.shape
    entries, scores, order, offsets, index_count, has_profiles, counters = requests
    item_ranks, workspace = np.empty(index_count + 1, np.int64), np.empty(len(features.distances.norms), np.uint32)
    for request in range(len(out)):
        for part in range(HISTORY, PROFILE):
            for entry in _get_part(offsets, part, request):
                item_ranks[entries[entry]] = UNSEEN
        row_scores = scores[request]
        start = request * len(row_scores)
        row = entries[start : start + len(row_scores)]
        columns = rank_columns(row, row_scores, order[request], rules, item_count, item_ranks)
        pool = _build_pool(service, requests, request, columns, k, item_ranks)
        relevance, shown = scale_scores(row_scores, columns, rules, len(pool.items)), pool.shown
        candidates = link_groups(pool.items, relevance, features.item_groups, workspace)
        state = create_state(candidates, features.category_count, pool.removed)
        for rank in range(len(relevance)):
            if pool.removed[rank]:
                pop_head(state.heads, candidates, pool.removed, rank)
        profile_entries = _get_part(offsets, PROFILE, request)
        profile = np.empty(len(profile_entries) if has_profiles else len(pool.history), np.uint32)
        for index in range(len(profile)):
            item = entries[profile_entries.start + index] if has_profiles else pool.items[pool.history[index]]
            profile[index] = item if 0 <= item < item_count else item_count

        context = Context(state, pool.history, profile, pool.pin_count, request, pool.random_key)
        if pool.pin_count < len(shown):
            if params.objective != NO_OBJECTIVE:
                update_gains(candidates, features, context, params, pool.history)
            select(candidates, features, context, params, shown)
        # Candidates past the depth fill a list that exclusions have left short.
        spare = rules.depth if pool.has_exclusions else len(columns)
        for position in range(k):
            if position < len(shown):
                out[request, position] = pool.entries[shown[position]]
                continue
            while spare < len(columns) and item_ranks[row[columns[spare]]] == USED:
                spare += 1
            out[request, position], spare = start + columns[spare] if spare < len(columns) else NO_ENTRY, spare + 1
        for index in range(len(row_scores) - 1, -1, -1):  # NaN sorts last.
            column = order[request, index]
            if not np.isnan(row_scores[column]):
                break
            counters[NAN_SCORES] += row[column] != PADDING
