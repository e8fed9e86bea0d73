"""The time and the peak memory of a run at each stated limit. The largest takes about 9 GiB."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import ROWS, measure_command, measure_python, write_long_tailed_log
from explore_core.analysis.replay import MAX_LISTED_ITEMS
from explore_core.analysis.simulation import MAX_LISTS
from explore_core.data.limits import MAX_ROWS
from explore_core.models.sample import MAX_PAIRS, MAX_SESSIONS, MAX_USERS

USER_COUNT = 5000


def measure_rows(args: Namespace) -> Iterator[tuple[str, str]]:
    """Yield each limit and the cost of a run at it. At pickiness 0 no user is bored, so sessions are longest."""
    measure_command("run", "--data", "synthetic:60")  # This fills the compilation cache.
    sessions = ("--data", f"synthetic:{USER_COUNT}", "--trials", MAX_SESSIONS // USER_COUNT, "--pickiness", 0)
    yield "Sessions", str(measure_command("run", *sessions, "--mean-steps", 2))
    yield "Sessions and lists", str(measure_command("run", *sessions, "--mean-steps", MAX_LISTS / MAX_SESSIONS - 1.01))
    settings = f"k=10, mean_steps=8.99, pickiness=0, trials={MAX_LISTED_ITEMS // (100 * USER_COUNT)}"
    script = f"import explore_core as ex; ex.lists(ex.load('synthetic:{USER_COUNT}'), {settings})"
    yield "Rows of `lists`", str(measure_python("-c", script))
    with tempfile.TemporaryDirectory() as directory:
        log = write_long_tailed_log(Path(directory, "users"), 15)
        pairs = ("--users", MAX_USERS, "--candidates", MAX_PAIRS // MAX_USERS)
        yield "Users and pairs, with 15 million ratings", str(measure_command("run", "--data", log, *pairs))
        log = write_long_tailed_log(Path(directory, "rows"), (MAX_ROWS - 1) // ROWS)  # The header is a row too.
        yield "Rows of a file: 49 million, in 1.8 GiB", str(measure_command("run", "--data", log))
