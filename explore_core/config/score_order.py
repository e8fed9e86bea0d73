"""Which end of a model's scores is best. The engine ranks the highest first, so distances and ranks are negated."""

from typing import Any

from explore_core.config.settings import Setting

BEST_SCORE = Setting("Best score", "", str, choices=dict.fromkeys(["highest", "lowest"]))
MAX_MASK_SCORES = frozendict(highest=-999.0, lowest=-1e9)
"""The highest oriented score that may be a mask. Real distances reach the thousands beside an exact match at 0."""
MASK_RATIO = 100.0
"""Such scores are masks if their magnitude exceeds that of all others by this factor."""


def orient_scores(scores: Any, best_score: str | None) -> Any:
    """Convert a number, array or Series of `scores` from the model's order to the engine's, or back."""
    return 0.0 - scores if best_score == "lowest" else scores  # Unlike `-scores`, this handles unsigned integers.


def orient_range(score_range: tuple[float, float] | None, best_score: str | None) -> tuple[float, float] | None:
    """Convert `score_range` as `orient_scores` converts a score. The lower limit stays first."""
    if score_range is None:
        return None
    low, high = sorted(orient_scores(limit, best_score) for limit in score_range)
    return low, high
