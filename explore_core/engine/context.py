"""What a strategy is told: the state of the session, which the calling loop owns, and its own parameters."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types
from numba.experimental import structref

from .compiler import BoolArray, Float, FloatArray, FloatMatrix, Helper, IndexArray, Kernel, get_numba_type
from .features import ItemFeatures
from .groups import Candidates, Heads, copy_heads
from .user_model import ChoiceModel

OBJECTIVES = (None, "coverage", "fractional-coverage", "distance")
NO_OBJECTIVE, COVERAGE, FRACTIONAL_COVERAGE, DISTANCE = range(4)


class Params(NamedTuple):
    """The settings of a strategy."""

    objective: int
    """The diversity of the session that it raises. A strategy with NO_OBJECTIVE looks only at its own list."""
    weight: Float
    alpha: float
    floor: Float
    max_per_category: int
    """It is 0 for a strategy without that setting."""
    pickiness: float
    choice_model: ChoiceModel
    plan: FloatMatrix
    upcoming_count: int
    """These four are what Lookahead assumes of the user, rightly or not. See `lookahead.values`."""


class SessionState(NamedTuple):
    """What has happened to one user's candidates so far. It is kept up to date so that long sessions stay linear."""

    removed: BoolArray
    """By rank: whether the candidate is consumed, excluded or pinned. The others keep their ranks and relevance."""
    heads: Heads
    uncovered: FloatMatrix
    """One column, by category: the share of it that the history does not cover."""
    gains: FloatArray
    """By group: the categories that it would add, or its summed distance to the history, as the objective says.
    For Lookahead on coverage, it is the number of its upcoming candidates."""
    upcoming: FloatArray
    """For the `Params.upcoming_count` best candidates: each group's summed distance, or each category's count."""
    workspace: FloatArray
    """Three elements for each group, which any function may overwrite."""


class Context(NamedTuple):
    """All that a strategy knows of the session. It holds neither preferences nor held-out data."""

    state: SessionState
    history: IndexArray
    """The ranks that were consumed, oldest first. They include the pins, for a strategy with an objective."""
    profile: IndexArray
    """The user's items from before the session."""
    pin_count: int
    """So many positions of the list are filled already."""
    user: int
    random_key: int


_STRATEGY_ARGUMENTS = map(get_numba_type, (Candidates, ItemFeatures, Context, Params, IndexArray))
Strategy = Annotated[Callable[..., None], types.FunctionType(types.void(*_STRATEGY_ARGUMENTS))]
"""`select(candidates, features, context, params, out)`, which `explore_core.engine.strategies` describes."""
_HANDLE_FIELDS = frozendict(features=ItemFeatures, params=Params, update_gains=Strategy, select=Strategy)


@structref.register
class _HandleType(types.StructRef):
    """The Numba type of a _Handle."""


class _Handle(structref.StructRefProxy):
    """A reference to _HANDLE_FIELDS. Python passes it to a kernel in 1 µs, and the fields themselves in 70 µs."""


structref.define_proxy(_Handle, _HandleType, list(_HANDLE_FIELDS))
StrategyHandle = Annotated[Any, _HandleType([(name, get_numba_type(hint)) for name, hint in _HANDLE_FIELDS.items()])]


@Kernel
def create_handle(features: ItemFeatures, params: Params, update_gains: Strategy, select: Strategy) -> StrategyHandle:
    """Return a _Handle. Called from Python, its constructor would be compiled anew in each process."""
    return _Handle(features, params, update_gains, select)


@Helper
def create_state(candidates: Candidates, category_count: int, removed: BoolArray) -> SessionState:
    """Return a new session's state, with the first heads. The first call of a function in `gains` completes it."""
    group_count, uncovered = len(candidates.group_ids), np.empty((category_count, 1), np.float32)
    gains, upcoming = np.zeros(group_count, np.float32), np.zeros(max(group_count, category_count), np.float32)
    workspace = np.empty(3 * group_count, np.float32)
    return SessionState(removed, copy_heads(candidates.first_heads), uncovered, gains, upcoming, workspace)
