"""Whether a pick holds on another model's scores, for users outside the panel, and against the category cap."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import explore_core as ex
from benchmarks.common import print_table
from explore_core.analysis.panel import get_worst_changes
from explore_core.analysis.selection import Criteria, assess_setting
from explore_core.analysis.study import Study, get_study
from explore_core.config.scenario import SETTINGS, Scenario
from explore_core.data.dataset import Dataset
from explore_core.models.preferences import compute_hit_rate, find_hit_ranks
from explore_core.models.split import build_matrix, split_interactions
from explore_core.reporting.choice_file import serialize_choice
from explore_core.reporting.wording import format_percent, format_range
from tests import oracle

SEED = 101
EASE_PENALTY, EASE_DEPTH = 300, 300
GLANCE_LENGTH = 2
TOP_PREFERENCE = 0.6
CAP = 5
HEADER = ("Feed", "Case", "Coverage", "Fractional coverage", "Worst Recall", "Worst NDCG", "Worst steps")
_COLUMNS = ("gain", "fractional_coverage_gain", "recall_change", "ndcg_change", "steps_change")


def load_ease_scores(data: Dataset) -> Dataset:
    """Return `data` with the top scores of EASE (Steck 2019), an item-to-item model, as its own scores."""
    train, heldout = split_interactions(data, "random", SEED)
    assert heldout is not None
    item_count = len(data.items)
    rated = build_matrix(train, 1.0, (len(data.users), item_count)).toarray()
    inverse = np.linalg.inv(rated.T @ rated + EASE_PENALTY * np.eye(item_count))
    scores = np.where(rated > 0, -np.inf, -rated @ (inverse / np.diag(inverse)))
    items = np.argpartition(-scores, EASE_DEPTH)[:, :EASE_DEPTH].ravel()
    users = np.arange(len(data.users)).repeat(EASE_DEPTH)
    columns = ["user", "item", "rating"]
    return ex.load(
        train[columns],
        items=pd.DataFrame({"item": range(item_count), "categories": map(data.get_categories, range(item_count))}),
        scores=pd.DataFrame({"user": users, "item": items, "score": scores[users, items]}),
        heldout=heldout[columns],
    )


class HitRateStudy(Study):
    """Its users prefer a candidate in proportion to the hit rate at its rank, however steeply that falls."""

    def get_preferences(self, scenario: Scenario) -> np.ndarray:
        experiment = self.get_experiment(scenario)
        rate = compute_hit_rate(experiment.candidate_counts, np.concatenate(find_hit_ranks(experiment)))
        by_rank = TOP_PREFERENCE * rate / rate[0]
        return np.concatenate([by_rank[:count] for count in experiment.candidate_counts], dtype=np.float32)


def _weigh_glanced_items(preferences: np.ndarray, trigger: int) -> np.ndarray:
    """Return the choice weights of a user who reads GLANCE_LENGTH items past `trigger`, and takes one of those seen."""
    return preferences * (np.arange(len(preferences)) <= trigger + GLANCE_LENGTH)


def _serve_glancing_users(data: Dataset, scenario: Scenario) -> np.ndarray:
    """Return the mean of each metric in `_COLUMNS`, from NumPy sessions whose lists come from a saved choice."""
    study, membership = get_study(data), data.categories.toarray()
    experiment, preferences = study.get_experiment(scenario), study.get_preferences(scenario)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "choice.json")
        path.write_text(serialize_choice(data, scenario))
        reranker = ex.Reranker.load(path)

    def simulate_user(user: int) -> list[float]:
        span = slice(*experiment.candidates.offsets[user : user + 2])
        items = experiment.candidates.items[span]
        ids = data.items[items].tolist()
        ranks = {item_id: rank for rank, item_id in enumerate(ids)}
        scores = {item_id: -rank for item_id, rank in ranks.items()}

        def request_list(history: Sequence[int], shown: Sequence[int] = ()) -> list[int]:
            listed = reranker.rerank(scores, [ids[rank] for rank in history], exclude=[ids[rank] for rank in shown])
            return [ranks[item_id] for item_id in listed]

        lists, history = oracle.simulate_session(
            request_list,
            preferences[span],
            _weigh_glanced_items,
            scenario.scale,
            scenario.shape,
            np.random.default_rng([SEED, user]),
            repeats_items=scenario.feed == "repeat",
        )
        liked, consumed = set(experiment.liked[[user]].indices.tolist()), items[history]
        listed_items = [items[listed].tolist() for listed in lists]
        return [
            membership[consumed].any(axis=0).mean(),
            oracle.compute_fractional_coverage(membership, consumed),
            np.mean([len(liked.intersection(listed)) for listed in listed_items]) / len(liked),
            np.mean([oracle.compute_ndcg(listed, liked, scenario.k) for listed in listed_items]),
            len(history),
        ]

    return np.mean([simulate_user(user) for user in np.flatnonzero(experiment.liked_count).tolist()], axis=0)


def _evaluate_glancing_users(data: Dataset, choice: Scenario) -> pd.DataFrame:
    rows = []
    for interest in SETTINGS["interest"].choices:
        scenario = choice.replace(interest=interest)
        rows.append(_serve_glancing_users(data, scenario) / _serve_glancing_users(data, scenario.baseline) - 1)
    return pd.DataFrame(rows, columns=_COLUMNS)


def _format_cells(panel: pd.DataFrame) -> list[str]:
    gains = [
        format_range(format_percent(panel[name].min()), format_percent(panel[name].max())) for name in _COLUMNS[:2]
    ]
    return [*gains, *map(format_percent, get_worst_changes(panel).values())]


def _compute_rows(data: Dataset) -> Iterator[list[str]]:
    for feed in SETTINGS["feed"].choices:
        pick = ex.pick(data, feed=feed, seed=SEED)
        yield [feed, f"The pick: {pick.choice.label}", *_format_cells(pick.panel)]
        yield ["", "… for users who glance ahead", *_format_cells(_evaluate_glancing_users(data, pick.choice))]
        strict = assess_setting(HitRateStudy(data), pick.choice, Criteria(panel=("measured",)))
        yield ["", "… for users who like only what the log shows", *_format_cells(strict.panel)]
        capped = ex.pick(data, against={"strategy": "category-cap", "max_per_category": CAP}, feed=feed, seed=SEED)
        yield ["", f"The pick against a cap of {CAP}: {capped.choice.label}", *_format_cells(capped.panel)]


def print_transfer(args: Namespace) -> None:
    """Print the table for EASE's scores on MovieLens-1M."""
    print_table(HEADER, _compute_rows(load_ease_scores(ex.load(args.ml_1m))))
