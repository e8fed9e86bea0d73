"""Lists of the top candidates by their relevance and their gain in the session's diversity.

EXPLORE (Coppolillo, Manco and Gionis 2024) joins the two by a Clayton copula, and xQuAD (after Santos et al. 2010) by a
weighted sum.
"""

from typing import NamedTuple

import numpy as np

from ..compiler import Float, FloatArray, Helper, IndexArray, jit_strategy
from ..context import DISTANCE, Context, Params
from ..distances import ONE, ZERO
from ..features import ItemFeatures
from ..groups import NO_RANK, Candidates, Heads, copy_heads, find_remaining, pop_head
from .common import NO_SCORE, find_best_head, find_maximum, mix_relevance

POWER_SCALE = 1000.0
"""Multiplied by this, a number from 1e-6 to 1 has a finite and positive power for every α up to 100."""
GAIN_TOLERANCE = np.float32(1e-6)
"""Gains that differ by less than this share of the largest are equal, since they are sums of rounded distances."""


class Scaler(NamedTuple):
    """Maps `low` to 0 and `low + 1 / slope` to 1. A value that exceeds `low` by no more than `noise` is 0."""

    low: Float
    slope: Float
    noise: Float


@Helper
def _create_scaler(least: Float, greatest: Float, tolerance: Float) -> Scaler:
    """Return a min-max Scaler. If the ends differ by at most `tolerance` times the greater, all values become 1."""
    noise, width = greatest * tolerance, greatest - least
    return Scaler(least, ONE / width, noise) if width > noise else Scaler(least - ONE, ONE, noise)


@Helper
def _create_gain_scaler(gains: FloatArray, heads: Heads) -> Scaler:
    """Return the min-max Scaler of `gains` over the groups that have a head."""
    least, greatest = -find_maximum(gains, heads, len(gains), -ONE), find_maximum(gains, heads, len(gains), ONE)
    return _create_scaler(least, greatest, GAIN_TOLERANCE)


@Helper
def _scale_value(scaler: Scaler, value: Float) -> Float:
    """Return `value` on the scale of `scaler`, from 0 to 1."""
    excess = value - scaler.low
    return excess * scaler.slope if excess > scaler.noise else ZERO


@Helper
def compute_penalty(relevance: Float, gain: Float, alpha: float, weight: float, floor: float) -> float:
    """Return P = weight · R^−α + (1 − weight) · T^−α, times POWER_SCALE^−α. The copula is Z = (2 P − 1)^(−1/α).

    R is `relevance` and T is floor + (1 − floor) · `gain`, all from 0 to 1. The lowest P has the highest Z.
    """
    r, t = POWER_SCALE * relevance, POWER_SCALE * (floor + (1 - floor) * gain)
    r_power, t_power = (1 / np.sqrt(r), 1 / np.sqrt(t)) if alpha == 0.5 else (r**-alpha, t**-alpha)  # Roots are faster.
    return (1 - weight) * t_power + (weight * r_power if weight else 0)


@jit_strategy
def select_explore(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` with the top candidates by the copula of relevance and gain, both min-max scaled over those left."""
    state, top = context.state, out[context.pin_count :]
    removed, heads, gains = state.removed, state.heads, state.gains
    alpha, weight, floor = params.alpha, np.float64(params.weight), np.float64(params.floor)
    # The candidate that stands in for the history gains nothing. It stays last only if no other displaces it.
    has_stand_in = (params.objective == DISTANCE) & (floor == 0) & (len(context.history) == 0)
    top[-1] = first = find_remaining(removed, 0)
    heads, last = copy_heads(heads) if has_stand_in else heads, len(removed) - 1
    pop_head(heads, candidates, removed, first if has_stand_in else int(NO_RANK))
    relevances, groups = candidates.relevance, candidates.groups  # No tuple stays in use. See `Helper`.
    while removed[last]:
        last -= 1
    if has_stand_in:
        first = find_remaining(removed, first + 1) if first < last else last + 1
    relevance_scaler = _create_scaler(relevances[last], relevances[min(first, last)], ZERO)
    gain_scaler = _create_gain_scaler(gains, heads)

    # Relevance falls with the rank, so a candidate needs more gain than any earlier one that it must displace.
    penalties, length, dominated_gain, checked_rank = np.empty(len(top)), 0, NO_SCORE, 0
    for rank in range(first, last + 1):
        if rank > checked_rank and length == len(top):  # Stop once even the greatest gain cannot enter the list.
            relevance, checked_rank = _scale_value(relevance_scaler, relevances[rank]), 2 * rank
            if compute_penalty(relevance, ONE, alpha, weight, floor) >= penalties[-1]:
                break
        gain = gains[groups[np.uint64(rank)]]
        if gain <= dominated_gain or removed[rank]:
            continue
        relevance = _scale_value(relevance_scaler, relevances[rank])
        penalty = compute_penalty(relevance, _scale_value(gain_scaler, gain), alpha, weight, floor)
        if length < len(top):
            length += 1
        elif penalty >= penalties[-1]:
            dominated_gain = gain
            continue
        position = length - 1
        while position > 0 and penalties[position - 1] > penalty:
            penalties[position], top[position] = penalties[position - 1], top[position - 1]
            position -= 1
        penalties[position], top[position] = penalty, rank
        if length == len(top):
            dominated_gain = max(dominated_gain, gains[groups[top[-1]]])


@jit_strategy
def select_xquad(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Fill `out` with the top candidates by weight · relevance + (1 − weight) · min-max scaled gain in diversity."""
    heads, gains, scores = copy_heads(context.state.heads), context.state.gains, context.state.workspace
    weight, scaler = params.weight, _create_gain_scaler(gains, heads)
    for group in range(len(gains)):
        scores[group] = mix_relevance(weight, heads.relevance[group], _scale_value(scaler, gains[group]))
    for position in range(context.pin_count, len(out)):
        out[position] = rank = find_best_head(scores, heads, len(gains))
        pop_head(heads, candidates, context.state.removed, rank)
        group = candidates.groups[rank]
        scores[group] = mix_relevance(weight, heads.relevance[group], _scale_value(scaler, gains[group]))
