"""Parses the columns of a resolved Table into a DataFrame, with a note of what was read and dropped."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from explore_core import parallel
from explore_core.data import cells, columns
from explore_core.data.cells import MIN_EVIDENCE_ROWS
from explore_core.data.diagnostics import Note
from explore_core.data.overrides import Overrides
from explore_core.data.selection import check_stated_columns, resolve_table
from explore_core.data.tables import Table
from explore_core.errors import InputError

MAX_MAGNITUDE = 1e30
MOVIELENS_NAMES = re.compile(r"u\.(data|item)|u[1-5ab]\.(base|test)|(ratings|movies)\.dat")
"""These files have no header, but a published order of columns."""
_ID_ROLES = ("user", "item", "session", "list", "arm")
_VALUE_ROLES = ("user", "item", "rating", "score", "length", "sessions")
_NULL_IDS = ("None", "NULL", "null", "NaN", "nan", "N/A", "n/a", "<NA>", "\\N", "undefined", "(not set)")
"""How exports spell a missing id. The case matters, since Nan is a name."""
_SAMPLE_SIZE = 10_000


def _parse_ids(table: Table, role: str) -> pd.Categorical:
    index = table.roles[role]
    padding = ("-1",) if (table.kind, role) == ("scores", "item") else ()  # FAISS pads its results with −1.
    missing_ids = () if role == "arm" else (*_NULL_IDS, *padding)
    return cells.parse_ids(table.cells[index], table.describe_column(index), missing_ids)


def parse_records(table: Table, flags: Sequence[int] = ()) -> pd.DataFrame:
    """Return a column for each role that has values, indexed by table row, without the rows that lack a needed value.

    `flags` are the indices of further columns that the notes must not list as unused.
    """
    frame, id_roles = pd.DataFrame(index=pd.RangeIndex(len(table.cells))), [r for r in table.roles if r in _ID_ROLES]
    ids = dict(zip(id_roles, parallel.map_parts("", partial(_parse_ids, table), id_roles, counted=False), strict=True))
    for role, index in table.roles.items():
        column, label = table.cells[index], table.describe_column(index)
        if role in _ID_ROLES:
            if len(ids[role].categories) or role not in ("session", "arm"):
                frame[role] = ids[role]
        elif role in ("title", "categories"):
            frame[role] = cells.to_text(column).to_pandas()
        elif role == "score":
            frame[role] = table.parse_numbers(index)
        else:
            values = cells.parse_times(column, label) if role == "time" else table.parse_numbers(index)
            for value in values[np.abs(values) > MAX_MAGNITUDE][:1]:
                raise InputError(f"{label} holds {value:g}, which is not a usable number.")
            if role in ("clicked", "position") or not np.isnan(values).all():
                frame[role] = values
    is_incomplete = frame.filter(_ID_ROLES if table.kind == "impressions" else _VALUE_ROLES).isna().any(axis=1)
    incomplete = np.flatnonzero(is_incomplete)
    is_blank = np.ones(len(incomplete), bool)
    for index in table.roles.values() if len(incomplete) else ():
        is_blank &= pc.equal(cells.to_text(table.cells[index].take(incomplete)), "").to_numpy()
    frame = drop_rows(frame, is_incomplete, table)
    _note_columns(table, frame, len(table.cells) - int(is_blank.sum()), flags)
    dropped = incomplete[~is_blank]
    if "sessions" in frame and len(dropped):  # One row of a table of session counts may stand for most sessions.
        raise InputError(f"{table.name}: the row '{table.format_rows(dropped)[0]}' lacks its length or its count.")
    table.note_rows("dropped", "rows without an id or a value", dropped)
    if len(dropped) >= MIN_EVIDENCE_ROWS and 10 * len(dropped) > len(table.cells):
        text = f"{len(dropped):,} rows of {table.name} lack an id or a value, and were dropped"
        table.add_caveat(f"{text}, such as '{table.format_rows(dropped)[0]}'")
    return frame


def _note_columns(table: Table, frame: pd.DataFrame, row_count: int, flags: Sequence[int]) -> None:
    roles = {role: index for role, index in table.roles.items() if role in frame}
    used = {*roles.values(), *flags}
    joined_names = {part for index in roles.values() for part in table.names[index].split(" + ")}
    unused = [name for index, name in enumerate(table.names) if index not in used and name not in joined_names]
    text = f"{table.name} ({table.encoding}): " if table.encoding else f"{table.name}: "
    text += ", ".join(f"{role} from '{table.names[index]}'" for role, index in roles.items())
    if unused:
        text += f"; not used: {', '.join(unused[:8])}"
    table.notes.insert(0, Note("read", text, row_count, table.format_rows(frame.index)))
    if table.header == 0 and not all(map(table.is_stated, roles)):
        order = ", ".join(sorted(roles, key=roles.__getitem__))
        text = f"{table.name} has no header, so the order of its columns was guessed: {order}"
        table.notes.append(Note("assumed", text, caveat=not MOVIELENS_NAMES.fullmatch(table.name)))


def drop_rows(frame: pd.DataFrame, mask: np.ndarray, table: Table, reason: str = "") -> pd.DataFrame:
    """Return `frame` without the rows in `mask`, and note the `reason` if given. Raises InputError if none remain."""
    if mask.all():
        causes = [f" {note.text}." for note in table.notes if note.caveat]
        raise InputError(f"{table.name} has no complete row.{''.join(causes)}")
    if not mask.any():
        return frame
    if reason:
        table.note_rows("dropped", reason, frame.index[mask])
    frame = frame[~mask]
    return frame.assign(**{role: frame[role].cat.remove_unused_categories() for role in _ID_ROLES if role in frame})


def parse_clicks(frame: pd.DataFrame, table: Table) -> np.ndarray:
    """Return whether each row was clicked. An empty cell, as a left join leaves it, is no click."""
    clicks, label = frame["clicked"].fillna(0).to_numpy(), table.describe_column(table.roles["clicked"])
    for value in clicks[(clicks < 0) | (clicks != np.floor(clicks))][:1]:
        raise InputError(f"{label} must hold 0 or 1, false or true, or a count of clicks; got {value:g}.")
    if not clicks.any():
        raise InputError(f"{label} records no click at all.")
    return clicks > 0


def sample_numeric_columns(table: Table) -> dict[int, np.ndarray]:
    """Return the first finite values of each numeric column, by index, except for ids and row numbers."""
    samples = {}
    for index, name in enumerate(table.names):
        if not columns.normalize_name(name).endswith(("id", "index")):
            try:
                for row_count in (MIN_EVIDENCE_ROWS, _SAMPLE_SIZE):  # A column of long texts fails in the first pass.
                    values = cells.parse_numbers(table.cells[index][:row_count], name, decimal_comma=True)
            except InputError:
                continue
            values = values[np.isfinite(values)]
            if len(values) and not (np.diff(values) == 1).all():
                samples[index] = values
    return samples


def read_session_lengths(table: Table, column: str | None = None) -> pd.Series:
    """Return the number of sessions of each length, from a row per session or per length. `column` has the lengths."""
    if len(table.names) == 1 and not columns.normalize_name(table.names[0]).endswith("id"):
        column = column or table.names[0]
    overrides = Overrides(columns={"length": column} if column else {})
    check_stated_columns(overrides, {table.kind: table})
    table = resolve_table(table, overrides)
    frame = parse_records(table)
    for role in table.roles.keys() - set(frame):
        raise InputError(f"{table.describe_column(table.roles[role])} is empty.")
    for row in table.format_rows(frame.index[((frame < 0) | (frame % 1 != 0) | (frame > 1e9)).any(axis=1)]):
        raise InputError(f"{table.name}: lengths are whole numbers of items, unlike the row '{row}'.")
    if "sessions" not in frame and len(table.names) > 1 and frame["length"].is_unique:
        index = table.roles["length"]
        is_id = len(frame) >= MIN_EVIDENCE_ROWS or columns.normalize_name(table.names[index]).endswith("id")
        if is_id or (frame["length"].is_monotonic_increasing and sample_numeric_columns(table).keys() - {index}):
            raise InputError(
                f"{table.describe_column(index)} holds no value twice, unlike the lengths of sessions. Choose the "
                f"column of lengths; if another counts the sessions of each length, name it 'sessions'."
            )
    counts = frame.assign(sessions=frame.get("sessions", 1)).astype(int).groupby("length")["sessions"].sum()
    return counts[counts > 0]
