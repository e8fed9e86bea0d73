"""The validated form of all input."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from explore_core.data.diagnostics import Note
from explore_core.data.sessions import count_sessions
lazy from explore_core.data.impressions import ImpressionLog


@dataclass(frozen=True, eq=False)
class Dataset:
    """The `user` and `item` columns of its tables are indices into `users` and `items`, sorted by user."""

    name: str
    users: pd.Index
    items: pd.Index
    titles: pd.Index
    category_names: pd.Index
    categories: sparse.csr_array
    """Items × categories."""
    interactions: pd.DataFrame
    """user, item, liked and, where known, rating and time. It may be empty beside own scores."""
    scores: pd.DataFrame | None = None
    """user, item, score. The highest is best: it is negated, like `score_range`, if `best_score` is "lowest"."""
    heldout: pd.DataFrame | None = None
    """user, item, liked. Item −1 lies outside the catalogue."""
    embeddings: np.ndarray | None = None
    """Items × dimensions, as float32 unit rows. An item without one has a row of zeros."""
    impressions: ImpressionLog | None = None
    """It is excluded from `digest`, so that a choice made before an A/B test opens beside the test's log."""
    log: tuple[pd.DataFrame, ...] = ()
    """The interactions and their repeats, with `user` and, where known, `session` or else `time`."""
    rating_range: tuple[float, float] | None = None
    score_range: tuple[float, float] | None = None
    best_score: str = "highest"
    notes: tuple[Note, ...] = ()
    mf_rank: int = 10
    features: str = "categories"
    """The default source of distances: categories, embeddings or interactions."""
    arguments: tuple[str, ...] = ()
    """The command-line arguments that load it again."""
    private: bool = False
    """True for an upload, from which nothing may be written to disk."""

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.size}>"

    @property
    def size(self) -> str:
        rows = f"{len(self.interactions):,} interactions" if self.scores is None else f"{len(self.scores):,} scores"
        return f"{len(self.users):,} users, {len(self.items):,} items, {rows}, {len(self.category_names):,} categories"

    @property
    def caveats(self) -> tuple[str, ...]:
        """A sentence for each guess that could change a conclusion, to be shown beside every result."""
        return tuple(f"{note.text}." for note in self.notes if note.caveat)

    @property
    def session_lengths(self) -> pd.Series | None:
        """The number of sessions of each length in the log, if it can be cut into sessions."""
        return self._sessions[0]

    @property
    def session_rule(self) -> str:
        """How the log was cut into sessions, or why it cannot be, in a sentence."""
        return self._sessions[1]

    @cached_property
    def _sessions(self) -> tuple[pd.Series | None, str]:
        return count_sessions(self.log)

    @cached_property
    def digest(self) -> str:
        """A hash of the content, independent of the file format. Links and choice files store it."""
        labels = [index.tolist() for index in (self.users, self.items, self.titles, self.category_names)]
        digest = hashlib.sha256(repr((labels, self.score_range, self.mf_rank)).encode())
        digest.update(np.concatenate([self.categories.indptr, self.categories.indices], dtype=np.int64).tobytes())
        for table in (self.interactions, self.scores, self.heldout):
            digest.update(b"|")
            for name in () if table is None else table:
                digest.update(name.encode() + table[name].to_numpy().tobytes())  # type: ignore[index]
        if self.embeddings is not None:
            digest.update(self.embeddings.data)
        return digest.hexdigest()[:16]

    def count_category_items(self) -> pd.DataFrame:
        """Return the columns `category` and `items`, the largest category first."""
        sizes = pd.DataFrame({"category": self.category_names, "items": self.categories.sum(axis=0).astype(int)})
        return sizes.sort_values("items", ascending=False, kind="stable", ignore_index=True)

    def get_categories(self, item: int) -> list[str]:
        """Return the category names of the item with index `item`."""
        start = self.categories.indptr
        return self._category_array[self.categories.indices[start[item] : start[item + 1]]].tolist()

    @cached_property
    def _category_array(self) -> np.ndarray:
        return self.category_names.to_numpy()  # Indexing it is far faster than indexing Arrow's strings.

    def describe_split(self, split: str) -> str:
        """Return a sentence on what is held out under the setting `split`, or "" if nothing is."""
        if self.heldout is not None:
            return "Recall is measured on the held-out file."
        fifth = "The latest" if split == "time" else "A random"
        return f"{fifth} fifth of each user's interactions is held out for Recall." if self.scores is None else ""
