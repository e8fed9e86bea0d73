"""The registry of strategies. Other modules ask for a strategy's traits, and never for its name."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal


@dataclass(frozen=True, eq=False)
class Strategy:
    """A row of STRATEGIES: how a strategy is shown, what it reads, and where its kernel is."""

    name: str
    label: str
    kernel: str
    """`module.function` in `engine.strategies`, which is imported only when it runs."""
    colour: str
    """From the Okabe-Ito and Tol palettes; the symbol tells strategies apart without it."""
    symbol: str
    summary: str
    params: tuple[str, ...] = ("weight",)
    """The policy's settings that it reads, besides k. With `plan`, it reads the user model's settings too."""
    default_weight: float = 0.5
    """Its weight in the paper's tables."""
    aim: Literal["coverage", "fractional-coverage", "distance", "chosen"] | None = None
    """The diversity of the session that it raises. A strategy without an aim considers only its own list."""
    needs: Literal["categories", "profiles", "training"] | None = None
    """Profiles are the categories of each user's past items; training is that of DGRec."""
    geometry: Literal["distance", "volume", "cosine volume"] | None = None
    """How it compares items, if not by categories alone: by distance, or by the volume that they span."""
    pickable: bool = True
    """Whether a pick searches it: it trades off, and the same scores always give the same list."""
    is_deterministic: bool = True
    """Whether the same candidates and history always give the same list."""
    is_greedy: bool = False
    """Whether each item depends only on those above it, so that the simulator may pin the top of the last list."""
    featured: bool = False
    """Whether the frontier shows it by default. One that plans would look too good there, as it knows the user."""
    function: Callable[..., Any] | None = None
    """The user's own code, which makes the lists."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Strategy) and (self.name, self.function) == (other.name, other.function)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Strategy {self.name}>"

    @property
    def has_weight(self) -> bool:
        """Whether it trades relevance for diversity by `weight`."""
        return "weight" in self.params

    @property
    def uses_copula(self) -> bool:
        """Whether it is a variant of EXPLORE."""
        return "alpha" in self.params

    @property
    def uses_plan(self) -> bool:
        """Whether it plans for a model of the user."""
        return "plan" in self.params


_COPULA, _PLANNER = ("weight", "alpha", "floor"), ("weight", "plan")
_ALL = (
    Strategy("relevance", "Relevance only", "baselines.select_relevance", "#858585", "square",
             "The k most relevant items: the baseline of every comparison.", params=(), pickable=False, featured=True),
    Strategy("random", "Random", "baselines.select_random", "#A8A8A8", "x",
             "Any k candidates, each as likely as the next.", params=(), pickable=False, is_deterministic=False),
    Strategy("explore-d", "EXPLORE-D", "explore.select_explore", "#56B4E9", "circle",
             "Items that are both relevant and far from what the user has consumed.",
             _COPULA, aim="distance", geometry="distance", featured=True),
    Strategy("explore-c", "EXPLORE-C", "explore.select_explore", "#1F7FC4", "circle",
             "Items that are both relevant and bring categories new to the user.",
             _COPULA, aim="coverage", needs="categories", featured=True),
    Strategy("explore-f", "EXPLORE-F", "explore.select_explore", "#DDAA33", "circle",
             "Like EXPLORE-C, but an item gains nothing from merely having many categories.",
             _COPULA, aim="fractional-coverage", needs="categories"),
    Strategy("lookahead-d", "Lookahead-D", "lookahead.select_lookahead", "#E69F00", "diamond",
             "Plans the list and its order for the distance expected by the session's end.",
             _PLANNER, aim="distance", geometry="distance"),
    Strategy("lookahead-c", "Lookahead-C", "lookahead.select_lookahead", "#D55E00", "diamond",
             "Plans the list and its order for the coverage expected by the session's end.",
             _PLANNER, aim="coverage", needs="categories"),
    Strategy("xquad", "xQuAD", "explore.select_xquad", "#8866DD", "star",
             "Adds to each item's relevance a bonus for what is new to this session.",
             aim="chosen", geometry="distance", featured=True),
    Strategy("mmr", "MMR", "pairwise.select_mmr", "#009E73", "triangle-up",
             "Avoids items that resemble any one already in the list.",
             default_weight=0.8, geometry="distance", is_greedy=True, featured=True),
    Strategy("dum", "DUM", "categories.select_by_counts", "#999933", "cross",
             "The most relevant item of each category.", params=(), needs="categories", featured=True),
    Strategy("category-cap", "Category cap", "categories.select_by_counts", "#8C6D31", "hexagon2",
             "Goes down by relevance, and skips an item if the list has enough of one of its categories.",
             params=("max_per_category",), needs="categories"),
    Strategy("dpp", "DPP", "volume.select_dpp", "#CC79A7", "triangle-down",
             "The list whose items, scaled by relevance, span the most volume.",
             geometry="volume", is_greedy=True, featured=True),
    Strategy("msd", "MSD", "pairwise.select_msd", "#EE3377", "triangle-left",
             "Favours items that are far from the list's others on average.", geometry="distance", is_greedy=True),
    Strategy("ssd", "SSD", "volume.select_ssd", "#33BBC5", "triangle-right",
             "Favours items that the last few picks do not explain.", geometry="cosine volume", is_greedy=True),
    Strategy("calibrated", "Calibrated", "categories.select_calibrated", "#A6761D", "pentagon",
             "Mirrors the category shares of the user's past items.", needs="profiles", is_greedy=True),
    Strategy("dgrec", "DGRec", "baselines.select_dgrec", "#AA4499", "hexagram",
             "The top k of a graph network trained for diversity.",
             params=(), needs="training", pickable=False, featured=True),
)  # fmt: skip

STRATEGIES = {strategy.name: strategy for strategy in _ALL}
"""By name. `register_strategy` adds the functions of a strategy file."""
BASELINE = STRATEGIES["relevance"]
EXPLORE_STRATEGIES = {str(strategy.aim): strategy for strategy in _ALL if strategy.uses_copula}
"""The variant of EXPLORE for each diversity measure."""

_CUSTOM_COLOURS = ("#CC3311", "#0F9BA8", "#3E9B3E", "#B8860B")
_CUSTOM_SYMBOLS = ("bowtie", "hourglass", "hexagon", "star-diamond", "star-square")


def get_strategy(name: str) -> Strategy:
    """Return the registered strategy `name`, or a placeholder for a user's function, with a colour and a symbol."""
    if name in STRATEGIES:
        return STRATEGIES[name]
    checksum = zlib.crc32(name.encode())
    colour, symbol = _CUSTOM_COLOURS[checksum % len(_CUSTOM_COLOURS)], _CUSTOM_SYMBOLS[checksum % len(_CUSTOM_SYMBOLS)]
    return Strategy(
        name,
        name,
        "callback.select_by_callback",
        colour,
        symbol,
        "Your own function.",
        is_deterministic=False,
        featured=True,
    )


def is_placeholder(strategy: Strategy) -> bool:
    """Return whether `strategy` is only the name of an own function, read from a file, and so cannot run."""
    return strategy.function is None and strategy.name not in STRATEGIES


def create_custom_strategy(function: Callable[..., Any], name: str | None = None) -> Strategy:
    """Return a strategy for `function(scores, history, k, weight)`.

    No two that this returns are equal, so no cached result is served for a function whose globals have changed.
    """
    name = (name or str(getattr(function, "__name__", "own"))).strip("<>").lower()
    is_taken = name in STRATEGIES and STRATEGIES[name].function is None
    return replace(get_strategy(f"own-{name}" if is_taken else name), function=partial(function))


def register_strategy(strategy: Strategy) -> None:
    """Let settings, links and pages name a user's own `strategy`."""
    STRATEGIES[strategy.name] = strategy
