"""Rows of indices that differ in length."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .compiler import Helper, IndexArray, IntArray


class RaggedArray(NamedTuple):
    """Row i is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: IndexArray
    values: IndexArray


def get_column_indices(matrix: sparse.csr_array) -> RaggedArray:
    """Return the column indices of each row of `matrix`."""
    return RaggedArray(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32))


def compute_offsets(lengths: np.ndarray) -> IntArray:
    """Return where rows of these `lengths` start when they lie end to end, followed by their total length."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


@Helper
def get_unsigned_range(start: int, stop: int) -> range:
    """Return `range(start, stop)` with unsigned indices. A loop that checks for negative ones is not vectorised."""
    return range(np.uint64(start), np.uint64(stop))


@Helper
def get_row_range(rows: RaggedArray, row: int) -> range:
    """Return the indices into `rows.values` of one row. Unlike a slice, a range needs no reference count."""
    return range(np.int64(rows.offsets[row]), np.int64(rows.offsets[row + 1]))
