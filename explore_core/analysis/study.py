"""A data set with its caches. The functions of `analysis` take a Study and a Scenario, and keep their results here."""

import copy
import os
import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from explore_core.analysis import constraints
from explore_core.cache import LRUCache
from explore_core.config.scenario import Population, Scenario, resolve_strategy
from explore_core.config.strategies import STRATEGIES, Strategy, create_custom_strategy
from explore_core.data.dataset import Dataset
from explore_core.engine.distances import fill_matrix
from explore_core.engine.features import FeatureSpace
from explore_core.engine.groups import CandidateTable, build_candidate_table
from explore_core.engine.ragged import get_column_indices
from explore_core.errors import InputError
from explore_core.models import dgrec, disk_cache
from explore_core.models.experiment_data import ExperimentData, build_experiment
from explore_core.models.factors import Factors
from explore_core.models.features import build_item_features
from explore_core.models.preferences import INTERESTS

type StrategyNames = Iterable[str | Strategy | Callable[..., Any]] | str | Callable[..., Any] | None


class Study:
    """The data set `data`, and what has been computed from it. Every cache is bounded, and threads may share it."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._experiments = LRUCache(size=3, megabytes=512)
        self._spaces = LRUCache(size=3)
        self._tables = LRUCache(size=4, megabytes=1024)
        self._preferences = LRUCache(size=4, megabytes=256)
        self._models = LRUCache(size=4)
        self._results = LRUCache(size=8000, megabytes=96)
        self.logs = LRUCache(size=4000, megabytes=512)
        """Simulated sessions, whose lists are reused under other Weibull parameters."""

    def create_scenario(self, **settings: Any) -> Scenario:
        """Return `settings` on top of the defaults that suit the data, or raise InputError if it cannot have them."""
        defaults = self.constrain_scenario(Scenario(features=self.data.features)).scenario
        return self._require_allowed(defaults.replace(**settings))

    def constrain_scenario(self, scenario: Scenario) -> constraints.ConstrainedScenario:
        """Return the nearest scenario that the data allows, and why it differs."""
        return constraints.constrain_scenario(self.data, scenario)

    def resolve_strategies(self, names: StrategyNames = None) -> list[Strategy]:
        """Return the strategies for a list of names and functions, for `a,b` or for `all`.

        By default they are all that the data allows without training. An unknown name raises InputError.
        """
        if names is None or (isinstance(names, str) and names == "all"):
            allowed = [
                strategy for strategy in STRATEGIES.values() if not constraints.find_missing_input(self.data, strategy)
            ]
            return [strategy for strategy in allowed if names or strategy.needs != "training"]
        chosen: dict[str, Strategy] = {}
        for name in names.split(",") if isinstance(names, str) else [names] if callable(names) else names:
            strategy = resolve_strategy(name)
            if callable(name) and strategy.name in chosen:  # Two functions, such as lambdas, share one name.
                strategy = create_custom_strategy(name, f"{strategy.name}-{len(chosen) + 1}")
            chosen[strategy.name] = self.create_scenario(strategy=strategy).policy.strategy
        if not chosen:
            raise InputError("Name at least one strategy.")
        return list(chosen.values())

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the cached result of `compute()`. `key` is its name and the canonical scenario that it depends on."""
        return self._results.get_or_compute(key, compute)

    def store_result(self, key: Hashable, result: object) -> None:
        """Cache a `result` that was a by-product of another."""
        self._results.store_value(key, result)

    def get_experiment(self, scenario: Scenario, heldout_only: bool = False) -> ExperimentData:
        """Return the scenario's split and candidates. With `heldout_only`, those are the held-out items alone."""
        experiment = self._experiments.get_or_compute(
            _get_population_key(scenario),
            lambda: build_experiment(self.data, self._require_allowed(scenario).population),
        )
        return experiment.heldout_only if heldout_only else experiment

    def get_trial_count(self, scenario: Scenario) -> int:
        """Return the number of sessions of each simulated user."""
        return self.get_experiment(scenario).sample.get_trial_count(scenario.population)

    def get_preferences(self, scenario: Scenario) -> np.ndarray:
        """Return the users' preference for each of their candidates, under the scenario's `interest`."""
        interest, experiment = scenario.user.interest, self.get_experiment(scenario)
        return self._preferences.get_or_compute(
            (_get_population_key(scenario), interest), lambda: INTERESTS[interest](experiment, self.data.categories)
        )

    def get_feature_space(self, scenario: Scenario, features: str) -> FeatureSpace:
        """Return the catalogue as described by the `features` of that name. Interactions depend on the split."""
        population = scenario.population

        def build_space() -> FeatureSpace:
            train = self.get_experiment(scenario).train
            return FeatureSpace(self.data.categories, build_item_features(self.data, features, train, population.seed))

        key = (population.split, population.seed) if features == "interactions" else features
        return self._spaces.get_or_compute(key, build_space)

    def get_candidate_table(self, scenario: Scenario, heldout_only: bool = False) -> CandidateTable:
        """Return every user's candidates, grouped for the scenario's strategy. See `get_experiment`."""
        experiment = self.get_experiment(self._require_allowed(scenario), heldout_only)
        key = (_get_population_key(scenario), scenario.strategy_features, heldout_only)

        def build_table() -> CandidateTable:
            space = self.get_feature_space(scenario, scenario.strategy_features)
            return build_candidate_table(experiment.candidates, space, get_column_indices(experiment.past))

        table = self._tables.get_or_compute(key, build_table)
        if scenario.policy.strategy.needs != "training":
            return table
        order = self._tables.get_or_compute(
            (key, self._get_training_key(scenario)),
            lambda: dgrec.rank_by_model(self.train_dgrec(scenario), experiment.candidates, experiment.sample.users),
        )
        return table._replace(candidates=table.candidates._replace(model_order=order))

    def compute_distances(self, scenario: Scenario, items: np.ndarray) -> np.ndarray:
        """Return the scenario's distance between all pairs of `items`, which are indices into the catalogue."""
        space = self.get_feature_space(scenario, scenario.measure.features)
        distances = space.get_item_features(scenario.measure.distance).distances
        groups, matrix = space.item_groups[items], np.empty((len(items), len(items)), np.float32)
        fill_matrix(distances, groups, groups, matrix)
        return matrix

    def is_trained(self, scenario: Scenario) -> bool:
        """Return whether DGRec can run without training first."""
        key = self._get_training_key(scenario)
        return key in self._models or (not self.data.private and os.path.isfile(disk_cache.get_path(_name_model(key))))

    def train_dgrec(self, scenario: Scenario) -> Factors:
        """Return DGRec's model, which is trained once. It is kept on disk too, unless the data is an upload."""
        key, data = self._get_training_key(scenario), self.data

        def train_model() -> Factors:
            rows, seed = self.get_experiment(scenario).train, scenario.population.seed
            return dgrec.train_model(
                rows, len(data.users), data.categories, lambda items: self.compute_distances(scenario, items), seed
            )

        def load_or_train_model() -> Factors:
            if arrays := disk_cache.load_arrays(_name_model(key), key):
                return Factors(**arrays)
            model = train_model()
            disk_cache.save_arrays(_name_model(key), key, model._asdict())
            return model

        return self._models.get_or_compute(key, train_model if data.private else load_or_train_model)

    def _get_training_key(self, scenario: Scenario) -> tuple[object, ...]:
        """Return all that DGRec's model depends on."""
        population, measure = scenario.population, scenario.measure
        return self.data.digest, population.split, population.seed, measure.features, measure.distance

    def _require_allowed(self, scenario: Scenario) -> Scenario:
        if reasons := self.constrain_scenario(scenario).reasons:
            raise InputError(reasons[0])
        return scenario


def _get_population_key(scenario: Scenario) -> Population:
    """Return all that an ExperimentData depends on."""
    population = scenario.population
    return population if population.trials is None else replace(population, trials=None)


def _name_model(key: tuple[object, ...]) -> str:
    return f"models/{disk_cache.compute_stamp(key)}"


_studies: WeakKeyDictionary[Dataset, Study] = WeakKeyDictionary()
_lock = threading.Lock()


def get_study(data: Dataset) -> Study:
    """Return the Study of `data`, which lives as long as `data` does. Raise InputError if that is no Dataset."""
    if not isinstance(data, Dataset):
        raise InputError(f"The first argument must be a data set from load(); got {type(data).__name__}.")
    with _lock:
        if data not in _studies:
            _studies[data] = Study(copy.copy(data))  # Without the copy, the value would keep its own key alive.
        return _studies[data]
