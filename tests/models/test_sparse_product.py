import numpy as np
import pytest
from scipy import sparse

from explore_core.models import sparse_product
from explore_core.models.sparse_product import SparseMatrix


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 37])
def test_product_matches_scipy_for_rows_of_every_length(dtype, width, monkeypatch):
    monkeypatch.setattr(sparse_product, "_MAX_ROWS_PER_CALL", 3)
    rng = np.random.default_rng(0)
    is_stored = rng.permuted(np.arange(10) < np.array([0, *range(11), 0])[:, None], axis=1)
    matrix = sparse.csr_array((rng.normal(size=is_stored.shape) * is_stored).astype(dtype))
    for left in (matrix, matrix.T, matrix * 0):
        dense = rng.normal(size=(width, left.shape[1])).T
        actual = SparseMatrix(left) @ dense
        assert actual.dtype == dtype and actual == pytest.approx(left @ dense, abs=30 * float(np.finfo(dtype).eps))
