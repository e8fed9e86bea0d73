"""One scenario's metrics: by user for sweeps and picks, and in detail for the scenario that is on show."""

import threading
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from explore_core.analysis.batch import Batch
from explore_core.analysis.estimates import compute_mean, estimate_mean
from explore_core.analysis.metrics import METRICS, Metric
from explore_core.analysis.simulation import map_batches
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario

type Outcome = Mapping[str, np.ndarray]
"""Metric -> each user's mean over their trials, or NaN for a user who is left out. An unavailable metric is absent."""

MAX_STEPS_DRAWN = 60
SURVIVAL_EXPONENT = 20
"""Growth is measured up to the step that only e^−SURVIVAL_EXPONENT of the sessions can reach."""


class Growth(NamedTuple):
    """How diversity grows within sessions."""

    steps: np.ndarray
    by_user: dict[str, np.ndarray]
    """For each metric that grows: steps × users. A session that has ended keeps its last value."""


@dataclass(frozen=True)
class Details:
    """All that the pages show of one scenario."""

    sessions: dict[str, np.ndarray]
    """Each metric as users × trials."""
    reason: np.ndarray
    """Users × trials: why each session ended, as an index into END_REASONS."""
    exposure: np.ndarray
    """How often each item was listed."""
    growth: Growth
    outcome: Outcome
    """It includes the metrics of the whole catalogue, each as a single value."""


def get_available_metrics(study: Study, scenario: Scenario) -> dict[str, Metric]:
    """Return the rows of METRICS whose needs the data and the scenario's protocol meet."""
    experiment = study.get_experiment(scenario)
    is_met = {
        None: True,
        "heldout": experiment.has_heldout,
        "paper": experiment.has_heldout and scenario.population.protocol == "paper",
        "categories": not study.data.category_names.empty,
        "training": not experiment.train.empty,
    }
    return {key: metric for key, metric in METRICS.items() if is_met[metric.needs]}


def get_accuracy_metric(scenario: Scenario, metrics: Container[str]) -> str:
    """Return which of some results' `metrics` to set against diversity."""
    return scenario.measure.accuracy if scenario.measure.accuracy in metrics else "relevance"


def _measure_batch(metrics: Mapping[str, Metric], batch: Batch) -> dict[str, np.ndarray]:
    return {key: metric.measure_sessions(batch) for key, metric in metrics.items() if not metric.of_exposure}


def _join_batches(study: Study, scenario: Scenario, parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Return the batches' metrics as users × trials. The paper's protocol measures accuracy in a test of its own."""
    metrics = get_available_metrics(study, scenario)
    tested = {key: metric for key, metric in metrics.items() if metric.needs in ("heldout", "paper")}
    if scenario.population.protocol == "paper" and tested:
        tests = map_batches(study, scenario, lambda batch: _measure_batch(tested, batch), heldout_only=True)
        parts = [part | test for part, test in zip(parts, tests, strict=True)]
    trial_count = study.get_trial_count(scenario)
    return {key: np.concatenate([part.pop(key) for part in parts]).reshape(-1, trial_count) for key in list(parts[0])}


def compute_outcome(study: Study, scenario: Scenario) -> Outcome:
    """Return the scenario's metrics by user, except those that only `compute_details` has."""

    def simulate_outcome() -> Outcome:
        available = get_available_metrics(study, scenario)
        metrics = {key: metric for key, metric in available.items() if not metric.is_detail}
        parts = map_batches(study, scenario, lambda batch: _measure_batch(metrics, batch))
        return {key: values.mean(axis=1) for key, values in _join_batches(study, scenario, parts).items()}

    return study.get_or_compute(("outcome", scenario.canonical), simulate_outcome)


def _choose_growth_steps(scenario: Scenario, depth: int) -> np.ndarray:
    """Return the steps at which to measure growth: dense at first and sparse later. No session passes the last."""
    last = min(int(scenario.user.scale * SURVIVAL_EXPONENT ** (1 / scenario.user.shape)) + 1, depth)
    steps = np.linspace(0, 1, MAX_STEPS_DRAWN + 1) ** 3 * last if last > MAX_STEPS_DRAWN else np.arange(last + 1)
    return np.unique(np.append(steps.round(), depth).astype(int))


def compute_details(study: Study, scenario: Scenario) -> Details:
    """Return the Details of the scenario's sessions. Its outcome is cached with them."""
    return study.get_or_compute(("details", scenario.canonical), lambda: _simulate_details(study, scenario))


def _simulate_details(study: Study, scenario: Scenario) -> Details:
    experiment, metrics = study.get_experiment(scenario), get_available_metrics(study, scenario)
    trial_count, steps = study.get_trial_count(scenario), _choose_growth_steps(scenario, experiment.depth)
    growing = {key: metric.of_step for key, metric in metrics.items() if metric.of_step}
    growth = {key: np.zeros((len(steps), len(experiment.sample))) for key in growing}
    exposure, lock = np.zeros(len(study.data.items), np.int64), threading.Lock()

    def accumulate_batch(batch: Batch) -> dict[str, np.ndarray]:
        listed_counts = np.bincount(batch.items[batch.is_filled], minlength=len(exposure))
        users, first_sessions = np.unique(batch.users, return_index=True)
        reached = np.minimum(steps[:, None], batch.step_counts)
        values = {key: batch.get_value_after(reached, measure(batch)) for key, measure in growing.items()}
        with lock:
            exposure[:] += listed_counts
            for key in growing:
                growth[key][:, users] += np.add.reduceat(values[key], first_sessions, axis=1) / trial_count
        return _measure_batch(metrics, batch) | {"reason": batch.log.end_reasons}

    sessions = _join_batches(study, scenario, map_batches(study, scenario, accumulate_batch))
    reason = sessions.pop("reason")
    means = {
        key: np.array([metric.of_exposure(exposure)]) if metric.of_exposure else sessions[key].mean(axis=1)
        for key, metric in metrics.items()
    }
    study.store_result(
        ("outcome", scenario.canonical), {key: means[key] for key in means if not metrics[key].is_detail}
    )
    longest = sessions["steps"].max()
    steps = np.minimum(steps[: steps.searchsorted(longest) + 1], longest)
    return Details(sessions, reason, exposure, Growth(steps, {key: growth[key][: len(steps)] for key in growth}), means)


def flatten_outcome(outcome: Outcome) -> dict[str, float]:
    """Return `outcome` as one row: `recall`, `recall_low`, `recall_high` and so on."""
    columns = (estimate_mean(values).to_columns(name) for name, values in outcome.items())
    return {column: value for estimate in columns for column, value in estimate.items()}


def summarize_outcomes(outcome: Outcome, against: Outcome) -> pd.DataFrame:
    """Return a row per metric: its mean, the mean of `against` and their paired difference, with intervals."""
    user_count = len(outcome["steps"])
    rows = {
        key: (
            *estimate_mean(values),
            compute_mean(against[key]),
            *estimate_mean(values - against[key]),
            user_count - np.count_nonzero(np.isnan(values)),
        )
        for key, values in outcome.items()
    }
    columns = ["mean", "low", "high", "baseline", "difference", "difference_low", "difference_high", "users"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("metric")
