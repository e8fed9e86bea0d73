"""Scores -> one user's candidates: best first, cut to a depth, with a relevance from 0 to 1.

A simulation and a request both go through `rank_columns` and `scale_scores`, so they cannot disagree.
"""

from typing import NamedTuple

import numpy as np

from explore_core.config.score_order import MASK_RATIO, MAX_MASK_SCORES

from .compiler import DoubleArray, DoubleMatrix, FloatArray, Helper, IndexArray, IntArray, IntMatrix, Kernel

BY_RANK, STRETCHED, FIXED_RANGE = range(3)
PADDING = -1
"""The item index of an entry that only fills up a row."""
UNSEEN, MASKED = -1, -2
"""What `rank_columns` notes, in place of a rank, for an item without a score and for one that is masked."""
ALWAYS_MASKED, COMMON_MASK = -1e30, -1e9


class CandidateRules(NamedTuple):
    """How scores become candidates."""

    scaling: int
    low: float
    high: float
    """For FIXED_RANGE: the scores that have relevance 0 and 1."""
    depth: int
    """How many of the best items are candidates."""
    stretches_past_depth: bool
    """For STRETCHED: whether relevance 0 is the lowest of all scores, and not the lowest within the depth."""
    max_mask_score: float


def create_rules(
    scaling: str,
    score_range: tuple[float, float] | None,
    depth: int | None,
    stretches_past_depth: bool = True,
    best_score: str = "highest",
) -> CandidateRules:
    """Return the rules for the setting `scaling`, which a `score_range` overrides. A `depth` of None keeps all."""
    method = FIXED_RANGE if score_range else BY_RANK if scaling == "rank" else STRETCHED
    (low, high), max_mask_score = score_range or (0, 0), MAX_MASK_SCORES[best_score]
    return CandidateRules(method, float(low), float(high), depth or 2**62, stretches_past_depth, max_mask_score)


class Rankings(NamedTuple):
    """The candidates of many users, end to end. User u's lie from `offsets[u]` to `offsets[u + 1]`, best first."""

    offsets: IntArray
    items: IndexArray
    relevance: FloatArray


@Helper
def _find_mask_limit(items: IntArray, scores: DoubleArray, max_mask_score: float) -> float:
    """Return the score at or below which an item is masked.

    Models hide an item by a score such as −inf or −1e9. As in a file of scores, the low ones are masks if they are out
    of all proportion to the others. Without others, they are masks if all have one and the same huge value.
    """
    magnitude, highest_low, lowest = -1.0, -np.inf, 0.0
    for column in range(len(scores)):
        score = scores[column]
        if items[column] != PADDING and ALWAYS_MASKED < score < np.inf:
            if score > max_mask_score:
                magnitude = max(magnitude, abs(score))
            else:
                highest_low, lowest = max(highest_low, score), min(lowest, score)
    has_masks = -highest_low > MASK_RATIO * magnitude if magnitude >= 0 else highest_low == lowest <= COMMON_MASK
    return max_mask_score if has_masks else ALWAYS_MASKED


@Helper
def scale_scores(scores: DoubleArray, columns: IntArray, rules: CandidateRules, size: int) -> FloatArray:
    """Return the relevance of the candidates among the `columns` of `rank_columns`, padded with zeros to `size`."""
    relevance, depth = np.zeros(size, np.float32), min(len(columns), rules.depth)
    low, high = rules.low, rules.high
    if rules.scaling == STRETCHED and depth:
        top, last = 0, (len(columns) if rules.stretches_past_depth else depth) - 1
        while top < last and scores[columns[top]] == np.inf:  # An infinite score would flatten all others.
            top += 1
        low, high = scores[columns[last]], scores[columns[top]]
    for rank in range(depth):  # In a loop of their own, the roots are vectorised.
        relevance[rank] = np.float32(1) / np.sqrt(np.sqrt(np.float32(np.int32(1 + rank))))
    for rank in range(depth):
        score = scores[np.uint32(columns[rank])]
        if rules.scaling != BY_RANK:
            relevance[rank] = 1 if score >= high or low == high else 0 if score <= low else (score - low) / (high - low)
        elif rank and score == scores[np.uint32(columns[rank - 1])]:
            relevance[rank] = relevance[rank - 1]
    return relevance


@Helper
def _sort_keys(keys: IntArray, start: int, stop: int) -> None:
    """Sort `keys[start:stop]` by Shell's method. Numba's own sort takes two seconds longer to compile."""
    gap = stop - start
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for index in range(start + gap, stop):
            key = keys[index]
            while index - gap >= start and keys[index - gap] > key:
                keys[index], index = keys[index - gap], index - gap
            keys[index] = key


@Helper
def rank_columns(
    items: IntArray, scores: DoubleArray, order: IntArray, rules: CandidateRules, item_count: int, item_ranks: IntArray
) -> IntArray:
    """Return the columns of one user's scored items, best first. The first `rules.depth` are the candidates.

    Equal scores go to the earlier item, and a repeated item keeps its best score. Padding, NaN scores and masked
    items are left out.

    Args:
        items: By column: an item index or PADDING. Indices from `item_count` on are unknown ids.
        scores: By column.
        order: `np.argsort(scores)`, since NumPy sorts several times as fast as Numba.
        rules: The depth and the scaling.
        item_count: The size of the catalogue.
        item_ranks: Receives, for each item in `items`, its rank, UNSEEN or MASKED. Its last element is a spare one.
    """
    has_low_scores = len(order) > 0 and scores[order[0]] <= rules.max_mask_score
    mask_limit = _find_mask_limit(items, scores, rules.max_mask_score) if has_low_scores else ALWAYS_MASKED
    # Each key holds an item above its column, so that sorting the keys of equal scores breaks their ties.
    keys, key_count, tie_start = np.empty(len(items), np.int64), 0, 0
    for index in range(len(order) - 1, -1, -1):
        column = np.uint32(order[index])
        item, score = items[column], scores[column]
        item_ranks[item] = MASKED if score <= mask_limit else UNSEEN  # Masks come last, so they prevail.
        keys[np.uint32(key_count)] = min(item, item_count) << 32 | column
        key_count += score > mask_limit and item != PADDING
        if index == 0 or scores[np.uint32(order[index - 1])] != score:
            _sort_keys(keys, tie_start, key_count)
            tie_start = key_count
    count = 0
    for index in range(key_count):
        column = np.uint32(keys[index])
        if item_ranks[items[column]] == UNSEEN:
            item_ranks[items[column]], keys[np.uint32(count)], count = count, column, count + 1
    return keys[:count]


@Kernel
def _fill_rankings(
    items: IntMatrix, scores: DoubleMatrix, order: IntMatrix, rules: CandidateRules, item_count: int, out: Rankings
) -> None:
    """Write the candidates of each row into `out`, whose `offsets[0]` is 0. See `rank_columns`."""
    item_ranks = np.empty(item_count + 1, np.int64)
    for row in range(len(items)):
        columns = rank_columns(items[row], scores[row], order[row], rules, item_count, item_ranks)
        start, depth = out.offsets[row], min(len(columns), rules.depth)
        for rank, relevance in enumerate(scale_scores(scores[row], columns, rules, depth)):
            out.items[start + rank], out.relevance[start + rank] = items[row, columns[rank]], relevance
        out.offsets[row + 1] = start + depth


def build_rankings(items: np.ndarray, scores: np.ndarray, rules: CandidateRules, item_count: int) -> Rankings:
    """Return the candidates of each row of `items` and `scores`, which are users × columns. See `rank_columns`."""
    capacity = len(scores) * min(scores.shape[1], rules.depth)
    out = Rankings(np.zeros(len(scores) + 1, np.int64), np.empty(capacity, np.uint32), np.empty(capacity, np.float32))
    items, order = np.require(items, np.int64, ["C_CONTIGUOUS", "WRITEABLE"]), np.argsort(scores)
    _fill_rankings(items, np.ascontiguousarray(scores, float), order, rules, item_count, out)
    return Rankings(out.offsets, out.items[: out.offsets[-1]], out.relevance[: out.offsets[-1]])
