"""Where the simulated users' scores come from: the user's own table, or a model that is fitted here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from explore_core.config.scenario import Population
from explore_core.data.dataset import Dataset
from explore_core.engine.candidates import CandidateRules, Rankings
from explore_core.models import candidates, factors
from explore_core.models.factors import Factors
from explore_core.models.sample import Sample


class Model(NamedTuple):
    """A relevance model. `fit(training rows, (user count, item count), data)` returns its factors."""

    fit: Callable[[pd.DataFrame, tuple[int, int], Dataset], Factors]
    predicts_ratings: bool


MODELS = frozendict(
    svd=Model(lambda train, shape, data: factors.fit_svd(train, shape), predicts_ratings=False),
    mf=Model(
        lambda train, shape, data: factors.fit_mf(train, shape, data.mf_rank, data.rating_range or (0, 1)),
        predicts_ratings=True,
    ),
)


def get_score_range(data: Dataset, population: Population) -> tuple[float, float] | None:
    """Return the range that the scores of `population` are known to have, or None."""
    if data.scores is not None:
        return data.score_range
    return data.rating_range if MODELS[population.model].predicts_ratings else None


@dataclass(frozen=True, eq=False)
class TableScorer:
    """Scores that are given row by row."""

    rows: pd.DataFrame
    """The columns `user`, `item` and `score`, sorted by user."""
    user_count: int
    item_count: int

    def build_rankings(self, rules: CandidateRules) -> Rankings:
        """Return every user's candidates under `rules`."""
        users, items, scores = (self.rows[column].to_numpy() for column in ("user", "item", "score"))
        counts = np.bincount(users, minlength=self.user_count)
        return candidates.build_from_rows(counts, items, scores.astype(float), rules, self.item_count)

    def get_user_scores(self, user: int) -> pd.Series:
        """Return the raw scores of the simulated `user` by item index, before any cut."""
        rows = self.rows.iloc[slice(*self.rows["user"].to_numpy().searchsorted([user, user + 1]))]
        return pd.Series(rows["score"].to_numpy(), rows["item"].to_numpy())


@dataclass(frozen=True, eq=False)
class ModelScorer:
    """Scores that a fitted model predicts."""

    model: Factors
    """With a row for each simulated user."""
    seen: sparse.csr_array
    """By user, the items that are not candidates."""

    def build_rankings(self, rules: CandidateRules) -> Rankings:
        """Return every user's candidates under `rules`."""
        return candidates.build_from_factors(self.model, np.arange(len(self.model.users)), self.seen, rules)

    def get_user_scores(self, user: int) -> pd.Series:
        """Return the raw scores of the simulated `user` by item index, before any cut."""
        seen = self.seen.indices[self.seen.indptr[user] : self.seen.indptr[user + 1]]
        items = np.delete(np.arange(len(self.model.items)), seen)
        return pd.Series(candidates.predict_scores(self.model, np.array([user]))[0, items], items, float)

    def score_pairs(self, rows: pd.DataFrame) -> TableScorer:
        """Return the scores of only the pairs of `user` and `item` in `rows`."""
        scores = np.einsum("ij,ij->i", self.model.users[rows["user"]], self.model.items[rows["item"]])
        return TableScorer(rows.assign(score=scores), len(self.model.users), len(self.model.items))


def build_scorer(
    data: Dataset, population: Population, train: pd.DataFrame, sample: Sample, seen: sparse.csr_array
) -> TableScorer | ModelScorer:
    """Return the scorer of the users in `sample`: the data's own scores, or a model fitted on `train`."""
    if data.scores is None:
        model = MODELS[population.model].fit(train, (len(data.users), len(data.items)), data)
        return ModelScorer(model._replace(users=model.users[sample.users]), seen)
    rows = sample.select_rows(data.scores).sort_values(["user", "item"])
    is_seen = seen[rows["user"].to_numpy(), rows["item"].to_numpy()] != 0
    return TableScorer(rows[~is_seen], len(sample), len(data.items))
