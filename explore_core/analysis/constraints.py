"""Which settings a data set allows."""

from typing import NamedTuple

from explore_core.config.scenario import Scenario
from explore_core.config.strategies import EXPLORE_STRATEGIES, Strategy
from explore_core.data.dataset import Dataset


class ConstrainedScenario(NamedTuple):
    """A scenario that a data set allows."""

    scenario: Scenario
    reasons: list[str]
    """A message for each requested setting that was replaced."""


class _Rule(NamedTuple):
    """`setting` may have `value` only if the requirement `needs` is `met`. Otherwise it becomes `fallback`."""

    setting: str
    value: str
    needs: str
    met: bool
    fallback: str


def find_missing_input(data: Dataset, strategy: Strategy) -> str | None:
    """Return the name of an input that `strategy` needs and `data` lacks, or None."""
    if strategy.needs in ("categories", "profiles") and data.category_names.empty:
        return "item categories"
    return "interactions" if strategy.needs in ("profiles", "training") and data.interactions.empty else None


def constrain_scenario(data: Dataset, scenario: Scenario) -> ConstrainedScenario:
    """Return `scenario` with each setting that `data` cannot support replaced by one that it can."""
    has_categories, has_scores = not data.category_names.empty, data.scores is not None
    needs_split = data.heldout is None and not has_scores
    has_heldout = not has_scores if data.heldout is None else bool(data.heldout["liked"].any())
    features = "embeddings" if data.embeddings is not None else "categories" if has_categories else "interactions"
    missing_input = find_missing_input(data, scenario.policy.strategy)
    rules = (
        _Rule(
            "strategy", scenario.strategy, missing_input or "", not missing_input, EXPLORE_STRATEGIES["distance"].name
        ),
        _Rule("diversity", "coverage", "item categories", has_categories, "distance"),
        _Rule("diversity", "fractional-coverage", "item categories", has_categories, "distance"),
        _Rule("features", "categories", "item categories", has_categories, features),
        _Rule("features", "interactions", "interactions", not data.interactions.empty, features),
        _Rule("features", "embeddings", "item vectors", data.embeddings is not None, features),
        _Rule("protocol", "paper", "a model fitted here, not own scores", not has_scores, "standard"),
        _Rule("model", "mf", "ratings", has_scores or data.rating_range is not None, "svd"),
        _Rule("split", "time", "interaction times", not needs_split or "time" in data.interactions, "random"),
        _Rule("interest", "measured", "held-out data", has_heldout, "scores"),
        _Rule("accuracy", "ndcg", "held-out data", has_heldout, "recall"),
    )
    violated = [rule for rule in rules if not rule.met and getattr(scenario, rule.setting) == rule.value]
    return ConstrainedScenario(
        scenario.replace(**{rule.setting: rule.fallback for rule in violated}) if violated else scenario,
        [f"The {rule.setting} '{rule.value}' needs {rule.needs}, so it is off for this data." for rule in violated],
    )
