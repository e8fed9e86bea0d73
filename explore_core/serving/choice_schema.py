"""Read a choice file. Kernels do not check their indices, so all that they will see is validated here."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from explore_core.config.migration import migrate_settings
from explore_core.config.scenario import SETTINGS, Scenario
from explore_core.config.score_order import BEST_SCORE
from explore_core.config.settings import check_range
from explore_core.config.strategies import STRATEGIES, Strategy
from explore_core.data import limits
from explore_core.errors import InputError

FORMAT = "explore-choice"
MAX_BYTES, MAX_VALUES = 200 * 2**20, 20_000_000
"""A parsed value takes far more memory than its text, so both are limited."""
VECTOR_TYPE = "<f4"
_MAX_RATERS = 10_000
"""Version 1 held the ratings of at most so many users."""
_MAX_REASON_LENGTH = 300


@dataclass(frozen=True)
class StoredChoice:
    """What serving needs of a choice file."""

    scenario: Scenario
    score_range: tuple[float, float] | None
    """In the model's own values, also if `best_score` is "lowest"."""
    best_score: str
    candidates: int | None
    """The simulation's own cut of the users' scores, if it made one."""
    depth: int | None
    usual_depth: int | None
    """The largest and the median number of candidates in tuning. Version 1 has neither."""
    items: dict[str, list[str]]
    features: sparse.csr_array | np.ndarray | None
    """A row per item: its unit vector or, in version 1, its ratings."""
    data_name: str
    data_digest: str
    data_arguments: list[str]


@contextmanager
def prefix_errors(name: str) -> Iterator[None]:
    """Start the message of an InputError from the enclosed code with the file's `name`, and limit its length."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {str(error)[:_MAX_REASON_LENGTH]}") from None


def check_type[T](value: Any, field: str, expected: type[T]) -> T:
    """Return `value`, or raise InputError if the `field` of that name is not of the `expected` type."""
    if type(value) is not expected:
        actual = "nothing" if value is None else type(value).__name__
        raise InputError(f"`{field}` must be a {expected.__name__}; got {actual}.")
    return value


def check_list(value: Any, field: str, *expected: type) -> list[Any]:
    """Return `value`, or raise InputError unless the `field` of that name is a list of the `expected` types."""
    if unexpected := set(map(type, check_type(value, field, list))) - set(expected):
        names = " or ".join(kind.__name__ for kind in expected)
        raise InputError(f"`{field}` must hold only {names}; got {min(kind.__name__ for kind in unexpected)}.")
    return value


def parse_document(content: bytes, name: str) -> dict[str, Any]:
    """Return the JSON object in `content`, or raise InputError, with the file's `name`, if it is no choice file."""
    limits.check_count(name, "bytes", len(content), MAX_BYTES)
    limits.check_count(name, "values", sum(map(content.count, b",[{")), MAX_VALUES)
    try:
        document = json.loads(content)
        if not content.isascii() or re.search(rb"\\u[dD]", content):  # Half a surrogate pair could never be shown.
            document = json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a choice file, or is damaged. It is not valid JSON: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f'{name} is not a choice file from EXPLORE: its `format` must be "{FORMAT}".')
    return document


def read_choice(document: dict[str, Any], name: str) -> StoredChoice:
    """Return all of `document` but the pick's numbers, or raise InputError with its `name` and the damaged field."""
    with prefix_errors(name):
        settings = migrate_settings(check_type(document.get("settings"), "settings", dict), document.get("version"))
        scenario = Scenario(**settings | {"strategy": _get_built_in_strategy(settings.get("strategy"))})
        cut, depth, usual_depth = (
            SETTINGS["candidates"].parse_value(field, document.get(field))
            for field in ("candidates", "depth", "usual_depth")
        )
        items, features = _read_items(document.get("items")), None
        for field, kind, read_features in (
            ("columns", "interactions", _read_ratings),
            ("embeddings", "embeddings", _read_vectors),
        ):
            if document.get(field) is not None:
                if scenario.measure.features != kind:
                    raise InputError(f"`{field}` must be null, since the setting `features` is not {kind}.")
                features = read_features(document[field], len(items))
        if "score_range" not in document:
            raise InputError("`score_range` is missing.")
        data = check_type(document.get("data"), "data", dict)
        return StoredChoice(
            scenario=scenario,
            score_range=check_range(document["score_range"]),
            best_score=_read_best_score(document),
            candidates=cut,
            depth=depth,
            usual_depth=usual_depth,
            items=items,
            features=features,
            data_name=check_type(data.get("name"), "data.name", str),
            data_digest=check_type(data.get("digest"), "data.digest", str),
            data_arguments=check_list(data.get("arguments"), "data.arguments", str),
        )


def _read_best_score(document: dict[str, Any]) -> str:
    """Return the field `best_score`. Versions 1 and 2 have none, and rank the highest score first."""
    if float(document["version"]) < 3:
        return "highest"
    return BEST_SCORE.parse_value("`best_score`", document.get("best_score"))


def _get_built_in_strategy(name: Any) -> Strategy:
    """Return the strategy `name`. A file cannot select a function, even one that the server offers."""
    strategy = STRATEGIES.get(check_type(name, "settings.strategy", str))
    if strategy is None or strategy.function:
        raise InputError(f"'{name}' is not a built-in strategy, and a choice file can name no other.")
    return strategy


def _read_items(rows: Any) -> dict[str, list[str]]:
    items = {}
    for index, row in enumerate(check_list(rows, "items", list)):
        if len(row) != 2:
            raise InputError(f"`items[{index}]` must hold an id and its categories; got {len(row)} values.")
        items[check_type(row[0], f"items[{index}][0]", str)] = check_list(row[1], f"items[{index}][1]", str)
    if not 0 < len(items) == len(rows):
        raise InputError(f"`items` must hold distinct ids, at least one; got {len(items):,} in {len(rows):,} rows.")
    return items


def _read_ratings(parts: Any, item_count: int) -> sparse.csr_array:
    """Return version 1's `columns`. SciPy's own validation runs compiled code on the offsets before it checks them."""
    error = InputError(f"`columns` must be the values, indices and offsets of a CSR matrix of {item_count:,} items.")
    if len(check_list(parts, "columns", list)) != 3:
        raise error
    try:
        values = np.array(check_list(parts[0], "columns[0]", int, float), float)
        indices, offsets = (np.array(check_list(parts[part], f"columns[{part}]", int), np.int64) for part in (1, 2))
    except OverflowError:
        raise error from None
    if not (
        len(offsets) == item_count + 1
        and offsets[0] == 0
        and offsets[-1] == len(indices) == len(values)
        and (offsets[:-1] <= offsets[1:]).all()
        and ((indices >= 0) & (indices < _MAX_RATERS)).all()
        and ((values >= 0) & (values <= np.finfo(np.float32).max)).all()
    ):
        raise error
    ratings = sparse.csr_array((values, indices, offsets), (item_count, _MAX_RATERS))
    if not ratings.has_canonical_format:
        raise error
    return ratings


def _read_vectors(text: Any, item_count: int) -> np.ndarray:
    error = InputError(f"`embeddings` must be {item_count:,} unit vectors of float32, in Base64.")
    check_type(text, "embeddings", str)
    try:
        vectors = np.frombuffer(base64.b64decode(text, validate=True), VECTOR_TYPE).reshape(item_count, -1)
    except ValueError:
        raise error from None
    with np.errstate(all="ignore"):
        squares = np.einsum("ij,ij->i", vectors, vectors)
    if not vectors.size or not (np.isclose(squares, 1, atol=1e-3) | (squares == 0)).all():
        raise error
    return vectors.astype(np.float32)
