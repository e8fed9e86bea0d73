"""The maximum-likelihood fit of a discrete Weibull distribution to observed session lengths."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
lazy from scipy import optimize

from explore_core.analysis.estimates import Estimate, estimate_from_influence
from explore_core.analysis.sessions import MAX_BARS
from explore_core.config import weibull
from explore_core.config.scenario import SETTINGS
from explore_core.errors import InputError

PARAMETERS = ("scale", "shape")
LOG_BOUNDS = np.log([(SETTINGS[name].low, SETTINGS[name].high) for name in PARAMETERS])
"""The lower and upper bound of log λ in the first row, and of log γ in the second."""
MIN_DISTINCT_LENGTHS = 3
_HISTOGRAM_QUANTILE = 0.99


@dataclass(frozen=True)
class WeibullFit:
    """The distribution P(steps >= t) = exp(-(t / scale) ** shape) that fits observed sessions best.

    Attributes:
        sessions: The number of sessions.
        min_steps: 1 if no session is empty, and otherwise 0. Logs seldom record empty sessions, so without any the
            fit is conditional on at least one step.
        histogram: The `observed` and the `fitted` share of sessions with `steps` or more, up to the next row's.
    """

    scale: float
    shape: float
    sessions: int
    min_steps: int
    histogram: pd.DataFrame = field(repr=False)

    @property
    def mean_steps(self) -> float:
        """The mean of the distribution, empty sessions included."""
        return weibull.compute_expected_steps(self.scale, self.shape)

    def to_dict(self) -> dict[str, float]:
        """Return the fields that the command line prints as JSON."""
        return {"scale": self.scale, "shape": self.shape, "mean_steps": self.mean_steps, "sessions": self.sessions}


def round_parameter(value: float) -> float:
    """Round λ or γ to four significant digits, so that the printed value is the one in use."""
    return float(f"{value:.4g}")


def _compute_log_probability(log_params: np.ndarray, lengths: np.ndarray, min_steps: int) -> np.ndarray:
    """Return log P(steps = length | steps >= min_steps) for each of `lengths`, at (log λ, log γ) = `log_params`."""
    scale, shape = np.exp(log_params)
    log_survival = (min_steps / scale) ** shape - (lengths / scale) ** shape
    return log_survival + np.log(weibull.compute_quit_hazard(lengths, scale, shape) + np.finfo(float).tiny)


def _build_histogram(shares: pd.Series, scale: float, shape: float, min_steps: int) -> pd.DataFrame:
    """Bin the `shares` of sessions by length into at most MAX_BARS bars. The last holds all longer sessions."""
    lengths = shares.index.to_numpy(float)
    last_length = lengths[min(np.searchsorted(shares.cumsum(), _HISTOGRAM_QUANTILE) + 1, len(lengths) - 1)]
    starts = np.arange(min_steps, last_length + 1, max(1, np.ceil(last_length / MAX_BARS)), dtype=int)
    fitted = -np.diff(np.exp((min_steps / scale) ** shape - (starts / scale) ** shape), append=0)
    observed = np.bincount(np.searchsorted(starts, lengths, "right") - 1, shares, len(starts))
    return pd.DataFrame({"steps": starts, "observed": observed, "fitted": fitted})


def fit_weibull(counts: pd.Series) -> WeibullFit:
    """Fit λ and γ by maximum likelihood.

    Args:
        counts: The number of sessions of each length, indexed by the length in increasing order.

    Raises:
        InputError: There are fewer than MIN_DISTINCT_LENGTHS lengths, or the best fit is outside LOG_BOUNDS.
    """
    if len(counts) < MIN_DISTINCT_LENGTHS:
        raise InputError(f"Fitting λ and γ takes sessions of at least three different lengths; got {len(counts)}.")
    lengths, shares = counts.index.to_numpy(float), counts.to_numpy() / counts.sum()
    min_steps = int(min(lengths.min(), 1))
    log_params = optimize.minimize(
        lambda log_params: -shares @ _compute_log_probability(log_params, lengths, min_steps),
        np.clip([np.log(shares @ lengths + 0.5), 0.1], *LOG_BOUNDS.T),
        method="Nelder-Mead",
        bounds=LOG_BOUNDS,
        options={"xatol": 1e-6},
    ).x
    scale, shape = map(round_parameter, np.exp(log_params))
    if np.isclose(log_params[:, None], LOG_BOUNDS, atol=1e-3).any():
        raise InputError(
            f"No Weibull within the limits of λ and γ fits these lengths: the fit stops at λ = {scale:g}, "
            f"γ = {shape:g}. Are they counts of items?"
        )
    histogram = _build_histogram(counts / counts.sum(), scale, shape, min_steps)
    return WeibullFit(scale, shape, int(counts.sum()), min_steps, histogram)


def estimate_weibull_intervals(fit: WeibullFit, steps: np.ndarray, users: np.ndarray) -> dict[str, Estimate]:
    """Return `scale` and `shape` with sandwich 95% intervals that allow for correlation among a user's sessions.

    Args:
        fit: The fit to `steps`.
        steps: Each session's length, of shape (sessions,).
        users: Each session's user code, of the same shape.
    """
    length_index, lengths = pd.factorize(steps)
    counts, log_params = np.bincount(length_index), np.log([fit.scale, fit.shape])

    def compute_scores(log_params: np.ndarray) -> np.ndarray:
        return optimize.approx_fprime(log_params, _compute_log_probability, 1e-6, lengths, fit.min_steps)

    information = -optimize.approx_fprime(log_params, lambda point: counts @ compute_scores(point), 1e-4)
    influence_by_length = np.linalg.pinv(information) @ compute_scores(log_params).T
    estimates = {}
    for name, log_value, bounds, influence in zip(PARAMETERS, log_params, LOG_BOUNDS, influence_by_length, strict=True):
        _, *log_interval = estimate_from_influence(log_value, influence[length_index], users)
        estimates[name] = Estimate(getattr(fit, name), *np.exp(np.clip(log_interval, *bounds)).tolist())
    return estimates
