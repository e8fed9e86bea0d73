"""What several strategies do in the same way."""

import numpy as np

from ..compiler import Float, FloatArray, Helper, IndexArray
from ..context import Context
from ..distances import ONE, TWO
from ..groups import NO_RANK, Heads

NO_SCORE, LOG_TWO = np.float32(-np.inf), np.float32(np.log(2))
MAX_DIVERSITY = np.float32(1.001)
"""No distance or norm exceeds 1. The rest allows for rounding in a sum."""


@Helper
def approximate_log(value: Float) -> Float:
    """Return the logarithm of a positive float32 by the series of artanh. Unlike `np.log`, it can be vectorised."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23  # This leaves a mantissa between √½ and √2.
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    ratio = (mantissa - ONE) / (mantissa + ONE)
    square = ratio * ratio
    tail = np.float32(0.39977) + square * np.float32(0.29876)
    series = (TWO + square * np.float32(2 / 3)) + square * square * tail
    return np.float32(np.int32(exponent)) * LOG_TWO + ratio * series


@Helper
def mix_relevance(weight: Float, relevance: Float, diversity: Float) -> Float:
    """Return weight · relevance + (1 − weight) · diversity."""
    return weight * relevance + (ONE - weight) * diversity


@Helper
def _flip_bits(bits: np.int32) -> np.int32:
    """Map the bits of a float32 to an integer that sorts as the float does, or back.

    The maximum of integers compiles to vector instructions, and that of floats does not.
    """
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@Helper
def find_maximum(values: FloatArray, heads: Heads, count: int, sign: Float) -> Float:
    """Return the greatest of `sign` · `values` over those of the first `count` groups that have a head."""
    ranks, lowest_key = heads.ranks, _flip_bits(np.float32(NO_SCORE).view(np.int32))
    greatest_key = lowest_key
    for group in range(count):
        key = _flip_bits(np.float32(sign * values[group]).view(np.int32))
        greatest_key = max(greatest_key, lowest_key if ranks[group] == NO_RANK else key)
    return np.int32(_flip_bits(greatest_key)).view(np.float32)


@Helper
def find_best_head(scores: FloatArray, heads: Heads, count: int) -> int:
    """Return the rank of the head with the highest of `scores` among the first `count` groups, or NO_RANK."""
    ranks, best_score, best_rank = heads.ranks, find_maximum(scores, heads, count, ONE), NO_RANK
    for group in range(count):
        rank = ranks[group]
        best_rank = min(best_rank, NO_RANK if scores[group] < best_score else rank)
    return int(best_rank)


@Helper
def fill_by_relevance(context: Context, out: IndexArray, start: int) -> None:
    """Fill `out` from position `start` on with the most relevant candidates that it does not hold yet."""
    removed, rank, position = context.state.removed, 0, start
    while position < len(out):
        is_available = not removed[rank]
        for earlier in range(start):
            is_available &= out[earlier] != rank
        if is_available:
            out[position], position = rank, position + 1
        rank += 1
