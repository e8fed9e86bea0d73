"""Counter-based random numbers: a draw depends on its key alone, so neither threads nor batches change a result."""

import numpy as np

from .compiler import Helper, Int


@Helper
def derive_key(key: int, number: int) -> Int:
    """Return a new 64-bit key from `key` and `number`, by the SplitMix64 finaliser."""
    bits = np.uint64(key) + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))


@Helper
def draw_uniform(key: int, number: int) -> float:
    """Return draw `number` of `key`, uniform on [0, 1)."""
    return (derive_key(key, number) & (2**53 - 1)) * 2.0**-53
