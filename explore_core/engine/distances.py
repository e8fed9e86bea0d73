"""The distance between two groups of items, from their embeddings or their sparse features."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .compiler import DoubleArray, Float, FloatArray, FloatMatrix, Helper, IndexArray, Int, Kernel
from .ragged import RaggedArray, get_row_range, get_unsigned_range

JACCARD, COSINE, EUCLIDEAN, MINKOWSKI, EMBEDDING, SIGNED_EMBEDDING = range(6)
"""The last two are 1 − the cosine of two embeddings. For EMBEDDING, a negative cosine counts as 0."""
METRIC_BY_NAME = frozendict(jaccard=JACCARD, cosine=COSINE, euclidean=EUCLIDEAN, minkowski=MINKOWSKI)
NORM_POWERS = frozendict({JACCARD: 1, COSINE: 2, EUCLIDEAN: 2, MINKOWSKI: 3})
ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)


class Distances(NamedTuple):
    """One metric over the groups of a catalogue.

    The last group stands for ids that a Reranker does not know. The distance to it is 0, so that it gains nothing, and
    the distance from it is 1, so that listing it holds nothing back.
    """

    metric: int
    table: FloatMatrix
    """Precomputed distances between the first groups, by source and target. It may be empty."""
    norms: DoubleArray
    """By group: the sum of its features to the metric's power, or 1 for an embedding; 0 if it has neither."""
    max_norm_sum: float
    """The sum of the two largest items' norms, which scales the Euclidean and Minkowski distances to at most 1."""
    embeddings: FloatMatrix
    """By group: a unit vector, or zeros."""
    feature_indices: RaggedArray
    feature_values: FloatArray
    """By group: its sparse features, in ascending order of their index."""


@Helper
def _compute_overlap(metric: int, first: float, second: float) -> float:
    """Return what a feature that two groups share, with these two values, takes off the sum of their norms."""
    smaller, larger = (first, second) if first < second else (second, first)
    if metric == JACCARD:
        return smaller
    if metric == MINKOWSKI:
        return smaller * (3 * larger * (larger - smaller) + 2 * smaller * smaller)  # This is a³ + b³ − |a − b|³.
    return 2 * smaller * larger


@Helper
def _convert_overlap(metric: int, norms: DoubleArray, scale: float, source: int, target: int, overlap: float) -> Float:
    """Return the distance from group `source` to `target` from their summed overlap. `scale` is `max_norm_sum`."""
    source_norm, target_norm, unknown_group = norms[source], norms[target], len(norms) - 1
    if source == target or target == unknown_group:
        return ZERO
    if source == unknown_group:
        return ONE
    if source_norm + target_norm == 0:
        return ZERO
    if metric == JACCARD:
        distance = 1 - overlap / (source_norm + target_norm - overlap)
    elif metric == COSINE or metric >= EMBEDDING:
        distance = 1 - overlap / (2 * np.sqrt(source_norm * target_norm)) if overlap > 0 else 1.0
    else:
        share = max(source_norm + target_norm - overlap, 0.0) / scale
        distance = np.sqrt(share) if metric == EUCLIDEAN else share ** (1 / 3)
    return np.float32(max(distance, 0.0))


@Helper
def _sum_overlaps(metric: int, indices: RaggedArray, values: FloatArray, short_row: int, long_row: int) -> float:
    """Return the summed overlap of two sparse rows, by a binary search of the long one for each shared feature."""
    total, low, end = 0.0, np.int64(indices.offsets[long_row]), np.int64(indices.offsets[long_row + 1])
    for entry in get_row_range(indices, short_row):
        feature, high = indices.values[entry], end
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if indices.values[middle] < feature else (low, middle)
        if low < end and indices.values[low] == feature:
            total += _compute_overlap(metric, values[entry], values[low])
    return total


@partial(Helper, fastmath={"reassoc", "contract"})  # A sum must be reordered to be vectorised.
def fill_distances(
    distances: Distances, source: int, targets: IndexArray, start: int, stop: int, out: FloatArray
) -> None:
    """Write the distances from group `source` to the groups `targets[start:stop]` into `out[start:stop]`.

    They are from 0 to 1, or to 2 for SIGNED_EMBEDDING. They come from the table, or from embeddings, or from sparse
    features, so at most one of the three parts below has a range that is not empty.
    """
    metric, table, norms, max_norm_sum, embeddings, feature_indices, feature_values = distances
    table_stop = stop if len(table) == len(norms) else start  # A complete table needs no checks.
    for index in get_unsigned_range(start, table_stop):
        out[index] = table[source, targets[index]]

    unknown_group, dimension_count = embeddings.shape  # That group has no row, so the last is read in its place.
    vector_stop = stop if unknown_group and norms[source] else table_stop
    for i in range(table_stop, vector_stop, 4):  # Four rows are read side by side, so that their loads overlap.
        j, k, m, end = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1), unknown_group - 1
        a, b, c, d = min(targets[i], end), min(targets[j], end), min(targets[k], end), min(targets[m], end)
        sum_a = sum_b = sum_c = sum_d = ZERO
        for column in range(dimension_count):
            value = embeddings[source, column]
            sum_a, sum_b = sum_a + value * embeddings[a, column], sum_b + value * embeddings[b, column]
            sum_c, sum_d = sum_c + value * embeddings[c, column], sum_d + value * embeddings[d, column]
        out[i], out[j], out[k], out[m] = sum_a, sum_b, sum_c, sum_d
    for index in get_unsigned_range(table_stop, vector_stop):
        distance = max(ONE - max(out[index], ZERO if metric == EMBEDDING else -ONE), ZERO)
        out[index] = ZERO if targets[index] == source or targets[index] == unknown_group else distance

    for index in get_unsigned_range(vector_stop, stop):  # A source without a vector counts as one without features.
        target: Int = np.int64(targets[index])
        first, last = (source, target) if source < target else (target, source)
        if last < len(table):
            out[index] = table[source, target]
        else:  # Groups are numbered by their count of sparse features, the highest first.
            overlap = _sum_overlaps(metric, feature_indices, feature_values, last, first)
            out[index] = _convert_overlap(metric, norms, max_norm_sum, source, target, overlap)


@Kernel
def fill_table(
    distances: Distances, members: RaggedArray, values: FloatArray, overlaps: DoubleArray, start: int, stop: int
) -> None:
    """Fill rows `start` to `stop` of `distances.table` from sparse features. `overlaps` is a row of zeros to work in.

    `members` and `values` are an inverted index: for each feature, the table's groups that have it and their values.
    So a row visits only the features that are shared.
    """
    metric, table, norms, max_norm_sum, _, feature_indices, feature_values = distances
    for source in range(start, stop):
        for entry in get_row_range(feature_indices, source):
            for other in get_row_range(members, feature_indices.values[entry]):
                overlap = _compute_overlap(metric, feature_values[entry], values[other])
                overlaps[members.values[other]] += overlap
        for target in range(len(table)):
            table[source, target] = _convert_overlap(metric, norms, max_norm_sum, source, target, overlaps[target])
            overlaps[target] = 0


@Kernel
def fill_matrix(distances: Distances, sources: IndexArray, targets: IndexArray, out: FloatMatrix) -> None:
    """Fill `out` with the distances from each of the groups `sources` to each of `targets`."""
    for row in range(len(sources)):
        fill_distances(distances, sources[row], targets, 0, len(targets), out[row])
