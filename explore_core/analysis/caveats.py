"""Checks that the scores can support a decision, and the messages of the Caveat warnings."""

from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np

from explore_core.analysis.estimates import compute_mean, compute_standard_error, estimate_mean
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.models.experiment_data import ExperimentData
from explore_core.models.preferences import find_hit_ranks

TOP_COUNT = 10
"""The number of top candidates on which scores are evaluated, whatever the list length."""
MIN_STANDARD_ERRORS = 3
"""The margin by which scores must beat a random order. Random scores pass this test about once in 700 times."""
MIN_SHOWN_LEAD = 0.0005
"""A smaller lead in Recall over popularity rounds to none in a message."""
MIN_LISTS = 2
"""The number of lists that a pool must be able to fill, so that a strategy has a choice."""


class Recalls(NamedTuple):
    """Each user's Recall for one list under three rankings. Every array has shape (users,)."""

    scores: np.ndarray
    chance: np.ndarray
    """The expectation for the same candidates in random order."""
    popularity: np.ndarray
    """For the most popular items outside the user's history."""


class ScoreWarnings(NamedTuple):
    """The messages of the checks that failed."""

    blocking: list[str]
    """Any of these makes a pick impossible."""
    advisory: list[str]


def _compute_recalls(experiment: ExperimentData) -> Recalls:
    sizes, popular = experiment.candidate_counts, np.argsort(-experiment.popularity, kind="stable").tolist()
    top_count = max(1, min(TOP_COUNT, experiment.depth // MIN_LISTS))
    hit_counts = np.zeros((len(Recalls._fields), len(sizes)))
    for user, positions in enumerate(find_hit_ranks(experiment)):
        seen = set(experiment.seen.indices[experiment.seen.indptr[user] : experiment.seen.indptr[user + 1]].tolist())
        liked = experiment.liked.indices[experiment.liked.indptr[user] : experiment.liked.indptr[user + 1]].tolist()
        listed = islice(filterfalse(seen.__contains__, popular), top_count)
        chance = len(positions) * top_count / max(sizes[user], top_count)
        hit_counts[:, user] = positions.searchsorted(top_count), chance, len(set(liked).intersection(listed))
    return Recalls(*hit_counts / np.where(experiment.liked_count > 0, experiment.liked_count, np.nan))


def check_scores(study: Study, scenario: Scenario) -> ScoreWarnings:
    """Check that the candidate pools are long enough, and that the scores beat a random order and popularity."""
    experiment, warnings = study.get_experiment(scenario), ScoreWarnings([], [])
    pool_size, k = int(np.median(experiment.candidate_counts)), scenario.policy.k
    if pool_size < MIN_LISTS * k:
        warnings.blocking.append(
            f"The pool is too short to rerank: a typical user has {pool_size} candidates for lists of {k}. Give "
            f"each user many more, such as {20 * k}, or shorten the lists."
        )
    if not experiment.has_heldout:
        return warnings
    recalls = study.get_or_compute(("recalls", scenario.population), lambda: _compute_recalls(experiment))
    recall_text, margin = f"top-of-list Recall {compute_mean(recalls.scores):.3f}", recalls.scores - recalls.chance
    if not compute_mean(margin) > MIN_STANDARD_ERRORS * compute_standard_error(margin):
        warnings.blocking.append(
            f"These scores cannot be told from chance ({recall_text}, against {compute_mean(recalls.chance):.3f} in "
            f"random order), so Recall cannot show what diversity costs. Check the scores, or bring more held-out data."
        )
    elif not experiment.train.empty and (lead := estimate_mean(recalls.scores - recalls.popularity)).sign <= 0:
        finding = "do not clearly rank better" if lead.mean > MIN_SHOWN_LEAD else "rank no better"
        warnings.advisory.append(
            f"These scores {finding} than popularity ({recall_text}, against "
            f"{compute_mean(recalls.popularity):.3f} for the most popular items), so diversity may look cheaper than "
            f"it is."
        )
    return warnings


def collect_caveats(study: Study, scenario: Scenario) -> list[str]:
    """Return the warnings about the scores and the data that accompany every result, the most serious first."""
    warnings = check_scores(study, scenario)
    return [*warnings.blocking, *warnings.advisory, *study.data.caveats]
