"""DGRec's training, on a thread of its own, so that a rerun does not interrupt it."""

import threading
from contextlib import suppress

from explore_core import progress
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario


class _Cancelled(Exception):
    """Raised from a progress report to end the training."""


class TrainingJob(threading.Thread):
    """Trains DGRec for `scenario`, and leaves the model in the cache of `study`.

    Attributes:
        fraction_done: From 0 to 1.
        error: The exception that ended the training, if any.
    """

    def __init__(self, study: Study, scenario: Scenario) -> None:
        super().__init__(name="dgrec-training", daemon=True)
        self._study, self._scenario, self._cancelled = study, scenario, threading.Event()
        self.fraction_done = 0.0
        self.error: Exception | None = None

    def run(self) -> None:
        """Train the model. An exception is stored in `error`, for the page to raise."""
        try:
            with suppress(_Cancelled), progress.use_listener(self._record_progress):
                self._study.train_dgrec(self._scenario)
        except Exception as error:
            self.error = error

    def request_cancellation(self) -> None:
        """End the training at its next progress report."""
        self._cancelled.set()

    def _record_progress(self, fraction_done: float, text: str) -> None:
        if self._cancelled.is_set():
            raise _Cancelled
        self.fraction_done = min(fraction_done, 1.0)
