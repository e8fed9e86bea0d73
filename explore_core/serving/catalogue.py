"""The items that a Reranker knows, in the one description that its strategy uses."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from explore_core.data import limits
from explore_core.data.normalization import Vectors, build_vectors, normalize_category
from explore_core.engine.features import FeatureSpace
from explore_core.errors import InputError
from explore_core.serving.ids import get_id_text

# Serving must not import pandas unless it is given a table or a file.
lazy from explore_core.data import loading

_VECTOR_MESSAGE = "The categories of {} are a vector of numbers. Give vectors as embeddings=."
_DECIMAL = r"-?\d*\.\d+(?:e[-+]?\d+)?"


@dataclass(frozen=True, eq=False)
class CategoryCatalogue:
    """Items with their normalised category names."""

    categories: Mapping[str, set[str]]

    @property
    def item_ids(self) -> list[str]:
        return list(self.categories)

    def build_space(self) -> FeatureSpace:
        """Return the items as the engine sees them, or raise InputError for too many categories."""
        columns = {name: column for column, name in enumerate(sorted(set().union(*self.categories.values())))}
        limits.check_count("The catalogue", "categories", len(columns), limits.MAX_CATEGORIES)
        indices = np.array([columns[name] for names in self.categories.values() for name in names], int)
        offsets = np.cumsum([0, *map(len, self.categories.values())])
        return FeatureSpace(
            sparse.csr_array((np.ones(len(indices)), indices, offsets), (len(offsets) - 1, len(columns)))
        )

    def add_items(self, items: Any, embeddings: Any) -> CategoryCatalogue:
        """Return a copy with `items` added, or replacing those with the same ids."""
        if items is None:
            raise InputError("This Reranker goes by the items' categories, so give items=.")
        return CategoryCatalogue({**self.categories, **read_categories(items)})


@dataclass(frozen=True, eq=False)
class EmbeddingCatalogue:
    """Items with their unit vectors."""

    item_ids: list[str]
    vectors: np.ndarray

    def build_space(self) -> FeatureSpace:
        """Return the items as the engine sees them."""
        return FeatureSpace(sparse.csr_array((len(self.item_ids), 0)), self.vectors)

    def add_items(self, items: Any, embeddings: Any) -> EmbeddingCatalogue:
        """Return a copy with `embeddings` added, or replacing those with the same ids."""
        if embeddings is None:
            raise InputError("This Reranker goes by the items' vectors, so give embeddings=.")
        if isinstance(embeddings, Mapping) and not embeddings:
            return self
        new, dimensions = read_vectors(embeddings), self.vectors.shape[1]
        if new.rows.shape[1] != dimensions:
            raise InputError(f"The new vectors have {new.rows.shape[1]:,} numbers, and the others {dimensions:,}.")
        indices = {item_id: index for index, item_id in enumerate(dict.fromkeys(self.item_ids + new.ids))}
        vectors = np.pad(self.vectors, ((0, len(indices) - len(self.item_ids)), (0, 0)))
        vectors[[indices[item_id] for item_id in new.ids]] = new.rows
        return EmbeddingCatalogue(list(indices), vectors)


@dataclass(frozen=True, eq=False)
class InteractionCatalogue:
    """Items that are compared by who interacted with them, which only the data can tell."""

    item_ids: list[str]
    ratings: sparse.csr_array
    """Items × users."""

    def build_space(self) -> FeatureSpace:
        """Return the items as the engine sees them."""
        return FeatureSpace(sparse.csr_array((len(self.item_ids), 0)), self.ratings)

    def add_items(self, items: Any, embeddings: Any) -> Self:
        """Raise InputError, since a new item has no interactions here."""
        raise InputError(
            "This Reranker compares items by their interactions, so it cannot take in others. They are served as "
            "unknown ids until you pick again on newer data."
        )


type Catalogue = CategoryCatalogue | EmbeddingCatalogue | InteractionCatalogue


def _is_table(source: Any) -> bool:
    """Return whether `source` is a path or a data frame."""
    match source:
        case str() | os.PathLike() | object(columns=_):
            return True
    return False


def read_vectors(source: Any) -> Vectors:
    """Return unit vectors from a path, a data frame, a mapping or a pair of ids and a matrix."""
    return loading.load_embeddings(source) if _is_table(source) else build_vectors(source)


def read_categories(source: Any) -> dict[str, set[str]]:
    """Return each item's categories, normalised as in a file, from a mapping or a table.

    Raises:
        InputError: If `source` is neither, repeats an id, or holds vectors.
    """
    try:
        rows = _read_table(source) if _is_table(source) else source.items()
        pairs = [(get_id_text(item_id), _parse_names(item_id, cell)) for item_id, cell in rows]
    except AttributeError, TypeError:
        expected = "a DataFrame, or map each item's id to a list of its categories"
        raise InputError(f"items must be {expected}; got {type(source).__name__}.") from None
    keys = {name: normalize_category(name) for name in set().union(*(names for _, names in pairs))}
    categories = {item_id: {keys[name] for name in names} - {""} for item_id, names in pairs}
    if len(categories) < len(pairs):
        raise InputError("items holds two ids that are the same as text.")
    return categories


def _read_table(source: Any) -> Iterable[tuple[str, list[str]]]:
    table = loading.load_items(source)
    if table.members.empty:
        raise InputError("No column of the items holds categories. Name it 'categories', or give embeddings=.")
    names = table.members["category"]
    are_numbers = names.str.fullmatch(_DECIMAL).mean() > 0.5 or set(names) == {"0", "1"}
    if are_numbers and (len(names) > 1.5 * len(table.titles) or 2 * names.nunique() > len(names) > 2):
        raise InputError(_VECTOR_MESSAGE.format("the items"))
    categories: dict[str, list[str]] = {item_id: [] for item_id in table.titles.index}
    for item_id, name in zip(table.members["item"].tolist(), names.tolist(), strict=True):
        categories[item_id].append(name)
    return categories.items()


def _parse_names(item_id: object, cell: Any) -> list[str]:
    """Return the category names in one item's `cell`: a list, text joined by `|`, or a missing value."""
    if isinstance(cell, str):
        return cell.split("|")
    if cell is None or (isinstance(cell, float) and np.isnan(cell)):
        return []
    names = list(cell)
    numbers = [name for name in names if not isinstance(name, str) and isinstance(name, Real | np.bool_)]
    are_flags = len(numbers) > 2 and set(numbers) <= {0, 1}
    if are_flags or not all(isinstance(number, Integral) for number in numbers):
        raise InputError(_VECTOR_MESSAGE.format(f"item {item_id!r}"))
    return list(map(str, names))
