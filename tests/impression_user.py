"""A simulated user in plain NumPy that writes impression logs. It imports nothing from the engine.

It follows docs/model.md literally, with one draw for each item that is read, and meets a policy only as a function
that returns lists. It is the ground truth for the calibration's tests and benchmarks.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

NO_ITEM = -1
LIST_LENGTH, CANDIDATE_COUNT = 10, 300


@dataclass(frozen=True)
class TrueUser:
    """The parameters that an analysis should recover. `scale_spread` is the deviation of log λ between users."""

    scale: float = 6.0
    shape: float = 1.2
    reading: str = "position"
    position_bias: float = 0.6
    feed: str = "repeat"
    scale_spread: float = 0.0


def rank_by_relevance():
    """Return a policy that lists the LIST_LENGTH best available ranks."""

    def select_ranks(users, consumed, unavailable):
        ranks = np.argsort(unavailable, axis=1, kind="stable")[:, :LIST_LENGTH]
        return np.where(np.take_along_axis(unavailable, ranks, axis=1), NO_ITEM, ranks)

    return select_ranks


def rank_with_reranker(reranker, items):
    """Return a policy that calls `reranker`. `items` holds each user's integer item ids, best first."""
    rank_of_item = np.full((len(items), items.max() + 2), NO_ITEM)
    np.put_along_axis(rank_of_item, items, np.arange(items.shape[1]), axis=1)

    def pack_ids(ids, mask):
        order = np.argsort(~mask, axis=1, kind="stable")[:, : max(1, mask.sum(axis=1).max())]
        return np.where(np.take_along_axis(mask, order, axis=1), np.take_along_axis(ids, order, axis=1), NO_ITEM)

    def select_ranks(users, consumed, unavailable):
        ids = items[users]
        scores = np.broadcast_to(-np.arange(ids.shape[1], dtype=float), ids.shape)
        history, exclude = pack_ids(ids, consumed), pack_ids(ids, unavailable & ~consumed)
        return rank_of_item[users[:, None], reranker.rerank_batch(ids, scores, history=history, exclude=exclude)]

    return select_ranks


def compute_choice_weights(true_user, preference, trigger):
    """Return the weight of each listed item for a user whose interest the item at index `trigger` caught."""
    index = np.arange(preference.shape[1])
    match true_user.reading:
        case "whole":
            return np.where(preference > 0, 1 + 4 * preference, 0)
        case "position":
            return preference / (index + 1.0) ** true_user.position_bias
        case "first":
            return (index == trigger[:, None]).astype(float)
        case "glance":  # The product has no such reading: the user reads two more items, and takes one of those seen.
            return preference * (index <= trigger[:, None] + 2)
    raise ValueError(f"Unknown reading {true_user.reading!r}.")


def simulate_log(true_user, policy, items, preference, session_users, seed):
    """Simulate one session for each entry of `session_users`, and return a row for each listed item.

    `items` and `preference` have the shape (users, candidates), best candidate first. `policy(users, consumed,
    unavailable)` returns ranks of shape (sessions, k). Equal seeds give two policies the same random draws.
    """
    rng = np.random.default_rng(seed)
    session_count = len(session_users)
    scale = true_user.scale * np.exp(true_user.scale_spread * rng.normal(size=len(items)))[session_users]
    consumed, unavailable = np.zeros((2, session_count, items.shape[1]), bool)
    active, parts = np.arange(session_count), []
    for step in range(items.shape[1]):
        users = session_users[active]
        ranks = policy(users, consumed[active], unavailable[active])
        is_listed, k = ranks != NO_ITEM, ranks.shape[1]
        listed_preference = np.where(is_listed, preference[users[:, None], ranks], 0)
        quit_draw, interest_draw, choice_draw = rng.random((3, session_count, k))[:, active]

        hazard = 1 - np.exp(-((step + 1) ** true_user.shape - step**true_user.shape) / scale[active] ** true_user.shape)
        has_quit = np.logical_or.accumulate(quit_draw < hazard[:, None], axis=1)
        is_interested = (interest_draw < listed_preference) & ~has_quit
        has_click = is_interested.any(axis=1)
        cumulative = compute_choice_weights(true_user, listed_preference, is_interested.argmax(axis=1)).cumsum(axis=1)
        choice = (cumulative > choice_draw[:, :1] * cumulative[:, -1:]).argmax(axis=1)

        row, index = is_listed.nonzero()
        part = {"user": users[row], "session": active[row], "list": np.full(len(row), step), "position": index + 1}
        part |= {"item": items[users[row], ranks[row, index]], "clicked": has_click[row] & (index == choice[row])}
        parts.append(part)
        if true_user.feed == "no-repeat":
            unavailable[active[row], ranks[row, index]] = True
        active, chosen_rank = active[has_click], ranks[has_click, choice[has_click]]
        consumed[active, chosen_rank] = unavailable[active, chosen_rank] = True
        if not len(active):
            break
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def simulate_generic_log(true_user, user_count, sessions_per_user, seed):
    """Simulate users under relevance-only who all have the items 0, 1, ... with preference rank ** -1/4."""
    shape = (user_count, CANDIDATE_COUNT)
    items = np.broadcast_to(np.arange(CANDIDATE_COUNT), shape)
    preference = np.broadcast_to(np.arange(1, CANDIDATE_COUNT + 1) ** -0.25, shape)
    session_users = np.arange(user_count).repeat(sessions_per_user)
    return simulate_log(true_user, rank_by_relevance(), items, preference, session_users, seed)
