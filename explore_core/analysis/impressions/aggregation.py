"""Aggregation of an impression log's rows by session, list and click, in time linear in the row count."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from explore_core.data.impressions import ImpressionLog


@dataclass(frozen=True, eq=False)
class LogTables:
    """The sufficient statistics of a log. Every table has the log's `user` code as a column.

    Attributes:
        sessions: One row per session: `steps`, `list_count`, `later_item_count` (the items in its lists after the
            first), `repeated_item_count` (those that an earlier list showed; 0 without item ids) and, if the log has
            categories, `category_count`.
        clicks: One row per click: its `position`, and the `layout` of its list as a row index into `layouts`.
        layouts: Indicator matrix of shape (distinct sets of listed positions, `len(positions)`).
        positions: The distinct positions of the log, in increasing order.
    """

    sessions: pd.DataFrame
    clicks: pd.DataFrame
    layouts: sparse.csr_array
    positions: np.ndarray

    def select_users(self, is_selected: np.ndarray) -> LogTables:
        """Return the tables of the users for whom `is_selected`, of shape (user count,), is true."""
        return replace(
            self,
            sessions=self.sessions[is_selected[self.sessions["user"]]],
            clicks=self.clicks[is_selected[self.clicks["user"]]],
        )


def _find_run_bounds(codes: np.ndarray) -> np.ndarray:
    """Return the index at which each run of equal `codes` starts, followed by `len(codes)`."""
    return np.concatenate([[0], np.flatnonzero(codes[1:] != codes[:-1]) + 1, [len(codes)]])


def _build_incidence(columns: np.ndarray, row_bounds: np.ndarray, column_count: int) -> sparse.csr_array:
    """Return a matrix whose row i has a 1 at each of `columns[row_bounds[i]:row_bounds[i + 1]]`."""
    shape = (len(row_bounds) - 1, column_count)
    return sparse.csr_array((np.ones(len(columns), np.int32), columns, row_bounds), shape)


def _count_repeated_items(listed_items: sparse.csr_array, list_session: np.ndarray) -> np.ndarray:
    """Count, for each session, the listed items that an earlier list of the same session showed.

    The conversion to CSC is a counting sort by item that keeps the lists in order, so an item's appearances within
    one session become adjacent.
    """
    by_item = listed_items.tocsc()
    by_item.sum_duplicates()  # An item that stands twice in one list is not a repeat of itself.
    session = list_session[by_item.indices]
    is_repeat = np.concatenate([[False], session[1:] == session[:-1]])
    is_repeat[by_item.indptr[by_item.indptr < len(session)]] = False
    return np.bincount(session[is_repeat], by_item.data[is_repeat], list_session[-1] + 1).astype(int)


def _find_layouts(listed_positions: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """Group the lists by their set of positions, which is identified by a 64-bit Zobrist hash.

    Returns:
        Each list's layout index, and the distinct rows of `listed_positions`.
    """
    keys = np.random.default_rng(0).integers(2**64, size=listed_positions.shape[1], dtype=np.uint64)
    layout, hashes = pd.factorize(np.add.reduceat(keys[listed_positions.indices], listed_positions.indptr[:-1]))
    representative = np.empty(len(hashes), np.int64)
    representative[layout] = np.arange(len(layout))
    return layout, listed_positions[representative]


def aggregate_log(log: ImpressionLog) -> LogTables:
    """Reduce the rows of `log`, which must not be empty, to the tables that all estimates are computed from."""
    user, session, item, position = (log.rows[name].to_numpy() for name in ("user", "session", "item", "position"))
    item_count = log.categories.shape[0]
    list_bounds = _find_run_bounds(log.rows["list"].to_numpy())
    first_list = _find_run_bounds(session[list_bounds[:-1]])
    session_bounds, list_count = list_bounds[first_list], np.diff(first_list)

    click_rows = np.flatnonzero(log.rows["clicked"].to_numpy())
    first_click = np.searchsorted(click_rows, session_bounds)
    repeated_item_count = np.zeros(len(list_count), int)
    if log.has_item_ids:
        list_session = np.repeat(np.arange(len(list_count), dtype=np.int32), list_count)
        repeated_item_count = _count_repeated_items(_build_incidence(item, list_bounds, item_count), list_session)
    sessions = {
        "user": user[session_bounds[:-1]],
        "steps": np.diff(first_click),
        "list_count": list_count,
        "later_item_count": session_bounds[1:] - list_bounds[first_list[:-1] + 1],
        "repeated_item_count": repeated_item_count,
    }
    if log.categories.nnz:
        clicked_categories = _build_incidence(item[click_rows], first_click, item_count) @ log.categories
        sessions["category_count"] = np.diff(clicked_categories.indptr)

    position_index, positions = pd.factorize(position, sort=True)
    list_layout, layouts = _find_layouts(_build_incidence(position_index, list_bounds, len(positions)))
    clicks = {
        "user": user[click_rows],
        "position": position[click_rows],
        "layout": np.repeat(list_layout, np.diff(np.searchsorted(click_rows, list_bounds))),
    }
    return LogTables(pd.DataFrame(sessions), pd.DataFrame(clicks), layouts, positions)
