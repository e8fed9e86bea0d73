"""Parses Arrow columns into ids, numbers and times. `label` names the column and its file in error messages."""

import contextlib
import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from explore_core.data.diagnostics import convert_errors
from explore_core.data.normalization import NULL_WORDS, SPREADSHEET_ERRORS
from explore_core.errors import InputError

SAMPLE_ROWS = 60
MIN_EVIDENCE_ROWS = 20
"""The number of rows from which a pattern counts as evidence."""
MISSING = NULL_WORDS | {"na", "nat", "-", "?"}
NUMBER = re.compile(r"[-+−]?(?:[\d.,]*\d(?:[eE][-+]?\d+)?|inf)")
FRACTION = re.compile(r"[-−]?\d\d?[.,]\d+([eE][-+]?\d+)?")
DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?(?:[ T].*)?|\d\d?([-/.])(?:\d\d?|[A-Za-z]{3})\2\d{4}(?:[ T].*)?")
_ROUNDED_ID = r"\d(?:[.,]\d{1,17})?[eE]\+[1-9]\d"
_LIST = r"\[.*[, ].*\]|\d+(?:[ |;]\d+){2,}|\d+(?:, ?\d+){4,}"


def is_list(column: pa.ChunkedArray) -> bool:
    """Return whether the Arrow type of `column` is a list."""
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_number(column: pa.ChunkedArray) -> bool:
    """Return whether the Arrow type of `column` is an integer or a float."""
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def format_cell(cell: object) -> str:
    """Return a Python value as text. A float with more digits than a spreadsheet keeps gets an exponent."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.16E}"
    return "" if cell is None or cell is pd.NA or cell != cell else str(cell)


def to_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return trimmed text, with "" for an empty cell, "7" for 7.0, and no time of day if all are midnight."""
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float32()) if column.type == pa.float16() else column
        column = pc.if_else(pc.is_nan(column), None, column)
    with contextlib.suppress(pa.ArrowException):
        if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            column = column.cast(pa.int64())
        elif pa.types.is_timestamp(column.type) and column.equals(pc.floor_temporal(column, unit="day")):
            column = column.cast(pa.date32())
    try:
        return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
    except pa.ArrowException:  # Arrow cannot cast lists, records or UUIDs to text.
        return pa.chunked_array([list(map(format_cell, column.to_pylist()))], pa.string())


def sample_text(column: pa.ChunkedArray) -> list[str]:
    """Return the non-empty cells among the first SAMPLE_ROWS, as text."""
    return [cell for cell in to_text(column[:SAMPLE_ROWS]).to_pylist() if cell]


def parse_ids(column: pa.ChunkedArray, label: str, missing_ids: tuple[str, ...] = ()) -> pd.Categorical:
    """Return the ids as typed, with sorted categories. Empty cells, spreadsheet errors and `missing_ids` are NaN."""
    if pa.types.is_floating(column.type):
        max_exact = 2 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1)
        if (pc.max(pc.abs(column.cast(pa.float64()))).as_py() or 0) > max_exact:
            raise InputError(f"{label} holds ids as floating-point numbers, too long to be exact. Save them as text.")
    column = column if pa.types.is_integer(column.type) else to_text(column)
    chunks = pc.dictionary_encode(column, null_encoding="encode").chunks  # Joining them would compare dictionaries.
    if not chunks:
        return pd.Categorical([], pd.Index([], dtype="str"))
    ids = pd.Index(to_text(pa.chunked_array([chunks[-1].dictionary])).to_pandas(), dtype="str")
    if not pa.types.is_integer(column.type):
        _check_id_text(ids, label)
    order = ids.argsort()
    order = order[~ids.isin(["", *SPREADSHEET_ERRORS, *missing_ids])[order]]
    ranks = np.full(len(ids), -1, np.int32)
    ranks[order] = np.arange(len(order))
    codes = np.concatenate([ranks[chunk.indices.to_numpy()] for chunk in chunks])
    return pd.Categorical.from_codes(codes, ids[order], validate=False)


def unify_spelling(ids: pd.Index) -> pd.Index:
    """Return `ids` without what differs between programs: a final ".0", no-break spaces and decomposed accents."""
    if not ids.str.contains(r"[^\x00-\x7f]|\.0$").any():
        return ids
    return ids.str.normalize("NFC").str.replace("\xa0", " ").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)


def _check_id_text(ids: pd.Index, label: str) -> None:
    keys = unify_spelling(ids)
    if not keys.equals(ids) and keys.has_duplicates:  # `ids` are distinct, so unchanged ones need no hashing.
        first, second = ids[keys == keys[keys.duplicated()][0]].str[:60][:2]
        raise InputError(f"{label} spells one id in two ways: {first!a} and {second!a}. Use one spelling throughout.")
    for value in ids[ids.str.contains("\n", regex=False)][:1]:
        raise InputError(f"{label} has a line break in '{value.splitlines()[0][:60]}'. Is a quote (\") left open?")
    for value in ids[ids.str.fullmatch(_ROUNDED_ID)][:1]:
        raise InputError(f"{label} holds '{value}', an id that a spreadsheet has rounded. Export the ids as text.")
    if 2 * len(lists := ids[ids.str.fullmatch(_LIST)]) > len(ids):
        raise InputError(f"{label} holds lists such as '{lists[0][:60]}'. Write one row for each, or save as Parquet.")


def _mask_missing(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = to_text(column)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)


def _cast_floats(column: pa.ChunkedArray) -> np.ndarray | None:
    try:
        return column.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException:
        return None


def parse_numbers(column: pa.ChunkedArray, label: str, decimal_comma: bool = False) -> np.ndarray:
    """Return float64 values, with NaN for a missing one. Without `decimal_comma`, 4,626 is refused as ambiguous."""
    if (numbers := _cast_floats(column)) is not None:
        return numbers
    codes, distinct = pd.factorize(_mask_missing(column).to_pandas())
    return np.append(_parse_localized(pd.Series(distinct, dtype="str"), label, decimal_comma), np.nan)[codes]


def _parse_localized(cells: pd.Series, label: str, decimal_comma: bool = False) -> np.ndarray:
    text = cells.str.normalize("NFKC").str.lower().replace({"true": "1", "yes": "1", "false": "0", "no": "0"})
    text = text.str.replace("−", "-").str.replace("[ '’]", "", regex=True)
    commas, points = (text[text.str.contains(mark, regex=False)] for mark in ",.")
    grouped = r"[-+]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?"
    is_english = commas.str.fullmatch(grouped % (",", r"\.")).all()
    is_european = (commas.str.count(",") < 2).all() and points.str.fullmatch(grouped % (r"\.", ",")).all()
    if len(commas) and is_english and is_european:
        if not decimal_comma:
            raise InputError(
                f"{label}: the comma in '{commas.iloc[0]}' may mark decimals or thousands. Use a point for "
                f"decimals and no thousands separator."
            )
        is_english = False
    if is_english or not is_european:
        text = text.str.replace(",", "" if is_english else ".")
    else:
        text = text.str.replace(".", "").str.replace(",", ".")
    if (numbers := _cast_floats(pa.chunked_array([pa.array(text)]))) is None:
        invalid = cells[pd.to_numeric(text, errors="coerce").isna()]
        raise InputError(f"{label} holds '{(invalid if len(invalid) else cells).iloc[0][:60]}', which is not a number.")
    return numbers


def parse_times(column: pa.ChunkedArray, label: str) -> np.ndarray:
    """Return numbers as they are and dates as Unix seconds, with NaN for a missing one."""
    if (numbers := _cast_floats(column)) is not None:
        return numbers
    column = column if pa.types.is_temporal(column.type) else _mask_missing(column)
    for zone in (None, "UTC"):  # Arrow parses ISO 8601 much faster than pandas.
        with contextlib.suppress(pa.ArrowException):
            return column.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy() / 1e6
    codes, distinct = pd.factorize(_mask_missing(column).to_pandas())
    cells = pd.Series(distinct, dtype="str")
    cells = cells.str.replace(r"(\d+)[年년] ?(\d+)[月월] ?(\d+)[日일] ?", r"\1/\2/\3 ", regex=True).str.strip()
    if (cells.str.fullmatch(r"[-+\d,. \u00a0\u202f]+") & ~cells.str.contains(r"\d-|\.\d\d?\.")).all():
        return np.append(_parse_localized(cells, label), np.nan)[codes]
    dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    with convert_errors(f"{label} holds a date too far from today", pd.errors.OutOfBoundsDatetime, OverflowError):
        if dates.isna().any():
            dates = dates.fillna(_parse_local_dates(cells[dates.isna()], label))
        return np.append((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), np.nan)[codes]


def _parse_local_dates(cells: pd.Series, label: str) -> pd.Series:
    """Parse all `cells` day first or month first. If both are possible, they must give the same order."""
    pieces = pc.extract_regex(pa.array(cells), r"(?s)^(?P<day>.*?)[ T,]*(?P<clock>\d\d?:\d\d.*)?$")
    # There are few distinct days and times of day, so each is parsed once.
    (day_codes, days), (clock_codes, clocks) = (pd.factorize(pc.struct_field(pieces, i).to_pandas()) for i in (0, 1))
    parts = days.str.extract(r"^(\d\d?)[./-](\d\d?)[./-]\d").astype(float)
    possible = [day_first for day_first in (True, False) if not (parts[int(day_first)] > 12).any()]
    if not possible:
        raise InputError(f"{label} mixes day-first and month-first dates. Write dates as 2024-02-01.")
    parse = partial(pd.to_datetime, format="mixed", utc=True, errors="coerce")
    clock = (parse("1970-01-01 " + clocks) - pd.Timestamp(0, tz="UTC"))[clock_codes]
    orders = possible if parts[0].notna().any() else [False]
    readings = [pd.Series(parse(days, dayfirst=order)[day_codes] + clock, cells.index) for order in orders]
    if readings[0].isna().any():
        raise InputError(f"{label} holds '{cells[readings[0].isna()].iloc[0][:60]}', which is not a date or time.")
    if len(readings) > 1 and not readings[0].rank().equals(readings[1].rank()):
        example = cells[readings[0] != readings[1]].iloc[0]
        raise InputError(f"{label}: '{example}' may be day first or month first. Write dates as 2024-02-01.")
    return readings[0]
