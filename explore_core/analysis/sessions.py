"""The distribution of session lengths, the reasons why sessions end, and diversity by step."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from explore_core.analysis.estimates import estimate_mean
from explore_core.analysis.outcomes import compute_details
from explore_core.analysis.study import Study
from explore_core.config import weibull
from explore_core.config.scenario import Policy, Scenario
from explore_core.engine.user_model import END_REASONS

MAX_BARS = 40
SHARE_DRAWN = 0.995
"""The fraction of sessions that the step axis covers."""


def build_session_table(study: Study, scenario: Scenario) -> pd.DataFrame:
    """Return a row per session: `user`, an index into the Sample; `trial`, from 1; each metric; and `reason`."""
    details = compute_details(study, scenario)
    user, trial = np.indices(details.reason.shape).reshape(2, -1)
    metrics = {key: values.ravel() for key, values in details.sessions.items()}
    reason = np.array(END_REASONS, object)[details.reason.ravel()]
    return pd.DataFrame({"user": user, "trial": trial + 1, **metrics, "reason": reason}).astype({"steps": int})


def _compute_ending_shares(study: Study, scenario: Scenario) -> np.ndarray:
    """Return the fraction of sessions by length and reason, of shape (longest session + 1, reasons)."""
    details = compute_details(study, scenario)
    steps = details.sessions["steps"].ravel()
    counts = np.bincount(
        steps * len(END_REASONS) + details.reason.ravel(), minlength=(steps.max() + 1) * len(END_REASONS)
    )
    return counts.reshape(-1, len(END_REASONS)) / len(steps)


def compute_step_distribution(study: Study, scenario: Scenario, against: Policy) -> pd.DataFrame:
    """Return the histogram of session lengths.

    Returns:
        A row per bin from `steps` to `steps_to`; the last bin includes all longer sessions. The other columns are
        fractions of sessions: one per reason under the scenario's policy, `baseline` under the policy `against`, and
        `weibull` if every list interested the user.
    """
    treatment = _compute_ending_shares(study, scenario)
    control = _compute_ending_shares(study, scenario.with_policy(against)).sum(axis=1)
    last = max(int(np.searchsorted(np.cumsum(shares), SHARE_DRAWN)) for shares in (treatment.sum(axis=1), control)) + 1
    width = -(-last // MAX_BARS)
    starts = np.arange(0, last + width, width)

    def sum_by_bin(shares: np.ndarray) -> np.ndarray:
        return np.bincount(np.minimum(np.arange(len(shares)) // width, len(starts) - 1), shares, len(starts))

    return pd.DataFrame(
        {
            "steps": starts,
            "steps_to": np.append(starts[1:] - 1, np.inf),
            **dict(zip(END_REASONS, map(sum_by_bin, treatment.T), strict=True)),
            "baseline": sum_by_bin(control),
            "weibull": -np.diff(weibull.compute_survival(starts, scenario.user.scale, scenario.user.shape), append=0),
        }
    )


def compute_growth(study: Study, scenario: Scenario, others: Sequence[Policy] = ()) -> pd.DataFrame:
    """Return the chosen diversity after each step, for the scenario's policy and each distinct one in `others`.

    Returns:
        A row per `curve` and `step`, with the `mean`, `low` and `high` over all sessions, where an ended session
        keeps its last value. `going` is the fraction of sessions that reached the step.
    """
    distinct: dict[Scenario, Scenario] = {}
    for setting in (scenario, *map(scenario.with_policy, others)):
        distinct.setdefault(setting.canonical, setting)
    metric, rows = scenario.measure.key, []
    for curve, setting in enumerate(distinct.values()):
        details, label = compute_details(study, setting), setting.policy.format_label(scenario.policy)
        for step, by_user in zip(details.growth.steps, details.growth.by_user[metric], strict=True):
            active_share = np.mean(details.sessions["steps"] >= step)
            rows.append((step, *estimate_mean(by_user), active_share, curve, setting.strategy, label, metric))
    return pd.DataFrame(
        rows, columns=["step", "mean", "low", "high", "going", "curve", "strategy", "setting", "metric"]
    )
