"""The session loop: a strategy makes a list, the simulated user reads it, and a SessionLog records both."""

from typing import NamedTuple

import numpy as np

from explore_core import progress

from .compiler import Helper, IndexArray, IndexMatrix, IntArray, Kernel
from .context import NO_OBJECTIVE, Context, StrategyHandle, create_state
from .groups import CandidateTable, get_user_candidates, pop_head
from .random_keys import derive_key
from .user_model import EXHAUSTED, STRATEGY_DRAW, UserModel, draw_max_list_count, read_list

UNFINISHED = EXHAUSTED + 1
WORK_PER_CALL = 5e8
"""Python regains control, and can cancel the simulation, after about this many comparisons of two items."""


class Feed(NamedTuple):
    """What the users are shown, and from what."""

    table: CandidateTable
    k: int
    repeats_items: bool
    """Whether an item that was shown but not consumed may be shown again."""
    is_deterministic: bool
    """Whether a list depends on nothing but its context, so that all sessions of a user start with the same."""
    keeps_prefix: bool
    """Whether the items above the consumed one stay as they are in the next list, as they do in a greedy one."""


class SessionBatch(NamedTuple):
    """The sessions to simulate. A session's draws depend only on `seed`, its user's id, its trial and the step."""

    users: IntArray
    """By session: its user's index in the CandidateTable."""
    user_ids: IntArray
    trials: IntArray
    seed: int


class SessionLog(NamedTuple):
    """What happened in a batch of sessions. Session s has the lists from row `offsets[s]` to `offsets[s + 1]`."""

    offsets: IntArray
    end_reasons: IndexArray
    """By session: an index into END_REASONS."""
    ranks: IndexMatrix
    """By list and position: the candidate that was shown, or 0 past the list's length."""
    lengths: IndexArray
    read_counts: IndexArray
    choices: IntArray
    """These three are by list. A choice is the position of the consumed item, or NO_POSITION."""


@Helper
def _allocate_log(session_count: int, list_count: int, k: int) -> SessionLog:
    """Return a SessionLog whose sessions have no lists yet, with room for `list_count` lists of `k` items."""
    offsets, end_reasons = np.zeros(session_count + 1, np.int64), np.empty(session_count, np.uint32)
    lengths, read_counts = np.empty(list_count, np.uint32), np.empty(list_count, np.uint32)
    ranks, choices = np.zeros((list_count, k), np.uint32), np.empty(list_count, np.int64)
    return SessionLog(offsets, end_reasons, ranks, lengths, read_counts, choices)


@Kernel
def run_sessions(
    handle: StrategyHandle, feed: Feed, user_model: UserModel, batch: SessionBatch, known: SessionLog, list_budget: int
) -> SessionLog:
    """Simulate `batch`, and return a log with unused rows at its end.

    Lists that `known` holds are copied from it. The strategy makes at most `list_budget` others, and a session that
    needs more ends as UNFINISHED.
    """
    features = handle.features
    table = feed.table
    params, update_gains, select, k = handle.params, handle.update_gains, handle.select, feed.k
    session_keys, capacity = np.empty(len(batch.users), np.int64), 0
    for session in range(len(batch.users)):
        user_key = derive_key(derive_key(0, batch.seed), batch.user_ids[session])
        session_keys[session] = derive_key(user_key, batch.trials[session])
        capacity += draw_max_list_count(user_model.stay_probabilities, session_keys[session])
    log, row = _allocate_log(len(batch.users), capacity, k), 0
    history = np.empty(len(user_model.stay_probabilities), np.uint32)

    for session, user in enumerate(batch.users):
        candidates, preferences = get_user_candidates(table, user), user_model.preferences[table.offsets[user] :]
        profile = table.profiles.values[table.profiles.offsets[user] : table.profiles.offsets[user + 1]]
        remaining_count = len(candidates.items)
        state = create_state(candidates, features.category_count, np.zeros(remaining_count, np.bool_))
        step, updated_step, end_reason = 0, 0, EXHAUSTED
        previous_row = log.offsets[session - 1] if session and batch.users[session - 1] == user else row
        while remaining_count and end_reason == EXHAUSTED:
            key, known_row = derive_key(session_keys[session], step), known.offsets[session] + step
            shown = log.ranks[row, : min(k, remaining_count)]
            is_known = known_row < known.offsets[session + 1]
            if is_known or (step == 0 and feed.is_deterministic and previous_row < row):
                source = known.ranks[known_row] if is_known else log.ranks[previous_row]
                for position in range(len(shown)):
                    shown[position] = source[position]
            elif list_budget:
                kept_count = log.choices[row - 1] if feed.keeps_prefix and step else 0
                for position in range(kept_count):
                    shown[position] = log.ranks[row - 1, position]
                context = Context(state, history[:step], profile, kept_count, user, derive_key(key, STRATEGY_DRAW))
                if params.objective != NO_OBJECTIVE:
                    update_gains(candidates, features, context, params, history[updated_step:step])
                select(candidates, features, context, params, shown)
                updated_step, list_budget = step, list_budget - 1
            else:
                end_reason = UNFINISHED
                break

            end_reason, read_count, choice = read_list(user_model, preferences, shown, step, key)
            if end_reason == EXHAUSTED:
                history[step] = shown[choice]
                for position in range(choice, choice + 1) if feed.repeats_items else range(len(shown)):
                    state.removed[shown[position]] = True
                    pop_head(state.heads, candidates, state.removed, shown[position])
                    remaining_count -= 1
            log.lengths[row], log.read_counts[row], log.choices[row] = len(shown), read_count, choice
            row, step = row + 1, step + 1
        log.offsets[session + 1], log.end_reasons[session] = row, end_reason
    return log


def simulate_sessions(
    handle: StrategyHandle, feed: Feed, user_model: UserModel, batch: SessionBatch, known: SessionLog | None = None
) -> SessionLog:
    """Simulate the sessions of `batch` in which the strategy of `handle` makes the lists of `feed`.

    The Weibull parameters decide only where a session ends. So `known` may be the log of the same sessions under other
    parameters, unless the strategy plans by them, and then only the lists that it lacks are made.
    """
    list_budget = max(1, int(WORK_PER_CALL / (feed.k**2 * max(feed.table.group_counts.max(), 1))))
    log = known or _allocate_log(len(batch.users), 0, feed.k)
    while True:
        log = run_sessions(handle, feed, user_model, batch, log, list_budget)
        unfinished_share = np.mean(log.end_reasons == UNFINISHED)
        if not unfinished_share:
            offsets, end_reasons, *by_list = log
            return SessionLog(offsets, end_reasons, *(column[: offsets[-1]].copy() for column in by_list))
        progress.report("", 1 - unfinished_share)
