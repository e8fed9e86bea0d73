"""Which users are simulated, and how many candidates each keeps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from explore_core.config.scenario import Population
from explore_core.data import limits
from explore_core.data.dataset import Dataset

MAX_UNSAMPLED_PAIRS, MAX_UNSAMPLED_USERS = 25_000_000, 10_000
"""Data with no more user-candidate pairs and users than this, such as MovieLens-1M, is simulated whole."""
SAMPLED_USERS, SAMPLED_CANDIDATES = 2000, 1000
MAX_USERS, MAX_PAIRS, MAX_SESSIONS = 250_000, 50_000_000, 5_000_000
DEFAULT_SESSIONS = 2000
_SAMPLING_STREAM = 3
"""Which of a seed's streams of random numbers draws the users."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The simulated users. Later stages identify a user by their index into `users`."""

    users: np.ndarray
    """Sorted indices into the Dataset's users."""
    shuffled: np.ndarray
    """All indices into `users`, in a seeded order."""
    population_size: int
    """How many users could have been simulated."""
    cut: int | None
    """How many candidates each user keeps, if that leaves some out."""

    def __len__(self) -> int:
        return len(self.users)

    @property
    def note(self) -> str:
        """A sentence on which users and candidates were left out, or an empty string."""
        parts = []
        if len(self) < self.population_size:
            parts.append(f"a seeded sample of {len(self):,} of the {self.population_size:,} users")
        if self.cut:
            parts.append(f"each user's top {self.cut:,} candidates")
        return f"Simulated on {' and '.join(parts)}." if parts else ""

    def get_trial_count(self, population: Population) -> int:
        """Return the number of sessions of each user, or raise InputError if all together exceed MAX_SESSIONS."""
        trial_count = population.trials or max(1, round(DEFAULT_SESSIONS / len(self)))
        limits.check_count("This choice of users and trials", "sessions", trial_count * len(self), MAX_SESSIONS)
        return trial_count

    def select_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of `table` that belong to these users, with `user` as an index into `users`."""
        rows = table[np.isin(table["user"].to_numpy(), self.users, kind="table")]
        return rows.assign(user=np.searchsorted(self.users, rows["user"].to_numpy()))


def draw_sample(data: Dataset, population: Population) -> Sample:
    """Return the users of `data` to simulate, or raise InputError if they exceed MAX_USERS or MAX_PAIRS."""
    counts = np.full(len(data.users), len(data.items)) if data.scores is None else np.bincount(data.scores["user"])
    eligible, has_many_pairs = np.flatnonzero(counts), counts.sum() > MAX_UNSAMPLED_PAIRS
    is_large = has_many_pairs or len(eligible) > MAX_UNSAMPLED_USERS
    requested = population.users or (SAMPLED_USERS if is_large else None)
    drawn = np.random.default_rng([population.seed, _SAMPLING_STREAM]).permutation(eligible)[:requested]
    users, cut = np.sort(drawn), population.candidates or (SAMPLED_CANDIDATES if has_many_pairs else len(data.items))
    pair_count = int(np.minimum(counts[users], cut).sum())
    limits.check_count("This choice of users", "simulated users", len(users), MAX_USERS)
    limits.check_count("This choice of users and candidates", "user-candidate pairs", pair_count, MAX_PAIRS)
    return Sample(users, np.searchsorted(users, drawn), len(eligible), cut if cut < counts.max() else None)
