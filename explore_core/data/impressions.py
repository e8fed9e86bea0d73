"""The reader of impression logs, in which one row is one item of one displayed list."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from explore_core.data import records
from explore_core.data.categories import Items, build_matrix, split_categories
from explore_core.data.diagnostics import Note
from explore_core.data.pairs import argsort_keys
from explore_core.data.selection import ask_column
from explore_core.data.sessions import split_sessions
from explore_core.data.tables import Table
from explore_core.data.validation import check_ids
from explore_core.errors import InputError

_MAX_POSITION = 1_000_000


@dataclass(frozen=True, eq=False)
class ImpressionLog:
    """The lists that users were shown, and their clicks."""

    name: str
    rows: pd.DataFrame
    """One row per listed item, sorted by user, session, list and position. `user` indexes `user_ids`; `session` and
    `list` are codes that increase from 0 over the whole log; `position` counts from 1; `clicked` is boolean; `item`
    indexes the rows of `categories`; `arm` is a Categorical, present only if the log has that column."""
    categories: sparse.csr_array
    """Items × categories. Without item ids, it has a row for each distinct cell of categories."""
    has_item_ids: bool
    item_ids: pd.Index
    """The label of each row of `categories`: the item's id, or else the cell."""
    user_ids: pd.Index
    notes: tuple[Note, ...]


def read_impressions(table: Table, items: Items) -> ImpressionLog:
    """Validate and sort the log in a resolved `table`. `items` supplies the categories if the log has none."""
    frame = records.parse_records(table)
    for role, alternative in (("item", "categories"), ("session", "time")):
        if role not in frame and alternative not in frame:
            ask_column(table, role, f"{table.name} has neither {role} nor {alternative} values.")
    position = frame["position"]
    if len(invalid := frame.index[~position.between(0, _MAX_POSITION) | (position != np.floor(position))]):
        raise InputError(
            f"{table.describe_column(table.roles['position'])} must hold whole numbers from 0 or 1, but does not in "
            f"{len(invalid):,} rows, such as '{table.format_rows(invalid)[0]}'."
        )
    rows = pd.DataFrame({"user": frame["user"].cat.codes.astype(np.int32)})
    rows["session"], rows["list"] = _number_lists(frame, table)
    rows["position"] = position.astype(np.int32) + int(position.min() == 0)
    rows["clicked"] = records.parse_clicks(frame, table)
    item = frame["item" if "item" in frame else "categories"].astype("category")
    rows["item"], item_ids, members = item.cat.codes.astype(np.int32), item.cat.categories, items.members
    if "arm" in frame:
        rows["arm"] = frame["arm"]
    if "categories" in frame:
        cells = pd.DataFrame({"item": item, "categories": frame["categories"]}).drop_duplicates().astype("str")
        members = split_categories(cells, table)
    elif len(members):
        check_ids("item", item_ids.rename(table.name), items.titles.index.rename("the items table"))
    matrix, _ = build_matrix(members, item_ids)
    if matrix.shape[1] and len(missing := item_ids[np.diff(matrix.indptr) == 0]):
        text, is_caveat = f"{table.name}: items without a category cover nothing", 10 * len(missing) > len(item_ids)
        table.notes.append(Note("assumed", text, len(missing), tuple(missing[:3]), is_caveat))
    rows, user_ids = _merge_duplicates(rows, table), frame["user"].cat.categories
    return ImpressionLog(table.name, rows, matrix, "item" in frame, item_ids, user_ids, tuple(table.notes))


def _number_lists(frame: pd.DataFrame, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's session and list code. Both increase with the user, and then chronologically."""
    keys = {role: frame[role].cat.codes.to_numpy() for role in ("user", "session", "list") if role in frame}
    keys["time"] = frame["time"].to_numpy() if "time" in frame else np.zeros(len(frame))
    if "session" not in frame and (count := np.isnan(keys["time"]).sum()):
        raise InputError(f"{table.name} has no session column, and {count:,} rows have no time.")
    # The rows of a list are usually adjacent, so only the first row of each run of equal keys is processed.
    is_run_start = np.append(True, np.any([key[1:] != key[:-1] for key in keys.values()], axis=0))
    runs, user, time = frame[is_run_start], keys["user"][is_run_start].astype(np.int64), keys["time"][is_run_start]
    session, rule = (_rank_ids(runs["session"]), "") if "session" in frame else split_sessions(user, time)
    if session is None:
        raise InputError(f"{table.name} needs a session column. {rule}")
    if rule:
        table.notes.append(Note("assumed", f"{table.name}: {rule.removesuffix('.')}"))
    # An id may be unique only within its user or session, so each is combined with the code of its parent.
    session = np.unique_inverse(user * (session.max() + 1) + session).inverse_indices
    list_rank = _rank_ids(runs["list"])
    run_list = np.unique_inverse(session * (list_rank.max() + 1) + list_rank).inverse_indices
    lists = pd.DataFrame({"user": user, "session": session, "time": time}).groupby(run_list).min()
    order = np.lexsort(
        [lists["time"], lists["session"], lists.groupby("session")["time"].transform("min"), lists["user"]]
    )
    list_code = np.argsort(order).astype(np.int32)[run_list]
    session_code = pd.factorize(lists["session"].to_numpy()[order])[0].astype(np.int32)[list_code]
    run_lengths = np.diff(np.flatnonzero(is_run_start), append=len(frame))
    return np.repeat(session_code, run_lengths), np.repeat(list_code, run_lengths)


def _rank_ids(ids: pd.Series) -> np.ndarray:
    """Return codes that order numeric `ids` by value, and others by their first row."""
    labels = ids.cat.categories
    if labels.str.isdecimal().all():  # The labels are sorted as text, so sorting by length gives numeric order.
        return np.argsort(np.argsort(labels.str.len(), kind="stable"))[ids.cat.codes]
    return pd.factorize(ids.cat.codes)[0]


def _merge_duplicates(rows: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Sort `rows`, and merge those of one list and position. The result is clicked if any of them is."""
    keys = rows["list"].to_numpy(np.int64) * (int(rows["position"].max()) + 1) + rows["position"].to_numpy()
    if (keys[1:] > keys[:-1]).all():
        return rows.reset_index(drop=True)
    order = argsort_keys(keys)
    rows, keys = rows.take(order), keys[order]
    is_duplicate = np.append(False, keys[1:] == keys[:-1])
    if is_duplicate.any():
        if len(conflicts := rows.index[is_duplicate & (rows["item"].diff() != 0)]):
            raise InputError(
                f"{table.name} has two items at one position of one list, as in '{table.format_rows(conflicts)[0]}'. "
                f"The column '{table.names[table.roles['list']]}' must give each displayed list its own id."
            )
        table.note_rows("merged", "repeated rows of a list and position", rows.index[is_duplicate])
        clicked = np.logical_or.reduceat(rows["clicked"].to_numpy(), np.flatnonzero(~is_duplicate))
        rows = rows[~is_duplicate].assign(clicked=clicked)
    return rows.reset_index(drop=True)
