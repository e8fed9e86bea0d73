"""Simulate a scenario's sessions in bounded batches, so that memory does not grow with sessions × steps."""

from collections.abc import Callable

import numpy as np

from explore_core import parallel
from explore_core.analysis.batch import Batch
from explore_core.analysis.callback import CallbackAdapter
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario, User
from explore_core.data import limits
from explore_core.engine import setup
from explore_core.engine.simulation import Feed, SessionBatch, SessionLog, simulate_sessions

MAX_BATCH_SESSIONS, MAX_BATCH_ITEMS = 1024, 2**21
"""A batch has at most so many sessions, and is expected to list at most so many items."""
MAX_LISTS = 100_000_000


class Simulator:
    """Simulates batches of the sessions of one `scenario`.

    With `heldout_only` it runs the paper's test of accuracy: one list of the user's held-out items, which nobody reads.
    """

    def __init__(self, study: Study, scenario: Scenario, heldout_only: bool = False) -> None:
        self._data, self._scenario, self._heldout_only = study.data, scenario, heldout_only
        self._experiment = experiment = study.get_experiment(scenario, heldout_only)
        self._handle = setup.load_strategy(scenario, study.get_feature_space(scenario, scenario.strategy_features))
        self._feed = Feed(
            table=study.get_candidate_table(scenario, heldout_only),
            k=scenario.policy.k,
            repeats_items=scenario.user.feed == "repeat",
            is_deterministic=scenario.policy.strategy.is_deterministic,
            keeps_prefix=scenario.policy.strategy.is_greedy and scenario.user.feed == "repeat",
        )
        measured_space = study.get_feature_space(scenario, scenario.measure.features)
        self._measured_features = measured_space.get_item_features(scenario.measure.distance)
        preferences = experiment.candidates.relevance if heldout_only else study.get_preferences(scenario)
        self._user_model = setup.create_user_model(scenario, experiment.depth, preferences)
        if heldout_only:
            self._user_model = self._user_model._replace(stay_probabilities=np.zeros(1))

    def simulate_batch(self, users: np.ndarray, trials: np.ndarray, known: SessionLog | None = None) -> Batch:
        """Return a session for each element of `users` and `trials`, which count from 0.

        `known` may be the log of the same sessions under other Weibull parameters.
        """
        experiment, policy = self._experiment, self._scenario.policy
        sessions = SessionBatch(users, experiment.sample.users[users], trials, self._scenario.population.seed)
        arguments = (self._handle, self._feed, self._user_model, sessions, known)
        if policy.strategy.function:
            with CallbackAdapter(self._data, experiment, policy).activate_callback():
                log = simulate_sessions(*arguments)
        else:
            log = simulate_sessions(*arguments)
        return Batch(log, users, trials, experiment, self._measured_features, counts_everyone=self._heldout_only)


def estimate_lists_per_session(study: Study, scenario: Scenario) -> float:
    """Return the mean number of lists in a session if no list bores the user."""
    return min(scenario.mean_steps + 1, max(study.get_experiment(scenario).depth, 1))


def _narrow_integers(values: np.ndarray) -> np.ndarray:
    """Return `values`, which are at least −1, in the smallest signed type. The cache then holds twice the sessions."""
    return values.astype(np.min_scalar_type(-1 - int(values.max(initial=0))))


def map_batches[T](study: Study, scenario: Scenario, work: Callable[[Batch], T], heldout_only: bool = False) -> list[T]:
    """Return `work` of each batch of the scenario's sessions, in the order of user and trial. See `Simulator`.

    Raises:
        InputError: If the sessions would have more than MAX_LISTS lists, or a user's own function fails.
    """
    trial_count, strategy = study.get_trial_count(scenario), scenario.policy.strategy
    session_count = len(study.get_experiment(scenario).sample) * trial_count
    list_count = estimate_lists_per_session(study, scenario)
    limits.check_count("This choice of sessions and patience", "lists", int(session_count * list_count), MAX_LISTS)
    simulator = Simulator(study, scenario, heldout_only)
    batch_size = int(np.clip(MAX_BATCH_ITEMS / (list_count * scenario.policy.k), 1, MAX_BATCH_SESSIONS))
    # Unless the strategy plans, the Weibull parameters decide only where a session ends.
    is_reusable = not (strategy.uses_plan or heldout_only)
    shared_scenario = scenario.replace(scale=User.scale, shape=User.shape).canonical

    def run_batch(start: int) -> T:
        users, trials = np.divmod(np.arange(start, min(start + batch_size, session_count)), trial_count)
        key = (shared_scenario, start, batch_size)
        stored = study.logs.get(key) if is_reusable else None
        known = stored and SessionLog(*(column.astype(dtype) for column, dtype in stored))
        batch = simulator.simulate_batch(users, trials, known)
        if is_reusable and (known is None or len(batch.log.ranks) > len(known.ranks)):
            study.logs.store_value(key, [(_narrow_integers(column), column.dtype) for column in batch.log])
        with parallel.core_slots:
            return work(batch)

    starts = range(0, session_count, batch_size)
    return parallel.map_parts("Simulating", run_batch, starts, counted=False, serial=bool(strategy.function))
