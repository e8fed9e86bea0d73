"""A generated impression log, with which the loop from log to verdict can be tried without real data."""

import numpy as np
import pandas as pd

from explore_core.analysis.replay import collect_all_lists
from explore_core.analysis.study import Study
from explore_core.config.scenario import Policy, Scenario
from explore_core.config.strategies import is_placeholder
from explore_core.errors import InputError

EXAMPLE_USER = frozendict(reading="position", position_bias=0.6, interest="scores", scale=7.0, shape=1.2, pickiness=1.0)
"""The behaviour of the example's users, which calibration recovers."""
SESSION_COUNT, MAX_USERS = 5000, 2000


def generate_example_log(study: Study, scenario: Scenario, control: Policy, treatment: Policy | None) -> pd.DataFrame:
    """Simulate about SESSION_COUNT sessions of EXAMPLE_USER, and return them as an impression log.

    Args:
        study: The data to simulate on.
        scenario: Supplies the population, the feed and the diversity measure.
        control: The policy in production.
        treatment: The policy under test, which a random half of the users get. None gives a log without arms.

    Returns:
        The columns `user`, `session`, `list`, `position`, `item`, `categories`, `clicked` and, in a test, `arm`.

    Raises:
        InputError: If `control` is an own function that a choice file names and no strategy file defines.
    """
    if is_placeholder(control.strategy):
        raise InputError(
            f"The choice compares with the own function '{control.strategy.name}', and a choice file holds no code. "
            f"To simulate its test, start explore with that function's --strategy-file."
        )
    if len(study.get_experiment(scenario).sample) > MAX_USERS:
        scenario = scenario.replace(users=MAX_USERS)
    sample, data = study.get_experiment(scenario).sample, study.data
    scenario = scenario.replace(**EXAMPLE_USER, trials=round(SESSION_COUNT / len(sample)))
    rows = collect_all_lists(study, scenario.with_policy(control))
    if treatment is not None:
        treated_users = data.users[sample.users[sample.shuffled[::2]]]
        treated = collect_all_lists(study, scenario.with_policy(treatment))
        control_rows = rows[~rows["user"].isin(treated_users)].assign(arm="control")
        rows = pd.concat([control_rows, treated[treated["user"].isin(treated_users)].assign(arm="treatment")])
    item, item_ids = pd.factorize(rows["item"])
    categories = np.array(["|".join(data.get_categories(index)) for index in data.items.get_indexer(item_ids)], object)
    rows.insert(rows.columns.get_loc("item") + 1, "categories", categories[item])
    rows = rows.rename(columns={"trial": "session", "step": "list", "place": "position", "consumed": "clicked"})
    return rows.astype({"clicked": int}).reset_index(drop=True)
