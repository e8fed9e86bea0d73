"""The line search, against exhaustive evaluation."""

from hypothesis import given, settings
from hypothesis import strategies as st

from explore_core.analysis.line_search import Evaluation, find_feasible_maximum


@settings(max_examples=300)
@given(length=st.integers(1, 100), stride=st.integers(1, 12), data=st.data())
def test_finds_the_feasible_maximum_of_a_unimodal_objective(length, stride, data):
    start, peak = (data.draw(st.integers(0, length - 1)) for _ in range(2))
    feasible_count, evaluated = data.draw(st.integers(0, length)), []

    def evaluate_index(index):
        evaluated.append(index)
        return Evaluation(-abs(index - peak), index < feasible_count, is_promising=True)

    expected = min(peak, feasible_count - 1) if feasible_count else None
    assert find_feasible_maximum(evaluate_index, length, start, stride) == expected
    # The worst case descends from the last index to a peak at the first.
    assert len(evaluated) == len(set(evaluated)) <= 45 and all(0 <= index < length for index in evaluated)


def test_abandons_an_unpromising_range_after_few_evaluations():
    evaluated = []

    def evaluate_index(index):
        evaluated.append(index)
        return Evaluation(index, index < 25, is_promising=False)

    assert find_feasible_maximum(evaluate_index, 100, 19, 12) is None
    assert evaluated == [19, 31]


def test_continues_past_an_unpromising_dip():
    def evaluate_index(index):
        objective = 100 - abs(index - 70) if index > 50 else -index
        return Evaluation(objective, is_feasible=True, is_promising=objective > 0)

    assert find_feasible_maximum(evaluate_index, 100, 19, 12) == 70
