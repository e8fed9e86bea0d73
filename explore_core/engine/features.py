"""A catalogue as the engine sees it: groups of items with equal features, their categories and their distances.

Items of one group differ only in relevance, so a strategy scores groups and not items. On MovieLens-1M that is 301
groups in place of 3,706 items.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from explore_core import parallel
from explore_core.cache import LRUCache

from . import distances
from .compiler import FloatArray, FloatMatrix, Helper, IndexArray
from .distances import ONE, Distances, fill_matrix, fill_table
from .ragged import RaggedArray, get_column_indices, get_row_range, get_unsigned_range

MAX_TABLE_SIZE = 4096
"""The distances between so many groups are precomputed (64 MB). Any others are computed on demand."""


class ItemFeatures(NamedTuple):
    """What strategies and metrics know about items."""

    item_groups: IndexArray
    """By item: its group. One more element, at the end, stands for every unknown id."""
    categories: RaggedArray
    category_counts: IndexArray
    """These two are by group."""
    category_groups: RaggedArray
    """By category."""
    category_count: int
    distances: Distances


@Helper
def get_category_share(categories: RaggedArray, group: int, fractional: bool) -> np.float32:
    """Return how much a group's item counts towards each of its n categories: 1 / n if `fractional`, and else 1."""
    count = categories.offsets[group + 1] - categories.offsets[group]
    return ONE / np.float32(count) if fractional and count > 1 else ONE


@Helper
def fill_category_sums(
    features: ItemFeatures, groups: IndexArray, values: FloatMatrix, workspace: FloatArray, out: FloatArray
) -> None:
    """Write into `out`, for each of `groups`, the sum of `values[c, n % width]` over its n categories c.

    The width is a power of two, and a category's row is 0 throughout or nowhere. If `workspace` is as long as the
    catalogue, each category is added to all of its groups, which is faster.
    """
    categories, members, sizes = features.categories, features.category_groups, features.category_counts
    sums_catalogue, mask = len(sizes) <= len(workspace), np.uint64(values.shape[1] - 1)
    for group in range(len(sizes) if sums_catalogue else 0):
        workspace[group] = 0
    for category in range(features.category_count if sums_catalogue else 0):
        value = values[category, -1]
        stop = members.offsets[category + 1 if value else category]
        for entry in get_unsigned_range(members.offsets[category], stop):
            group = members.values[entry]
            workspace[group] += values[category, sizes[group] & mask] if mask else value  # This spares two loads.
    for index in range(len(groups) if sums_catalogue else 0):
        out[index] = workspace[groups[index]]
    for index in range(0 if sums_catalogue else len(groups)):
        out[index], column = 0, sizes[groups[index]] & mask
        for entry in get_row_range(categories, groups[index]):
            out[index] += values[categories.values[entry], column]


@Helper
def cover_categories(categories: RaggedArray, group: int, uncovered: FloatMatrix, fractional: bool) -> float:
    """Lower each category's `uncovered` share, its one column, for a consumed item. Return the total decrease."""
    share, gain = get_category_share(categories, group, fractional), 0.0
    for entry in get_row_range(categories, group):
        gain += uncovered[categories.values[entry], 0] * share
        uncovered[categories.values[entry], 0] *= ONE - share
    return gain


class FeatureSpace:
    """Groups a catalogue's items, and provides their ItemFeatures under each metric.

    Args:
        categories: Items × categories, with an entry for each membership.
        features: What distance is measured on: a sparse matrix or unit float32 vectors, with a row for each item. By
            default it is the categories, and only then do several items share a group.
    """

    def __init__(self, categories: sparse.csr_array, features: sparse.csr_array | np.ndarray | None = None) -> None:
        self._embeddings = np.empty((0, 0), np.float32)
        representatives = item_groups = np.arange(categories.shape[0])
        if features is None:
            representatives, item_groups = _find_equal_rows(categories)
        elif isinstance(features, np.ndarray):
            self._embeddings = np.require(features, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])
        described: sparse.csr_array = categories if features is None else features
        if len(self._embeddings):
            described = sparse.csr_array((len(self._embeddings), 0))
        # The groups with the most features come first, so that the table holds the distances that cost most.
        order = np.argsort(-np.diff(described.indptr)[representatives], kind="stable")
        self.group_count = len(order) + 1
        self.item_groups = np.append(np.argsort(order)[item_groups], len(order)).astype(np.uint32)
        self._categories = self._select_rows(categories, representatives[order])
        self._features = self._select_rows(described, representatives[order])
        self._cache = LRUCache(3)

    def _select_rows(self, matrix: sparse.csr_array, items: np.ndarray) -> sparse.csr_array:
        """Return the rows of `items`, and an empty one for the group of unknown ids."""
        rows = matrix[items].astype(np.float32)
        rows.resize((self.group_count, matrix.shape[1]))
        rows.sort_indices()
        return rows

    def get_item_features(self, distance: str | None, signed: bool = False) -> ItemFeatures:
        """Return the ItemFeatures with the `distance` of that name, or for None with no table of distances.

        Embeddings always use their cosine, which may be negative only if `signed`.
        """
        metric = distances.METRIC_BY_NAME[distance or "jaccard"]
        if len(self._embeddings):
            metric = distances.SIGNED_EMBEDDING if signed else distances.EMBEDDING
        # A table of only some embeddings would seldom hold the pair that is asked for.
        has_table = distance is not None and len(self._embeddings) < MAX_TABLE_SIZE
        table_size = min(self.group_count, MAX_TABLE_SIZE) if has_table else 0
        return self._cache.get_or_compute((metric, table_size), lambda: self._build_features(metric, table_size))

    def _build_features(self, metric: int, table_size: int) -> ItemFeatures:
        if len(self._embeddings):
            norms = np.append(self._embeddings.any(axis=1), 0.0)
        else:
            norms = self._features.astype(float).power(distances.NORM_POWERS[metric]).sum(axis=1)
        measured = Distances(
            metric=metric,
            table=np.empty((table_size, table_size), np.float32),
            norms=norms,
            max_norm_sum=float(np.sort(norms[self.item_groups])[-2:].sum()),
            embeddings=self._embeddings,
            feature_indices=get_column_indices(self._features),
            feature_values=self._features.data,
        )
        inverted = self._features[:table_size].T.tocsr()
        inverted_index, groups = get_column_indices(inverted), np.arange(table_size, dtype=np.uint32)

        def fill_rows(rows: slice) -> None:
            if len(self._embeddings):
                fill_matrix(measured._replace(table=measured.table[:0]), groups[rows], groups, measured.table[rows])
            else:
                fill_table(measured, inverted_index, inverted.data, np.zeros(table_size), rows.start, rows.stop)

        parallel.map_slices("Measuring distances", fill_rows, table_size, 256)
        categories, members = map(get_column_indices, (self._categories, self._categories.T.tocsr()))
        counts = np.diff(categories.offsets)
        return ItemFeatures(self.item_groups, categories, counts, members, self._categories.shape[1], measured)


def _find_equal_rows(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row with each distinct set of columns, and for every row the index of its set."""
    columns, offsets = matrix.sorted_indices().indices, matrix.indptr.tolist()
    first_rows: dict[bytes, int] = {}
    keys = (columns[offsets[row] : offsets[row + 1]].tobytes() for row in range(matrix.shape[0]))
    return np.unique([first_rows.setdefault(key, row) for row, key in enumerate(keys)], return_inverse=True)
