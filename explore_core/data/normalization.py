"""Normalisation of ids, category names and embeddings, shared by the reader and `Reranker`. It imports no pandas."""

import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from explore_core.errors import InputError

SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!")
NULL_WORDS = frozenset({"", "n/a", "nan", "null", "none", "\\n", *map(str.lower, SPREADSHEET_ERRORS)})
"""Lower-case spellings of a missing value that are never meant as a category."""
_NO_CATEGORY = NULL_WORDS | {"unknown", "(no genres listed)"}
_BLOCK_CELLS = 2**20


class Vectors(NamedTuple):
    ids: list[str]
    rows: np.ndarray
    """Items × dimensions, C-contiguous float32. A row has length 1, or is zero if the item has no embedding."""


def normalize_category(name: str) -> str:
    """Return the key under which spellings of `name` merge (case, width, spacing), or "" if it means no category."""
    key = unicodedata.normalize("NFKC", " ".join(name.split())).lower()
    return "" if key in _NO_CATEGORY else key


def format_id(value: object) -> str:
    """Return an id as the text that a file would hold: 7.0, b"7" and " 7" all give "7"."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def build_vectors(source: Any, name: str = "The embeddings") -> Vectors:
    """Return unit vectors from `source`: a mapping or Series from id to vector, or a pair (ids, matrix).

    Raises InputError, which starts with `name`, for repeated ids, unequal lengths and values that are not finite.
    """
    if isinstance(source, Mapping) or (getattr(source, "ndim", None) == 1 and not isinstance(source, np.ndarray)):
        source = [item for item, _ in source.items()], [vector for _, vector in source.items()]
    if not isinstance(source, tuple) or len(source) != 2:
        expected = "a mapping from id to vector, a pair (ids, array) or a DataFrame"
        raise InputError(f"{name} must be {expected}; got {type(source).__name__}.")
    try:
        ids, matrix = [format_id(item) for item in source[0]], np.asarray(source[1])
    except TypeError, ValueError:
        matrix = np.empty(0)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not matrix.size:
        raise InputError(f"{name} must give each id a vector of numbers, all of the same length.")
    if len(ids) != len(matrix):
        raise InputError(f"{name}: there are {len(ids):,} ids for {len(matrix):,} vectors.")
    if matrix.shape[1] < 2:
        raise InputError(f"{name}: a vector needs at least two numbers to have a direction.")
    seen: set[str] = set()
    for item in ids:
        if item in seen:
            raise InputError(f"{name}: the item '{item[:60]}' has two vectors.")
        seen.add(item)
    # The rows start at a multiple of 64 bytes, since a vector load that spans two cache lines is slower.
    buffer, step = np.empty(matrix.size + 16, np.float32), max(1, _BLOCK_CELLS // matrix.shape[1])
    rows = buffer[-buffer.ctypes.data % 64 // 4 :][: matrix.size].reshape(matrix.shape)
    for start in range(0, len(rows), step):
        with np.errstate(over="ignore", invalid="ignore"):  # Rounding to float32 makes every format give equal rows.
            block = matrix[start : start + step].astype(np.float32).astype(np.float64, order="C")
        block[np.isnan(block).all(axis=1)] = 0
        norms = np.sqrt(np.square(block).sum(axis=1, keepdims=True))
        for row in np.flatnonzero(~np.isfinite(norms))[:1]:
            raise InputError(f"{name}: the vector of '{ids[start + row][:60]}' has a missing or infinite number.")
        rows[start : start + step] = block / np.where(norms > 0, norms, 1) + 0.0  # Adding 0 removes negative zeros.
    return Vectors(ids, rows)
