"""Lookahead: the list, and its order, with the most worth by the session's end."""

from functools import partial

import numpy as np

from ...compiler import IndexArray, jit_strategy
from ...context import DISTANCE, Context, Params
from ...distances import ONE
from ...features import ItemFeatures
from ...groups import Candidates, copy_heads
from .ordered import select_ordered
from .unordered import select_unordered
from .values import LIKELY_COUNT, LIST_SHARE, STAY_PROBABILITY, STEPS_TO_COME, Valuation, value_coverage, value_distance

DISTANCE_PRICE, COVERAGE_PRICE = np.float32(12), np.float32(24)
"""What a session's whole Recall is worth at weight 0.5, in distance diversity and in categories."""


@partial(jit_strategy, fastmath={"reassoc"})  # A sum must be reordered to be vectorised.
def select_lookahead(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` for the most worth, where the weight sets the price.

    worth = P(stay) · (expected gain of the consumed item + gain of the steps to come) + price · expected accuracy
    """
    plan = params.plan[min(len(context.history), len(params.plan) - 1)]
    heads, removed, top = copy_heads(context.state.heads), context.state.removed.copy(), out[context.pin_count :]
    gains, expected_hits = np.empty(len(heads.ranks), np.float32), np.float32(1e-9)
    if params.objective == DISTANCE:
        future_gain, price = value_distance(candidates, context, params, plan, gains), DISTANCE_PRICE
    else:
        future_gain, price = value_coverage(candidates, features, context, params, plan, gains), COVERAGE_PRICE
    for rank in range(min(LIKELY_COUNT, len(removed))):
        expected_hits += candidates.relevance[rank] ** 3
    price = price * params.weight / (ONE - params.weight) * plan[LIST_SHARE] / expected_hits
    valuation = Valuation(
        gains, future_gain, plan[STAY_PROBABILITY], price, plan[STEPS_TO_COME], context.state.workspace
    )
    if params.choice_model.direct == 0 and params.choice_model.position_weights[-1] == 1:
        select_unordered(candidates, heads, removed, params, valuation, top)
    else:
        select_ordered(candidates, heads, removed, params, valuation, top)
