"""The two relevance models. Each gives user and item vectors whose inner products are the scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from explore_core import parallel, progress
from explore_core.models.sparse_product import SparseMatrix
from explore_core.models.split import build_matrix

SVD_PASSES, ALS_PASSES = 5, 8
BIAS_PENALTY, FACTOR_PENALTY = 5.0, 12.0


class Factors(NamedTuple):
    """A row for each user and for each item."""

    users: np.ndarray
    items: np.ndarray


def _orthonormalize_columns(columns: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of the span of `columns`, from their small Gram matrix."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    is_kept = values > 1e-12 * values[-1]
    return columns @ (vectors[:, is_kept] / np.sqrt(values[is_kept]))


def fit_svd(train: pd.DataFrame, shape: tuple[int, int]) -> Factors:
    """Return a truncated SVD of the degree-scaled `train` rows, by subspace iteration from a fixed start."""
    rank = 64 if len(train) >= 400_000 else 32 if len(train) >= 40_000 else 16
    weights = build_matrix(train, np.where(train["liked"], 1.0, 0.3), shape)
    by_user = np.maximum(weights.sum(axis=1), 1e-9) ** -0.5
    by_item = np.maximum(weights.sum(axis=0), 1e-9) ** -0.25
    weights.data *= by_user[train["user"].to_numpy()] * by_item[weights.indices]
    # The iteration only has to find the subspace, for which float32 suffices and is twice as fast.
    rounded = weights.astype(np.float32)
    scaled, transposed = parallel.map_parts("", SparseMatrix, [rounded, rounded.T], counted=False)
    basis = np.random.default_rng(0).normal(size=(shape[1], min(2 * rank, *shape)))
    for iteration in range(SVD_PASSES):
        progress.report("Fitting the svd model", iteration / SVD_PASSES)
        basis = _orthonormalize_columns((transposed @ (scaled @ basis)).astype(float))
    projected = SparseMatrix(weights) @ basis
    squares, rotation = np.linalg.eigh(projected.T @ projected)
    squares, rotation = squares[-rank:].clip(0), rotation[:, -rank:]
    return Factors(projected @ rotation * squares**0.25, basis @ rotation / by_item[:, None])


def fit_mf(train: pd.DataFrame, shape: tuple[int, int], rank: int, rating_range: tuple[float, float]) -> Factors:
    """Return factors of that `rank`, with biases, fitted to the ratings by regularised alternating least squares.

    Ratings are rescaled from `rating_range` to a span of 4, as in 1 to 5, which the penalties suit.
    """
    unit, mean = (rating_range[1] - rating_range[0]) / 4, train["rating"].mean()
    rated, errors = (
        build_matrix(train, 1.0, shape),
        build_matrix(train, (train["rating"].to_numpy() - mean) / unit, shape),
    )
    by_user, by_item = (SparseMatrix(rated), SparseMatrix(errors)), (SparseMatrix(rated.T), SparseMatrix(errors.T))
    upper = np.triu_indices(rank + 1)

    def solve_side(side: tuple[SparseMatrix, SparseMatrix], other: np.ndarray) -> np.ndarray:
        """Return the best factors of one `side`, given the `other`'s. Column 0 of both is the bias."""
        inputs = np.column_stack([np.ones(len(other)), other[:, 1:]])
        sums = side[0] @ np.hstack([inputs[:, upper[0]] * inputs[:, upper[1]], inputs * other[:, :1]])
        gram = np.empty((len(sums), rank + 1, rank + 1))
        gram[:, upper[0], upper[1]] = gram[:, upper[1], upper[0]] = sums[:, : -rank - 1]
        gram += np.diag([BIAS_PENALTY] + [FACTOR_PENALTY] * rank)
        return np.linalg.solve(gram, (side[1] @ inputs - sums[:, -rank - 1 :])[..., None])[..., 0]

    items = np.random.default_rng(0).normal(0, 0.1, (shape[1], rank + 1))
    for iteration in range(ALS_PASSES):
        progress.report("Fitting the mf model", iteration / ALS_PASSES)
        users = solve_side(by_user, items)
        items = solve_side(by_item, users)
    return Factors(
        np.column_stack([mean + unit * users[:, 0], np.full(shape[0], unit), unit * users[:, 1:]]),
        np.column_stack([np.ones(shape[1]), items]),
    )
