"""Fitting a simulated user so that its relevance-only sessions reproduce given session lengths and click positions.

A plain Weibull fit to observed lengths cannot serve as the user's parameters: the simulated user may quit before every
item that is read, not once per list, and also leaves when bored, so its sessions would be shorter than the observed
ones. Likewise, its clicks fall with preference as well as with the position bias.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
lazy from scipy import optimize

from explore_core.analysis.impressions.click_decay import PREFERENCE_DECAY, fit_decay_to_shares
from explore_core.analysis.simulation import Simulator
from explore_core.analysis.study import Study
from explore_core.analysis.weibull_fit import LOG_BOUNDS, round_parameter
from explore_core.config import weibull
from explore_core.config.scenario import SETTINGS, Scenario, User

SESSION_COUNT = 4000
MIN_HORIZON, MAX_HORIZON, HORIZON_QUANTILE = 8, 256, 0.99
"""Sessions are compared up to the power of two within these bounds that HORIZON_QUANTILE of them do not reach."""
LENGTH_TOLERANCE = 0.05
"""A user fits if its mean session length is within this fraction of the target's."""
PICKINESS_FACTORS = (1, 0.5, 0.25, 0.125)
"""If boredom alone ends sessions sooner than the target's, pickiness is multiplied by the first factor that fits."""
READING_TOLERANCE = 0.15
"""A reading is compatible with a click decay d if its own differs by at most this fraction of 1 + d."""
_DECAY_TOLERANCE, _MAX_BIAS_ITERATIONS = 0.01, 5


@dataclass(frozen=True, eq=False)
class StepModel:
    """What a user who never tires does at each step, from which the sessions under any λ and γ follow.

    The four arrays have one entry for each combination of the first three that occurred.

    Attributes:
        step: The number of items consumed before the list.
        read_count: The number of items read until one was of interest.
        choice: The index in the list of the consumed item.
        probability: The probability of that read count and choice, given that the session reaches the step.
    """

    step: np.ndarray
    read_count: np.ndarray
    choice: np.ndarray
    probability: np.ndarray
    horizon: int
    list_length: int

    def _compute_click_probability(self, scale: float, shape: float) -> np.ndarray:
        """Return `probability` times the probability of not quitting while reading."""
        stay = 1 - weibull.compute_quit_hazard(np.arange(self.horizon), scale, shape)
        return self.probability * stay[self.step] ** self.read_count

    def compute_survival(self, scale: float, shape: float) -> np.ndarray:
        """Return P(steps >= t) for t = 0, ..., `horizon`, treating the steps of a session as independent."""
        continuation = np.bincount(self.step, self._compute_click_probability(scale, shape), self.horizon)
        return np.cumprod([1, *np.minimum(continuation, 1)])

    def compute_click_share(self, scale: float, shape: float) -> np.ndarray:
        """Return the share of all clicks at each position, of shape (`list_length`,)."""
        weight = self.compute_survival(scale, shape)[self.step] * self._compute_click_probability(scale, shape)
        return np.bincount(self.choice, weight, self.list_length) / (weight.sum() or 1)


class Target(NamedTuple):
    """The sessions to reproduce.

    Attributes:
        survival: P(steps >= t) for t = 0, ..., horizon.
        min_steps: 1 if `survival` is conditional on a session having a click, and otherwise 0.
        click_decay: The decay of clicks with the position, or None to keep the user's position bias.
    """

    survival: np.ndarray
    min_steps: int
    click_decay: float | None


class UserFit(NamedTuple):
    """A fitted user.

    Attributes:
        survival: Its P(steps >= t), conditional as the target's is.
        jacobian: The derivative of `survival` by (log λ, log γ), of shape (horizon + 1, 2).
        length_ratio: Its mean session length over the target's, both truncated at the horizon.
    """

    user: User
    survival: np.ndarray
    jacobian: np.ndarray
    length_ratio: float


def choose_horizon(long_session_steps: float) -> int:
    """Return the horizon for sessions of which HORIZON_QUANTILE have at most `long_session_steps` steps."""
    return int(np.clip(2 ** np.ceil(np.log2(long_session_steps + 1)), MIN_HORIZON, MAX_HORIZON))


def choose_weibull_horizon(scale: float, shape: float, min_steps: int = 0) -> int:
    """Return the horizon for sessions of at least `min_steps` steps whose lengths follow a Weibull distribution."""
    return choose_horizon(scale * ((min_steps / scale) ** shape - np.log(1 - HORIZON_QUANTILE)) ** (1 / shape))


def count_survivors(steps: np.ndarray, horizon: int) -> np.ndarray:
    """Return how many of the sessions with these `steps` have at least t steps, for t = 0, ..., `horizon`."""
    return np.bincount(np.minimum(steps, horizon), minlength=horizon + 1)[::-1].cumsum()[::-1]


def simulate_step_model(study: Study, scenario: Scenario, horizon: int) -> StepModel:
    """Simulate the scenario's user under relevance-only, and return its first `horizon` steps without weariness."""
    # With the largest shape, few users quit before the horizon and all soon after it. Importance weights undo the few.
    scale, shape = horizon, SETTINGS["shape"].high
    long_scenario = scenario.baseline.replace(scale=scale, shape=shape, trials=None)

    def compute_step_model() -> StepModel:
        users, k = study.get_experiment(long_scenario).sample.shuffled, long_scenario.policy.k
        trial, index = np.divmod(np.arange(SESSION_COUNT), len(users))
        batch = Simulator(study, long_scenario).simulate_batch(users[index], trial)
        log, dimensions = batch.log, (horizon, k + 1, k)
        list_step = np.arange(len(log.choices)) - log.offsets[batch.sessions]
        is_counted = (list_step < horizon) & (log.choices >= 0)
        outcomes = [column[is_counted] for column in (list_step, log.read_counts, log.choices)]
        codes, counts = np.unique(np.ravel_multi_index(outcomes, dimensions), return_counts=True)
        step, read_count, choice = np.unravel_index(codes, dimensions)
        stay_probability = (1 - weibull.compute_quit_hazard(step, scale, shape)) ** read_count
        probability = counts / stay_probability / count_survivors(batch.step_counts, horizon)[step]
        return StepModel(step, read_count, choice, probability, horizon, k)

    return study.get_or_compute(("step model", long_scenario.canonical), compute_step_model)


def _fit_weibull_parameters(model: StepModel, user: User, target: Target) -> UserFit:
    """Fit λ and γ by least squares on the survival function, which unlike the likelihood tolerates a poor tail."""

    def compute_survival(log_params: np.ndarray) -> np.ndarray:
        survival = model.compute_survival(*np.exp(log_params))
        return np.minimum(survival / max(survival[target.min_steps], np.finfo(float).tiny), 1)

    start = np.clip([np.log(target.survival.sum()), 0], *LOG_BOUNDS.T)
    result = optimize.least_squares(lambda x: compute_survival(x) - target.survival, start, bounds=LOG_BOUNDS.T)
    scale, shape = map(round_parameter, np.exp(result.x))
    survival = compute_survival(result.x)
    length_ratio = survival[1:].sum() / target.survival[1:].sum()
    return UserFit(replace(user, scale=scale, shape=shape), survival, result.jac, float(length_ratio))


def clip_position_bias(position_bias: float) -> float:
    """Return the nearest value that the setting allows, to two decimals."""
    return round(float(np.clip(position_bias, SETTINGS["position_bias"].low, SETTINGS["position_bias"].high)), 2)


def _fit_at_pickiness(study: Study, scenario: Scenario, user: User, target: Target) -> UserFit:
    """Alternate between fitting λ and γ, and correcting the position bias by the remaining error in click decay."""
    target_decay = target.click_decay if user.reading == "position" else None
    if target_decay is not None:
        user = replace(user, position_bias=clip_position_bias(target_decay - PREFERENCE_DECAY))
    for _ in range(_MAX_BIAS_ITERATIONS):
        model = simulate_step_model(study, scenario.with_user(user), len(target.survival) - 1)
        fit = _fit_weibull_parameters(model, user, target)
        decay = fit_decay_to_shares(model.compute_click_share(fit.user.scale, fit.user.shape))
        if target_decay is None or decay is None or abs(target_decay - decay) < _DECAY_TOLERANCE:
            break
        user = replace(user, position_bias=clip_position_bias(user.position_bias + target_decay - decay))
    return fit


def fit_user(study: Study, scenario: Scenario, target: Target) -> UserFit:
    """Fit the scenario's kind of user to `target`.

    Returns:
        The fit, whose user has a new `scale` and `shape`, a new `position_bias` under the reading `position`, and a
        lower `pickiness` if that was necessary. If even the lowest leaves the sessions too short, as it does when the
        candidates run out, `length_ratio` says so.
    """
    for factor in PICKINESS_FACTORS:
        user = replace(scenario.user, pickiness=factor * scenario.user.pickiness)
        fit = _fit_at_pickiness(study, scenario, user, target)
        if fit.length_ratio >= 1 - LENGTH_TOLERANCE:
            break
    return fit


def _simulate_click_decay(study: Study, scenario: Scenario, horizon: int) -> float | None:
    model = simulate_step_model(study, scenario, horizon)
    return fit_decay_to_shares(model.compute_click_share(scenario.user.scale, scenario.user.shape))


def can_match_clicks(study: Study, scenario: Scenario, user: User) -> bool:
    """Return whether `user` has about the click decay of the scenario's own user, or a position bias to fit to it."""
    if user.reading == "position":
        return True
    target, decay = (_simulate_click_decay(study, side, MIN_HORIZON) for side in (scenario, scenario.with_user(user)))
    if target is None or decay is None:
        return target == decay
    return abs(decay - target) <= READING_TOLERANCE * (1 + abs(target))


def match_user(study: Study, scenario: Scenario, user: User, match_clicks: bool) -> User:
    """Return `user` fitted to the session lengths of the scenario's own user and, with `match_clicks`, to its decay."""
    own = scenario.user
    if user == own:
        return user
    horizon = choose_weibull_horizon(own.scale, own.shape)
    survival = simulate_step_model(study, scenario, horizon).compute_survival(own.scale, own.shape)
    if not survival[1]:  # No session has a click, so there is nothing to match.
        return user
    target = Target(survival, 0, _simulate_click_decay(study, scenario, horizon) if match_clicks else None)
    return fit_user(study, scenario.with_user(user), target).user
