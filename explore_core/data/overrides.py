"""The arguments of `load` that state how to read the tables, validated."""

import codecs
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from explore_core.config.score_order import BEST_SCORE
from explore_core.config.settings import Setting, check_range
from explore_core.data.columns import ROLES
from explore_core.errors import InputError

NO_SEPARATOR = "none"
_HEADER = Setting("Header row", "", int, 0, 1000)
_LIKED_FROM = Setting("Lowest liked rating", "", float, -1e30, 1e30)
_VECTOR_FORMAT = Setting("Vector format", "", str, choices=dict.fromkeys(["bits", "offset", "numbers"]))


@dataclass(frozen=True)
class Overrides:
    """`load` documents the fields. In `header` and `encoding`, the key "" stands for every other table."""

    score_range: tuple[float, float] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    header: Mapping[str, int] = field(default_factory=dict)
    encoding: Mapping[str, str] = field(default_factory=dict)
    category_separator: str | None = None
    liked_from: float | None = None
    keep_rows: Mapping[str, str] = field(default_factory=dict)
    drop_rows: Mapping[str, str] = field(default_factory=dict)
    best_score: str | None = None
    vector_format: str | None = None

    def get_column(self, kind: str, role: str) -> str | None:
        """Return the stated column name for `role` in the table of `kind`, "" for no column, or None if unstated."""
        return self.columns.get(f"{kind}.{role}", self.columns.get(role))


def parse_overrides(**arguments: Any) -> Overrides:
    """Validate keyword `arguments` of `load`. Values may be text, as on a command line; None and "" are unstated."""
    parsers: dict[str, Callable[[str, Any], Any]] = {
        "score_range": lambda _, value: check_range(value),
        "header": lambda name, value: _parse_by_table(name, value, _HEADER.parse_value),
        "encoding": lambda name, value: _parse_by_table(name, value, _parse_encoding),
        "category_separator": _parse_separator,
        "liked_from": _LIKED_FROM.parse_value,
        "best_score": BEST_SCORE.parse_value,
        "vector_format": _VECTOR_FORMAT.parse_value,
    }
    stated = {name: value for name, value in arguments.items() if _is_stated(value)}
    return Overrides(**{name: parsers.get(name, _parse_mapping)(name, value) for name, value in stated.items()})


def _is_stated(value: Any) -> bool:
    return bool(value) if isinstance(value, str) else value is not None


def _parse_mapping(name: str, value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise InputError(f"`{name}` must map names to values, as in {{'user': 'who'}}; got {value!r}.")
    lists = {key: entry if isinstance(entry, list | tuple) else [entry] for key, entry in value.items()}
    return {str(key): "|".join(map(str, filter(_is_stated, entries))) for key, entries in lists.items()}


def _parse_by_table[T](name: str, value: Any, parse: Callable[[str, Any], T]) -> dict[str, T]:
    by_table = value if isinstance(value, Mapping) else {"": value}
    for kind in by_table.keys() - {"", *ROLES}:
        raise InputError(f"Unknown table '{kind}' for the {name}; use one of {', '.join(ROLES)}.")
    return {kind: parse(f"The {name}", entry) for kind, entry in by_table.items() if _is_stated(entry)}


def _parse_encoding(_: str, value: Any) -> str:
    try:
        "a".encode(value)  # Unlike `codecs.lookup`, this rejects binary codecs such as zip.
        return codecs.lookup(value).name
    except LookupError, TypeError, ValueError:
        raise InputError(f"Unknown encoding '{value}'; use a name such as utf-8, cp1252, cp932 or gb18030.") from None


def _parse_separator(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"`{name}` must be text, or '{NO_SEPARATOR}'; got {value!r}.")
    return value
