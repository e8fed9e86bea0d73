"""The engine's own formulas as tables, for the figures that explain the model."""

from typing import Any

import numpy as np
import pandas as pd

from explore_core.config import weibull
from explore_core.config.readings import READINGS
from explore_core.config.scenario import Scenario
from explore_core.engine.setup import create_choice_model
from explore_core.engine.strategies.explore import POWER_SCALE, compute_penalty
from explore_core.engine.user_model import compute_choice_weight, compute_interest


def compute_reading_probabilities(preferences: np.ndarray, scenario: Scenario, step: int) -> pd.DataFrame:
    """Return for each position of a list at `step` the probabilities that, after it, the user is `interested`, has
    quit `weary`, or is still `reading`. After the last position, `reading` is the probability of quitting bored.
    """
    stay = 1 - weibull.compute_quit_hazard(np.array(step), scenario.scale, scenario.shape)
    interest = compute_interest(preferences, scenario.pickiness)
    reading = np.cumprod(stay * (1 - interest))
    arriving = np.append(1, reading[:-1])
    return pd.DataFrame(
        {
            "place": np.arange(1, len(preferences) + 1),
            "relevance": preferences,
            "reading": reading,
            "interested": np.cumsum(arriving * stay * interest),
            "weary": np.cumsum(arriving * (1 - stay)),
        }
    )


def compute_choice_probabilities(preferences: np.ndarray, scenario: Scenario) -> pd.DataFrame:
    """Return which position a user who never tires consumes, given that one interests them: a column per reading."""
    triggers = np.diff(1 - np.cumprod(1 - compute_interest(preferences, scenario.pickiness)), prepend=0)
    positions = np.arange(len(preferences))
    table = pd.DataFrame({"place": positions + 1, "liking": preferences})
    for reading in READINGS:
        model = create_choice_model(reading, scenario.position_bias)
        weights = compute_choice_weight(model, preferences, positions)
        table[reading] = model.direct * triggers / triggers.sum() + (1 - model.direct) * weights / weights.sum()
    return table


def compute_weibull_curves(scenario: Scenario) -> pd.DataFrame:
    """Return the `survival` and the quit `hazard` at each `step`, until the survival is about e^−5."""
    scale, shape = scenario.scale, scenario.shape
    steps = np.unique(np.linspace(0, np.clip(int(scale * 5 ** (1 / shape)) + 1, 3, 2000), 120).astype(int))
    survival, hazard = weibull.compute_survival(steps, scale, shape), weibull.compute_quit_hazard(steps, scale, shape)
    return pd.DataFrame({"step": steps, "survival": survival, "hazard": hazard})


def compute_copula(relevance: Any, gain: Any, alpha: float, weight: float, floor: float) -> np.ndarray:
    """Return EXPLORE's copula Z, from the penalty by which the engine ranks. At `weight` 0 it is the lifted gain."""
    with np.errstate(divide="ignore", over="ignore"):  # An infinite penalty is a copula of 0.
        penalty = compute_penalty(relevance, gain, alpha, weight, floor) * np.float64(POWER_SCALE) ** alpha
        return np.power(2 * penalty - 1 if weight else penalty, -1 / alpha)


def compute_copula_surface(scenario: Scenario) -> pd.DataFrame:
    """Return EXPLORE's `copula` on a grid of `relevance` and `gain`."""
    relevance, gain = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 1, 51), np.linspace(0, 1, 51)))
    policy = scenario.policy
    copula = compute_copula(relevance, gain, policy.alpha, policy.weight, policy.gain_floor)
    return pd.DataFrame({"relevance": relevance, "gain": gain, "copula": copula})
