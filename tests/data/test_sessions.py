"""Sessions cut from the log."""

import pandas as pd
import pytest

from explore_core import load
from tests.data.saving import make_file, make_items, make_scores

MINUTES = [0, 10, 40, 71, 5, 6, 2000]  # a's sessions have 3 and 1 rows, and b's 2 and 1
SECONDS = 1_700_000_000 + 60 * pd.Series(MINUTES)
LOG = pd.DataFrame({"user": list("aaaabbb"), "item": list("xxyzxyx")})


@pytest.mark.parametrize("time", [
    SECONDS, SECONDS * 10**3, SECONDS * 10**6, SECONDS * 10**9, pd.to_datetime(SECONDS, unit="s"),
    SECONDS / 86_400 + 25_569,
], ids=["s", "ms", "µs", "ns", "dates", "excel"])  # fmt: skip
def test_a_pause_ends_a_session_and_repeats_count(time):
    for source in (log := LOG.assign(time=time)[::-1], make_file(log)):
        data = load(source, heldout=LOG[2:3])
        assert data.session_lengths.to_dict() == {1: 2, 2: 1, 3: 1} and "30 minutes" in data.session_rule


def test_rows_that_were_not_clicked_are_no_steps():
    assert load(LOG.assign(session=1, clicked=[1, 0, 0, 0, 1, 1, 0])).session_lengths.to_dict() == {1: 1, 2: 1}


def test_a_session_column_comes_first():
    log = LOG.assign(time=SECONDS, session_id=[1, 1, 1, 1, 1, 2, None])
    assert load(log).session_lengths.to_dict() == {1: 2, 4: 1}
    assert load(log).digest == load(log, columns={"session": ""}).digest


@pytest.mark.parametrize(("given", "reason"), [
    ({"data": LOG}, "neither times"),
    ({"data": LOG.assign(time=range(7))}, "not clock times"),
    ({"data": LOG.assign(time=range(20240101, 20240108))}, "not clock times"),
    ({"data": LOG.assign(time=[f"2024-03-2{day}" for day in range(7)])}, "whole days"),
    ({"scores": make_scores(), "items": make_items()}, "no interactions"),
])  # fmt: skip
def test_missing_sessions_have_a_reason(given, reason):
    data = load(**given)
    assert data.session_lengths is None and reason in data.session_rule


def test_session_lengths_match_a_python_loop(sample):
    sizes = []
    for _, times in sample.interactions.groupby("user")["time"]:
        before = None
        for time in sorted(times):
            if before is None or time - before > 1800:
                sizes.append(0)
            sizes[-1], before = sizes[-1] + 1, time
    assert sample.session_lengths.to_dict() == pd.Series(sizes).value_counts().to_dict()
