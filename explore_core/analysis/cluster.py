"""A sweep's curves on a Dask cluster."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError

# Dask is an optional dependency.
lazy import distributed

from explore_core import progress
from explore_core.analysis.study import get_study
from explore_core.analysis.sweep import Rows, compute_curve
from explore_core.config.scenario import Scenario
from explore_core.data.dataset import Dataset
from explore_core.errors import InputError

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 30
"""The longest time that the cluster may have no worker, at the start or later."""
POLL_SECONDS = 0.2


def _compute_remote_curve(data: Dataset, scenario: Scenario) -> Rows:
    return compute_curve(get_study(data), scenario)


@contextlib.contextmanager
def _suppress_client_log() -> Iterator[None]:
    """Dask's client logs a traceback when it loses the scheduler, which the InputError already reports."""
    logger = logging.getLogger("distributed.client")

    def is_critical(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.CRITICAL

    logger.addFilter(is_critical)
    try:
        yield
    finally:
        logger.removeFilter(is_critical)


def _connect_client(scheduler: str) -> distributed.Client:
    try:
        return distributed.Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError("scheduler needs Dask. Install this package with its extra: pip install '.[dask]'.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None


def _wait_for_worker(client: distributed.Client, scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        raise InputError(
            f"The Dask cluster at {scheduler} has had no worker for {WORKER_TIMEOUT_SECONDS} s. "
            f"Start one with: dask worker {scheduler}"
        ) from None


def _run_tasks(client: distributed.Client, scheduler: str, data: Dataset, scenarios: list[Scenario]) -> list[Rows]:
    progress.report("Waiting for a Dask worker, and sending it the data")
    _wait_for_worker(client, scheduler)
    remote_data = client.scatter(data, hash=False)
    futures = [client.submit(_compute_remote_curve, remote_data, scenario, pure=False) for scenario in scenarios]
    while (done_count := sum(future.done() for future in futures)) < len(futures):
        progress.report("Sweeping on the cluster", done_count / len(futures))
        _wait_for_worker(client, scheduler)
        with contextlib.suppress(TimeoutError):
            distributed.wait(futures, timeout=POLL_SECONDS)
    return client.gather(futures)


def compute_curves_on_cluster(scheduler: str, data: Dataset, scenarios: list[Scenario]) -> list[Rows]:
    """Return `compute_curve` for each of `scenarios`, computed by the Dask cluster at the address `scheduler`.

    Each worker needs this package installed, receives `data` once, and fits its own copy of the model.

    Raises:
        InputError: If Dask is not installed, or the scheduler or the workers are unavailable or lost.
    """
    with _suppress_client_log(), _connect_client(scheduler) as client, client.as_current():
        try:
            return _run_tasks(client, scheduler, data, scenarios)
        except (OSError, CancelledError, distributed.KilledWorker) as error:
            raise InputError(
                f"The sweep lost the Dask scheduler at {scheduler}, or a worker that it needed "
                f"({type(error).__name__}). Check the cluster and try again."
            ) from None
