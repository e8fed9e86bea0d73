"""Upper bounds on the expected diversity of any strategy."""

import numpy as np

from explore_core.analysis.study import Study
from explore_core.config import weibull
from explore_core.config.scenario import Scenario


def compute_ceiling(study: Study, scenario: Scenario) -> dict[str, float]:
    """Return an upper bound on the expected value of each diversity metric, by the metric's key.

    The probability of reaching step t is at most the Weibull survival. The div_d of t items is at most t, and 0 for
    one item. Their coverage is at most that of the t items with the most categories, if those shared none. Their
    fractional coverage is at most that of t categories. All bounds grow with t, so the expectation is at most the sum
    of survival(t) times the bound's increase at t.
    """
    steps = np.arange(1, study.get_experiment(scenario).depth + 1)
    bounds = {"div_d": np.where(steps > 1, steps, 0)}
    if category_count := len(study.data.category_names):
        sizes = np.sort(np.diff(study.data.categories.indptr))[::-1][: len(steps)]
        bounds["div_c"] = np.minimum(sizes.cumsum() / category_count, 1)
        bounds["fractional_coverage"] = np.minimum(steps / category_count, 1)
    survival = weibull.compute_survival(steps, scenario.user.scale, scenario.user.shape)
    return {metric: float(survival @ np.diff(values, prepend=0)) for metric, values in bounds.items()}
