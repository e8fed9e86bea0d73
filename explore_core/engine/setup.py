"""A Scenario -> the arguments of the kernels."""

import pkgutil

import numpy as np

from explore_core.config import weibull
from explore_core.config.readings import READINGS
from explore_core.config.scenario import SETTINGS, Scenario
from explore_core.config.strategies import BASELINE, Strategy

from .compiler import Kernel
from .context import OBJECTIVES, Params, StrategyHandle, create_handle
from .features import FeatureSpace, ItemFeatures
from .gains import update_coverage_gains, update_distance_gains
from .strategies.lookahead.values import LIKELY_COUNT, UPCOMING_COUNT, UPCOMING_EMBEDDING_COUNT, build_plan
from .user_model import ChoiceModel, UserModel


def import_strategy(strategy: Strategy) -> Kernel:
    """Return the kernel that `strategy` names."""
    return pkgutil.resolve_name(f"explore_core.engine.strategies.{strategy.kernel}")


def load_strategy(scenario: Scenario, space: FeatureSpace) -> StrategyHandle:
    """Return the scenario's strategy, compiled and set up for the items of `space`. Weight 1 means relevance only."""
    policy = scenario.policy
    select = import_strategy(BASELINE if policy.ignores_diversity else policy.strategy).load_dispatcher()
    update_gains = update_distance_gains if scenario.aim == "distance" else update_coverage_gains
    features, params = get_strategy_features(space, scenario), create_params(scenario)
    # Without an objective the loops do not call `update_gains`, so any function will do.
    return create_handle(features, params, update_gains.load_dispatcher() if scenario.aim else select, select)


def get_strategy_features(space: FeatureSpace, scenario: Scenario) -> ItemFeatures:
    """Return the ItemFeatures of `space` with the distance that the scenario's strategy needs."""
    geometry = scenario.policy.strategy.geometry if scenario.compares_by_distance else None
    distance = {None: None, "cosine volume": "cosine"}.get(geometry, scenario.measure.distance)
    return space.get_item_features(distance, signed=geometry in ("volume", "cosine volume"))


def create_choice_model(reading: str, position_bias: float) -> ChoiceModel:
    """Return the ChoiceModel of the `reading` of that name, for lists of any allowed length."""
    row = READINGS[reading]
    weights = np.arange(1.0, SETTINGS["k"].high + 1) ** -(row.decay * position_bias)
    return ChoiceModel(row.direct, row.base, row.slope, weights)


def create_params(scenario: Scenario) -> Params:
    """Return the Params of the scenario's strategy."""
    policy, user = scenario.policy, scenario.user
    upcoming_count = UPCOMING_EMBEDDING_COUNT if scenario.measure.features == "embeddings" else UPCOMING_COUNT
    upcoming_count = upcoming_count if scenario.aim == "distance" else LIKELY_COUNT
    return Params(
        objective=OBJECTIVES.index(scenario.aim),
        weight=np.float32(policy.weight),
        alpha=policy.alpha,
        floor=np.float32(policy.gain_floor),
        max_per_category=policy.max_per_category if "max_per_category" in policy.strategy.params else 0,
        pickiness=user.pickiness,
        choice_model=create_choice_model(scenario.planned_reading, user.position_bias),
        plan=build_plan(user.scale, user.shape) if policy.strategy.uses_plan else np.empty((0, 0), np.float32),
        upcoming_count=upcoming_count if policy.strategy.uses_plan else 0,
    )


def create_user_model(scenario: Scenario, max_steps: int, preferences: np.ndarray) -> UserModel:
    """Return the scenario's UserModel for sessions of at most `max_steps`, with these `preferences`."""
    user = scenario.user
    stay_probabilities = 1 - weibull.compute_quit_hazard(np.arange(max_steps), user.scale, user.shape)
    choice_model = create_choice_model(user.reading, user.position_bias)
    return UserModel(stay_probabilities, user.pickiness, choice_model, preferences)
