"""The simulated user of Coppolillo, Manco and Gionis (KDD 2024), with two more ways of choosing an item.

At step t the user reads a list from the top. Before each item they quit, *weary*, with the Weibull hazard of that
step. Otherwise the item interests them with probability preference^pickiness, which ends the reading. An interested
user consumes one item of the list, and a user whom no item interests quits, *bored*.

The session loop draws from these formulas. Lookahead and the teaching figures compute expectations from the same ones.
"""

from typing import NamedTuple

import numpy as np

from .compiler import Double, DoubleArray, FloatArray, Helper, IndexArray, Int
from .random_keys import derive_key, draw_uniform

END_REASONS = ("weary", "bored", "exhausted")
WEARY, BORED, EXHAUSTED = range(3)
NO_POSITION = -1
QUIT_DRAW, INTEREST_DRAW, CHOICE_DRAW, STRATEGY_DRAW, DIRECT_DRAW = range(5)
"""The random numbers of one step. One of them is the strategy's own key."""


class ChoiceModel(NamedTuple):
    """Which item an interested user consumes.

    With probability `direct` it is the item that interested them. Otherwise it is any item of the list, in proportion
    to (base + slope · preference) · position_weights[position].
    """

    direct: float
    base: float
    slope: float
    position_weights: DoubleArray


class UserModel(NamedTuple):
    """How all simulated users behave."""

    stay_probabilities: DoubleArray
    """By step: 1 − the hazard of quitting before an item. No session is longer than this array."""
    pickiness: float
    choice_model: ChoiceModel
    preferences: FloatArray
    """For each candidate of every user: how much that user likes it, from 0 to 1."""


@Helper
def compute_interest(preference: Double, pickiness: float) -> Double:
    """Return the probability that an item with this `preference` interests a user who reads it."""
    return preference if pickiness == 1 else preference**pickiness


@Helper
def compute_choice_weight(model: ChoiceModel, preference: Double, position: Int) -> Double:
    """Return the weight of an item with this `preference` at this `position`, when the user chooses from the list."""
    return (model.base + model.slope * preference) * model.position_weights[position]


@Helper
def draw_quit_position(stay_probability: float, item_count: int, key: int) -> int:
    """Return before which of the first `item_count` items the user quits, or NO_POSITION. One draw serves them all."""
    draw, survival = draw_uniform(key, QUIT_DRAW), 1.0
    for position in range(item_count):
        survival *= stay_probability
        if draw >= survival:
            return position
    return NO_POSITION


@Helper
def draw_choice(model: ChoiceModel, preferences: FloatArray, ranks: IndexArray, trigger: int, key: int) -> int:
    """Return the position of the item that the user consumes, after the one at position `trigger` interested them."""
    total = 0.0
    for position in range(len(ranks)):
        total += compute_choice_weight(model, np.float64(preferences[ranks[position]]), position)
    remainder, choice = draw_uniform(key, CHOICE_DRAW) * total, 0
    for position in range(len(ranks) - 1):
        remainder -= compute_choice_weight(model, np.float64(preferences[ranks[position]]), position)
        choice += int(remainder >= 0)
    is_direct = draw_uniform(key, DIRECT_DRAW) < model.direct
    return trigger if is_direct or total == 0 else choice


@Helper
def read_list(
    model: UserModel, preferences: FloatArray, ranks: IndexArray, step: int, key: int
) -> tuple[int, int, int]:
    """Return how the session stands after the user reads the listed `ranks`, how many items they read, and the position
    of the one that they consume. A user who stays is EXHAUSTED, should no candidate remain."""
    draw, no_interest, read_count = draw_uniform(key, INTEREST_DRAW), 1.0, 0
    while read_count < len(ranks) and draw < no_interest:
        no_interest *= 1 - compute_interest(np.float64(preferences[ranks[read_count]]), model.pickiness)
        read_count += 1
    quit_position = draw_quit_position(model.stay_probabilities[step], read_count, key)
    if quit_position != NO_POSITION:
        return WEARY, quit_position, NO_POSITION
    if draw < no_interest:
        return BORED, read_count, NO_POSITION
    return EXHAUSTED, read_count, draw_choice(model.choice_model, preferences, ranks, read_count - 1, key)


@Helper
def draw_max_list_count(stay_probabilities: DoubleArray, session_key: int) -> int:
    """Return the most lists that a session can have: at the last of them, the user quits before its first item."""
    for step in range(len(stay_probabilities)):
        if draw_quit_position(stay_probabilities[step], 1, derive_key(session_key, step)) != NO_POSITION:
            return step + 1
    return len(stay_probabilities)
