"""Checks across tables for what cannot be meant: ids that do not match, and a file given as the wrong table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from explore_core.data.cells import MIN_EVIDENCE_ROWS, to_text, unify_spelling
from explore_core.data.diagnostics import AmbiguityError, Note, Option
from explore_core.data.tables import INDEX_NAMES, Table
from explore_core.errors import InputError


def check_ids(role: str, left: pd.Index, right: pd.Index, notes: list[Note] | None = None) -> None:
    """Refuse ids of `role` that do not match. The `name` of each index is that of its table.

    If few match, a caveat goes to `notes`. Without `notes`, `right` is a lookup table that must cover most of `left`.
    """
    unmatched, spare = left.difference(right, sort=False), right.difference(left, sort=False)
    if not len(unmatched):
        return
    keys, spare_keys = (unify_spelling(ids).str.replace(r"^0+(\d+)$", r"\1", regex=True) for ids in (unmatched, spare))
    if (is_similar := spare_keys.unique().get_indexer(keys) >= 0).any():
        raise InputError(
            f"{is_similar.sum():,} {role} ids differ between two tables only in leading zeros, a final '.0' or their "
            f"Unicode form: {unmatched[is_similar][0][:60]!a} in {left.name} and "
            f"{spare[spare_keys == keys[is_similar][0]][0][:60]!a} in {right.name}. Export both in the same way."
        )
    left_text = f"{left.name} (such as '{unmatched[0][:60]}')"
    right_text = f"{right.name} (such as '{(spare if len(spare) else right)[0][:60]}')"
    if not (match_count := len(left) - len(unmatched)):
        raise InputError(f"No {role} id in {left_text} matches one in {right_text}.")
    possible_count = len(left) if notes is None else min(len(left), len(right))
    if possible_count >= MIN_EVIDENCE_ROWS and match_count < possible_count / 2:
        text = f"Only {match_count:,} of the {len(left):,} {role} ids in {left_text} match one in {right_text}"
        if notes is None:
            raise InputError(f"{text}. Give a table that lists the others too, or leave it out.")
        notes.append(Note("assumed", text, caveat=True))


def check_index_ids(table: Table, item_ids: pd.Index) -> None:
    """Ask whether an unnamed index 0, 1, 2, … holds ids, if the catalogue's `item_ids` suggest row numbers."""
    index, key = table.roles.get("item"), f"{table.kind}.item"
    if index is None or table.names[index] not in INDEX_NAMES or table.is_stated("item"):
        return
    ids = to_text(table.cells[index]).to_pylist()
    fits_rows = table.kind == "embeddings" and len(item_ids) == len(ids) and item_ids.tolist() != ids
    if ids == list(map(str, range(len(ids)))) and (fits_rows or "0" not in item_ids):
        options = [Option("They are ids: the first row is item '0'", {"columns": {key: table.names[index]}})]
        if fits_rows:
            label = f"They are row numbers: the first row is item '{item_ids[0]}'"
            options.append(Option(label, {"columns": {key: ""}}))
        question = f"{table.name} starts with an unnamed column 0, 1, 2, …, which may be row numbers rather than ids."
        raise AmbiguityError(table.kind, f"{question} If so, it is safest to export the ids too.", options)


def check_scores(tables: Mapping[str, Table], frames: Mapping[str, pd.DataFrame]) -> None:
    """Refuse scores that rank nothing, or that are a copy of another table. `frames` are encoded and keyed by kind."""
    scores, name = frames["scores"], tables["scores"].name
    if len(scores) < MIN_EVIDENCE_ROWS:
        return
    is_same_user, has_range = np.diff(scores["user"]) == 0, tables["scores"].overrides.score_range is not None
    if not has_range and is_same_user.any() and not np.diff(scores["score"])[is_same_user].any():
        raise InputError(f"{name} gives all items of a user the same score, such as {scores['score'].iloc[0]:g}.")
    for kind in sorted(frames.keys() - {"scores"}):
        if find_shared_pairs(scores, frames[kind]).mean() > 0.9:
            shared = scores.merge(frames[kind], on=["user", "item"])
            if np.allclose(shared["score"].abs(), shared["rating"].abs()) if "rating" in shared else kind == "heldout":
                raise InputError(
                    f"The scores ({name}) and the {kind} table ({tables[kind].name}) hold the same rows, so one was "
                    f"given as the wrong table. Scores come from a model; the other table records what users did."
                )


def _encode_pairs(frame: pd.DataFrame) -> np.ndarray:
    return (frame["user"].to_numpy(np.int64) << 32) + frame["item"].to_numpy(np.int64)


def find_shared_pairs(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Return whether the user and item of each of `rows` also form a row of `others`."""
    keys, known = _encode_pairs(rows), np.append(np.sort(_encode_pairs(others)), np.iinfo(np.int64).max)
    return known[np.searchsorted(known, keys)] == keys
