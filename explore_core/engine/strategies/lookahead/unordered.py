"""Lookahead's list for a user whose choice does not depend on an item's position."""

import numpy as np

from ...compiler import BoolArray, Float, Helper, IndexArray
from ...context import Params
from ...distances import ONE, ZERO
from ...groups import NO_RANK, Candidates, Heads, find_remaining, pop_head
from ...user_model import compute_choice_weight, compute_interest
from ..common import find_best_head, find_maximum
from .values import OPTIMISM, Valuation

TYPICAL_RELEVANCE = 0.6
"""Of the rest of the list, while that is still a guess."""


@Helper
def _compute_worth(candidates: Candidates, params: Params, valuation: Valuation, ranks: IndexArray) -> float:
    """Return the exact worth of listing `ranks` in ascending order."""
    reading, staying, weight_sum, gain_sum, accuracy, rank = 1.0, 0.0, 0.0, 0.0, 0.0, -1
    for position in range(len(ranks)):
        previous, rank = rank, int(NO_RANK)
        for index in range(len(ranks)):
            rank = min(rank, int(ranks[index] if ranks[index] > previous else NO_RANK))
        relevance = np.float64(candidates.relevance[rank])
        interest = compute_interest(relevance, params.pickiness)
        weight = compute_choice_weight(params.choice_model, relevance, position)
        staying += reading * valuation.stay_probability * interest
        reading *= valuation.stay_probability * (1 - interest)
        weight_sum += weight
        gain_sum += weight * valuation.gains[candidates.groups[rank]]
        accuracy += relevance * relevance * relevance
    return staying * (gain_sum / weight_sum + valuation.future_gain) + valuation.price * accuracy


@Helper
def _estimate_merit(params: Params, price: Float, relevance: Float, advantage: Float) -> Float:
    """Return what an item adds to the worth. `advantage` is its gain above the list's, per unit of choice weight."""
    weight = np.float32(compute_choice_weight(params.choice_model, relevance, 0))
    return weight * advantage + price * relevance * relevance * relevance


@Helper
def select_unordered(
    candidates: Candidates, heads: Heads, removed: BoolArray, params: Params, valuation: Valuation, out: IndexArray
) -> None:
    """Fill all of `out` with the items that add most to the worth.

    The weakest then give way to the most relevant remaining items for as long as the worth rises, since those keep the
    user reading. The list is sorted by relevance, which helps the probability of staying and NDCG.
    """
    gains, merits, price, typical_gain, rank = valuation.gains, valuation.merits, valuation.price, ZERO, -1
    for _ in range(len(out)):
        rank = find_remaining(removed, rank + 1)
        typical_gain += gains[candidates.groups[rank]] / np.float32(len(out))
    typical_gain += OPTIMISM * (find_maximum(gains, heads, len(gains), ONE) - typical_gain)
    list_weight = compute_choice_weight(params.choice_model, TYPICAL_RELEVANCE, 0) * len(out)
    share = valuation.stay_probability / np.float32(list_weight)
    for group in range(len(gains)):
        merits[group] = _estimate_merit(params, price, heads.relevance[group], share * (gains[group] - typical_gain))
    for position in range(len(out)):
        out[position] = selected = find_best_head(merits, heads, len(gains))
        pop_head(heads, candidates, removed, selected)
        removed[selected], group = True, candidates.groups[selected]
        merits[group] = _estimate_merit(params, price, heads.relevance[group], share * (gains[group] - typical_gain))

    worth, rank = _compute_worth(candidates, params, valuation, out), 0
    for position in range(len(out) - 1, -1, -1):
        weakest = out[position]
        while rank < weakest and removed[rank]:
            rank += 1
        if rank < weakest:
            out[position] = rank
            new_worth = _compute_worth(candidates, params, valuation, out)
            if new_worth <= worth:
                out[position] = weakest
                break
            worth, removed[rank], removed[weakest] = new_worth, True, False
    for position in range(len(out)):
        while position > 0 and out[position - 1] > out[position]:
            out[position - 1], out[position], position = out[position], out[position - 1], position - 1
