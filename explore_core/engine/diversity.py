"""The diversity of what users consumed, step by step."""

from typing import NamedTuple

import numpy as np

from .compiler import DoubleArray, IndexArray, IntArray, Kernel
from .distances import fill_distances
from .features import ItemFeatures, cover_categories


class DiversityGrowth(NamedTuple):
    """By consumed item: the diversity of its session up to and including that item."""

    distance: DoubleArray
    """The sum of the distances over ordered pairs, divided by the number of items less one."""
    category_count: DoubleArray
    fractional_category_count: DoubleArray
    """The expected number of categories, if each item counts as one of its own, drawn uniformly."""


@Kernel
def measure_diversity(features: ItemFeatures, groups: IndexArray, offsets: IntArray) -> DiversityGrowth:
    """Measure sessions whose consumed items lie in `groups`, session s from `offsets[s]` to `offsets[s + 1]`."""
    categories, distances, row = features.categories, features.distances, np.empty(len(groups), np.float32)
    growth = DiversityGrowth(np.empty(len(groups)), np.empty(len(groups)), np.empty(len(groups)))
    uncovered = np.empty((features.category_count, 1), np.float32)
    for session in range(len(offsets) - 1):
        start, stop, distance_sum = offsets[session], offsets[session + 1], 0.0
        for index in range(start, stop):
            fill_distances(distances, groups[index], groups, start, index, row)
            for earlier in range(start, index):
                distance_sum += 2 * np.float64(row[earlier])
            growth.distance[index] = distance_sum / max(index - start, 1)
        for fractional in (False, True):
            counts = growth.fractional_category_count if fractional else growth.category_count
            uncovered[:], count = 1, 0.0
            for index in range(start, stop):
                count += cover_categories(categories, groups[index], uncovered, fractional)
                counts[index] = count
    return growth
