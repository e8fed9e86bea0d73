"""Calibration: the settings under which the simulation reproduces the sessions of an impression log."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explore_core import parallel
from explore_core.analysis import user_fit
from explore_core.analysis.estimates import estimate_from_influence
from explore_core.analysis.impressions.behavior import ASSUMPTIONS, Behavior
from explore_core.analysis.impressions.log_analysis import analyze_log
from explore_core.analysis.panel import MATCH_LABELS, MATCHED, MATCHED_LENGTH, build_panel
from explore_core.analysis.study import Study
from explore_core.analysis.weibull_fit import WeibullFit
from explore_core.config.scenario import SETTINGS, Scenario, User
from explore_core.errors import InputError

MAX_DECAY_ERROR, MAX_RELATIVE_STEPS_ERROR = 0.25, 0.35
"""An estimate is not adopted if half its 95% interval exceeds this, since it would narrow the panel without cause."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """The result of `calibrate_on_log`.

    Attributes:
        scenario: The given scenario with `settings` applied.
        settings: The measured value of each setting of the ASSUMPTIONS that the log determines.
        intervals: 95% intervals over the log's users, as (low, high), of `scale`, `shape` and `position_bias`.
        survival: `observed` and `simulated` P(steps >= t), indexed by t. Without patience, only the first.
        length_ratio: The simulated mean session length over the observed one, or None without patience.
    """

    scenario: Scenario
    settings: dict[str, Any]
    intervals: dict[str, tuple[float, float]]
    survival: pd.DataFrame
    length_ratio: float | None

    def find_measured(self, scenario: Scenario) -> tuple[str, ...]:
        """Return the names of the ASSUMPTIONS for which `scenario` has the measured values."""
        values = scenario.to_dict()
        return tuple(
            assumption
            for assumption, names in ASSUMPTIONS.items()
            if all(name in self.settings and self.settings[name] == values[name] for name in names)
        )

    def select_settings(self, explicit_settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return `settings` without the ASSUMPTIONS of which `explicit_settings` sets any part."""
        explicit = {"scale" if name == "mean_steps" else name for name in explicit_settings}
        explicit.discard("pickiness")  # The fit starts from the explicit pickiness, so it does not conflict.
        overridden = {name for names in ASSUMPTIONS.values() if explicit.intersection(names) for name in names}
        return {name: value for name, value in self.settings.items() if name not in overridden}


def narrow_panel(panel: Sequence[str], calibrated_settings: Container[str]) -> tuple[str, ...]:
    """Return the names in `panel`, with the one that matches all kinds of user to the `calibrated_settings`."""
    if "position_bias" in calibrated_settings:
        return (*(name for name in panel if name not in MATCH_LABELS), MATCHED)
    if "scale" in calibrated_settings and MATCH_LABELS.keys().isdisjoint(panel):
        return (*panel, MATCHED_LENGTH)
    return tuple(panel)


def _estimate_patience_intervals(fit: user_fit.UserFit, sessions: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """Return the intervals of `scale` and `shape` from each session's influence on the least-squares fit."""
    # A session of n steps adds 1 to the survival at t <= n, so its influence is a cumulative sum over t.
    influence_by_steps = np.linalg.pinv(fit.jacobian).cumsum(axis=1) / len(sessions)
    influence = influence_by_steps[:, np.minimum(sessions["steps"].to_numpy(), len(fit.survival) - 1)]
    intervals = {}
    for name, values in zip(("scale", "shape"), influence, strict=True):
        log_value, setting = np.log(getattr(fit.user, name)), SETTINGS[name]
        _, *bounds = estimate_from_influence(log_value, values - values.mean(), sessions["user"].to_numpy())
        intervals[name] = tuple(np.exp(np.clip(bounds, np.log(setting.low), np.log(setting.high))).tolist())
    return intervals


def calibrate_on_log(study: Study, scenario: Scenario, behavior: Behavior) -> Calibration:
    """Fit the scenario's user, under relevance-only, to the sessions of a log.

    Args:
        study: The data to simulate on.
        scenario: Supplies the population, the interest, and every setting that the log does not determine.
        behavior: The log's estimates under the policy in production.
    """
    settings: dict[str, Any] = {}
    if behavior.feed:
        settings["feed"] = behavior.feed
    if behavior.list_length and behavior.list_length <= SETTINGS["k"].high:
        settings["k"] = behavior.list_length
    decay = behavior.click_decay
    if decay is not None and behavior.intervals["click_decay"][1] - decay <= MAX_DECAY_ERROR:
        settings["reading"] = "position"
    else:
        decay = None
    mean_steps, high_steps = behavior.metrics.loc["steps", ["mean", "high"]]

    steps = behavior.sessions["steps"].to_numpy()
    horizon = user_fit.choose_horizon(np.quantile(steps, user_fit.HORIZON_QUANTILE))
    observed = user_fit.count_survivors(steps, horizon) / len(steps)
    survival = pd.DataFrame({"observed": observed}).rename_axis("steps")
    intervals, length_ratio = {}, None
    if steps.any():
        target = user_fit.Target(observed, min(int(steps.min()), 1), decay)
        fit = user_fit.fit_user(study, scenario.replace(**settings), target)
        if behavior.patience and high_steps - mean_steps <= MAX_RELATIVE_STEPS_ERROR * mean_steps:
            settings |= {name: getattr(fit.user, name) for name in ASSUMPTIONS["patience"]}
            intervals = _estimate_patience_intervals(fit, behavior.sessions)
            survival["simulated"], length_ratio = fit.survival, fit.length_ratio
        if decay is not None:
            bias = settings["position_bias"] = fit.user.position_bias
            low, high = np.subtract(behavior.intervals["click_decay"], decay) + bias
            intervals["position_bias"] = user_fit.clip_position_bias(low), user_fit.clip_position_bias(high)
    return Calibration(scenario.replace(**settings), settings, intervals, survival, length_ratio)


def calibrate_on_data(study: Study, scenario: Scenario, control_arm: object = None) -> Calibration | None:
    """Calibrate on the impression log of the study's data, or return None if it has none.

    Raises:
        InputError: `control_arm` is given without a log, or as `analyze_log` does.
    """
    if study.data.impressions is not None:
        return calibrate_on_log(study, scenario, analyze_log(study.data.impressions, control_arm).production)
    if control_arm is not None:
        raise InputError(f"The control arm '{control_arm}' needs an impression log, and none is loaded.")
    return None


def calibrate_patience(study: Study, scenario: Scenario, fit: WeibullFit) -> dict[str, float]:
    """Return the `scale`, `shape` and `pickiness` under which relevance-only sessions have the lengths of `fit`."""
    steps = np.arange(user_fit.choose_weibull_horizon(fit.scale, fit.shape, fit.min_steps) + 1)
    cumulative_hazard = np.maximum((steps / fit.scale) ** fit.shape - (fit.min_steps / fit.scale) ** fit.shape, 0)
    user = user_fit.fit_user(study, scenario, user_fit.Target(np.exp(-cumulative_hazard), fit.min_steps, None)).user
    return {name: getattr(user, name) for name in ASSUMPTIONS["patience"]}


def compare_click_shares(study: Study, calibration: Calibration, behavior: Behavior) -> pd.DataFrame:
    """Return the click share by position of the log, of the calibrated user, and of each default kind of user.

    Returns:
        The columns `source` (`observed`, `calibrated` or `default`), `reading`, `interest`, `position` and
        `click_share`. All simulated users have the calibrated list length, feed, λ and γ.
    """
    scenario = calibration.scenario

    def simulate_shares(source_and_user: tuple[str, User]) -> pd.DataFrame:
        source, user = source_and_user
        # The default kinds are only for orientation, so the first steps of their sessions suffice.
        horizon = len(calibration.survival) - 1 if source == "calibrated" else user_fit.MIN_HORIZON
        model = user_fit.simulate_step_model(study, scenario.with_user(user), horizon)
        share = model.compute_click_share(user.scale, user.shape)
        kind = {"source": source, "reading": user.reading, "interest": user.interest}
        return pd.DataFrame(kind | {"position": np.arange(1, len(share) + 1), "click_share": share})

    users = [("default", user) for user in build_panel(study, scenario.replace(position_bias=User.position_bias))]
    if "position_bias" in calibration.settings:
        users.append(("calibrated", scenario.user))
    simulated = parallel.map_parts("Trying each kind of user", simulate_shares, users)
    return pd.concat([*simulated, behavior.click_share.reset_index().assign(source="observed")], ignore_index=True)
