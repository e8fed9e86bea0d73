"""Finds where the table in a grid starts and ends, and guesses the roles of columns that no row names."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from explore_core.data import columns
from explore_core.data.cells import (
    DATE,
    FRACTION,
    MIN_EVIDENCE_ROWS,
    MISSING,
    NUMBER,
    SAMPLE_ROWS,
    sample_text,
    to_text,
)
from explore_core.data.diagnostics import Note
from explore_core.data.grids import Grid
from explore_core.data.overrides import Overrides
from explore_core.errors import InputError

_FOOTER_ROWS = 5
_TOTAL = re.compile(
    r"((grand |sub)?total[es]?|sum(a|me|ma)?|som(a|me)|totaal|gesamt(summe|ergebnis)?|razem|итого|всего|合計|合计|总计|"
    r"합계|average|mean):?",
    re.IGNORECASE,
)
_U_ITEM_NAMES = (
    "item", "title", "release date", "video release date", "address", "unknown", "Action", "Adventure", "Animation",
    "Children's", "Comedy", "Crime", "Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery",
    "Romance", "Sci-Fi", "Thriller", "War", "Western",
)  # fmt: skip
"""The columns of MovieLens-100K's u.item, which has no header."""


def sample_rows(cells: pa.Table, row_count: int = SAMPLE_ROWS) -> list[list[str]]:
    """Return the first `row_count` rows as text."""
    return [list(row) for row in zip(*(to_text(c).to_pylist() for c in cells[:row_count].columns), strict=True)]


def extract_body(grid: Grid, kind: str, overrides: Overrides, notes: list[Note]) -> tuple[pa.Table, int]:
    """Return the rows of data under the header's names, and the header's line number from 1, or 0 if there is none."""
    name, stated = grid.name, overrides.header.get(kind, overrides.header.get(""))
    rows = sample_rows(grid.cells, (stated or 0) + SAMPLE_ROWS)
    only_ids = kind == "items" and grid.cells.num_columns == 1 and rows and columns.find_candidates(kind, rows[0])
    min_width = 1 if kind == "lengths" or only_ids else 2
    first = next(
        (i for i, row in enumerate(rows) if sum(map(bool, row)) >= min_width or (row[1:] and all(row[1:]))), -1
    )
    if first < 0:
        raise InputError(
            f"{name} has only one column. Separate columns by commas, semicolons or tabs. If a line lists a user's "
            f"items, write a row for each user and item."
        )
    line_numbers = sorted(set(range(1, len(rows) + len(grid.blank_lines) + 1)) - set(grid.blank_lines))[: len(rows)]
    if stated and stated not in line_numbers:
        raise InputError(f"Row {stated} of {name} is empty, so it cannot be the header.")
    header = line_numbers.index(stated) if stated else None
    if stated is None:
        header = _find_header(grid, kind, rows, first, overrides)
    if above := [" ".join(row).strip()[:120] for row in rows[: first if header is None else header] if any(row)]:
        notes.append(Note("dropped", f"{name}: lines above the table", len(above), tuple(above[:3])))
    if header is None:
        return _drop_totals(grid.cells[first:], name, kind, notes), 0

    names, cells = rows[header], grid.cells[header + 1 :]
    if not names[-1] and pc.any(pc.not_equal(to_text(cells.columns[-1]), "")).as_py():
        if not _is_row_number(cells[0]):
            row = next((row for row in rows[header + 1 :] if row[-1]), ["…"])
            raise InputError(
                f"{name}: the row '{', '.join(row)[:80]}' has more cells than the header has names. Put quotes "
                f"around a cell that contains the separator, or name the last column."
            )
        names = ["", *names[:-1]]  # R writes row numbers without a cell for them in the header.
    is_repeated_header = pc.and_(*(pc.equal(cells[index], grid.cells[index][header]) for index in (0, -1)))
    if pc.any(is_repeated_header).as_py():
        cells = cells.filter(pc.invert(is_repeated_header))
    names = [cell or f"column {number}" for number, cell in enumerate(names, 1)]
    return _drop_totals(cells, name, kind, notes).rename_columns(names), line_numbers[header]


def _drop_totals(cells: pa.Table, name: str, kind: str, notes: list[Note]) -> pa.Table:
    """Drop each of the last filled rows whose only text is a word such as "Total"."""
    start = max(0, len(cells) - SAMPLE_ROWS)
    filled = [(index, row) for index, row in enumerate(sample_rows(cells[start:]), start) if any(row)]
    for index, row in reversed(filled[-_FOOTER_ROWS:]):
        words = [cell for cell in (row[:1] if kind == "items" else row) if not NUMBER.fullmatch(cell)]
        if _TOTAL.fullmatch("".join(words)):
            cells = pa.concat_tables([cells[:index], cells[index + 1 :]])
            notes.append(Note("dropped", f"{name}: a row of totals", 1, (", ".join(row)[:120],)))
    return cells


def _find_header(grid: Grid, kind: str, rows: list[list[str]], first: int, overrides: Overrides) -> int | None:
    """Return the index of the row that names most columns, or else `first` if it is unlike the rows below it."""
    stated = set(map(columns.normalize_name, overrides.columns.values())) - {""}

    def count_names(row: list[str]) -> int:
        if any(map(FRACTION.fullmatch, row)):
            return 0
        return len(columns.find_candidates(kind, row)) + len(stated.intersection(map(columns.normalize_name, row)))

    counts = [count_names(row) if sum(map(bool, row)) > 1 or kind == "lengths" else 0 for row in rows]
    best = max(range(first, len(rows)), key=counts.__getitem__)
    if counts[best] >= min(2, len(columns.ROLES[kind]) - 1):
        return best
    is_below_title = all(sum(map(bool, row)) < sum(map(bool, rows[best])) for row in rows[first:best])
    if is_below_title and sum(map(bool, counts)) == 1 and not any(map(NUMBER.fullmatch, rows[best])):
        return best  # One known name suffices here: a table of flags names only its ids.
    head, below = rows[first], [row for row in rows[first + 1 :] if any(row)]
    if count_names(head) or (len(head) > 3 and head == ["", *map(str, range(len(head) - 1))]):
        return first
    if not below or any(NUMBER.fullmatch(cell) or DATE.fullmatch(cell) for cell in head):
        return None
    head_has_digits = re.search(r"\d", "".join(head))
    for cell, column in zip(head, zip(*below, strict=True), strict=True):
        filled = [other for other in column if other.lower() not in MISSING]
        if filled and cell.lower() not in MISSING and all(map(NUMBER.fullmatch, filled)):
            return first
        if not head_has_digits and all(re.search(r"\d", other) for other in column):
            return first
    if kind in columns.KEYED_BY_ITEM or len(below) < MIN_EVIDENCE_ROWS:
        return None
    # Users and items recur, so a first row whose two values never do is a header. Counts are in order of appearance.
    id_columns = grid.cells[first:][: 1000 * SAMPLE_ROWS].columns[:2]
    frequencies = [pc.value_counts(column).field("counts").to_numpy() for column in id_columns]
    return first if all(count[0] == 1 and (count == 1).sum() <= count.sum() / 10 for count in frequencies) else None


def _is_row_number(column: pa.ChunkedArray) -> bool:
    cells = sample_text(column)
    return any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))


def guess_by_position(kind: str, cells: pa.Table) -> tuple[list[str], dict[str, list[int]]]:
    """Return names for the columns of a table without a header, and the roles that their order and values suggest."""
    names = [f"column {index + 1}" for index in range(cells.num_columns)]
    samples = list(map(sample_text, cells.columns))
    used = [index for index, sample in enumerate(samples) if sample]

    def match_all(pattern: re.Pattern[str], index: int) -> bool:
        return all(map(pattern.fullmatch, samples[index]))

    def is_time(index: int) -> bool:
        min_digits = 9 if match_all(NUMBER, index) else 6
        return all(len(re.sub(r"\D", "", c)) >= min_digits and not FRACTION.fullmatch(c) for c in samples[index])

    roles = list(columns.ROLES[kind][:4])
    if kind == "impressions" or (kind == "lengths" and len(used) > 1):
        roles = []
    elif kind in ("embeddings", "lengths"):
        roles = roles[:1]
    elif kind == "items":
        flags = [index for index in used[1:] if set(samples[index]) <= {"0", "1"}]
        if len(names) == len(_U_ITEM_NAMES) and flags == list(range(_U_ITEM_NAMES.index("unknown"), len(names))):
            return list(_U_ITEM_NAMES), {"item": [0], "title": [1]}
        skipped = set(flags) if len(flags) > 1 else set()
        used[1:] = [index for index in used[1:] if not match_all(DATE, index) and index not in skipped]
        if skipped:
            roles.remove("categories")
        else:  # Categories repeat or come in lists, and titles do neither.
            used[1:3] = sorted(used[1:3], key=lambda i: ("|" not in "".join(samples[i]), len(set(samples[i]))))
    else:
        if len(used) > 2 and _is_row_number(cells[used[0]]) and not is_time(used[2]):
            used = used[1:] if len(cells) > 10 or not match_all(NUMBER, used[2]) else used
        if kind != "scores" and len(used) > 2 and is_time(used[2]):
            roles[2:] = ["time", "rating"]
        elif len(used) > len(roles) and not is_time(used[3]):
            roles = []
        is_constant = len(cells) >= MIN_EVIDENCE_ROWS and any(len(pc.unique(to_text(cells[i]))) == 1 for i in used[:2])
        if is_constant or any(match_all(DATE, index) for index in used[:2]):
            roles = []
    return names, {role: [index] for role, index in zip(roles, used, strict=False)}
