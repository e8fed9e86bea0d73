"""Decodes delimited text, JSON Lines, Parquet and DataFrames into Arrow tables, within the limits on their size."""

import contextlib
import csv
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
lazy import pyarrow.dataset as arrow_dataset

from explore_core.data import columns, limits
from explore_core.data.cells import SAMPLE_ROWS, format_cell, is_list, to_text
from explore_core.data.diagnostics import Note, convert_errors
from explore_core.data.files import ParquetParts
from explore_core.errors import InputError

_SEPARATORS = ("::", "\t", ";", ",", "|", " ")  # On equal evidence the first wins, being rarer inside a cell.
_SAMPLE_BYTES = 2**20
_BLOCK_BYTES = 2**23
_BATCH_CELLS = 2**20
_DELTA_BATCH_ROWS = 1024
_JSON_BATCH_ROWS = 2**16
_MAX_JSON_DEPTH = 20
_PARQUET_ERRORS = (pa.ArrowException, OSError, ValueError, KeyError, TypeError, OverflowError)
_BRACKETS, _NOT_BRACKETS = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)) - set(b"[]{}"))


@dataclass(frozen=True)
class Grid:
    """Cells of text, before any row is known to be the header."""

    name: str
    cells: pa.Table
    separator: str = ""
    blank_lines: tuple[int, ...] = ()
    """The numbers, from 1, of the first lines that are in the file but not among the cells."""
    notes: tuple[Note, ...] = ()


def _split_lines(lines: list[str], separator: str) -> list[list[str]]:
    return [line.split("::") for line in lines] if separator == "::" else list(csv.reader(lines, delimiter=separator))


def _score_separator(lines: list[str], separator: str) -> tuple[bool, float]:
    """Return whether `separator` yields a header of known names, and how evenly it splits `lines`."""
    try:
        rows = _split_lines(lines, separator)
    except csv.Error:  # With the wrong separator, a wide row exceeds the csv module's limit on one cell.
        return False, -1
    widths = Counter(len(row) for row in rows if len(row) > 1)
    modal_width, modal_count = widths.most_common(1)[0] if widths else (0, 0)
    evenness = modal_count - sum(count for width, count in widths.items() if width > modal_width) / 2
    heads = [row[:SAMPLE_ROWS] for row in rows if abs(len(row) - modal_width) < 2]
    has_header = any(sum(columns.normalize_name(cell) in columns.KNOWN_NAMES for cell in row) > 1 for row in heads)
    if separator == " ":  # Any prose has spaces, so they need stronger evidence.
        modal_cells = (cell for row in heads if len(row) == modal_width for cell in row)
        title_count = int(any(columns.normalize_name(cell) in columns.KNOWN_NAMES for cell in modal_cells))
        is_even = evenness > max(1, 0.9 * (len(lines) - title_count))
        return has_header and modal_count > len(lines) / 2, 0.1 if is_even else 0
    return has_header, evenness


def read_delimited(name: str, content: bytes) -> Grid:
    """Split the UTF-8 `content` into cells, at the separator that fits its first lines best."""
    if b"\0" in content:
        raise InputError(f"{name} is not a table in text, Parquet or xlsx.")
    text = content[:_SAMPLE_BYTES].decode(errors="ignore")
    if re.match(r"\s*(<|\[\s*\{)", text):
        raise InputError(f"{name} looks like JSON, XML or a web page. Save the table as CSV, Parquet or JSON Lines.")
    if re.match(r'(?:.*\n){1,5}\{ *"[^"\n]*" *:', text):
        raise InputError(f"{name} has other text above its JSON Lines. Remove that.")
    head = re.split(r"\r\n?|\n", text)[: -1 if len(content) > _SAMPLE_BYTES else None]
    lines = [line for line in head if line.strip() and not line.lower().startswith("sep=")][:SAMPLE_ROWS]
    if not lines:
        raise InputError(f"{name} is empty." if not text.strip() else f"{name} has no line breaks between its rows.")
    try:
        separator = max(_SEPARATORS, key=lambda candidate: _score_separator(lines, candidate))
        width = max(map(len, _split_lines(lines, separator)))
    except csv.Error:
        raise InputError(f"{name} starts with a cell of over {csv.field_size_limit():,} characters.") from None
    break_counts = [content.count(mark) if mark in content else 0 for mark in b"\r\n"]  # A search is faster.
    limits.check_shape(name, max(break_counts), width, len(content))
    quoted = separator != "::" and b'"' in content
    if separator == "::":  # Arrow splits only at a single character.
        content, separator = content.replace(b"::", b"\x1f"), "\x1f"
    cells = _parse_rows(name, content, separator, width, quoted)
    if quoted and len(cells) < sum(break_counts) + (content[-1] not in b"\r\n"):  # A cell may hold a line break.
        _check_joined_rows(name, cells, separator)
    return Grid(name, cells, separator, tuple(number for number, line in enumerate(head[:1000], 1) if not line))


def _parse_rows(name: str, content: bytes, separator: str, width: int, quoted: bool) -> pa.Table:
    def parse_csv(content: bytes, on_uneven: Any = None) -> pa.Table:
        names = [str(column) for column in range(width)]
        return pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=on_uneven is None),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                invalid_row_handler=on_uneven,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def skip_row(row: Any) -> str:
        uneven.append(row)
        return "skip"

    uneven: list[Any] = []
    try:
        with contextlib.suppress(pa.ArrowInvalid):  # Only a single thread can tell the numbers of uneven rows.
            return parse_csv(content)
        cells = parse_csv(content, skip_row)
        for row in uneven:
            if row.actual_columns > width:
                raise InputError(
                    f"{name}: the row '{row.text[:80]}' has {row.actual_columns} cells where the others have {width}. "
                    f"Put quotes around a cell that contains the separator."
                )
        if uneven:  # Titles, footers and rows without their last cells are padded, and inserted in file order.
            padded = parse_csv("\n".join(r.text + separator * (width - r.actual_columns) for r in uneven).encode())
            indices = pd.Index([row.number - 1 for row in uneven])
            order = pd.RangeIndex(len(cells) + len(padded)).difference(indices).append(indices).argsort()
            cells = pa.concat_tables([cells, padded]).take(order)
    except pa.ArrowInvalid, IndexError:
        raise InputError(f'{name} has a quote (") that is never closed.') from None
    return cells


def _check_joined_rows(name: str, cells: pa.Table, separator: str) -> None:
    """Raise InputError if a stray quote has joined rows. Unlike prose, those have no space after a `separator`."""
    mark, repeat_count = f"\\x{ord(separator):02x}", min(max(cells.num_columns - 1, 1), 500)
    joined_row = rf"\n[^\n{mark}]*({mark}([^ \n{mark}][^\n{mark}]*)?){{{repeat_count}}}(\n|$)"
    for column in cells.columns:
        if len(multiline := column.filter(pc.match_substring(column, "\n"))):
            for cell in multiline.filter(pc.match_substring_regex(multiline, joined_row))[:1].to_pylist():
                raise InputError(f"{name} has a quote (\") that is never closed, before '{cell.splitlines()[0][:60]}'.")


def read_json_lines(name: str, content: bytes) -> pa.Table:
    """Decode one JSON object per line. Strings stay as typed, and a field of mixed types becomes text."""
    tables, keys, line_count = [], set(), content.count(b"\n")
    all_lines = (match[0] for match in re.finditer(rb"\S[^\r\n]*", content))
    with convert_errors(f"{name} cannot be read as one JSON object per line", ValueError, TypeError, AttributeError):
        for lines in itertools.batched(all_lines, _JSON_BATCH_ROWS, strict=False):
            batch = b"[%b]" % b",".join(lines)
            keys.update(re.findall(rb'[{,]\s*"((?:[^"\\]|\\.){0,200}+)"\s*:', batch))
            limits.check_shape(name, max(line_count, batch.count(b"{")), len(keys), len(content))
            brackets = re.sub(rb'"(?:[^"\\\n]++|\\.)*+"?', b"", batch).translate(_BRACKETS, _NOT_BRACKETS)
            for _ in range(_MAX_JSON_DEPTH):  # Each pass removes the innermost level.
                brackets = brackets.replace(b"[]", b"")
            if brackets:
                raise ValueError("its brackets are not closed, or are nested too deeply")
            tables.append(flatten_records(convert_frame(name, pd.DataFrame(json.loads(batch), dtype=object))))
        return _concatenate_tables(tables)


def _concatenate_tables(tables: list[pa.Table]) -> pa.Table:
    """Concatenate `tables` by column name. A column whose types cannot be unified becomes text."""
    parts_by_name = [dict(zip(table.column_names, table.columns, strict=True)) for table in tables]
    for name in set().union(*parts_by_name):
        holders = [parts for parts in parts_by_name if name in parts]
        try:
            pa.unify_schemas([pa.schema({name: parts[name].type}) for parts in holders], promote_options="permissive")
        except pa.ArrowException:
            for parts in holders:
                parts[name] = to_text(parts[name])
    return pa.concat_tables(map(pa.table, parts_by_name), promote_options="permissive")


def read_parquet(name: str, content: bytes) -> pa.Table:
    """Decode a Parquet file. Repeated text is measured against the limits before it is expanded."""
    with convert_errors(f"{name} is a damaged or incomplete Parquet file", *_PARQUET_ERRORS):
        metadata = pyarrow.parquet.read_metadata(pa.BufferReader(content))
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        limits.check_shape(name, max(metadata.num_rows, sum(g.num_rows for g in groups)), metadata.num_columns)
        limits.check_unpacked_size(name, sum(group.total_byte_size for group in groups))
        leaves = [metadata.schema.column(index) for index in range(metadata.num_columns)]
        # Buffering raises an error for a column's damaged metadata, at which `group.column` aborts the process.
        paths = [leaf.path for leaf in leaves if leaf.max_repetition_level]
        probe = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=paths, pre_buffer=True)
        next(probe.iter_batches(1), None)
        chunks = [group.column(index) for group in groups for index in range(metadata.num_columns)]
        cell_count = sum(chunk.num_values for chunk in chunks)
        limits.check_count(name, "cells", cell_count, limits.MAX_CELLS)
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        size += sum(max(leaf.length, 0) * chunk.num_values for leaf, chunk in zip(itertools.cycle(leaves), chunks))
        limits.check_unpacked_size(name, size)
        delta_paths = {chunk.path_in_schema for chunk in chunks if "DELTA_BYTE_ARRAY" in chunk.encodings}
        texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY" and leaf.path not in delta_paths]
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=texts, pre_buffer=False)
        step = _DELTA_BATCH_ROWS if delta_paths else max(1, _BATCH_CELLS * metadata.num_rows // max(cell_count, 1))
        is_flat = not delta_paths and cell_count <= metadata.num_rows * metadata.num_columns

        def iterate_batches() -> Iterator[pa.RecordBatch]:
            size = 0
            for group in range(len(groups)):  # A flat table needs least memory when read column by column.
                for batch in file.read_row_group(group).to_batches() if is_flat else file.iter_batches(step, [group]):
                    size += sum(map(_count_text_bytes, batch.columns))
                    limits.check_unpacked_size(name, size)
                    yield batch

        for _ in iterate_batches() if delta_paths else ():  # Delta-encoded text expands at once, so measure it first.
            pass
        table = pa.Table.from_batches(iterate_batches(), file.schema_arrow)
        table.validate(full=True)
        pa.default_memory_pool().release_unused()
        for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
            if isinstance(index, dict) and index["name"] and index["name"] not in table.column_names:
                values = range(index["start"], index["stop"], index["step"])  # A RangeIndex is stored as metadata,
                if len(values) == len(table):  # which is stale if another tool has filtered the rows.
                    table = table.append_column(str(index["name"]), pa.array(values, pa.int64()))
        return table.rename_columns(table.column_names)


def _count_text_bytes(cells: pa.Array) -> int:
    """Return the size of the text in `cells` once its dictionaries are expanded."""
    if isinstance(cells, pa.ExtensionArray):
        return _count_text_bytes(cells.storage)
    if isinstance(cells, pa.StructArray):
        return sum(map(_count_text_bytes, cells.flatten()))
    if pa.types.is_nested(cells.type):
        return _count_text_bytes(cells.values)
    if isinstance(cells, pa.DictionaryArray):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    return 0 if pa.types.is_primitive(cells.type) else cells.nbytes


def read_parts(parts: ParquetParts) -> pa.Table:
    """Decode a Parquet data set. A Hive directory such as `model=als` adds that column to the files in it."""
    keys = dict.fromkeys(re.findall(r"([^/=]+)=[^/]*/", parts.files[0].path), pa.string())
    partitioning = arrow_dataset.HivePartitioning(pa.schema(keys))
    tables, cell_count, size = [], 0, 0
    with convert_errors(f"The Parquet files in {parts.name} are not one table", pa.ArrowException, ValueError):
        for file in parts.files:
            table = read_parquet(f"{parts.name}/{file.name}", file.read_bytes())
            values = arrow_dataset.get_partition_keys(partitioning.parse(file.path))
            for key in keys.keys() - table.column_names:
                table = table.append_column(key, pa.repeat(values.get(key) or "", len(table)))
            tables.append(table)
            cell_count += len(table) * table.num_columns
            size += table.nbytes + sum(_count_text_bytes(chunk) for column in table.columns for chunk in column.chunks)
            limits.check_count(parts.name, "or more cells", cell_count, limits.MAX_CELLS)
            limits.check_unpacked_size(parts.name, size)
        limits.check_count(parts.name, "rows", sum(map(len, tables)), limits.MAX_ROWS)
        if len({frozenset(table.column_names) for table in tables}) > 1:
            raise ValueError("they do not have the same columns")
        return pa.concat_tables(tables, promote_options="permissive")


def convert_frame(name: str, frame: Any) -> pa.Table:
    """Convert a pandas DataFrame with its named index, or any frame that exports Arrow, as polars does."""
    if not isinstance(frame, pd.DataFrame):
        try:
            table = pa.table(frame)
        except pa.ArrowException, TypeError, ValueError:
            raise InputError(f"{name} must be a path or a DataFrame; got {type(frame).__name__}.") from None
        limits.check_count(name, "rows", len(table), limits.MAX_ROWS)
        return table
    limits.check_count(name, "rows", len(frame), limits.MAX_ROWS)
    if any(level is not None and level not in frame for level in frame.index.names):
        frame = frame.reset_index()

    def convert_column(column: pd.Series) -> pa.Array:
        try:
            return pa.array(column, from_pandas=True)
        except pa.ArrowException, OverflowError:  # The column mixes types.
            return pa.array([format_cell(c.tolist() if isinstance(c, np.ndarray) else c) for c in column], pa.string())

    return pa.table([convert_column(column) for _, column in frame.items()], names=list(map(str, frame.columns)))


def flatten_records(table: pa.Table) -> pa.Table:
    """Replace each column of records by a column for each field, with a dotted name."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def flatten_record_lists(table: pa.Table) -> pa.Table:
    """Replace each column of lists of records, such as Spark's recommendations, by a list column for each field."""
    names, arrays = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if is_list(column) and pa.types.is_struct(column.type.value_type) and len(column):
            lengths = pc.list_value_length(column).fill_null(0).to_numpy()
            offsets, records = np.append(0, lengths.cumsum()), pc.list_flatten(column).combine_chunks()
            names += [field.name for field in records.type]
            arrays += [pa.LargeListArray.from_arrays(offsets, field) for field in records.flatten()]
        else:
            names.append(name)
            arrays.append(column)
    return pa.table(arrays, names=names)
