"""The error of the forecast range with and without calibration, for users from the independent NumPy model."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from explore_core import Reranker
from explore_core.analysis.impressions.calibration import calibrate_on_log, narrow_panel
from explore_core.analysis.impressions.forecast import get_forecast_ranges
from explore_core.analysis.impressions.log_analysis import analyze_log
from explore_core.analysis.selection import Criteria, assess_setting
from explore_core.analysis.study import Study, get_study
from explore_core.api import scores
from explore_core.config.scenario import Scenario
from explore_core.data.loading import load, load_impressions
from tests.impression_user import TrueUser, rank_by_relevance, rank_with_reranker, simulate_log

CANDIDATE_COUNT, LOG_SESSIONS_PER_USER, TRUTH_SESSIONS_PER_USER = 300, 4, 16
CASES = range(48, 138)
"""The seeds of the cases. The rule for the calibrated panel was developed on the first 48, so those are left out."""
READINGS = ("position", "position", "position", "whole", "first", "glance")
TASTES = {"scores": (1.0, 0.25, 1.0), "between": (0.7, 0.3, 0.85), "measured": (0.45, 0.375, 0.67)}
"""The preference for the best candidate, the power of the rank by which it falls, and the factor for a new category."""


class _Environment:
    """The bundled data as plain arrays, with which the NumPy user meets the product only through `Reranker`."""

    def __init__(self, study: Study, scenario: Scenario) -> None:
        data, experiment = study.data, study.get_experiment(scenario)
        best_items = (
            scores(data, user, candidates=CANDIDATE_COUNT).nlargest(CANDIDATE_COUNT).index for user in data.users
        )
        self.items = np.array([data.items.get_indexer(items) for items in best_items])
        self.categories = data.categories.toarray() > 0
        known_categories = (experiment.past @ data.categories).toarray() > 0
        self.is_new = (self.categories[self.items] & ~known_categories[:, None]).any(axis=2)
        catalogue = {item: data.get_categories(item) for item in range(len(data.items))}
        self.treatment = rank_with_reranker(Reranker(catalogue, **scenario.policy.to_dict()), self.items)

    def simulate(self, true_user: TrueUser, taste: str, is_treated: bool, trials: int, seed: int) -> pd.DataFrame:
        """Return the impression log of `trials` sessions of every user."""
        top, power, novelty = TASTES[taste]
        preference = top * np.arange(1, CANDIDATE_COUNT + 1) ** -power * np.where(self.is_new, novelty, 1)
        policy = self.treatment if is_treated else rank_by_relevance()
        return simulate_log(true_user, policy, self.items, preference, np.arange(len(self.items)).repeat(trials), seed)

    def compute_totals(self, rows: pd.DataFrame) -> pd.Series:
        """Return the category count and the steps, summed over the sessions in `rows`."""
        clicks = rows[rows["clicked"]]
        covered = pd.DataFrame(self.categories[clicks["item"]]).groupby(clicks["session"].to_numpy()).any()
        return pd.Series({"category_count": covered.to_numpy().sum(), "steps": len(clicks)})


def _run_case(study: Study, scenario: Scenario, environment: _Environment, case: int) -> list[dict[str, object]]:
    """Draw a true user, and return a row for each metric and each of the two forecasts."""
    rng = np.random.default_rng([1, case])
    taste, feed = list(TASTES)[case // len(READINGS) % len(TASTES)], str(rng.choice(["repeat", "no-repeat"]))
    scale = rng.uniform(3, 10) / TASTES[taste][0]  # Users who read further tire more often, and need a larger scale.
    true_user = TrueUser(scale, rng.uniform(0.7, 2), READINGS[case % len(READINGS)], rng.uniform(0.2, 2), feed)
    true_user = replace(true_user, scale_spread=rng.choice([0, 0.5]))
    control, treatment = (
        environment.compute_totals(
            environment.simulate(true_user, taste, is_treated, TRUTH_SESSIONS_PER_USER, 2 * case)
        )
        for is_treated in (False, True)
    )
    log = load_impressions(environment.simulate(true_user, taste, False, LOG_SESSIONS_PER_USER, 2 * case + 1))
    calibration = calibrate_on_log(study, scenario, analyze_log(log))
    assessments = {
        "Default panel, true feed": assess_setting(study, scenario.replace(feed=feed), Criteria()),
        "Calibrated": assess_setting(
            study, calibration.scenario, Criteria(panel=narrow_panel((), calibration.settings))
        ),
    }
    return [
        {"metric": metric, "forecast": name, "low": low, "high": high, "truth": treatment[metric] / control[metric] - 1}
        | {"taste": taste, **vars(true_user)}
        for name, assessment in assessments.items()
        for metric, (low, high) in get_forecast_ranges(assessment.panel, scenario.diversity).items()
    ]


def measure_forecast_error(args: argparse.Namespace) -> None:
    """Print the width of the forecast range for EXPLORE-C, its error, and how often it holds the true change."""
    study = get_study(load())
    scenario = study.create_scenario(strategy="explore-c", weight=0.68, candidates=CANDIDATE_COUNT)
    environment = _Environment(study, scenario)
    cases = pd.DataFrame(row for case in CASES for row in _run_case(study, scenario, environment, case))
    if args.cases:
        cases.to_csv(args.cases, index=False)
    rows = [
        [
            f"`{metric}`",
            name,
            f"{100 * (group['high'] - group['low']).mean():.1f}",
            f"{100 * ((group['high'] + group['low']) / 2 - group['truth']).abs().mean():.1f}",
            f"{group['truth'].between(group['low'], group['high']).sum()} of {len(group)}",
        ]
        for (metric, name), group in cases.groupby(["metric", "forecast"])
    ]
    print_table(["Change in", "Forecast", "Mean width, points", "Mean error of its middle", "Holds the truth"], rows)
