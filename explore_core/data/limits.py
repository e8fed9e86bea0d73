"""Limits on input size. MovieLens-25M has a 0.7 GB ratings file, 25 million rows and 19 categories."""

from explore_core.errors import InputError

MAX_FILE_BYTES = MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 250_000_000
MAX_ABSENT_CELLS = 10_000_000
"""Cells that a file omits from its rectangle, but that take memory once it is read."""
MAX_CATEGORIES = 100_000


def check_count(name: str, unit: str, count: int, limit: int) -> None:
    """Raise InputError if `name` has a `count` of `unit` above `limit`."""
    if count > limit:
        raise InputError(f"{name} has {count:,} {unit}; the limit is {limit:,}.")


def check_unpacked_size(name: str, byte_count: int) -> None:
    """Raise InputError if `byte_count`, a lower bound of the unpacked size of `name`, is above the limit."""
    check_count(name, "or more bytes when unpacked", byte_count, MAX_UNPACKED_BYTES)


def check_shape(name: str, row_count: int, column_count: int, stored_count: int = MAX_CELLS) -> None:
    """Raise InputError if a table that stores at most `stored_count` of its cells is too large to expand."""
    check_count(name, "rows", row_count, MAX_ROWS)
    check_count(name, "columns", column_count, MAX_COLUMNS)
    check_count(name, "cells", row_count * column_count, MAX_CELLS)
    unit = f"empty cells in its {row_count:,} rows of {column_count:,} columns"
    check_count(name, unit, row_count * column_count - stored_count, MAX_ABSENT_CELLS)
