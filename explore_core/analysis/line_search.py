"""A search for the feasible maximum along one ordered parameter, with few evaluations."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

COARSE_STEP_COUNT = 8
"""Where no index is promising, the range is searched only to a resolution of this many steps."""


class Evaluation(NamedTuple):
    """The result at one index. A promising index would be worth returning if it were feasible."""

    objective: float
    is_feasible: bool
    is_promising: bool


def get_coarse_stride(length: int) -> int:
    """Return the widest gap that is left unsearched between two indices that are not promising."""
    return max(1, length // COARSE_STEP_COUNT)


def find_feasible_maximum(evaluate: Callable[[int], Evaluation], length: int, start: int, stride: int) -> int | None:
    """Find the feasible index with the largest objective, by exponential search and bisection.

    The result is exact if the feasible indices are a prefix of the range and the objective has one peak, unless the
    promising indices all lie within one coarse stride.

    Args:
        evaluate: Evaluates one index in `range(length)`. It is called at most once for each.
        length: The number of indices, at least 1.
        start: The index to evaluate first.
        stride: The first step away from `start`. It doubles after each evaluation, up to the coarse stride.

    Returns:
        The index, or None if no evaluated index is both feasible and promising.
    """
    # The sentinels make the search continue upwards until an index is infeasible, and downwards until one is feasible.
    evaluations = {
        -1: Evaluation(-math.inf, is_feasible=True, is_promising=False),
        length: Evaluation(math.inf, is_feasible=False, is_promising=True),
    }
    index, coarse_stride = start, get_coarse_stride(length)
    while True:
        evaluations[index] = evaluate(index)
        _, best = max((result.objective, key) for key, result in evaluations.items() if result.is_feasible)
        gap = _find_open_gap(evaluations, best, coarse_stride)
        if gap is None:
            return best if evaluations[best].is_promising else None
        left, right = gap
        half_width = (right - left) // 2
        if left == -1:
            index = right - min(half_width, stride)
        elif right == length:
            index = left + min(half_width, stride)
        else:
            index = left + half_width
        stride = min(2 * stride, coarse_stride)


def _find_open_gap(evaluations: Mapping[int, Evaluation], best: int, coarse_stride: int) -> tuple[int, int] | None:
    """Return the last pair of neighbouring evaluated indices between which a better index than `best` may lie."""
    best_objective = evaluations[best].objective
    for left, right in reversed(list(pairwise(sorted(evaluations)))):
        lower, upper = evaluations[left], evaluations[right]
        max_width = 1 if lower.is_promising or upper.is_promising else coarse_stride
        may_improve = lower.is_feasible and max(lower.objective, upper.objective) >= best_objective
        if may_improve and right - left > max_width:
            return left, right
        if left == best and best_objective <= upper.objective < math.inf:
            return None  # The objective still rises after `best`, so no earlier index is better.
    return None
