"""Reads any source into a Table: cells under column names, and the columns that could have each role."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from explore_core import progress
from explore_core.data import columns, files, grids, headers, workbooks
from explore_core.data.cells import FRACTION, NUMBER, parse_numbers, sample_text, to_text
from explore_core.data.diagnostics import Note
from explore_core.data.files import File, ParquetParts
from explore_core.data.grids import Grid
from explore_core.data.overrides import Overrides
from explore_core.errors import InputError

NAME_PATTERNS = {
    "interactions": r"interactions?|ratings?|events|train(ing)?|clicks|plays|(?!.*\.(test|valid)\.).*\.inter",
    "items": r"items?|movies|products|catalog(ue)?|.*\.item",
    "scores": r"scores?|predictions?",
    "heldout": r"held[-_ ]?out|holdout|test|.*\.test\.inter",
    "embeddings": r"(item[-_ ]?)?(embeddings?|vectors)",
    "impressions": r"impressions?",
}
"""The names of each kind of table among the files of a directory or the sheets of a workbook."""
INDEX_NAMES = ("__index_level_0__", "column 1", "Unnamed: 0")
"""The names of pandas' unnamed index in Parquet and CSV."""
_MAX_SHOWN_COLUMNS = 20


@dataclass(frozen=True)
class Table:
    """One input table. Each step that reads a resolved table follows its `overrides` and appends to its `notes`."""

    name: str
    kind: str
    cells: pa.Table
    candidates: dict[str, list[int]]
    """The indices of the columns that could have each role, best first."""
    notes: list[Note] = field(default_factory=list)
    header: int | None = None
    """The line of names, from 1, or 0 if there is none. None if the format itself names the columns."""
    encoding: str | None = None
    decimal_comma: bool = False
    roles: dict[str, int] = field(default_factory=dict)
    """The index of each role's column, set by `selection.resolve_table`, as is `overrides`."""
    overrides: Overrides = field(default_factory=Overrides)

    @cached_property
    def names(self) -> list[str]:
        """Cached, because Arrow rebuilds the list on each access."""
        return self.cells.column_names

    def is_stated(self, role: str) -> bool:
        """Return whether the caller chose the column of `role`, or chose to have none."""
        return self.overrides.get_column(self.kind, role) is not None

    def add_caveat(self, text: str) -> None:
        """Note a guess that could change a conclusion."""
        self.notes.append(Note("assumed", text, caveat=True))

    def note_rows(self, kind: Literal["dropped", "merged", "assumed"], reason: str, indices: Any) -> None:
        """Note the count of the rows at `indices`, with examples, unless there are none."""
        if len(indices):
            self.notes.append(Note(kind, f"{self.name}: {reason}", len(indices), self.format_rows(indices)))

    def describe_column(self, index: int) -> str:
        """Return the subject of a message about the column at `index`."""
        return f"The column '{self.names[index]}' of {self.name}"

    def parse_numbers(self, index: int) -> np.ndarray:
        """Return the column at `index` as floats, with NaN for a missing value. Raises InputError for other text."""
        return parse_numbers(self.cells[index], self.describe_column(index), self.decimal_comma)

    def format_sample(self, index: int) -> str:
        """Return the first three distinct values of the column at `index`, as text for a choice."""
        return ", ".join(list(dict.fromkeys(sample_text(self.cells[index])))[:3]).replace("\n", " + ")[:60]

    def format_rows(self, indices: Any) -> tuple[str, ...]:
        """Return the first three of the rows at `indices`, as text for a message."""
        shown = self.cells.select(range(min(self.cells.num_columns, _MAX_SHOWN_COLUMNS)))
        rows = [row for index in indices[:3] for row in headers.sample_rows(shown.slice(int(index), 1))]
        return tuple(", ".join(row)[:120] for row in rows)

    def describe_layout(self) -> str:
        """Return two sentences for a refusal: the first row as it was read, and the layout to export."""
        roles = columns.ROLES[self.kind][: columns.REQUIRED_COUNT.get(self.kind, 2)]
        layout = "'length'" if self.kind == "lengths" else f"{', '.join(roles)}, with one item in each row"
        return f"The first row reads '{''.join(self.format_rows([0]))}'. The layout to export is: {layout}."


def read_table(source: Any, kind: str, overrides: Overrides) -> Table:
    """Read a File, ParquetParts, Grid or DataFrame as a table of `kind`. Its roles are not resolved yet."""
    if isinstance(source, Table):
        return source
    if isinstance(source, Grid):
        notes = list(source.notes)
        cells, header = headers.extract_body(source, kind, overrides, notes)
        return _build_table(source.name, kind, cells, header, notes=notes, decimal_comma=source.separator == ";")
    if isinstance(source, ParquetParts):
        return _build_table(source.name, kind, grids.read_parts(source))
    if not isinstance(source, File):
        if _may_be_keyed_by_index(source, kind):
            source = source.rename_axis(INDEX_NAMES[0])
        return _build_table(f"the {kind} table", kind, grids.convert_frame(f"The {kind} table", source))
    progress.report(f"Reading {source.name}")
    name, content = source.name, source.read_bytes()
    if (members := files.list_archive(name, content)) is not None:
        if workbooks.is_workbook(members):
            return read_table(select_sheet(kind, name, workbooks.read_sheets(name, content, members)), kind, overrides)
        members = [member for member in members if not is_documentation(member)]
        if parts := files.group_parts(name, members):
            return read_table(parts, kind, overrides)
        if len(members) != 1 or (source.in_archive and members[0].read_bytes().startswith(b"PK")):
            raise InputError(f"{name} should hold one table, but holds: {', '.join(m.name for m in members[:6])}.")
        return read_table(members[0], kind, overrides)
    if content.startswith(workbooks.XLS_SIGNATURE):
        raise InputError(f"{name} {workbooks.OTHER_FORMAT}")
    if content.startswith(b"PAR1"):
        return _build_table(name, kind, grids.read_parquet(name, content))
    content, encoding = files.convert_to_utf8(name, content, overrides.encoding.get(kind, overrides.encoding.get("")))
    if re.match(rb'\s*\{\s*"', content):
        return _build_table(name, kind, grids.read_json_lines(name, content), encoding=encoding)
    return replace(read_table(grids.read_delimited(name, content), kind, overrides), encoding=encoding)


def is_documentation(file: File) -> bool:
    """Return whether `file` is named as a readme or licence."""
    return file.name.lower().startswith(("readme", "licen", "notice"))


def classify_sheets(sheets: Mapping[str, Grid]) -> dict[str, list[str]]:
    """Return the names of the sheets that could hold each kind of table, by their names or else their headers."""
    named = {
        kind: [sheet for sheet in sheets if re.fullmatch(pattern, sheet.strip().lower())]
        for kind, pattern in NAME_PATTERNS.items()
    }
    by_header: dict[str, list[str]] = {}
    for sheet in [sheet for sheet in sheets if not any(sheet in names for names in named.values())]:
        rows = headers.sample_rows(sheets[sheet].cells)
        for kind in ("interactions", "items"):
            if any(set(columns.ROLES[kind][:2]) <= columns.find_candidates(kind, row).keys() for row in rows):
                by_header.setdefault(kind, []).append(sheet)
                break
    return by_header | {kind: names for kind, names in named.items() if names}


def select_sheet(kind: str, name: str, sheets: Mapping[str, Grid]) -> Grid:
    """Return the one sheet of the workbook `name` that best fits `kind`. Raises InputError for a tie."""
    if not sheets:
        raise InputError(f"{name} is empty.")
    role_counts = {
        sheet: max(len(columns.find_candidates(kind, row)) for row in headers.sample_rows(grid.cells))
        for sheet, grid in sheets.items()
    }
    best = classify_sheets(sheets).get(kind) or [s for s in sheets if role_counts[s] == max(role_counts.values())]
    if len(best) > 1:
        raise InputError(f"{name} has several sheets that could hold {kind}: {', '.join(best)}. Name one '{kind}'.")
    return sheets[best[0]]


def _may_be_keyed_by_index(frame: Any, kind: str) -> bool:
    if not isinstance(frame, pd.DataFrame) or frame.index.names != [None] or isinstance(frame.index, pd.RangeIndex):
        return False
    possible = kind == "embeddings" or (kind == "items" and not pd.api.types.is_integer_dtype(frame.index))
    return possible and "item" not in columns.find_candidates(kind, list(map(str, frame.columns)))


def _build_table(name: str, kind: str, cells: pa.Table, header: int | None = None, **fields: Any) -> Table:
    """Return a Table with further `fields`. Its candidates come from the column names, or else from their order."""
    is_numbered = kind != "embeddings" and cells.column_names == list(map(str, range(cells.num_columns)))
    if header == 0 or (header is None and is_numbered):
        names, candidates = headers.guess_by_position(kind, cells)
        return Table(name, kind, cells.rename_columns(names), candidates, header=0, **fields)
    cells = grids.flatten_records(cells)
    cells = cells if kind == "items" else grids.flatten_record_lists(cells)
    names = cells.column_names
    candidates = columns.find_candidates(kind, names)
    if kind in columns.KEYED_BY_ITEM and "item" not in candidates:
        for index in [names.index(index_name) for index_name in INDEX_NAMES if index_name in names][:1]:
            others = set(range(len(names))).difference([index], *candidates.values())
            # An index of integers holds the ids only if no other column might.
            if not all(map(str.isdecimal, sample_text(cells[index]))) or not any(_may_be_ids(cells[i]) for i in others):
                candidates["item"] = [index]
    clicked = candidates.pop("clicked", None) if kind != "impressions" else None
    if clicked and columns.find_candidates("impressions", names).keys() & {"list", "position"}:  # It is a log of lists.
        candidates = {role: [i for i in indices if i not in clicked] for role, indices in candidates.items()}
        candidates["clicked"] = clicked
    if "categories" in columns.ROLES[kind]:
        cells = _join_category_columns(cells, candidates)
    return Table(name, kind, cells, candidates, header=header, **fields)


def _may_be_ids(column: pa.ChunkedArray) -> bool:
    cells = sample_text(column)
    return len(set(cells)) == len(cells) and not any(FRACTION.fullmatch(cell) or cell[0] == "[" for cell in cells)


def _join_category_columns(cells: pa.Table, candidates: dict[str, list[int]]) -> pa.Table:
    """Append the union of several category columns to `cells` and `candidates`. It replaces Genre 1, Genre 2, …"""
    names, indices = cells.column_names, candidates.get("categories", [])
    stems = [columns.normalize_name(name).rstrip("0123456789") for name in names]
    numbered = [index for index, stem in enumerate(stems) if stem in columns.ALIASES["categories"]]
    sample = [cell.lower() for index in numbered if index not in indices for cell in sample_text(cells[index])]
    if not all(NUMBER.fullmatch(cell) or cell in ("true", "false") for cell in sample):  # Those are flags or weights.
        indices = candidates["categories"] = sorted({*indices, *numbered})
    if len(indices) < 2:
        return cells
    joined = pc.binary_join_element_wise(*(to_text(cells[index]) for index in indices), "\n")
    is_one_series = len({stems[index] for index in indices}) == 1
    candidates["categories"] = [len(names)] if is_one_series else [*indices, len(names)]
    return cells.append_column(" + ".join(names[index] for index in indices), joined)
