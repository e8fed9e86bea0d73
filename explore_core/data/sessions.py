"""Splits logged rows into sessions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

GAP_MINUTES = 30
_TICKS_PER_SECOND = (1, 1e3, 1e6, 1e9)
_UNIX_SECONDS = (6e8, 4.1e9)
_EXCEL_DAYS = (32_500, 73_000)
"""The years 1989 to 2099, as Unix times and as Excel's serial times."""


def count_sessions(log: Sequence[pd.DataFrame]) -> tuple[pd.Series | None, str]:
    """Return the number of sessions of each length in `Dataset.log` and the rule applied, or None and the reason."""
    if not log:
        return None, "There are no interactions to cut into sessions."
    rows = pd.concat(log, ignore_index=True)
    if "session" in rows:
        lengths = rows[rows["session"] >= 0].groupby(["user", "session"], sort=False).size().to_numpy()
        rule = "A session is a user's rows with the same value in the session column."
    elif "time" not in rows or (rows := rows[np.isfinite(rows["time"])]).empty:
        return None, "The interactions have neither times nor a session column."
    else:
        session, rule = split_sessions(rows["user"].to_numpy(), rows["time"].to_numpy())
        if session is None:
            return None, rule
        lengths = np.bincount(session)
    return pd.Series(lengths, name="length").value_counts().sort_index().rename("sessions"), rule


def split_sessions(user: np.ndarray, time: np.ndarray) -> tuple[np.ndarray | None, str]:
    """Return each row's session code and the rule applied, or None and the reason why `time` cannot be split."""
    if _EXCEL_DAYS[0] < time.min() and time.max() < _EXCEL_DAYS[1]:
        time = np.round((time - _EXCEL_DAYS[0]) * 86_400) + _UNIX_SECONDS[0]
    median = np.median(time)
    ticks = next((ticks for ticks in _TICKS_PER_SECOND if _UNIX_SECONDS[0] < median / ticks < _UNIX_SECONDS[1]), None)
    if ticks is None:
        return None, "The times give an order, but are not clock times, so pauses cannot be measured."
    gap = GAP_MINUTES * 60 * ticks
    if not np.any((time - time[0]) % gap):
        return None, f"The times are whole days or hours, too coarse for a pause of {GAP_MINUTES} minutes."
    order = np.lexsort([time, user])
    session = np.zeros(len(order), np.int64)
    session[order[1:]] = np.cumsum((np.diff(user[order]) != 0) | (np.diff(time[order]) > gap))
    return session, f"A session ends when a user pauses for more than {GAP_MINUTES} minutes."
