"""The simulated user against true tastes: python -m benchmarks.tastes PATH

PATH is a zip or directory with likes.csv (user, item) and items.csv (item, categories), from data in which nearly every
user saw every item, such as KuaiRec's fully observed matrix. A part of the likes is kept as the log.
"""

import argparse
import io
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from explore_core.analysis.estimates import compute_mean
from explore_core.analysis.outcomes import compute_outcome
from explore_core.analysis.panel import compute_relative_change
from explore_core.analysis.study import Study
from explore_core.config.readings import READINGS
from explore_core.config.scenario import Scenario
from explore_core.data import files
from explore_core.data.dataset import Dataset
from explore_core.data.loading import load

KEPT_SHARE = 0.4
POLICIES: tuple[dict[str, object], ...] = (
    {"strategy": "explore-c", "weight": 0.5},
    {"strategy": "explore-c", "weight": 0.7},
    {"strategy": "xquad", "weight": 0.8},
    {"strategy": "lookahead-c", "weight": 0.8},
    {"strategy": "mmr", "weight": 0.7},
    {"strategy": "dum"},
)


class TrueTastes(Study):
    """Its users like exactly what they really liked."""

    def __init__(self, data: Dataset, likes: pd.DataFrame) -> None:
        super().__init__(data)
        user, item = data.users.get_indexer(likes["user"]), data.items.get_indexer(likes["item"])
        self._likes = np.zeros((len(data.users) + 1, len(data.items) + 1), np.float32)  # The last are for unknown ids.
        self._likes[user, item] = 1

    def get_preferences(self, scenario: Scenario) -> np.ndarray:
        experiment = self.get_experiment(scenario)
        users = np.repeat(experiment.sample.users, experiment.candidate_counts)
        return self.get_or_compute("tastes", lambda: self._likes[users, experiment.candidates.items])


def _sample_uniformly(likes: pd.DataFrame) -> np.ndarray:
    return np.full(len(likes), KEPT_SHARE)


def _sample_by_popularity(likes: pd.DataFrame) -> np.ndarray:
    """In proportion to the square root of the item's likes, with the same share kept overall."""
    weight = np.sqrt(likes.groupby("item")["item"].transform("size").to_numpy())
    return KEPT_SHARE * weight / weight.mean()


LOGS: dict[str, Callable[[pd.DataFrame], np.ndarray]] = {
    "Uniform": _sample_uniformly,
    "Favours popular items": _sample_by_popularity,
}


def _compute_gains(study: Study, interest: str, seed: int) -> np.ndarray:
    """The relative gain in coverage, for each policy and reading."""
    scenarios = [
        study.create_scenario(reading=reading, interest=interest, seed=seed, trials=2, **policy)
        for policy, reading in product(POLICIES, READINGS)
    ]
    return np.array(
        [
            compute_mean(
                compute_relative_change(compute_outcome(study, s), compute_outcome(study, s.baseline), "div_c")
            )
            for s in scenarios
        ]
    )


def _compute_errors(likes: pd.DataFrame, items: pd.DataFrame, keep_probability: np.ndarray, seed: int) -> list[float]:
    """The mean absolute error of `scores` and of `measured`, in percentage points."""
    data = load(likes[np.random.default_rng(seed).random(len(likes)) < keep_probability], items=items)
    truth, study = _compute_gains(TrueTastes(data, likes), "scores", seed), Study(data)
    return [100 * np.abs(_compute_gains(study, interest, seed) - truth).mean() for interest in ("scores", "measured")]


def generate_rows(path: Path, seeds: list[int]) -> Iterator[list[str]]:
    members = files.list_directory(path) if path.is_dir() else files.list_archive(path.name, path.read_bytes()) or []
    tables = {file.name: file for file in members}
    likes, items = (
        pd.read_csv(io.BytesIO(tables[name].read_bytes()), dtype=str) for name in ("likes.csv", "items.csv")
    )
    for name, keep_probability in LOGS.items():
        scores, measured = np.transpose(
            [_compute_errors(likes, items, keep_probability(likes), seed) for seed in seeds]
        )
        ratios = f"{measured.mean() / scores.mean():.2f} ({min(measured / scores):.2f} to {max(measured / scores):.2f})"
        yield [name, f"{scores.mean():.1f}", f"{measured.mean():.1f}", ratios]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[201, 202, 203, 204, 205], help="one draw of each log")
    args = parser.parse_args()
    print_table(["Log", "`scores`", "`measured`", "Ratio (range over the draws)"], generate_rows(args.path, args.seeds))
