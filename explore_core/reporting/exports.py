"""Tables and results as CSV and JSON, and the writing of output files."""

import json
import math
import os
import re
from typing import Any

import numpy as np
import pandas as pd

from explore_core.atomic import open_atomic
from explore_core.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def _escape_formula(cell: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula. Lists are joined with `|`."""
    cell = "|".join(cell) if isinstance(cell, list | tuple) else cell
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _escape_column(column: pd.Series) -> pd.Series:
    """Return `_escape_formula` of each cell. A categorical maps each distinct text once."""
    return (column.astype("category") if column.dtype == "str" else column).map(_escape_formula)


def to_csv(table: pd.DataFrame) -> bytes:
    """Return `table` as UTF-8 CSV with a byte-order mark, without which Excel misreads accents."""
    text = {name: _escape_column(table[name]) for name in table if not pd.api.types.is_numeric_dtype(table[name])}
    return table.assign(**text).to_csv(index=False, lineterminator="\n").encode("utf-8-sig")


def _to_json_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _to_json_value(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(member) for member in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(document: dict[str, Any]) -> str:
    """Return `document` as JSON, with NumPy scalars converted and non-finite numbers as null."""
    return json.dumps(_to_json_value(document), indent=2)


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write `content` to `path` atomically, as UTF-8 if it is text.

    Raises:
        InputError: If the file cannot be written. An existing file is then unchanged.
    """
    try:
        with open_atomic(path) as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
