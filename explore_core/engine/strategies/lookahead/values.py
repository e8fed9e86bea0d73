"""What the rest of a session, and consuming an item, are expected to be worth."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from explore_core.config import weibull

from ...compiler import Float, FloatArray, Helper
from ...context import Context, Params
from ...distances import ONE, ZERO
from ...features import ItemFeatures, fill_category_sums
from ...groups import Candidates

STAY_PROBABILITY, STEPS_TO_COME, PAST_SHARE, FUTURE_SHARE, LIST_SHARE = range(5)
# These constants were tuned on the bundled and the synthetic data, at 5 expected steps.
LIKELY_COUNT = 256
"""An item's expected share of Recall is its share of relevance³ among so many top candidates."""
UPCOMING_COUNT, UPCOMING_EMBEDDING_COUNT = 32, 8
"""So many stand for what will be consumed later, or LIKELY_COUNT for coverage. Distances of embeddings cost more."""
UPCOMING_WEIGHT = np.float32(0.5)
"""How much the distance to the upcoming items counts, given that later lists adapt."""
TYPICAL_DISTANCE = np.float32(0.8)
"""Between two consumed items."""
DISCOVERY_RATE = np.float32(0.1)
"""It is added to a category's probability at each step, because later lists will look for that category."""
OPTIMISM = np.float32(0.3)
"""Empty positions are expected to gain this much of the way from the most relevant items to the best."""


@lru_cache(maxsize=64)
def build_plan(scale: float, shape: float) -> np.ndarray:
    """Return a float32 row for each step t. Later steps use the last row. With n the final number of steps:

    STAY_PROBABILITY  1 − the hazard of quitting before an item
    STEPS_TO_COME     E[n − t − 1], given that this step's item is consumed
    PAST_SHARE        E[2 / (n − 1)]: what the item's distance to one other item adds to the distance diversity
    FUTURE_SHARE      E[2 (n − t − 1) / (n − 1)]: the same for its mean distance to the items to come
    LIST_SHARE        E[1 / (n + 1)], given that this list is shown: its share of the session's Recall
    """
    row_count = int(np.clip(scale * 20 ** (1 / shape), 2, 4096))  # The survival is then e^−20.
    stay = 1 - weibull.compute_quit_hazard(np.arange(row_count), scale, shape)
    lengths = np.arange(1, row_count + 1)
    pair_share = np.where(lengths > 1, 2 / np.maximum(lengths - 1, 1), 0)
    # Each row starts as if the session ended with its item.
    expected = np.column_stack([lengths, pair_share, pair_share * lengths, 1 / (lengths + 1)])
    for step in range(row_count - 2, -1, -1):
        expected[step] += stay[step + 1] * (expected[step + 1] - expected[step])
    steps, past_share, weighted_steps, list_share = expected.T
    future_share = weighted_steps - lengths * past_share
    columns = [stay, steps - lengths, past_share, future_share, (1 - stay) / lengths + stay * list_share]
    return np.column_stack(columns).astype(np.float32)


class Valuation(NamedTuple):
    """What is to be gained by one list."""

    gains: FloatArray
    """By group: the value of consuming one of its items."""
    future_gain: Float
    """What the session gains if the user stays, besides the value of the consumed item."""
    stay_probability: Float
    price: Float
    """What listing an item is worth in accuracy, for each unit of relevance³."""
    steps_to_come: Float
    merits: FloatArray
    """Workspace, by group."""


@Helper
def value_distance(
    candidates: Candidates, context: Context, params: Params, plan: FloatArray, out: FloatArray
) -> Float:
    """Write a Valuation's `gains` into `out`, and return its `future_gain`, for this step's row of the `plan`.

    An item gains its distance to what was consumed, and to what probably will be.
    """
    state, count = context.state, min(params.upcoming_count, len(candidates.items))
    past, future = plan[PAST_SHARE], plan[FUTURE_SHARE] * UPCOMING_WEIGHT
    for group in range(len(out)):
        out[group] = past * state.gains[group] + future / np.float32(count) * state.upcoming[group]
    for rank in range(count):  # No item is consumed twice, so another takes its part among the upcoming ones.
        out[candidates.groups[rank]] += future / np.float32(count) * TYPICAL_DISTANCE
    # Staying adds a typical distance for this item and each one to come, less what the gains have counted already.
    return TYPICAL_DISTANCE * (plan[STEPS_TO_COME] + ONE - np.float32(len(context.history)) * past - future)


@Helper
def value_coverage(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, plan: FloatArray, out: FloatArray
) -> Float:
    """Write a Valuation's `gains` into `out`, and return its `future_gain`, for this step's row of the `plan`.

    An item gains its new categories, each by the probability that no later item would cover it anyway.
    """
    state, count = context.state, np.float32(min(params.upcoming_count, len(candidates.items)))
    miss_probabilities, future_gain = np.zeros((features.category_count, 1), np.float32), ZERO
    for category in range(features.category_count):
        frequency = state.upcoming[category] / count
        if state.uncovered[category, 0]:
            miss_probabilities[category, 0] = ONE / (ONE + (frequency + DISCOVERY_RATE) * plan[STEPS_TO_COME])
            future_gain += ONE - miss_probabilities[category, 0] if frequency else ZERO
    fill_category_sums(features, candidates.group_ids, miss_probabilities, state.workspace, out)
    return future_gain
