"""Share the dashboard's first compilation with a second process, since Numba compiles on one core.

That process fills the disk cache with the kernels that the first page needs last. The server does not depend on it,
and compiles whatever it does not find there.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from explore_core import parallel
from explore_core.config.strategies import STRATEGIES
from explore_core.engine.diversity import measure_diversity
from explore_core.engine.gains import update_distance_gains
from explore_core.engine.setup import import_strategy
from explore_core.engine.simulation import run_sessions
from explore_core.process import configure_process


def start_compiler() -> subprocess.Popen[bytes] | None:
    """Start the second process and return it, unless the simulator is cached or there is only one core."""
    with suppress(OSError, RuntimeError):  # Numba raises RuntimeError if no cache directory is writable.
        if parallel.THREAD_COUNT > 1 and not run_sessions.get_checksum_file().exists():
            search_path = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(search_path)}
            return subprocess.Popen([sys.executable, "-P", "-m", __name__], env=environment, stderr=subprocess.DEVNULL)
    return None


if __name__ == "__main__":
    configure_process()
    strategies = [import_strategy(strategy) for strategy in STRATEGIES.values() if strategy.featured]
    for kernel in (run_sessions, measure_diversity, strategies[0], update_distance_gains, *strategies[1:]):
        kernel.load_dispatcher()
