"""Scores -> each user's candidates, in blocks that bound the memory."""

import numpy as np
from scipy import sparse

from explore_core import parallel
from explore_core.engine.candidates import PADDING, STRETCHED, CandidateRules, Rankings, build_rankings
from explore_core.engine.ragged import compute_offsets
from explore_core.models.factors import Factors

_BLOCK_CELLS, _MAX_BLOCK_CELLS = 2**18, 2**23


def _concatenate_rankings(parts: list[Rankings]) -> Rankings:
    """Return the users of all `parts`, in order."""
    offsets, items, relevance = zip(*parts, strict=True)
    counts = np.concatenate([np.diff(part) for part in offsets])
    return Rankings(compute_offsets(counts), *parallel.map_parts("", np.concatenate, [items, relevance], counted=False))


def _rank_padded(
    counts: np.ndarray, items: np.ndarray, scores: np.ndarray, rules: CandidateRules, item_count: int
) -> Rankings:
    """Rank users who have `counts` of the `items` and `scores` each, by padding their rows to one width."""
    is_filled = np.arange(counts.max(initial=0)) < counts[:, None]
    padded_items, padded_scores = np.full(is_filled.shape, PADDING), np.full(is_filled.shape, -np.inf, scores.dtype)
    padded_items[is_filled], padded_scores[is_filled] = items, scores
    return build_rankings(padded_items, padded_scores, rules, item_count)


def build_from_rows(
    counts: np.ndarray, items: np.ndarray, scores: np.ndarray, rules: CandidateRules, item_count: int
) -> Rankings:
    """Return the candidates from `items` and `scores`, which hold `counts[u]` rows for each user u in turn."""
    offsets, blocks, start, width = compute_offsets(counts), [], 0, 0
    for user, count in enumerate(counts.tolist()):
        if user > start and (user - start + 1) * max(width, count) > _BLOCK_CELLS:
            blocks.append(slice(start, user))
            start, width = user, 0
        width = max(width, count)

    def rank_block(users: slice) -> Rankings:
        rows = slice(offsets[users.start], offsets[users.stop])
        return _rank_padded(counts[users], items[rows], scores[rows], rules, item_count)

    blocks.append(slice(start, len(counts)))
    return _concatenate_rankings(parallel.map_parts("Ranking candidates", rank_block, blocks, counted=False))


def predict_scores(factors: Factors, users: np.ndarray) -> np.ndarray:
    """Return the scores of `users` for all items. Rounding to float32 hides how the BLAS library split the work."""
    return (factors.users[users] @ factors.items.T).astype(np.float32) + np.float32(0)


def build_from_factors(factors: Factors, users: np.ndarray, seen: sparse.csr_array, rules: CandidateRules) -> Rankings:
    """Return the candidates of `users` among all items but the `seen` ones, which has a row for each of `users`."""
    item_count = len(factors.items)

    def rank_block(block: slice) -> Rankings:
        scores = predict_scores(factors, users[block])
        scores[seen[block].nonzero()] = -np.inf
        if rules.depth >= item_count:
            return build_rankings(np.broadcast_to(np.arange(item_count), scores.shape), scores, rules, item_count)
        # Only the scores that reach the depth, ties included, are sorted. Stretching also needs the lowest.
        is_needed = scores >= np.partition(scores, -rules.depth)[:, [-rules.depth]]
        if rules.scaling == STRETCHED:
            is_needed[np.arange(len(scores)), np.where(scores > -np.inf, scores, np.inf).argmin(axis=1)] = True
        rows, items = np.divmod(np.flatnonzero(is_needed), item_count)
        return _rank_padded(np.bincount(rows, minlength=len(scores)), items, scores[rows, items], rules, item_count)

    # Each block reads all item factors, so in a large catalogue it gets more users than _BLOCK_CELLS allows.
    block_size = max(_BLOCK_CELLS // item_count, min(_MAX_BLOCK_CELLS // item_count, 48), 16)
    return _concatenate_rankings(parallel.map_slices("Ranking candidates", rank_block, len(users), block_size))
