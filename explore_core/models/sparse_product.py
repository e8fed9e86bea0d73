"""The product of a sparse and a dense matrix, which is most of the time of fitting a model to big data.

It sums in SciPy's order, and is twice as fast because it waits for four rows of the dense matrix at once.
"""

from typing import Any

import numpy as np
from scipy import sparse

from explore_core import parallel
from explore_core.engine.compiler import DoubleArray, DoubleMatrix, FloatArray, FloatMatrix, Kernel
from explore_core.engine.ragged import RaggedArray, get_column_indices

_MAX_ROWS_PER_CALL = 8192


def _create_kernel(name: str, array_type: Any, matrix_type: Any) -> Kernel:
    """Return the kernel `name` for one floating-point type."""

    def add_product(columns: RaggedArray, values: array_type, dense: matrix_type, out: matrix_type) -> None:
        offsets, indices = columns
        for row in range(len(out)):
            stop = offsets[row + 1]
            for i in range(offsets[row], stop, 4):  # Past the row's end, its last entry stands in with a weight of 0.
                j, k, m = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)
                a, b, c, d = indices[i], indices[j], indices[k], indices[m]
                w, x, y, z = values[i], values[j] * (j > i), values[k] * (k > j), values[m] * (m > k)
                for column in range(dense.shape[1]):
                    total = out[row, column] + w * dense[a, column] + x * dense[b, column]
                    out[row, column] = total + y * dense[c, column] + z * dense[d, column]

    add_product.__name__ = name
    return Kernel(add_product)


_KERNELS = frozendict(
    float32=_create_kernel("add_float_product", FloatArray, FloatMatrix),
    float64=_create_kernel("add_double_product", DoubleArray, DoubleMatrix),
)


class SparseMatrix:
    """A sparse `matrix` whose product with a finite dense matrix runs on all cores, in the type of `matrix`."""

    def __init__(self, matrix: sparse.sparray) -> None:
        matrix = matrix.tocsr()
        self._columns, self._values = get_column_indices(matrix), matrix.data

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        (offsets, indices), dtype = self._columns, self._values.dtype
        dense, out = np.ascontiguousarray(dense, dtype), np.zeros((len(offsets) - 1, dense.shape[1]), dtype)

        def add_rows(rows: slice) -> None:
            _KERNELS[dtype.name](RaggedArray(offsets[rows.start :], indices), self._values, dense, out[rows])

        parallel.map_slices("", add_rows, len(out), _MAX_ROWS_PER_CALL)
        return out
