"""A strategy for use in your own service. It builds candidates and lists with the simulator's own kernels."""

import os
import struct
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from explore_core import parallel
from explore_core.config.scenario import SETTINGS, Scenario
from explore_core.config.score_order import BEST_SCORE, orient_range, orient_scores
from explore_core.config.settings import check_range
from explore_core.config.strategies import EXPLORE_STRATEGIES
from explore_core.engine.candidates import create_rules
from explore_core.engine.requests import COUNTERS, NO_ENTRY, SHALLOW_POOLS
from explore_core.errors import InputError
from explore_core.serving import batch, loading
from explore_core.serving.backend import Backend
from explore_core.serving.catalogue import (
    Catalogue,
    CategoryCatalogue,
    EmbeddingCatalogue,
    read_categories,
    read_vectors,
)

SHALLOW_SHARE = 0.5
"""A request is shallow if it has fewer candidates than this share of the median in tuning."""
_catalogue_lock = parallel.create_fork_safe_lock()
_counter_lock = parallel.create_fork_safe_lock()


class Reranker:
    """Makes lists from your model's scores. One instance may serve several threads. docs/serving.md is the guide.

    Ids are compared as text and come back as given. Equal scores go to the item that comes first in the catalogue.

    Args:
        items: A mapping from each id to its categories, a DataFrame or a path.
        embeddings: A mapping from each id to its vector, a pair of ids and a matrix, a DataFrame or a path.
        score_range: The lowest and the highest possible score, if the scores have a fixed scale.
        best_score: "lowest" if the scores are distances or ranks, or "highest".
        **settings: Any settings of a Scenario, such as `strategy`, `weight` and `k`.

    Raises:
        InputError: If a setting is invalid, or the strategy needs a description of the items that is not given.
    """

    def __init__(
        self,
        items: Any = None,
        *,
        embeddings: Any = None,
        score_range: Sequence[float] | None = None,
        best_score: str = "highest",
        **settings: Any,
    ) -> None:
        implied: dict[str, Any] = {} if embeddings is None else {"features": "embeddings"}
        if items is None:
            implied |= {"diversity": "distance", "strategy": EXPLORE_STRATEGIES["distance"]}
        scenario = _require_servable(Scenario(**implied | settings))
        best_score = BEST_SCORE.parse_value("best_score", best_score)
        with _catalogue_lock:
            catalogue = _build_catalogue(scenario, items, embeddings)
            self._initialize_backend(scenario, check_range(score_range), best_score, catalogue, scenario.candidates)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, data: Any = None, items: Any = None, embeddings: Any = None) -> Self:
        """Return the Reranker of the choice file at `path`.

        Args:
            data: The data set that the choice was tuned on. Only distance on interactions needs it.
            items: Newer items, which are added as by `update`.
            embeddings: Their vectors, or all vectors if the file does not hold them.

        Raises:
            InputError: If the file is unreadable or damaged, or needs an argument that is not given.
        """
        reranker, stored = cls.__new__(cls), loading.read_choice_file(path)
        scenario = _require_servable(stored.scenario)
        with _catalogue_lock:
            catalogue = loading.build_catalogue(stored, data, _infer_items(scenario, items, embeddings), embeddings)
            depths = (stored.candidates, stored.depth, stored.usual_depth)
            reranker._initialize_backend(scenario, stored.score_range, stored.best_score, catalogue, *depths)
        return reranker

    def _initialize_backend(
        self,
        scenario: Scenario,
        score_range: tuple[float, float] | None,
        best_score: str,
        catalogue: Catalogue,
        cut: int | None,
        max_depth: int | None = None,
        median_depth: int | None = None,
    ) -> None:
        """Set up the engine. `cut` is the setting `candidates`, and the depths are those of the tuning."""
        self.scenario, self.score_range, self.best_score = scenario, score_range, best_score
        self.depth = max_depth or cut
        """How many of a request's best candidates are kept, or None for all."""
        self._median_depth, self._counters = median_depth or 0, [0] * len(COUNTERS)
        limits = orient_range(score_range, best_score)
        rules = create_rules(scenario.population.scaling, limits, self.depth, cut is not None, best_score)
        self._backend = Backend(scenario, rules, int(SHALLOW_SHARE * self._median_depth), catalogue)

    def update(self, items: Any = None, *, embeddings: Any = None) -> None:
        """Add `items` or `embeddings`, replacing those with the same ids. Running calls end on the old catalogue."""
        with _catalogue_lock:
            catalogue = self._backend.catalogue.add_items(_infer_items(self.scenario, items, embeddings), embeddings)
            self._backend = replace(self._backend, catalogue=catalogue)

    @property
    def counts(self) -> dict[str, int]:
        """What was served without failing, but deserves a look: totals since this instance was made."""
        return dict(zip(COUNTERS, self._counters, strict=True))

    def rerank[Id: Hashable](
        self,
        scores: Mapping[Id, float],
        history: Iterable[Hashable] = (),
        k: int | None = None,
        profile: Iterable[Hashable] | None = None,
        *,
        exclude: Iterable[Hashable] = (),
        pin: Iterable[Id] = (),
    ) -> list[Id]:
        """Return the ids of the next list.

        Args:
            scores: A dict or Series of each candidate's score. Pass the same throughout a session, consumed items
                included. A score such as −inf or −1e9 masks its item, which removes it before ranking. If
                `best_score` is "lowest", inf or 1e9 does.
            history: The items consumed in this session, oldest first. They are never listed again.
            k: The length of the list, if not the scenario's.
            profile: The user's items from before the session. Only `calibrated` reads it; it defaults to `history`.
            exclude: Items that are never listed, such as those already shown. The others keep their ranks.
            pin: Items that come first, unless they are consumed, excluded or masked.

        Raises:
            InputError: If a score is not a number, or an argument is not a list of ids.
        """
        backend, (ids, values) = self._backend, _split_scores(scores)
        values, offsets = orient_scores(values, self.best_score), [len(ids)]
        profile = profile if self.scenario.policy.strategy.needs == "profiles" else None
        for name, part in (("history", history), ("exclude", exclude), ("pin", pin), ("profile", profile)):
            ids.extend(part if isinstance(part, (list, tuple)) else batch.list_ids(part, name))
            offsets.append(len(ids))
        entries, index_count = backend.index.encode_ids(ids)
        k, has_profile = self._parse_length(k), profile is not None
        lists, counters = backend.rank_requests(entries, index_count, values, np.array(offsets), has_profile, k)
        self._add_counters(counters.tolist())
        return [ids[entry] for entry in lists.tolist()[0] if entry != NO_ENTRY]

    def rerank_batch(
        self,
        ids: Any,
        scores: Any,
        history: Any = None,
        k: int | None = None,
        profile: Any = None,
        *,
        exclude: Any = None,
        pin: Any = None,
    ) -> np.ndarray:
        """Return what `rerank` gives for each row of `ids` and `scores`, padded with −1, or with None for other ids.

        `history`, `profile`, `exclude` and `pin` hold a row for each user: lists, a padded array, or a sparse matrix
        whose columns are ids. The last two may also be one list for all. Other shapes raise InputError.
        """
        candidates, values = batch.parse_candidates(ids, scores)
        values = orient_scores(values, self.best_score)
        profile = profile if self.scenario.policy.strategy.needs == "profiles" else None
        parts = [
            batch.parse_rows(history, len(values), "history"),
            batch.parse_rows(exclude, len(values), "exclude", allows_shared=True),
            batch.parse_rows(pin, len(values), "pin", allows_shared=True),
            batch.parse_rows(profile, len(values), "profile"),
        ]
        k, has_profiles = self._parse_length(k), profile is not None
        lists, counters = batch.rank_rows(self._backend, candidates, values, parts, k, has_profiles)
        self._add_counters(counters.tolist())
        return lists

    def _parse_length(self, k: int | None) -> int:
        return self.scenario.policy.k if k is None else SETTINGS["k"].parse_value("k", k)

    def _add_counters(self, counters: list[int]) -> None:
        if not any(counters):
            return
        with _counter_lock:
            is_first_shallow = counters[SHALLOW_POOLS] and not self._counters[SHALLOW_POOLS]
            self._counters = [old + new for old, new in zip(self._counters, counters, strict=True)]
        if is_first_shallow:
            warnings.warn(
                f"This choice was tuned on about {self._median_depth:,} candidates for each user, and a request had "
                f"fewer than {self._backend.min_depth:,}. Its cost and gain will differ: pass more, or pick again "
                "with candidates= set to what you serve.",
                stacklevel=3,
            )


def _require_servable(scenario: Scenario) -> Scenario:
    if scenario.policy.strategy.needs == "training":
        raise InputError("DGRec ranks by its own trained model, so it cannot rerank your scores.")
    if scenario.policy.strategy.function:
        raise InputError(f"{scenario.strategy} is your own function: call it directly, without a Reranker.")
    return scenario


def _infer_items(scenario: Scenario, items: Any, embeddings: Any) -> Any:
    """Return `items`, or the ids of `embeddings` if the strategy compares no items and so needs nothing else."""
    strategy = scenario.policy.strategy
    if items is not None or embeddings is None or strategy.needs or strategy.geometry:
        return items
    return dict.fromkeys(embeddings if isinstance(embeddings, Mapping) else read_vectors(embeddings).ids)


def _build_catalogue(scenario: Scenario, items: Any, embeddings: Any) -> Catalogue:
    features, items = scenario.strategy_features, _infer_items(scenario, items, embeddings)
    if features == "interactions":
        raise InputError("Distance on interactions needs the data: use Reranker.load on a saved choice.")
    if (embeddings if features == "embeddings" else items) is None:
        argument = "embeddings" if features == "embeddings" else "items"
        raise InputError(f"{scenario.policy.strategy.label} goes by the items' {features} here, so give {argument}=.")
    if features == "embeddings":
        return EmbeddingCatalogue(*read_vectors(embeddings))
    if not (categories := read_categories(items)):
        raise InputError("items must hold at least one item; got none.")
    return CategoryCatalogue(categories)


def _split_scores(scores: Any) -> tuple[list[Any], np.ndarray]:
    """Return the ids in `scores`, repeats included, and their scores as a matrix of one row."""
    try:
        ids = list(scores.keys())
        values = np.empty((1, len(ids)))
        numbers = scores.values() if isinstance(scores, dict) else (score for _, score in scores.items())
        struct.pack_into(f"{len(ids)}d", values, 0, *numbers)  # Unlike NumPy, this refuses text and None.
    except (AttributeError, TypeError, struct.error) as error:
        raise InputError(f"scores must map each candidate's id to a number, which fails here: {error}.") from None
    return ids, values
