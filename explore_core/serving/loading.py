"""A choice file on disk, and whatever else it needs -> its catalogue."""

import os
from pathlib import Path
from typing import Any

from explore_core.data.normalization import normalize_category
from explore_core.errors import InputError
from explore_core.serving.catalogue import (
    Catalogue,
    CategoryCatalogue,
    EmbeddingCatalogue,
    InteractionCatalogue,
    read_vectors,
)
from explore_core.serving.choice_schema import MAX_BYTES, StoredChoice, parse_document, read_choice

# These import pandas, which a caller who passes a data set has already.
lazy from explore_core.data.dataset import Dataset
lazy from explore_core.models.features import build_item_features
lazy from explore_core.models.split import split_interactions


def read_content(path: str | os.PathLike[str]) -> bytes:
    """Return the bytes at `path`, up to one more than a choice file may have, or raise InputError if unreadable."""
    file = Path(path).expanduser()
    try:
        with file.open("rb") as stream:
            return stream.read(min(file.stat().st_size, MAX_BYTES) + 1)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None


def read_choice_file(path: str | os.PathLike[str]) -> StoredChoice:
    """Return the choice at `path`, or raise InputError if it is unreadable or damaged."""
    name = Path(path).name
    return read_choice(parse_document(read_content(path), name), name)


def build_catalogue(stored: StoredChoice, data: Any, items: Any, embeddings: Any) -> Catalogue:
    """Return the catalogue of `stored`, completed and updated by the arguments of `Reranker.load`."""
    item_ids, kind, features = list(stored.items), stored.scenario.strategy_features, stored.features
    if kind == "categories":
        catalogue: Catalogue = CategoryCatalogue(_normalize_categories(stored.items))
    elif kind == "embeddings" and features is None and embeddings is not None:
        vectors, indices = read_vectors(embeddings), {item_id: index for index, item_id in enumerate(item_ids)}
        order = sorted(range(len(vectors.ids)), key=lambda row: indices.get(vectors.ids[row], len(item_ids)))
        return EmbeddingCatalogue([vectors.ids[row] for row in order], vectors.rows[order])
    else:
        features = _read_features(stored, data) if features is None else features
        catalogue = (EmbeddingCatalogue if kind == "embeddings" else InteractionCatalogue)(item_ids, features)
    return catalogue if items is None and embeddings is None else catalogue.add_items(items, embeddings)


def _normalize_categories(items: dict[str, list[str]]) -> dict[str, set[str]]:
    """Return the stored categories under the keys that `update` uses. Those that tuning kept apart stay apart."""
    keys, used_keys = {}, {""}
    for name in sorted(set().union(*items.values())):
        key = normalize_category(name)
        keys[name] = f" {name}" if key in used_keys else key  # No normalised name starts with a space.
        used_keys.add(key)
    return {item_id: {keys[name] for name in names if name} for item_id, names in items.items()}


def _read_features(stored: StoredChoice, data: Any) -> Any:
    """Return the item features that the file does not hold, from the `data` that it was tuned on."""
    kind, population = stored.scenario.measure.features, stored.scenario.population
    if data is None:
        alternative = "embeddings=, or " if kind == "embeddings" else ""
        raise InputError(
            f"This choice compares items by their {kind}, which its file does not hold. Give Reranker.load "
            f"{alternative}data=explore_core.load(...) with {stored.data_name[:80]}."
        )
    if not isinstance(data, Dataset):
        raise InputError(f"data must be a data set from explore_core.load; got {type(data).__name__}.")
    lacks_features = data.embeddings is None if kind == "embeddings" else data.interactions.empty
    if data.digest != stored.data_digest or data.items.tolist() != list(stored.items) or lacks_features:
        raise InputError(
            f"This choice was tuned on other data ({stored.data_name[:80]}). Load those very files, or pick again."
        )
    train, _ = split_interactions(data, population.split, population.seed)
    return build_item_features(data, kind, train, population.seed)
