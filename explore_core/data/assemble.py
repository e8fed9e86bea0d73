"""Combines the resolved tables into one Dataset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from explore_core import progress
from explore_core.config.score_order import orient_range
from explore_core.data.categories import NO_ITEMS, build_matrix, read_items
from explore_core.data.dataset import Dataset
from explore_core.data.diagnostics import Note
from explore_core.data.embeddings import read_vectors
from explore_core.data.impressions import read_impressions
from explore_core.data.overrides import Overrides
from explore_core.data.pairs import read_pairs
from explore_core.data.ratings import find_likes
from explore_core.data.tables import Table
from explore_core.data.validation import check_ids, check_index_ids, check_scores, find_shared_pairs
from explore_core.errors import InputError

_CAVEAT_SHARE = 0.1
"""The share of items or rows from which a loss is a caveat."""


def assemble_dataset(name: str, tables: Mapping[str, Any], overrides: Overrides, **fields: Any) -> Dataset:
    """Build a Dataset with further `fields` from resolved `tables`, keyed by kind. Embeddings need not be a Table."""
    if "interactions" not in tables and "scores" not in tables:
        raise InputError("Interactions or scores are needed; the other tables only add to them.")
    if (overrides.score_range or overrides.best_score) and "scores" not in tables:
        raise InputError("A score range or a best score applies only to your own scores, and none were given.")
    progress.report("Checking the data")
    notes: list[Note] = []
    as_read, logs = {}, {}
    for kind in [kind for kind in ("interactions", "scores", "heldout") if kind in tables]:
        as_read[kind], logs[kind] = read_pairs(tables[kind])
    if overrides.liked_from is not None and not any("rating" in frame for frame in as_read.values()):
        raise InputError("A lowest liked rating applies only to ratings, and none were found.")
    catalogue = read_items(tables["items"]) if "items" in tables else NO_ITEMS
    listed = catalogue.titles.index
    users, used = _match_ids(tables, as_read, listed, notes)
    kept = listed if "scores" in tables else listed[used.get_indexer(listed) >= 0]
    items = kept.append(used.difference(kept, sort=False)).rename(None)
    _note_ids(notes, "dropped", "Items that nobody interacted with", listed.difference(items))
    candidates = as_read["scores"]["item"].cat.categories if "scores" in tables else used

    categories, category_names = build_matrix(catalogue.members, items)
    if "embeddings" in tables:
        row_ids = listed if "items" in tables else None
        fields["embeddings"] = _align_vectors(tables["embeddings"], row_ids, items, candidates, overrides, notes)
        fields["features"] = "embeddings"
    if len(category_names):
        _note_missing(notes, "a category", "cover nothing", items[np.diff(categories.indptr) == 0], candidates)
    elif "embeddings" in tables or "interactions" in tables:
        basis = "embeddings" if "embeddings" in tables else "interactions"
        text = f"No item has a category, so coverage is off and distance uses {basis}"
        notes.append(Note("assumed", text, caveat="items" in tables and basis == "interactions"))
    else:
        raise InputError("Scores alone cannot tell items apart. Add items with categories, embeddings or interactions.")

    frames = {kind: _encode_ids(frame, user=users, item=items) for kind, frame in as_read.items()}
    interactions = frames.get("interactions", pd.DataFrame({"user": [], "item": []}, dtype=np.int32))
    heldout, scores = frames.get("heldout"), frames.get("scores")
    score_range = orient_range(overrides.score_range, overrides.best_score)
    if scores is not None:
        check_scores(tables, frames)
    interactions["liked"], scale = np.ones(len(interactions), bool), None
    if "interactions" in tables:
        fields["log"] = logs["interactions"]
        interactions["liked"], scale = find_likes(interactions, tables["interactions"])
    if heldout is not None:
        heldout["liked"], _ = find_likes(heldout, tables["heldout"], scale)
        interactions, heldout = _separate_heldout(interactions, heldout, tables["heldout"])
    if scores is not None:
        table = tables["scores"]
        _note_ids(notes, "dropped", "Users without scores are not simulated", users.delete(scores["user"].unique()))
        if (is_seen := find_shared_pairs(scores, interactions)).all():
            raise InputError(f"{table.name} scores only items that each user has already interacted with.")
        table.note_rows("dropped", "scores of items that the user has already interacted with", scores.index[is_seen])
        if score_range:
            clipped = scores.index[~scores["score"].between(*score_range)]
            table.note_rows("assumed", "scores outside the stated range are clipped", clipped)
        if heldout is None:
            text = "Without a held-out file there is no Recall: a split made here would leak into the scores' model"
            notes.append(Note("assumed", text))
    if "impressions" in tables:
        fields["impressions"] = read_impressions(tables["impressions"], catalogue)
    table_notes = [note for table in tables.values() if isinstance(table, Table) for note in table.notes]
    titles = pd.Index(catalogue.titles.reindex(items).fillna(items.to_series()), dtype="str")
    fields["notes"] = (*table_notes, *notes, *fields.get("notes", ()))
    fields |= {"rating_range": scale, "score_range": score_range, "best_score": overrides.best_score or "highest"}
    for kind, frame in {"interactions": interactions, "scores": scores, "heldout": heldout}.items():
        fields[kind] = None if frame is None else frame.reset_index(drop=True)
    return Dataset(name, users, items, titles, category_names, categories, **fields)


def _encode_ids(frame: pd.DataFrame, **ids_by_role: pd.Index) -> pd.DataFrame:
    """Replace the ids in each role's column by their indices in `ids_by_role`, or by −1."""
    indices = {role: ids.get_indexer(frame[role].cat.categories).astype(np.int32) for role, ids in ids_by_role.items()}
    return frame.assign(**{role: indices[role][frame[role].cat.codes] for role in indices})


def _match_ids(
    tables: Mapping[str, Table], frames: Mapping[str, pd.DataFrame], listed: pd.Index, notes: list[Note]
) -> tuple[pd.Index, pd.Index]:
    """Check that the tables agree on ids. Return the sorted users and items of the interactions and scores."""

    def collect_ids(role: str, *kinds: str) -> pd.Index:
        kinds = tuple(kind for kind in kinds if kind in tables)
        values, *others = (listed if kind == "items" else frames[kind][role].cat.categories for kind in kinds)
        for other in others:
            values = values.union(other, sort=True)
        return values.rename(tables[kinds[0]].name)

    users, items = (collect_ids(role, "interactions", "scores").rename(None) for role in ("user", "item"))
    if "items" in tables:
        for kind in [kind for kind in ("interactions", "scores") if kind in tables]:
            check_ids("item", collect_ids("item", kind), collect_ids("item", "items"))
        check_index_ids(tables["items"], items)
    if "scores" in tables and "interactions" in tables:
        for role in ("user",) if "items" in tables else ("item", "user"):
            check_ids(role, collect_ids(role, "scores"), collect_ids(role, "interactions"), notes)
    if "heldout" in tables:
        simulated = collect_ids("user", "scores" if "scores" in tables else "interactions")
        check_ids("user", collect_ids("user", "heldout"), simulated, notes)
        check_ids("item", collect_ids("item", "heldout"), collect_ids("item", "scores", "interactions", "items"), notes)
    return users, items


def _align_vectors(
    source: Any, listed: pd.Index | None, items: pd.Index, candidates: pd.Index, overrides: Overrides, notes: list[Note]
) -> np.ndarray:
    """Return a unit or zero row for each of `items`. `listed` holds the ids of the items table, if there is one."""
    if isinstance(source, Table):
        if listed is None:  # Without an items table, row numbers can only follow the ids in numeric order.
            listed = items[np.argsort(items.str.len(), kind="stable")]
        check_index_ids(source, listed)
    vectors = read_vectors(source, overrides, listed, notes)
    ids = pd.Index(vectors.ids, dtype="str", name="the embeddings")
    check_ids("item", candidates.rename("the data"), ids)
    indices = ids.get_indexer(items)
    rows = vectors.rows[indices]
    rows[indices < 0] = 0
    missing = items[~rows.any(axis=1)]
    if (count := len(candidates.intersection(missing))) > len(candidates) / 2:
        raise InputError(f"{count:,} of the {len(candidates):,} items have no embedding, or one of only zeros.")
    _note_missing(notes, "an embedding", "are unlike every other", missing, candidates)
    return rows


def _separate_heldout(interactions: pd.DataFrame, heldout: pd.DataFrame, table: Table) -> tuple[pd.DataFrame, ...]:
    """Return `interactions` and `heldout`, which was read from `table`, without a shared pair."""
    is_shared, is_dropped = find_shared_pairs(heldout, interactions), heldout["user"].to_numpy() < 0
    table.note_rows("dropped", "rows of unknown users", heldout.index[is_dropped])
    table.note_rows("assumed", "items outside the catalogue count as missed", heldout.index[heldout["item"] < 0])
    shared_count, other_count = is_shared.sum(), (~is_shared & ~is_dropped).sum()
    if shared_count > other_count and other_count <= max(1, _CAVEAT_SHARE * (shared_count + other_count)):
        # The interactions are the whole log, from which the held-out rows were sampled.
        table.note_rows("dropped", "interactions that are held out are kept from training", heldout.index[is_shared])
        interactions = interactions[~find_shared_pairs(interactions, heldout)]
        if interactions.empty:
            raise InputError("Every interaction is also held out, so nothing is left to train on.")
    else:
        table.note_rows("dropped", "rows that are also training interactions", heldout.index[is_shared])
        if is_shared.mean() > _CAVEAT_SHARE:
            table.add_caveat(f"{is_shared.mean():.0%} of the held-out rows are also interactions, and were dropped")
        is_dropped |= is_shared
    heldout = heldout.loc[~is_dropped, ["user", "item", "liked"]]
    if not heldout["liked"].any():
        raise InputError("No liked held-out row is left for Recall: each is an interaction too, or of an unknown user.")
    return interactions, heldout


def _note_ids(notes: list[Note], kind: Any, text: str, ids: pd.Index) -> None:
    if len(ids):
        notes.append(Note(kind, text, len(ids), tuple(ids[:3])))


def _note_missing(notes: list[Note], feature: str, effect: str, missing: pd.Index, candidates: pd.Index) -> None:
    _note_ids(notes, "assumed", f"Items without {feature} {effect}", missing)
    if (share := (missing.get_indexer(candidates) >= 0).mean()) > _CAVEAT_SHARE:
        notes.append(Note("assumed", f"{share:.0%} of the items lack {feature}, so they {effect}", caveat=True))
