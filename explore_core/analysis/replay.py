"""Sessions list by list: the very sessions that the statistics count."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from explore_core.analysis.batch import Batch
from explore_core.analysis.simulation import Simulator, estimate_lists_per_session, map_batches
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.config.settings import Setting
from explore_core.data import limits
from explore_core.data.dataset import Dataset
from explore_core.engine.diversity import measure_diversity
from explore_core.engine.setup import get_strategy_features
from explore_core.engine.user_model import END_REASONS
from explore_core.errors import InputError

MAX_LISTED_ITEMS = 20_000_000


@dataclass(frozen=True)
class Replay:
    """One session."""

    steps: pd.DataFrame
    """A row per list, which had `length` items. `read` of them were read, the one at position `choice` was consumed
    (−1 for none), and after that the user had `categories`, `fractional_categories` and `div_d`."""
    ranks: np.ndarray
    """By list and position: the row of `pool` that was shown."""
    reason: str
    pool: pd.DataFrame
    """The user's candidates, best first: `item` (an index into the catalogue), its relevance `r`, and `liked`."""

    def get_listed(self, step: int) -> np.ndarray:
        """Return the ranks in the list of `step`, which counts from 0."""
        return self.ranks[step, : self.steps["length"][step]]

    def get_consumed(self, before: int | None = None) -> np.ndarray:
        """Return the ranks that were consumed, in order: all, or those `before` a step."""
        choices = self.steps["choice"].to_numpy()[:before]
        return self.ranks[np.flatnonzero(choices >= 0), choices[choices >= 0]]

    def build_table(self, data: Dataset, steps: slice = slice(None)) -> pd.DataFrame:
        """Return the lists of `steps`, which count from 0, with a row per item, named as in `data`."""
        lists = self.steps[steps]
        indices, positions = np.nonzero(np.arange(self.ranks.shape[1]) < lists[["length"]].to_numpy())
        rows = self.pool.iloc[self.ranks[steps][indices, positions]]
        return pd.DataFrame(
            {
                "step": lists.index[indices] + 1,
                "place": positions + 1,
                "item": data.items[rows["item"]],
                "title": data.titles[rows["item"]],
                "categories": [data.get_categories(item) for item in rows["item"]],
                "relevance": rows["r"].to_numpy(float),
                "liked": rows["liked"].to_numpy(),
                "read": positions < lists["read"].to_numpy()[indices],
                "consumed": positions == lists["choice"].to_numpy()[indices],
            }
        )


def find_user_index(study: Study, scenario: Scenario, user: object) -> int:
    """Return the index in the Sample of the user with the id `user`, or raise InputError if they are not simulated."""
    simulated = study.data.users[study.get_experiment(scenario).sample.users]
    index = simulated.get_indexer([str(user)])[0]
    if index < 0:
        raise InputError(f"'{user}' is not among the simulated users, such as '{simulated[0]}'.")
    return int(index)


def replay_session(study: Study, scenario: Scenario, user: int, trial: int = 1) -> Replay:
    """Return the session of `user`, an index into the Sample, in `trial`, which counts from 1."""
    trial = Setting("", "", int, 1, study.get_trial_count(scenario)).parse_value("trial", trial)
    batch = Simulator(study, scenario).simulate_batch(np.array([user]), np.array([trial - 1]))
    log, experiment = batch.log, batch.experiment
    step_counts = np.cumsum(log.choices >= 0)
    steps = {
        "length": log.lengths.astype(int),
        "read": log.read_counts.astype(int),
        "choice": log.choices,
        "categories": batch.get_value_after(step_counts, batch.diversity.category_count).astype(int),
        "fractional_categories": batch.get_value_after(step_counts, batch.diversity.fractional_category_count),
        "div_d": batch.get_value_after(step_counts, batch.diversity.distance),
    }
    offsets, items, relevance = experiment.candidates
    rows = slice(*offsets[user : user + 2])
    pool = pd.DataFrame({"item": items[rows].astype(int), "r": relevance[rows], "liked": experiment.hits[rows]})
    return Replay(pd.DataFrame(steps), log.ranks, END_REASONS[log.end_reasons[0]], pool)


def collect_all_lists(study: Study, scenario: Scenario) -> pd.DataFrame:
    """Return a row per listed item of every session: `user`, `trial`, `step`, `place`, `item` and `consumed`.

    Raises:
        InputError: If that would be more than MAX_LISTED_ITEMS rows.
    """
    users = study.get_experiment(scenario).sample.users
    list_count = len(users) * study.get_trial_count(scenario) * estimate_lists_per_session(study, scenario)
    subject = "This choice of sessions, patience and list length"
    limits.check_count(subject, "listed items", int(list_count * scenario.policy.k), MAX_LISTED_ITEMS)

    def build_rows(batch: Batch) -> pd.DataFrame:
        rows, positions = batch.is_filled.nonzero()
        sessions = batch.sessions[rows]
        return pd.DataFrame(
            {
                "user": study.data.users[users[batch.users[sessions]]],
                "trial": batch.trials[sessions] + 1,
                "step": rows - batch.log.offsets[sessions] + 1,
                "place": positions + 1,
                "item": study.data.items[batch.items[rows, positions]],
                "consumed": positions == batch.log.choices[rows],
            }
        )

    return pd.concat(map_batches(study, scenario, build_rows), ignore_index=True)


def _scale_values(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / np.ptp(values) if np.ptp(values) else np.ones(len(values))


def compute_copula_points(study: Study, scenario: Scenario, session: Replay, step: int) -> pd.DataFrame:
    """Return EXPLORE's view of one `step` of `session`, with a row per remaining candidate.

    The columns are `title`, the scaled `relevance` and `gain` before the floor lifts it, and `listed`.
    """
    history = session.get_consumed(step)
    removed = history if scenario.user.feed == "repeat" else session.ranks[:step].ravel()
    if scenario.aim == "distance" and step == 0 and len(session.pool) > 1:
        history = np.zeros(1, int)  # The top candidate stands in for the history.
        removed = removed if scenario.policy.gain_floor else history
    space = study.get_feature_space(scenario, scenario.strategy_features)
    remaining, features = session.pool.drop(removed), get_strategy_features(space, scenario)
    # Each candidate's gain is, up to scaling, the diversity of the history followed by that candidate.
    items = np.column_stack([np.tile(session.pool["item"].to_numpy()[history], (len(remaining), 1)), remaining["item"]])
    offsets = np.arange(len(items) + 1) * items.shape[1]
    growth = measure_diversity(features, features.item_groups[items.ravel()], offsets)
    by_aim = {"distance": growth.distance, "coverage": growth.category_count}
    gains = by_aim.get(scenario.aim or "", growth.fractional_category_count)[offsets[1:] - 1]
    return pd.DataFrame(
        {
            "title": study.data.titles[remaining["item"]],
            "relevance": _scale_values(remaining["r"].to_numpy(float)),
            "gain": _scale_values(gains),
            "listed": remaining.index.isin(session.get_listed(step)),
        }
    )
