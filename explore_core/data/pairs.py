"""Reads interactions, held-out rows and scores, each of which has one row per user and item."""

import re

import numpy as np
import pandas as pd

from explore_core import parallel
from explore_core.config.score_order import MASK_RATIO, MAX_MASK_SCORES, orient_scores
from explore_core.data import columns, records
from explore_core.data.cells import MIN_EVIDENCE_ROWS
from explore_core.data.diagnostics import AmbiguityError, Note, Option
from explore_core.data.selection import offer_to_drop
from explore_core.data.tables import Table
from explore_core.errors import InputError

_LOWEST_FIRST_NAMES = re.compile(r".*(distances?|dist)|ranks?|ranking|position|l2")


def read_pairs(table: Table) -> tuple[pd.DataFrame, tuple[pd.DataFrame, ...]]:
    """Return the latest row of each user and item, sorted by their ids and indexed by table row, and `Dataset.log`."""
    frame = records.parse_records(table)
    if "clicked" in frame:
        reason = "an impression log, of which only the clicked rows count"
        frame = records.drop_rows(frame, ~records.parse_clicks(frame, table), table, reason)
    if "count" in frame and "rating" not in frame:
        frame = records.drop_rows(frame, frame["count"] <= 0, table, "rows with a count of 0")
    if table.kind == "scores":
        frame = _orient_scores(frame, table)
    frame = frame.drop(columns=["count", "clicked"], errors="ignore")
    if "time" in frame:
        frame["time"] = frame["time"].fillna(-np.inf)  # A row without a time counts as the oldest.
        if frame["time"].min() == frame["time"].max():
            del frame["time"]
    user, item = frame["user"].cat, frame["item"].cat
    keys = user.codes.to_numpy(np.int64) * len(item.categories) + item.codes.to_numpy()
    order = argsort_keys(keys)
    keys = keys[order]
    is_replaced = np.append(keys[1:] == keys[:-1], False)
    if is_replaced.any():
        if "time" in frame:
            repeats = np.flatnonzero(is_replaced | np.roll(is_replaced, 1))
            order[repeats] = order[repeats][np.lexsort([frame["time"].to_numpy()[order[repeats]], keys[repeats]])]
        if "score" in frame:
            _check_repeated_scores(frame.take(order), is_replaced, table)
        reason = f"repeats of a user and item, replaced by the {'latest' if 'time' in frame else 'last'}"
        table.note_rows("merged", reason, frame.index[order[is_replaced]])
    kept = pd.concat(parallel.map_slices("", lambda part: frame.take(order[part][~is_replaced[part]]), len(order)))
    replaced = frame.take(order[is_replaced])
    log = tuple(_select_log_columns(rows.reset_index(drop=True), table) for rows in (kept, replaced))
    return kept.drop(columns="session", errors="ignore"), log


def argsort_keys(keys: np.ndarray) -> np.ndarray:
    """Return the stable argsort of non-negative int64 `keys`. Packing in the index makes it five times as fast."""
    index_bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + index_bits > 63:
        return np.argsort(keys, kind="stable")
    return np.sort(keys << index_bits | np.arange(len(keys))) & (1 << index_bits) - 1


def _select_log_columns(rows: pd.DataFrame, table: Table) -> pd.DataFrame:
    if "rating" in rows and columns.normalize_name(table.names[table.roles["rating"]]) == "clicked":
        rows = rows[rows["rating"] > 0]  # An item that was only shown is no step of a session.
    if "session" in rows:
        return pd.DataFrame({role: rows[role].cat.codes for role in ("user", "session")})
    return rows.filter(["time"]).assign(user=rows["user"].cat.codes)


def _orient_scores(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Return `frame` with the highest score best and without masked items. Ask if the lowest may be meant as best."""
    index, overrides = table.roles["score"], table.overrides
    scores = orient_scores(frame["score"].to_numpy(), overrides.best_score)
    label, is_same_user = table.describe_column(index), np.diff(frame["user"].cat.codes) == 0
    if overrides.best_score == "lowest":
        table.notes.append(Note("assumed", f"{label} ranks the lowest value first"))
    elif overrides.best_score is None and overrides.score_range is None:
        # Models export each user's best item first, so ascending rows suggest distances or ranks.
        rises, falls = (scores[1:] > scores[:-1])[is_same_user], (scores[1:] < scores[:-1])[is_same_user]
        is_ascending = rises.sum() >= MIN_EVIDENCE_ROWS and not falls.any()
        if is_ascending or _LOWEST_FIRST_NAMES.fullmatch(columns.normalize_name(table.names[index])):
            rows = table.format_rows(frame[frame["user"] == frame["user"].iloc[0]]["score"].agg(["idxmin", "idxmax"]))
            options = [
                Option(f"The {end} is best, as in '{row}'", {"best_score": end})
                for end, row in zip(("lowest", "highest"), rows, strict=True)
            ]
            raise AmbiguityError("scores", f"{label} may hold distances or ranks. Which end is best?", options)
    if scores.max() > records.MAX_MAGNITUDE:
        raise InputError(f"{label} holds {frame['score'].iloc[scores.argmax()]:g}, which is not a usable number.")
    # Models mask an item by a score such as −inf or −1e9, which is out of all proportion to the real ones.
    is_masked = scores <= MAX_MASK_SCORES[overrides.best_score or "highest"]
    if not 0 < is_masked.mean() < 1 or -scores[is_masked].max() <= MASK_RATIO * np.abs(scores[~is_masked]).max():
        is_masked = scores < -records.MAX_MAGNITUDE
    return records.drop_rows(frame.assign(score=scores), is_masked, table, "scores that mask an item")


def _check_repeated_scores(frame: pd.DataFrame, is_replaced: np.ndarray, table: Table) -> None:
    """Ask if the repeats in the sorted `frame` look like padding. Refuse them if they come from two runs."""
    repeats = frame[is_replaced]
    counts = repeats.groupby(["item", "score"], observed=True).size()
    key = f"scores.{table.names[table.roles['score']]}"
    if counts.max() > max(2, len(repeats) / 2) and key not in table.overrides.drop_rows:
        item, score = counts.idxmax()
        score = orient_scores(score, table.overrides.best_score)
        question = f"{table.name} repeats the item '{item}' with the score {score:g} for a user. Is that padding?"
        options = [offer_to_drop(table, "score", score), Option("Keep it as a candidate", {"drop_rows": {key: ""}})]
        raise AmbiguityError("scores", question, options)
    conflict_count = int((is_replaced[:-1] & (np.diff(frame["score"]) != 0)).sum())
    if conflict_count > max(1, len(frame) / 100):
        raise InputError(
            f"{table.name} gives {conflict_count:,} pairs of a user and item a second, different score, as in "
            f"'{table.format_rows(repeats.index)[0]}'. Keep the rows of one model and one run."
        )
