"""Lists with a chosen mix of categories: DUM (Ashkan et al. 2015), the category cap, and calibration (Steck 2018)."""

import numpy as np

from ..compiler import Float, FloatArray, Helper, IndexArray, jit_strategy
from ..context import Context, Params
from ..distances import ONE, ZERO
from ..features import ItemFeatures, fill_category_sums, get_category_share
from ..groups import Candidates, copy_heads, get_group_id, pop_head
from ..ragged import RaggedArray, get_row_range
from .common import approximate_log, fill_by_relevance, find_best_head, mix_relevance

SMOOTHING = np.float32(0.01)


@jit_strategy
def select_by_counts(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Go down by relevance and select each item that fits, and then fill up `out` by relevance.

    Under the category cap, an item fits if the list has fewer than `params.max_per_category` items of each of its
    categories. Under DUM, it fits if it adds a category to the list.
    """
    limit, needs_all = max(params.max_per_category, 1), params.max_per_category > 0
    categories, removed, position = features.categories, context.state.removed, 0
    counts = np.zeros(features.category_count, np.int64)
    for index in range(-context.pin_count, len(removed)):  # The pins come first, and always fit.
        rank = out[position] if index < 0 else index
        entries, open_count = get_row_range(categories, get_group_id(candidates, rank)), 0
        for entry in entries:
            open_count += counts[categories.values[entry]] < limit
        if index < 0 or (not removed[rank] and open_count >= (len(entries) if needs_all else 1)):
            for entry in entries:
                counts[categories.values[entry]] += 1
            out[position], position = rank, position + 1
            if position == len(out):
                break
    fill_by_relevance(context, out, position)


@Helper
def _add_shares(categories: RaggedArray, group_id: int, shares: FloatArray) -> Float:
    """Split one item of `group_id` equally among its categories in `shares`. Return 1, or 0 if it has none."""
    entries, share = get_row_range(categories, group_id), get_category_share(categories, group_id, True)
    for entry in entries:
        shares[categories.values[entry]] += share
    return ONE if len(entries) else ZERO


@jit_strategy
def select_calibrated(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` greedily by weight · Σ relevance − (1 − weight) · KL(p ‖ 0.99 q + 0.01 p).

    p holds the category shares of `context.profile`, and q those of the list.
    """
    weight, heads, categories = params.weight, copy_heads(context.state.heads), features.categories
    target, listed = np.zeros(features.category_count, np.float32), np.zeros(features.category_count, np.float32)
    total = ZERO
    for item in context.profile:
        total += _add_shares(categories, features.item_groups[item], target)
    for category in range(len(target)):
        target[category] /= max(total, ONE)
    # An item changes only the terms of its own categories, each by an amount that depends on how many it has.
    width, scores = 8, np.empty(len(heads.ranks), np.float32)  # Eight terms fill a vector register.
    for group_id in candidates.group_ids:
        while width <= features.category_counts[group_id]:
            width *= 2
    terms = np.zeros((len(target), width), np.float32)
    for position in range(len(out)):
        if position >= context.pin_count:
            for category, share in enumerate(target):  # No group reads the terms of size 0.
                lift = ONE / (listed[category] + SMOOTHING / (ONE - SMOOTHING) * share * np.float32(position + 1))
                for size in range(width if share else 0):
                    terms[category, size] = share * approximate_log(ONE + lift / np.float32(np.int32(size)))
            fill_category_sums(features, candidates.group_ids, terms, context.state.workspace, scores)
            for group in range(len(scores)):
                scores[group] = mix_relevance(weight, heads.relevance[group], scores[group])
            out[position] = find_best_head(scores, heads, len(scores))
        pop_head(heads, candidates, context.state.removed, out[position])
        _add_shares(categories, get_group_id(candidates, out[position]), listed)
