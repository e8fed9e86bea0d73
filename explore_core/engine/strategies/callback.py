"""A strategy that asks a Python function for each list."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

import numba
import numpy as np

from ..compiler import IndexArray, jit_strategy
from ..context import Context, Params
from ..features import ItemFeatures
from ..groups import Candidates
from .common import fill_by_relevance

current_callback: ContextVar[Callable[[int, np.ndarray, np.ndarray, np.ndarray], bool]] = ContextVar("callback")
"""`callback(user, removed, history, out)` fills `out` and returns True. Compiled code cannot release its arrays when an
exception passes through it, so a callback that fails keeps its error and returns False."""


def _call_python(user: int, removed: np.ndarray, history: np.ndarray, out: np.ndarray) -> bool:
    return current_callback.get()(user, removed, history, out)


@partial(jit_strategy, nogil=False)
def select_by_callback(
    candidates: Candidates, features: ItemFeatures, context: Context, params: Params, out: IndexArray
) -> None:
    """Let `current_callback` fill `out`. If it fails, fill `out` by relevance, so that the session loop can end."""
    user, removed, history = context.user, context.state.removed, context.history
    with numba.objmode(succeeded="boolean"):
        succeeded = _call_python(user, removed, history, out)
    if not succeeded:
        fill_by_relevance(context, out, context.pin_count)
