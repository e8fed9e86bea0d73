"""Who gains and who loses when one policy replaces another, and how large an A/B test must be to see it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from explore_core import parallel
from explore_core.analysis.estimates import INTERVAL_SUFFIXES, compute_mean, estimate_mean
from explore_core.analysis.metrics import METRICS, Metric
from explore_core.analysis.outcomes import Details, compute_details, get_accuracy_metric
from explore_core.analysis.panel import PANEL_SETTINGS, compute_relative_change
from explore_core.analysis.study import Study
from explore_core.config.scenario import Policy, Scenario, User
from explore_core.data.dataset import Dataset
from explore_core.models.experiment_data import ExperimentData

TOP_COUNT = 10
"""The number of items in `top_share`, and of those that `Impact.items` lists in each direction."""
Z_CONFIDENCE, Z_POWER = 1.96, 0.84
"""The normal quantiles of a two-sided test at 5%, and of 80% power."""


def _compute_top_share(exposure: np.ndarray) -> float:
    return float(np.sort(exposure)[-TOP_COUNT:].sum() / max(exposure.sum(), 1))


CATALOGUE_METRICS = {key: METRICS[key] for key in ("catalogue", "gini", "popularity")} | {
    "top_share": Metric(
        "Top ten's share",
        "the top ten's share",
        "Share of all slots",
        "The share of all slots that go to the ten most shown items.",
        of_exposure=_compute_top_share,
    )
}
"""The metrics of the whole catalogue."""


@dataclass(frozen=True)
class Impact:
    """The effect of the scenario's policy (`after`) against the control (`before`), for the scenario's kind of user."""

    catalogue: pd.DataFrame
    """`before` and `after` for each metric of CATALOGUE_METRICS that the data allows."""
    shown_before: int
    shown_after: int
    """How many distinct items were listed."""
    items: pd.DataFrame
    """The items that gain and lose most, from the first to the last: `item`, `title`, and `before`, `after` and
    `change` as shares of all slots."""
    groups: pd.DataFrame
    """A row per `group` of users: their number, the `gain` in diversity and the `accuracy_change`, as shares of the
    group's own mean before, each with a `_low` and a `_high`. It is empty without training data."""
    diversity: str
    accuracy: str
    """The metrics behind those columns."""


class _Group(NamedTuple):
    name: str
    members: np.ndarray


def _split_by_quantile(values: np.ndarray, names: Sequence[str]) -> Iterator[_Group]:
    """Yield a group of about equal size for each of `names`, in ascending order. Ties stay together; NaN is omitted."""
    known = ~np.isnan(values)
    if known.any():
        edges = np.quantile(values[known], np.arange(1, len(names)) / len(names))
        group_index = np.where(known, np.searchsorted(edges, values), -1)
        if len(np.unique(group_index[known])) > 1:
            yield from (
                _Group(name, group_index == index) for index, name in enumerate(names) if (group_index == index).any()
            )


def _find_groups(experiment: ExperimentData) -> Iterator[_Group]:
    """Yield groups of users by the number of their training items, and then by those items' mean popularity."""
    has_item = experiment.past.astype(bool)
    item_counts = np.diff(has_item.indptr).astype(float)
    yield from _split_by_quantile(item_counts, ("Light users", "Middling users", "Heavy users"))
    yield from _split_by_quantile(
        has_item @ experiment.popularity / np.where(item_counts > 0, item_counts, np.nan),
        ("Niche taste", "Mainstream taste"),
    )


def _compare_groups(
    experiment: ExperimentData, before: Details, after: Details, metrics: dict[str, str]
) -> pd.DataFrame:
    rows = []
    for group in _find_groups(experiment):
        treatment, control = (
            {key: side.outcome[key][group.members] for key in metrics.values()} for side in (after, before)
        )
        changes = [
            value
            for key in metrics.values()
            for value in estimate_mean(compute_relative_change(treatment, control, key))
        ]
        rows.append([group.name, int(group.members.sum()), *changes])
    return pd.DataFrame(
        rows, columns=["group", "users", *(name + suffix for name in metrics for suffix in INTERVAL_SUFFIXES)]
    )


def _find_largest_changes(data: Dataset, before: np.ndarray, after: np.ndarray) -> pd.DataFrame:
    before, after = (exposure / max(exposure.sum(), 1) for exposure in (before, after))
    change = after - before
    order = np.argsort(-change, kind="stable")
    items = np.concatenate([order[change[order] > 0][:TOP_COUNT], order[change[order] < 0][-TOP_COUNT:]])
    columns = {"item": data.items, "title": data.titles, "before": before, "after": after, "change": change}
    return pd.DataFrame({name: values[items] for name, values in columns.items()})


def compute_impact(study: Study, scenario: Scenario, against: Policy) -> Impact:
    """Compare the scenario's policy with the control policy `against`, by catalogue, item and group of users."""
    before, after = sides = compute_details(study, scenario.with_policy(against)), compute_details(study, scenario)
    diversity, accuracy = scenario.measure.key, get_accuracy_metric(scenario, after.outcome)
    catalogue = {
        key: [
            metric.of_exposure(side.exposure) if metric.of_exposure else compute_mean(side.outcome[key])
            for side in sides
        ]
        for key, metric in CATALOGUE_METRICS.items()
        if metric.of_exposure or key in after.outcome
    }
    return Impact(
        catalogue=pd.DataFrame.from_dict(catalogue, orient="index", columns=["before", "after"]).rename_axis("metric"),
        shown_before=int(np.count_nonzero(before.exposure)),
        shown_after=int(np.count_nonzero(after.exposure)),
        items=_find_largest_changes(study.data, before.exposure, after.exposure),
        groups=_compare_groups(
            study.get_experiment(scenario), before, after, {"gain": diversity, "accuracy_change": accuracy}
        ),
        diversity=diversity,
        accuracy=accuracy,
    )


def compute_users_per_arm(before: np.ndarray, after: np.ndarray) -> float:
    """Return the users per arm, with one session each, that an A/B test needs for 80% power at the 5% level.

    A real test cannot pair its users, so the variance is that between all sessions of an arm.

    Args:
        before: The metric under the control policy, of shape (users, trials).
        after: The same under the treatment policy.

    Returns:
        At least 2, or infinity if the simulated difference has an interval that includes zero.
    """
    difference = estimate_mean((after - before).mean(axis=1))
    if not difference.sign:
        return math.inf
    variance = (np.nanvar(before, ddof=1) + np.nanvar(after, ddof=1)) / 2
    return max(2, math.ceil(2 * (Z_CONFIDENCE + Z_POWER) ** 2 * variance / difference.mean**2))


def compute_arm_sizes(study: Study, scenario: Scenario, against: Policy, users: Sequence[User]) -> pd.DataFrame:
    """Return a row for each of `users`, with its users per arm under the keys of the diversity and the accuracy."""

    def compute_row(user: User) -> dict[str, object]:
        before, after = (
            compute_details(study, side.with_user(user)) for side in (scenario.with_policy(against), scenario)
        )
        keys = (scenario.measure.key, get_accuracy_metric(scenario, after.outcome))
        sizes = {key: compute_users_per_arm(before.sessions[key], after.sessions[key]) for key in keys}
        return {kind: getattr(user, kind) for kind in PANEL_SETTINGS} | sizes

    return pd.DataFrame(parallel.map_parts("Trying each kind of user", compute_row, users))
