"""Reads item embeddings from NumPy files and from tables."""

import io
import re
import tokenize
import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from explore_core.data import cells, columns, files, limits
from explore_core.data.diagnostics import AmbiguityError, Note, Option, convert_errors
from explore_core.data.files import File, ParquetParts
from explore_core.data.grids import Grid
from explore_core.data.normalization import Vectors, build_vectors
from explore_core.data.overrides import Overrides
from explore_core.data.selection import ask_column
from explore_core.data.tables import INDEX_NAMES, Table
from explore_core.errors import InputError

_HOW_TO_SAVE = "Save it with np.savez(file, ids=np.array(ids, dtype=str), vectors=array)"
_MIN_BYTE_SAMPLE = 256


def is_tabular(source: Any) -> bool:
    """Return whether the embeddings `source` is a table, as opposed to an array or a mapping."""
    if isinstance(source, File):
        return not re.search(r"\.np[yz](\.gz)?$", source.name.lower())
    return isinstance(source, ParquetParts | Grid | Table) or getattr(source, "columns", None) is not None


def read_vectors(source: Any, overrides: Overrides, row_ids: pd.Index | None, notes: list[Note]) -> Vectors:
    """Read a resolved Table, a NumPy file, a mapping, (ids, matrix), or a matrix whose rows `row_ids` name."""
    name, origin = source.name if isinstance(source, File | Table) else "The embeddings", ""
    if isinstance(source, Table):
        source, origin = _extract_matrix(source)
    elif isinstance(source, File):
        source = _read_numpy_file(source)
    if isinstance(source, np.ndarray):
        if row_ids is None or source.shape[:1] != (len(row_ids),):
            raise InputError(f"{name}: the rows have no ids, and no items table has as many rows. {_HOW_TO_SAVE}.")
        if overrides.get_column("embeddings", "item") is None:
            text = f"{name}: the rows have no ids, so they were taken in the order of the items table"
            notes.append(Note("assumed", text, caveat=True))
        source = row_ids, source
    if isinstance(source, tuple) and len(source) == 2 and isinstance(source[1], np.ndarray):
        source = source[0], _decode_bytes(source[1], name, overrides.vector_format)
    vectors = build_vectors(source, name)
    notes.append(Note("read", f"{name}: vectors of {vectors.rows.shape[1]:,} numbers{origin}", len(vectors.ids)))
    return vectors


def _decode_bytes(matrix: np.ndarray, name: str, vector_format: str | None) -> np.ndarray:
    """Apply `vector_format` to a matrix of bytes. Ask if its values fill a byte's range, as packed bits do."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or vector_format == "numbers":
        return matrix
    sample = matrix[:_MIN_BYTE_SAMPLE]
    is_bytes = np.isin(sample, np.arange(256)).all() or np.isin(sample, np.arange(-128, 128)).all()
    if vector_format and not is_bytes:
        raise InputError(f"{name} does not hold bytes, so the vector format '{vector_format}' does not apply.")
    if vector_format == "bits":
        limits.check_count(name, "cells", 8 * matrix.size, limits.MAX_CELLS)
        return np.unpackbits(np.nan_to_num(matrix).astype(np.int16).astype(np.uint8), axis=1).view(np.int8) * 2 - 1
    if vector_format == "offset":
        return matrix.astype(np.float32) - 128
    if is_bytes and sample.size >= _MIN_BYTE_SAMPLE and max(sample.mean(), sample.std()) > 64:
        size, values = matrix.shape[1], ", ".join(f"{value:g}" for value in matrix[0, :4])
        options = [
            Option(f"Packed bits: {8 * size:,} dimensions", {"vector_format": "bits"}),
            Option(f"Quantised, with 128 for zero: {size:,} dimensions", {"vector_format": "offset"}),
            Option(f"Plain numbers: {size:,} dimensions", {"vector_format": "numbers"}),
        ]
        raise AmbiguityError("embeddings", f"{name}: the vectors are bytes ({values}). What do they encode?", options)
    return matrix


def _read_numpy_file(file: File) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
    """Return (ids, matrix) from the arrays of an .npz or the fields of an .npy, or a matrix alone."""
    content = file.read_bytes()
    if (members := files.list_archive(file.name, content)) is None:
        array = _read_array(file.name, content)
        arrays = {field: array[field] for field in array.dtype.names} if array.dtype.names else {"": array}
    else:
        limits.check_unpacked_size(file.name, sum(member.size for member in members))
        arrays = {member.name.removesuffix(".npy"): _read_array(file.name, member.read_bytes()) for member in members}
    matrices = [array for array in arrays.values() if array.ndim == 2]
    ids = [array for array in arrays.values() if array.ndim == 1]
    if len(ids) > 1:
        ids = [a for key, a in arrays.items() if re.fullmatch("(item)?(ids?|s)?", columns.normalize_name(key))] or ids
    if len(matrices) != 1 or len(ids) > 1:
        raise InputError(f"{file.name} must hold one matrix and one list of ids. {_HOW_TO_SAVE}.")
    if ids and ids[0].dtype.kind == "U":  # NumPy does not check that these are valid code points.
        with convert_errors(f"{file.name} has damaged ids", UnicodeError):
            ids[0].tobytes().decode("utf-32-be" if ids[0].dtype.byteorder == ">" else "utf-32-le")
    return (ids[0], matrices[0]) if ids else matrices[0]


def _read_array(name: str, content: bytes) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"):
            array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (ValueError, TypeError, OverflowError, SyntaxError, MemoryError, tokenize.TokenError) as error:
        if str(error).startswith("Object arrays"):
            raise InputError(f"{name} holds pickled Python objects, which are never loaded. {_HOW_TO_SAVE}.") from None
        raise InputError(f"{name} is a damaged or incomplete NumPy file.") from None
    return array if array.nbytes else np.empty(())  # An array without bytes may claim any number of rows.


def _extract_matrix(table: Table) -> tuple[Any, str]:
    """Return (ids, matrix), or the matrix alone without an item column, and a phrase that names the columns read."""
    ids, id_index = None, table.roles.get("item")
    if id_index is not None:
        ids = cells.parse_ids(table.cells[id_index], table.describe_column(id_index))
        if table.header == 0 and ids.categories.str.fullmatch(r"-?\d\.\d*[1-9]\d*([eE][-+]?\d+)?").any():
            raise InputError(f"{table.name} has no ids for its vectors. Put each item's id in the first column.")
        if ids.isna().any():
            table, ids = replace(table, cells=table.cells.filter(ids.notna())), ids.dropna()
    if not len(body := table.cells):
        raise InputError(f"{table.name} has no complete row.")
    index_names = () if table.header == 0 else INDEX_NAMES
    others = [index for index, name in enumerate(table.names) if index != id_index and name not in index_names]
    packed = [table.roles["vector"]] if "vector" in table.roles else [i for i in others if _holds_vectors(body[i])]
    if any(table.names[index].endswith(".indices") for index in packed):
        raise InputError(f"{table.name} holds sparse vectors. Export them as dense lists of numbers.")
    if len(packed) > 1:
        ask_column(table, "vector", f"{table.name} has several columns of vectors.", packed)
    used = packed or _find_dimensions(table, others)
    if packed:
        matrix = _unpack_vectors(body[packed[0]], table.describe_column(packed[0]))
    else:
        matrix = np.empty((len(used), len(body)), np.float32).T
        for dimension, index in enumerate(used):
            with np.errstate(over="ignore"):
                matrix[:, dimension] = table.parse_numbers(index)
    is_missing = np.isnan(matrix[:1])
    if not used or (is_missing.any() and not is_missing.all()):
        raise InputError(f"{table.name} does not start with a whole vector of numbers. {table.describe_layout()}")
    origin = " from " + " to ".join(f"'{table.names[index]}'" for index in dict.fromkeys([used[0], used[-1]]))
    if unused := [table.names[index] for index in sorted(set(others) - set(used))]:
        origin += f"; not used: {', '.join(unused[:8])}"
    return (matrix if ids is None else (ids, matrix)), origin


def _holds_vectors(column: pa.ChunkedArray) -> bool:
    if cells.is_list(column):
        is_numeric = pa.types.is_floating(column.type.value_type) or pa.types.is_integer(column.type.value_type)
        return is_numeric and column.null_count < len(column)
    return not cells.is_number(column) and any(re.match(r"\[\s*-?\d", cell) for cell in cells.sample_text(column[:3]))


def _find_dimensions(table: Table, indices: list[int]) -> list[int]:
    """Return the numeric columns among `indices`; if some are numbered, as e0, e1, …, only those, in that order."""
    numeric = []
    for index in indices:
        sample = [cell for cell in cells.sample_text(table.cells[index]) if cell.lower() not in cells.MISSING]
        if 4 * sum(1 for cell in sample if cells.NUMBER.fullmatch(cell)) > len(sample):
            numeric.append(index)
    stems = {index: re.sub(r"\d+", "#", table.names[index]) for index in indices}
    for stem, count in Counter(stems[index] for index in numeric).most_common(1):
        if count > 1:
            numbered = [index for index in indices if stems[index] == stem]
            return sorted(numbered, key=lambda index: [(len(n), n) for n in re.findall(r"\d+", table.names[index])])
    return numeric


def _unpack_vectors(column: pa.ChunkedArray, label: str) -> np.ndarray:
    if not cells.is_list(column):
        text = pc.utf8_trim(cells.to_text(column), "[]{}() \n")
        column = pc.split_pattern_regex(pc.if_else(pc.equal(text, ""), None, text), r"[,;\s]+")
    sizes = pc.list_value_length(column).fill_null(0).to_numpy()
    if not np.isin(sizes, (0, sizes.max())).all():
        raise InputError(f"{label} holds vectors of {sizes[sizes > 0].min():,} and of {sizes.max():,} numbers.")
    limits.check_shape(label, len(sizes), int(sizes.max()), int(sizes.sum()) * 2)
    matrix, filled, start = np.zeros((len(sizes), sizes.max()), np.float32), np.flatnonzero(sizes), 0
    for chunk in column.chunks if len(filled) else ():
        numbers = cells.parse_numbers(pa.chunked_array([chunk.flatten()]), label).reshape(-1, matrix.shape[1])
        with np.errstate(over="ignore"):
            matrix[filled[start : start + len(numbers)]] = numbers
        start += len(numbers)
    return matrix
