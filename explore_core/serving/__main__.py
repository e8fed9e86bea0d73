"""Compile all that a Reranker can need, as a step of a build: python -m explore_core.serving"""

from explore_core.config.strategies import STRATEGIES
from explore_core.engine.context import create_handle
from explore_core.engine.distances import fill_matrix, fill_table
from explore_core.engine.gains import update_coverage_gains, update_distance_gains
from explore_core.engine.requests import rank_batch
from explore_core.engine.setup import import_strategy

if __name__ == "__main__":
    kernels = {rank_batch, create_handle, fill_matrix, fill_table, update_coverage_gains, update_distance_gains}
    kernels.update(map(import_strategy, STRATEGIES.values()))
    directories = {kernel.load_dispatcher().stats.cache_path for kernel in kernels}
    if None in directories:
        raise SystemExit("The compiled code could not be stored. Set NUMBA_CACHE_DIR to a writable directory.")
    print(f"Compiled {len(kernels)} kernels.")
