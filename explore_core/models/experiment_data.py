"""A population's users with their candidates and held-out items: what no strategy, user model or measure changes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from explore_core import progress
from explore_core.config.scenario import Population
from explore_core.data.dataset import Dataset
from explore_core.engine.candidates import CandidateRules, Rankings, create_rules
from explore_core.models.sample import Sample, draw_sample
from explore_core.models.scorers import ModelScorer, TableScorer, build_scorer, get_score_range
from explore_core.models.split import build_matrix, split_interactions


@dataclass(frozen=True, eq=False)
class ExperimentData:
    """The split and the candidates of one Population. Users are indices into `sample.users` unless stated."""

    sample: Sample
    train: pd.DataFrame
    """The training interactions of all users, simulated or not, with the Dataset's indices."""
    popularity: np.ndarray
    """By item: the share of all users who have it in their training data."""
    past: sparse.csr_array
    """By user: their training items."""
    seen: sparse.csr_array
    """By user: the items that the protocol takes out of their candidates."""
    scorer: TableScorer | ModelScorer
    rules: CandidateRules
    candidates: Rankings
    heldout: pd.DataFrame
    liked: sparse.csr_array
    """By user: their liked held-out items in the catalogue."""
    liked_count: np.ndarray
    """By user: the number of their liked held-out items, those outside the catalogue included."""

    @property
    def has_heldout(self) -> bool:
        """Whether held-out data can judge the lists."""
        return bool(self.liked_count.any())

    @cached_property
    def candidate_counts(self) -> np.ndarray:
        """By user: the number of their candidates."""
        return np.diff(self.candidates.offsets)

    @cached_property
    def depth(self) -> int:
        """The largest number of candidates of any user."""
        return int(self.candidate_counts.max())

    @cached_property
    def hits(self) -> np.ndarray:
        """For each element of `candidates.items`: whether it is a liked held-out item of its user."""
        offsets, items, liked_offsets = self.candidates.offsets.tolist(), self.candidates.items, self.liked.indptr
        hits, is_liked = np.zeros(len(items), bool), np.zeros(len(self.popularity), bool)
        for user in np.flatnonzero(np.diff(liked_offsets)).tolist():
            liked_items = self.liked.indices[liked_offsets[user] : liked_offsets[user + 1]]
            is_liked[liked_items] = True
            hits[offsets[user] : offsets[user + 1]] = is_liked.take(items[offsets[user] : offsets[user + 1]])
            is_liked[liked_items] = False
        return hits

    @cached_property
    def heldout_only(self) -> ExperimentData:
        """For the paper's protocol: a copy whose candidates are each user's held-out items and nothing else."""
        assert isinstance(self.scorer, ModelScorer)
        scorer = self.scorer.score_pairs(self.heldout[self.heldout["item"] >= 0])
        return replace(self, candidates=scorer.build_rankings(self.rules._replace(depth=len(self.popularity))))


def build_experiment(data: Dataset, population: Population) -> ExperimentData:
    """Split `data`, fit the relevance model and rank the candidates, as `population` says.

    Raises:
        InputError: If the sample exceeds a limit.
    """
    sample, shape = draw_sample(data, population), (len(data.users), len(data.items))
    progress.report("Splitting the data")
    train, heldout = split_interactions(data, population.split, population.seed)
    heldout = sample.select_rows(train[:0] if heldout is None else heldout)
    liked = heldout[heldout["liked"]]
    past = build_matrix(sample.select_rows(train), 1.0, (len(sample), len(data.items)))
    seen = sparse.csr_array(past.shape) if population.protocol == "paper" else past
    scorer = build_scorer(data, population, train, sample, seen)
    rules = create_rules(population.scaling, get_score_range(data, population), sample.cut, best_score=data.best_score)
    return ExperimentData(
        sample=sample,
        train=train,
        popularity=np.bincount(train["item"], minlength=shape[1]) / shape[0],
        past=past,
        seen=seen,
        scorer=scorer,
        rules=rules,
        candidates=scorer.build_rankings(rules),
        heldout=heldout,
        liked=build_matrix(liked[liked["item"] >= 0], 1.0, past.shape),
        liked_count=np.bincount(liked["user"], minlength=len(sample)),
    )
