"""Many users' requests as arrays, answered on all cores."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from explore_core import parallel
from explore_core.engine.candidates import PADDING
from explore_core.engine.ragged import compute_offsets
from explore_core.engine.requests import COUNTERS, NO_ENTRY, PINNED
from explore_core.errors import InputError
from explore_core.serving.backend import Backend

_CHUNK_ENTRIES = 2**16
"""One kernel call gets about so many ids, which then stay in the processor's cache."""


class IdRows(NamedTuple):
    """A row of ids for each user, end to end, or with `is_shared` one row for all."""

    ids: np.ndarray
    lengths: np.ndarray
    offsets: np.ndarray
    is_shared: bool = False

    def get_ids(self, users: slice) -> np.ndarray:
        """Return the ids of `users`, end to end."""
        if self.is_shared:
            return np.tile(self.ids, users.stop - users.start)
        return self.ids[self.offsets[users.start] : self.offsets[users.stop]]


def _create_rows(ids: Any, lengths: Any, is_shared: bool = False) -> IdRows:
    return IdRows(_convert_ids(ids).ravel(), np.asarray(lengths, np.int64), compute_offsets(lengths), is_shared)


def _convert_ids(ids: Any) -> np.ndarray:
    """Return `ids` as an array of integers if all fit int64, and else as objects, so that none changes its value."""
    array = np.asarray(ids)
    if array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64):
        return array
    return np.asarray(ids, object) if array.size else array.astype(np.int8)


def _is_row(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def list_ids(ids: Any, name: str) -> Iterable[Any]:
    """Return the ids in the argument `name` of one request: an iterable, None, or a sparse row's columns."""
    if ids is None:
        return ()
    if sparse.issparse(ids) and np.prod(ids.shape[:-1]) == 1:
        return sparse.csr_array(ids.reshape(1, -1)).indices.tolist()
    if not _is_row(ids):
        raise InputError(f"{name} must be a list of ids, such as [{ids!r}], rather than one id.")
    if len(shape := getattr(ids, "shape", ())) > 1:
        raise InputError(f"{name} must be a list of ids, such as one column, rather than a table of shape {shape}.")
    return ids


def parse_rows(rows: Any, user_count: int, name: str, allows_shared: bool = False) -> IdRows:
    """Return the argument `name` of a batch: None, a list for each user, a padded array or a sparse matrix.

    With `allows_shared` it may also be one list for all. Anything else raises InputError.
    """
    if sparse.issparse(rows) and rows.ndim == 2:
        matrix = sparse.csr_array(rows)
        parsed = _create_rows(matrix.indices, np.diff(matrix.indptr))
    elif getattr(rows, "ndim", None) == 2:
        parsed = _create_rows(rows, np.full(len(rows), rows.shape[1]))
    else:
        values = list(list_ids(rows, name))
        if values and all(map(_is_row, values)):
            lists = [list(list_ids(row, name)) for row in values]
            parsed = _create_rows(list(chain.from_iterable(lists)), [len(row) for row in lists])
        elif not values or (allows_shared and not any(map(_is_row, values))):
            parsed = _create_rows(values, np.full(user_count, len(values)), is_shared=True)
        else:
            alternative = ", or one list for all" if allows_shared else ""
            raise InputError(f"{name} must hold a list of ids for each user{alternative}; got {values[0]!r:.60} first.")
    if len(parsed.lengths) != user_count:
        raise InputError(f"{name} has {len(parsed.lengths):,} rows, for {user_count:,} users.")
    return parsed


def parse_candidates(ids: Any, scores: Any) -> tuple[IdRows, np.ndarray]:
    """Return a batch's `ids` and `scores`, or raise InputError unless they are matrices of one shape."""
    try:
        id_matrix, score_matrix = _convert_ids(ids), np.asarray(scores)
        if score_matrix.dtype == object and all(score is None or np.isreal(score) for score in score_matrix.flat):
            score_matrix = score_matrix.astype(float)  # None, as padding, becomes NaN.
        is_valid = id_matrix.ndim == 2 and id_matrix.shape == score_matrix.shape and score_matrix.dtype.kind in "fiu"
    except TypeError, ValueError, OverflowError:
        is_valid = False
    if not is_valid:
        raise InputError(
            "ids and scores must be arrays of the same shape, with a row for each user; scores are numbers."
        )
    return _create_rows(id_matrix, np.full(len(id_matrix), id_matrix.shape[1])), score_matrix


def rank_rows(
    backend: Backend, candidates: IdRows, scores: np.ndarray, parts: list[IdRows], k: int, has_profiles: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the users' lists of `k` ids, and the totals that COUNTERS names. `parts` are in the order of PARTS."""
    all_rows = [candidates, *parts]
    id_type = np.result_type(np.int64, *(rows.ids for rows in all_rows))
    lists = np.empty((len(scores), k), np.result_type(np.int8, candidates.ids, parts[PINNED].ids))

    def rank_chunk(users: slice) -> np.ndarray:
        ids = np.concatenate([rows.get_ids(users) for rows in all_rows], dtype=id_type)
        entries, index_count = backend.index.encode_ids(ids)
        offsets = scores[users].size + compute_offsets(np.concatenate([rows.lengths[users] for rows in parts]))
        chunk_scores = np.array(scores[users], float, order="C")
        listed, counters = backend.rank_requests(entries, index_count, chunk_scores, offsets, has_profiles, k)
        lists[users] = None if lists.dtype == object else PADDING
        lists[users][listed != NO_ENTRY] = ids[listed[listed != NO_ENTRY]]
        return counters

    entry_count = sum(int(rows.lengths.sum()) for rows in all_rows)
    totals = parallel.map_slices("Reranking", rank_chunk, len(lists), _CHUNK_ENTRIES * len(lists) / max(entry_count, 1))
    return lists, sum(totals, np.zeros(len(COUNTERS), np.int64))
