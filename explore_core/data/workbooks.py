"""Reads the sheets of an xlsx file. Their extent is measured first, since calamine expands each to a rectangle."""

import io
import re
from collections import Counter
from functools import lru_cache

import pyarrow as pa
import python_calamine

from explore_core.data import limits
from explore_core.data.cells import format_cell
from explore_core.data.diagnostics import Note, convert_errors
from explore_core.data.files import File
from explore_core.data.grids import Grid
from explore_core.errors import InputError

XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
OTHER_FORMAT = "is an office file other than plain xlsx. Save it as xlsx or CSV, without a password."
_TAG = re.compile(rb"<(?:\w+:)?(row|c)(?=[\s/>])([^<>]*)>(?:\s*<(?:\w+:)?v>(\d{1,12}))?")
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})""")
_SHARED_STRING = re.compile(rb"""\st\s*=\s*["']s["']""")
_UNSAVED_FORMULA = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>')


def is_workbook(members: list[File]) -> bool:
    """Return whether the `members` of a zip make it an office file."""
    return any(member.path in ("[Content_Types].xml", "content.xml") for member in members)


def read_sheets(name: str, content: bytes, members: list[File]) -> dict[str, Grid]:
    """Return each sheet that has cells, by its name. `members` are the files in the zip `content`."""
    if not any(member.path.lower() == "xl/workbook.xml" for member in members):
        raise InputError(f"{name} {OTHER_FORMAT}")
    notes = _inspect_members(name, members)
    grids = {}
    with convert_errors(f"{name} is no readable workbook", python_calamine.CalamineError, ValueError, OverflowError):
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [book.get_sheet_by_name(sheet, load_merged_cells=False) for sheet in book.sheet_names]
        sheets = [sheet for sheet in sheets if sheet.start]
        for sheet in sheets:
            columns = zip(*sheet.to_python(), strict=True)
            cells = pa.table({str(index): list(map(format_cell, column)) for index, column in enumerate(columns)})
            blank_lines = tuple(range(1, sheet.start[0] + 1)) if sheet.start else ()
            label = name if len(sheets) == 1 else f"{name} (sheet {sheet.name})"
            grids[sheet.name] = Grid(label, cells, blank_lines=blank_lines, notes=notes)
    return grids


def _inspect_members(name: str, members: list[File]) -> tuple[Note, ...]:
    """Raise InputError if the workbook would expand past the limits. Return a caveat if formulas lack values."""
    size = sum(member.size for member in members)
    limits.check_unpacked_size(name, size)
    string_sizes: list[int] = []
    string_uses: Counter[int] = Counter()
    absent_count = formula_count = 0
    for member in members:
        xml = member.read_bytes()
        if member.name.lower() == "sharedstrings.xml":
            string_sizes = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", xml)[1:]]
        row_count, column_count, filled_count = _measure_sheet(xml, string_uses)
        absent_count += row_count * column_count - filled_count
        if absent_count > limits.MAX_ABSENT_CELLS:
            raise InputError(
                f"{name} has a sheet that reaches to column {column_count:,} and row {row_count:,}, but is nearly "
                f"empty. Delete the stray cells; the limit is {limits.MAX_ABSENT_CELLS:,} empty ones."
            )
        limits.check_shape(name, row_count, column_count)
        formula_count += len(_UNSAVED_FORMULA.findall(xml)) if b"<f" in xml else 0
    size += sum(string_sizes[index] * count for index, count in string_uses.items() if index < len(string_sizes))
    limits.check_unpacked_size(name, size)
    text = f"{name} has formulas without saved values, which read as empty until a spreadsheet saves the file"
    return (Note("assumed", text, formula_count, caveat=True),) if formula_count else ()


def _measure_sheet(xml: bytes, string_uses: Counter[int]) -> tuple[int, int, int]:
    """Return the counts of rows, columns and filled cells. Add each use of a shared string to `string_uses`."""
    row_count = column_count = filled_count = row = column = 0
    for match in _TAG.finditer(xml):
        tag, attributes, value = match.groups()
        reference = _REFERENCE.search(attributes)  # A row or cell without a reference follows the previous one.
        if tag == b"row":
            row, column = int(reference[2]) if reference else row + 1, 0
            continue
        column = _parse_column_letters(reference[1]) if reference else column + 1
        if not attributes.endswith(b"/"):  # A self-closing cell has a format but no value.
            row_count, column_count = max(row_count, int(reference[2]) if reference else row), max(column_count, column)
            filled_count += 1
            if value and _SHARED_STRING.search(attributes):
                string_uses[int(value)] += 1
    return row_count, column_count, filled_count


@lru_cache(maxsize=1024)
def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))
