"""Lookahead's list for a user whose choice depends on an item's position."""

from typing import NamedTuple

import numpy as np

from ...compiler import BoolArray, Float, Helper, IndexArray
from ...context import Params
from ...distances import ONE, ZERO
from ...groups import Candidates, Heads, find_remaining, pop_head
from ...user_model import compute_choice_weight, compute_interest
from ..common import find_best_head, find_maximum
from .values import OPTIMISM, Valuation

TYPICAL_DISCOUNT = 0.65
"""NDCG's discount of a typical hit. Relative to it, a price means about the same as it does for Recall."""
DEPLETION = np.float32(0.25)
"""A consumed item cannot be listed again. This share of what it would have earned in later lists is charged to it."""
CAUTION = np.float32(0.7)
"""Items are expected to interest so much less than their relevance says. A plan that is sure of its top item would fill
the rest of the list with anything, and lose the users who read on."""
EPSILON = np.float32(1e-9)


class _Outlook(NamedTuple):
    """What some positions of a list offer to a user who arrives at the first of them."""

    interest: Float
    """The probability that one of their items interests the user."""
    trigger_value: Float
    """The expected value of that item, or 0 if there is none."""
    weight_sum: Float
    value_sum: Float
    """The sum of their choice weights, and of each weight times its item's value."""


@Helper
def _estimate_interest(relevance: Float, pickiness: float) -> Float:
    """Return the probability that an item is expected to interest the user."""
    return CAUTION * np.float32(compute_interest(relevance, pickiness))


@Helper
def _compute_value(gain: Float, relevance: Float, valuation: Valuation) -> Float:
    """Return the `gain` of consuming an item, less the accuracy that later lists lose with it."""
    return gain - DEPLETION * valuation.price * valuation.steps_to_come * relevance * relevance * relevance


@Helper
def _look_below(
    candidates: Candidates, params: Params, valuation: Valuation, ranks: IndexArray, start: int, best_gain: Float
) -> _Outlook:
    """Return the _Outlook of the positions from `start` on, if `ranks` filled them."""
    staying, trigger_value, weight_sum, value_sum = ZERO, ZERO, ZERO, ZERO
    for index in range(len(ranks) - 1, -1, -1):
        relevance, gain = candidates.relevance[ranks[index]], valuation.gains[candidates.groups[ranks[index]]]
        interest = _estimate_interest(relevance, params.pickiness)
        value = _compute_value(gain + OPTIMISM * (best_gain - gain), relevance, valuation)
        weight = np.float32(compute_choice_weight(params.choice_model, relevance, start + index))
        staying = valuation.stay_probability * (interest + (ONE - interest) * staying)
        trigger_value = valuation.stay_probability * (interest * value + (ONE - interest) * trigger_value)
        weight_sum, value_sum = weight_sum + weight, value_sum + weight * value
    return _Outlook(staying, trigger_value, weight_sum, value_sum)


@Helper
def select_ordered(
    candidates: Candidates, heads: Heads, removed: BoolArray, params: Params, valuation: Valuation, out: IndexArray
) -> None:
    """Fill all of `out` from the top.

    For each position, the rest of the list is imagined to be the most relevant remaining items. A candidate's merit is
    what it would add to the worth of that whole list: by being consumed, by keeping the user, and in NDCG.
    """
    gains, merits, model = valuation.gains, valuation.merits, params.choice_model
    direct, best_gain = np.float32(model.direct), find_maximum(gains, heads, len(gains), ONE)
    interests = np.empty(len(gains), np.float32)
    for group in range(len(gains)):
        interests[group] = _estimate_interest(heads.relevance[group], params.pickiness)
    prices = np.empty(len(out), np.float32)
    for position in range(len(out)):
        prices[position] = valuation.price * np.float32(1 / np.log2(position + 2) / TYPICAL_DISCOUNT)
    reading, staying, weight_sum, value_sum = valuation.stay_probability, ZERO, ZERO, ZERO  # Of the positions so far.
    for position in range(len(out)):
        rest, rank = out[position:], -1
        for index in range(len(rest)):
            rest[index] = rank = find_remaining(removed, rank + 1)
        below = _look_below(candidates, params, valuation, rest[:-1], position + 1, best_gain)
        other_weights = weight_sum + below.weight_sum + EPSILON
        typical_value = (value_sum + below.value_sum) / other_weights
        # If the item interests the user, it keeps those whom the rest would lose, and a direct chooser takes it.
        staying_value = valuation.future_gain + (ONE - direct) * typical_value
        retention = (ONE - below.interest) * staying_value - direct * below.trigger_value
        browsing = (ONE - direct) * (staying + reading * below.interest)
        for group in range(len(gains)):
            relevance = heads.relevance[group]
            value = _compute_value(gains[group], relevance, valuation)
            weight = np.float32(compute_choice_weight(model, relevance, position))
            merits[group] = (
                reading * interests[group] * (direct * value + retention)
                + browsing * weight / (other_weights + weight) * (value - typical_value)
                + prices[position] * relevance * relevance * relevance
            )
        # An item of the rest would be listed anyway, so moving it up only lets the next one in.
        cost = ZERO
        for index in range(len(rest) - 2, -1, -1):
            relevance, next_relevance = candidates.relevance[rest[index]], candidates.relevance[rest[index + 1]]
            cost += prices[position + 1 + index] * (relevance**3 - next_relevance**3)
            if heads.ranks[candidates.groups[rest[index]]] == rest[index]:
                merits[candidates.groups[rest[index]]] -= cost

        out[position] = selected = find_best_head(merits, heads, len(gains))
        removed[selected], group, relevance = True, candidates.groups[selected], candidates.relevance[selected]
        pop_head(heads, candidates, removed, selected)
        weight = np.float32(compute_choice_weight(model, relevance, position))
        staying += reading * interests[group]
        reading *= (ONE - interests[group]) * valuation.stay_probability
        weight_sum += weight
        value_sum += weight * _compute_value(gains[group], relevance, valuation)
        interests[group] = _estimate_interest(heads.relevance[group], params.pickiness)
