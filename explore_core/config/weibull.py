"""The discrete Weibull patience of the simulated user: P(steps ≥ t) = exp(−(t/λ)^γ) if all lists interest."""

from functools import lru_cache

import numpy as np
lazy from scipy import special
lazy from scipy.optimize import brentq


def compute_survival(steps: np.ndarray, scale: float, shape: float) -> np.ndarray:
    """Return the probability of reaching each of `steps`, for the Weibull `scale` λ and `shape` γ."""
    return np.exp(-((steps / scale) ** shape))


def compute_quit_hazard(steps: np.ndarray, scale: float, shape: float) -> np.ndarray:
    """Return η_t for each t in `steps`: the probability of quitting before each item of the list at step t."""
    return -np.expm1((steps / scale) ** shape - ((steps + 1) / scale) ** shape)


@lru_cache(maxsize=256)
def compute_expected_steps(scale: float, shape: float) -> float:
    """Return the sum of the survival function over t ≥ 1. An integral approximates the terms after the 4,000th."""
    head = compute_survival(np.arange(1, 4001), scale, shape).sum()
    tail = scale * special.gamma(1 + 1 / shape) * special.gammaincc(1 / shape, (4000.5 / scale) ** shape)
    return float(head + tail)


@lru_cache(maxsize=256)
def solve_scale(steps: float, shape: float) -> float:
    """Return the scale λ, to six significant digits, whose expected number of steps is `steps`.

    That expectation lies between μ − 1 and μ = λ Γ(1 + 1/γ), which brackets the root.
    """
    low, high = np.array([steps, steps + 1]) / special.gamma(1 + 1 / shape)
    return float(f"{brentq(lambda scale: compute_expected_steps(scale, shape) - steps, low, high):.6g}")
