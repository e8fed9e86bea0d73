"""The analysis of a whole impression log, which needs no simulation."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from explore_core.analysis.impressions import ab_test
from explore_core.analysis.impressions.aggregation import aggregate_log
from explore_core.analysis.impressions.behavior import Behavior, estimate_behavior
from explore_core.data.impressions import ImpressionLog
from explore_core.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class Arm(Behavior):
    """The users who were seen in one arm and in no other.

    Its `metrics` are the table of `ab_test.summarize_arm`, with the comparison against the control.
    """

    arm: str


@dataclass(frozen=True, eq=False, kw_only=True)
class LogAnalysis(Behavior):
    """The behaviour of all users of a log, and the comparison of its arms.

    Attributes:
        arms: The control, then the other arms in alphabetical order. Empty without an `arm` column.
        multi_arm_users: The ids of the users who were seen in several arms. They count for no arm.
        sample_ratio_p_value: The p-value of the test that the users were split evenly among the arms.
    """

    arms: tuple[Arm, ...]
    multi_arm_users: tuple[str, ...] = field(repr=False)
    sample_ratio_p_value: float

    @property
    def control_arm(self) -> str | None:
        """The name of the control, or None without arms."""
        return self.arms[0].arm if self.arms else None

    @property
    def production(self) -> Behavior:
        """The behaviour under the policy in production: that of the control, or of all users without arms."""
        return self.arms[0] if self.arms else self

    @property
    def has_sample_ratio_mismatch(self) -> bool:
        """Whether an even split would hardly give these arm sizes."""
        return self.sample_ratio_p_value < ab_test.SAMPLE_RATIO_LEVEL


_analyses: WeakKeyDictionary[ImpressionLog, dict[str | None, LogAnalysis]] = WeakKeyDictionary()


def analyze_log(log: ImpressionLog, control_arm: object = None) -> LogAnalysis:
    """Estimate the users' behaviour from `log`, and compare each of its arms with the control.

    The result is cached for as long as `log` is alive.

    Args:
        log: The impression log.
        control_arm: The control's name. By default `ab_test.resolve_control_arm` chooses it.

    Raises:
        InputError: `control_arm` is not one of the log's arms, or an arm has no user of its own.
    """
    by_control, key = _analyses.setdefault(log, {}), None if control_arm is None else str(control_arm)
    if key not in by_control:
        by_control[key] = _compute_analysis(log, key)
    return by_control[key]


def _compute_analysis(log: ImpressionLog, control_arm: str | None) -> LogAnalysis:
    members = ab_test.find_arm_members(log.rows, len(log.user_ids))
    control = ab_test.resolve_control_arm(list(members), control_arm)
    arm_count = sum(members.values(), np.zeros(len(log.user_ids), int))
    tables = aggregate_log(log)

    arms: list[Arm] = []
    for name in sorted(members, key=lambda name: name != control):
        is_exclusive = members[name] & (arm_count == 1)
        if not is_exclusive.any():
            raise InputError(
                f"Every user of arm '{name}' is also in another arm, so the arms cannot be compared by user. "
                f"Assign each user to one arm, or remove the arm column."
            )
        behavior = estimate_behavior(tables.select_users(is_exclusive), log.has_item_ids)
        metrics = ab_test.summarize_arm(behavior.user_means, arms[0].user_means if arms else None)
        arms.append(Arm(**vars(behavior) | {"metrics": metrics}, arm=name))
    return LogAnalysis(
        **vars(estimate_behavior(tables, log.has_item_ids)),
        arms=tuple(arms),
        multi_arm_users=tuple(map(str, log.user_ids[arm_count > 1])),
        sample_ratio_p_value=ab_test.compute_sample_ratio_p_value([arm.user_count for arm in arms]),
    )
