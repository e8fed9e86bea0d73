"""Finds the scale of ratings, and which of them count as liked."""

import numpy as np
import pandas as pd

from explore_core.data import columns, records
from explore_core.data.cells import MIN_EVIDENCE_ROWS
from explore_core.data.diagnostics import AmbiguityError, Note, Option
from explore_core.data.selection import offer_to_drop
from explore_core.data.tables import Table
from explore_core.errors import InputError

type Scale = tuple[float, float]
_RARE_SHARE, _SMALL_SHARE, _LARGE_SHARE = 0.001, 0.02, 0.1
_MAX_DISCRETE_VALUES = 101


def _compute_like_threshold(low: float, high: float) -> float:
    """Return the lowest liked rating on a scale from `low` to `high`: 3.5 on 1 to 5."""
    return low + 0.625 * (high - low)


def _infer_scale(low: float, high: float) -> Scale:
    """Ratings that all lie in the upper half, such as only 4 and 5, are taken as part of a scale from 1."""
    return 1.0 if 1 < (1 + high) / 2 <= low else float(low), float(high)


def find_likes(frame: pd.DataFrame, table: Table, known_scale: Scale | None = None) -> tuple[np.ndarray, Scale | None]:
    """Return whether each row of `frame` is liked, and the scale, which is None without ratings that differ.

    Held-out ratings share the interactions' `known_scale` if they fit it.
    """
    if not table.is_stated("rating"):
        _check_rating_column(frame, table)
    liked_from = table.overrides.liked_from
    noun = "interaction" if table.kind == "interactions" else "held-out row"
    ratings = frame["rating"].to_numpy() if "rating" in frame else np.ones(len(frame))
    low, high = ratings.min(), ratings.max()
    if low == high:
        text = f"There are no ratings that differ, so every {noun} counts as liked"
        table.notes.append(Note("assumed", text, len(frame)))
        return np.ones(len(frame), bool), None
    is_label = (low, high) == (0, 1) and table.kind == "heldout"
    shared = known_scale if known_scale and known_scale[0] <= low and high <= known_scale[1] and not is_label else None
    scale = shared or _infer_scale(low, high)
    if is_label and liked_from is not None and not 0 < liked_from <= 1:
        liked_from = None  # The threshold is meant for the interactions' ratings.
    is_guessed = liked_from is None
    threshold = _compute_like_threshold(*scale) if liked_from is None else liked_from
    liked, summary = ratings >= threshold, f"The ratings of {table.name} run from {low:g} to {high:g}"
    if not liked.any():
        raise InputError(f"{summary}, so none is liked from {threshold:g} up. State a lower threshold.")
    outlier = None if shared else _find_outlier(ratings, liked if is_guessed else None)
    if is_guessed and (outlier is not None or (liked.mean() < _SMALL_SHARE and len(pd.unique(ratings)) > 2)):
        options = [] if outlier is None else [offer_to_drop(table, "rating", outlier)]
        for value in map(float, sorted({np.quantile(ratings, 0.5, method="higher"), round(threshold, 6)})):
            label = f"They are ratings, liked from {value:g} up ({(ratings >= value).mean():.0%} of them)"
            options.append(Option(label, {"liked_from": value}))
        as_count = {"columns": {f"{table.kind}.count": table.names[table.roles["rating"]]}}
        options.append(Option("They are counts of clicks or plays, so every row is liked", as_count))
        problem = "nearly all are low" if outlier is None else f"{outlier:g} lies apart from the rest"
        raise AmbiguityError(table.kind, f"{summary}, but {problem}. What do they mean?", options)
    if outlier is not None:
        table.add_caveat(f"{summary}, and {outlier:g} was taken as a rating though it lies apart from the rest")
    text = f"Ratings run from {low:g} to {high:g}, so each {noun} from {threshold:g} up counts as liked"
    table.notes.append(Note("assumed", text, int(liked.sum())))
    is_one_sided = scale[0] < low or liked.mean() > 1 - _SMALL_SHARE
    if is_guessed and not shared and len(frame) >= MIN_EVIDENCE_ROWS and is_one_sided:
        table.add_caveat(f"{summary}, and {liked.mean():.0%} of them, from {threshold:g} up, count as liked")
    return liked, scale


def _check_rating_column(frame: pd.DataFrame, table: Table) -> None:
    """Ask if the table holds a model's scores instead of ratings. Add a caveat if ratings may have been missed."""
    names = [columns.normalize_name(name) for name in table.names]
    if "rating" in frame and names[table.roles["rating"]] != "score":
        return
    samples = records.sample_numeric_columns(table)
    for index, values in samples.items():
        if names[index] in columns.ALIASES["score"] and (2 * values % 1 != 0).mean() > 0.5:
            key, sample = f"{table.kind}.rating", ", ".join(f"{value:g}" for value in values[:3])
            question = f"{table.describe_column(index)} looks like a model's scores ({sample})."
            options = [
                Option("These are the users' own ratings", {"columns": {key: table.names[index]}}),
                Option("Every row is something that the user liked", {"columns": {key: ""}}),
            ]
            raise AmbiguityError(table.kind, f"{question} If so, give the file as the scores instead.", options)
    if "rating" in frame or "clicked" in table.roles:
        return
    plausible = [index for index, values in samples.items() if values.min() < values.max() <= 100]
    if unused := [index for index in plausible if index not in table.roles.values()]:
        label = table.describe_column(unused[0])
        table.add_caveat(f"{label} may hold ratings but is not used, so every row is liked")
    elif table.kind == "interactions" and "count" not in table.roles:
        table.add_caveat(f"No ratings were found in {table.name}, so every interaction counts as liked")


def _find_outlier(ratings: np.ndarray, liked: np.ndarray | None) -> float | None:
    """Return an extreme rating that is far from all others, or that is very rare and yet decides many of `liked`."""
    if len(ratings) < MIN_EVIDENCE_ROWS:
        return None
    values = np.sort(pd.unique(ratings))
    if len(values) > 3:
        is_sentinel = values[0] < 0 <= values[1] and values[-1] > -2 * values[0]  # An example is −1 for "not rated".
        if is_sentinel or values[1] - values[0] > values[-1] - values[1]:
            return values[0]
        if values[-1] - values[-2] > values[-2] - values[0]:
            return values[-1]
    rare_count = int(_RARE_SHARE * len(ratings))
    low, high = np.partition(ratings, [rare_count, -1 - rare_count])[[rare_count, -1 - rare_count]]
    # The extremes of a continuous scale are always rare, so they may decide more rows.
    max_share = _SMALL_SHARE if len(values) <= _MAX_DISCRETE_VALUES else _LARGE_SHARE
    trimmed_threshold = _compute_like_threshold(*_infer_scale(low, high))
    if liked is not None and low < high and (liked != (ratings >= trimmed_threshold)).mean() > max_share:
        return values[0] if low - values[0] > values[-1] - high else values[-1]
    return None
