"""Reads the items table, and splits cells of categories into a row for each item and category."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from explore_core.data import cells, columns, limits, records
from explore_core.data.cells import MIN_EVIDENCE_ROWS
from explore_core.data.diagnostics import AmbiguityError, Note, Option
from explore_core.data.normalization import normalize_category
from explore_core.data.overrides import NO_SEPARATOR
from explore_core.data.selection import ask_column
from explore_core.data.tables import Table
from explore_core.errors import InputError

_SEPARATOR_GROUPS = ("|｜", ";；", "、", ",，", "/")  # The later a group is, the more often it is part of a name.
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_BARE_LIST = re.compile(rf"(?:{_QUOTED})(?:, ?(?:{_QUOTED}))*+")


class Items(NamedTuple):
    titles: pd.Series
    """Indexed by id, in the table's order."""
    members: pd.DataFrame
    """The columns `item` and `category`, with a row for each pair."""


_NO_IDS = pd.Index([], dtype="str")
NO_ITEMS = Items(pd.Series(index=_NO_IDS, dtype="str"), pd.DataFrame({"item": _NO_IDS, "category": _NO_IDS}))


def read_items(table: Table) -> Items:
    """Return the titles and categories in a resolved items table. Without a categories column, flags are used."""
    is_stated = table.is_stated("categories")
    unused = [] if is_stated or "categories" in table.roles else range(len(table.names))
    flags = [index for index in unused if index not in table.roles.values() and _is_flag(table.cells[index])]
    flags = flags if len(flags) > 1 else []
    frame = records.parse_records(table, flags).astype({"item": "str"})
    if len(repeats := frame.index[frame["item"].duplicated()]):
        if len(table.roles) == 1 and not flags and "user" in columns.find_candidates("interactions", table.names):
            raise InputError(f"{table.name} was given as the items, but has a row for each user and no categories.")
        table.note_rows("merged", "further rows of an item", repeats)
    titles = frame.get("title", pd.Series("", frame.index)).replace("", None).groupby(frame["item"], sort=False).first()
    if flags:
        names, is_caveat = [table.names[index] for index in flags], not records.MOVIELENS_NAMES.fullmatch(table.name)
        text = f"The columns of 0 and 1 in {table.name} were taken as categories"
        table.notes.append(Note("assumed", text, len(flags), tuple(names[:3]), is_caveat))
        is_set = [table.parse_numbers(index)[frame.index] == 1 for index in flags]
        flag, row = np.nonzero(is_set)
        members = pd.DataFrame({"item": frame["item"].array[row], "category": np.array(names)[flag]}, dtype="str")
        return Items(titles, _merge_spellings(members, table))
    if "categories" not in frame:
        return Items(titles, NO_ITEMS.members)
    members = split_categories(frame, table)
    sizes, problem = members["category"].value_counts(), ""
    if 2 * sum(bool(cells.DATE.fullmatch(name)) for name in sizes.index) > len(sizes):
        problem = f"holds dates such as '{sizes.index[0][:60]}'"
    elif len(members) >= 5 * MIN_EVIDENCE_ROWS and (sizes == 1).sum() > 0.9 * len(members):
        problem = f"gives {len(sizes):,} categories, nearly all of one item each, such as '{sizes.index[-1][:60]}'"
    if problem:
        text = f"{table.describe_column(table.roles['categories'])} {problem}"
        if not is_stated:
            indices = [index for index in range(len(table.names)) if index != table.roles["item"]]
            ask_column(table, "categories", f"{text}. If its cells are lists, state the category separator.", indices)
        table.add_caveat(text)
    return Items(titles, members)


def split_categories(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Return the columns `item` and `category` from the columns `item` and `categories` of `frame`."""
    frame, stated = frame[["item", "categories"]].drop_duplicates(), table.overrides.category_separator
    if stated is None:
        separators = _find_separators(frame, table)
    else:
        separators = [] if stated.lower() == NO_SEPARATOR else list(filter(None, stated.split(" or "))) or [stated]
    lists = {cell: _split_cell(cell, separators) for cell in frame["categories"].unique().tolist()}
    if separators and not all(map(_is_list, lists)):
        marks = " or ".join(map(repr, separators))
        table.notes.append(Note("assumed", f"{table.name}: {marks} separates categories"))
    members = pd.DataFrame({"item": frame["item"], "category": [lists[cell] for cell in frame["categories"].tolist()]})
    return _merge_spellings(members.explode("category").dropna().astype("str"), table)


def build_matrix(members: pd.DataFrame, item_ids: pd.Index) -> tuple[sparse.csr_array, pd.Index]:
    """Return the 0/1 matrix of `item_ids` × the categories that they have, and those categories' sorted names."""
    members = members[item_ids.get_indexer(members["item"]) >= 0]
    column, names = pd.factorize(members["category"], sort=True)
    entries = (np.ones(len(column), np.float32), (item_ids.get_indexer(members["item"]), column))
    return sparse.csr_array(entries, shape=(len(item_ids), len(names))), pd.Index(names, dtype="str")


def _is_list(cell: str) -> bool:
    return cell[:1] + cell[-1:] in ("[]", "{}") or bool(_BARE_LIST.fullmatch(cell))


def _split_cell(cell: str, separators: list[str]) -> list[str]:
    """Return the names in `a|b`, `["a", ["b"]]`, `'a', 'b'`, `{a,b}`, `[{"name": "a"}]`, or one on each line."""
    if not _is_list(cell):
        if "\n" in cell:
            return [name for line in cell.split("\n") for name in _split_cell(line.strip(), separators)]
        names = re.split("|".join(map(re.escape, separators)), cell) if separators else [cell]
    else:
        if re.match(rf"\[?\s*\{{\s*(?:{_QUOTED})\s*:", cell):
            names = re.findall(rf"""["']name["']\s*:\s*({_QUOTED})""", cell)
            if not names:
                raise InputError(f"The categories '{cell[:60]}' are records without a 'name'. Write them as a|b.")
        else:
            names = re.findall(rf"""{_QUOTED}|[^][,\s'"][^][,]*""", cell[1:-1] if cell[0] == "{" else cell)
        names = [name[1:-1] if name[0] in "'\"" else name for name in names]
        names = [re.sub(r"(?:\\u[0-9a-fA-F]{4})+", _decode_escapes, name) for name in names]
    return [" ".join(name.split()) for name in names if normalize_category(name)]


def _decode_escapes(match: re.Match[str]) -> str:
    return bytes.fromhex(match[0].replace("\\u", "")).decode("utf-16-be", "replace")


def _find_separators(frame: pd.DataFrame, table: Table) -> list[str]:
    """Return the first separator that occurs, and each later one that halves the number of names. Otherwise ask."""
    distinct = [cell for cell in frame["categories"].unique().tolist() if not _is_list(cell)]
    text, column = "".join(distinct), table.roles["categories"]
    if table.names[column].endswith(":token"):  # RecBole's types say which columns are lists.
        return []
    if table.names[column].endswith(":token_seq") and ", " not in text and "|" not in text:
        return [" "]
    separators: list[str] = []
    names = {name for cell in distinct for name in _split_cell(cell, [])}
    for group in _SEPARATOR_GROUPS:
        if not (marks := [mark for mark in group if any(mark in name for name in names)]):
            continue
        pieces = [piece for name in names for piece in _split_cell(name, marks)]
        new_count, is_first = len(set(pieces)), not separators
        is_main_comma = is_first and "," in group and frame["item"].duplicated().mean() <= 0.05
        is_evident = is_main_comma and (new_count <= len(names) or len(frame) < MIN_EVIDENCE_ROWS)
        if is_evident or 2 * new_count <= len(names) or (is_first and group in _SEPARATOR_GROUPS[:3]):
            separators, names = separators + marks, set(pieces)
        elif is_main_comma or new_count < len(pieces):  # A piece that recurs in other names may be a category.
            example = max(sorted(names), key=lambda name: len(_split_cell(name, marks)))
            split_label = f"Several: {', '.join(map(repr, _split_cell(example, marks)))} ({new_count:,} in all)"
            whole_label = f"One: {example!r} ({len(names):,} in all)"
            options = [
                Option(split_label, {"category_separator": " or ".join(separators + marks)}),
                Option(whole_label, {"category_separator": " or ".join(separators) or NO_SEPARATOR}),
            ]
            question = f"{table.describe_column(column)} holds '{example}'. Is that one category or several?"
            raise AmbiguityError(table.kind, question, options)
    return separators


def _is_flag(column: pa.ChunkedArray) -> bool:
    for row_count in (MIN_EVIDENCE_ROWS, len(column)):  # A column of long texts fails in the first pass.
        values = set(pc.ascii_lower(pc.unique(cells.to_text(column[:row_count]))).to_pylist()) - {""}
        if not values <= {"0", "1", "0.0", "1.0", "false", "true"}:
            return False
    return bool(values)


def _merge_spellings(members: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Replace spellings that differ only in case, width or composition by the most frequent one."""
    spellings = members["category"].value_counts().index.to_series()
    keys = spellings.map(normalize_category)
    canonical = spellings[keys != ""].groupby(keys).transform("first")
    limits.check_count(table.name, "categories", canonical.nunique(), limits.MAX_CATEGORIES)
    if len(merged := canonical[canonical != canonical.index]):
        examples = tuple(f"{spelling} → {name}" for spelling, name in merged.head(3).items())
        text = f"{table.name}: categories that differ only in case or width"
        table.notes.append(Note("merged", text, len(merged), examples))
    return members.assign(category=members["category"].map(canonical)).dropna().drop_duplicates()
