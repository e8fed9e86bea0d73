"""What describes an item when two are compared."""

import numpy as np
import pandas as pd
from scipy import sparse

from explore_core.data.dataset import Dataset
from explore_core.models.split import build_matrix

MAX_RATERS = 10_000
"""Distance on interactions compares items on a seeded sample of at most so many users."""
_RATER_STREAM = 4
"""Which of a seed's streams of random numbers draws those users."""


def _build_rating_columns(data: Dataset, train: pd.DataFrame, seed: int) -> sparse.csr_array:
    """Return items × users with the ratings in `train`, lifted above zero where their scale needs it."""
    shape = (len(data.users), len(data.items))
    ratings = train["rating"].to_numpy() if "rating" in train else np.ones(1)
    matrix = build_matrix(train, ratings if ratings.min() > 0 else ratings - ratings.min() + 1, shape)
    raters = np.random.default_rng([seed, _RATER_STREAM]).permutation(shape[0])[:MAX_RATERS]
    return matrix[np.sort(raters)].T.tocsr()


def build_item_features(
    data: Dataset, features: str, train: pd.DataFrame, seed: int
) -> sparse.csr_array | np.ndarray | None:
    """Return the `features` of that name as a FeatureSpace takes them: a row for each item, or None for categories."""
    if features == "interactions":
        return _build_rating_columns(data, train, seed)
    return data.embeddings if features == "embeddings" else None
