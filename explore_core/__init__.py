"""Simulated users on the trade-off between relevance and diversity. docs/python.md shows the public names."""

# The imports are lazy, so that `explore --help` and a service that needs only Reranker start quickly.
lazy from explore_core.api import (
    compare,
    fit_patience,
    impact,
    lists,
    pick,
    plot,
    replay,
    report,
    scores,
    sessions,
    simulate,
    sweep,
)
lazy from explore_core.config.scenario import Scenario
lazy from explore_core.data.loading import load
lazy from explore_core.errors import Caveat, InputError
lazy from explore_core.impression_api import analyze_impressions, generate_impressions
lazy from explore_core.reporting.choice_file import load_choice
lazy from explore_core.serving.reranker import Reranker

__version__ = "0.3.0"
__all__ = [
    "Caveat",
    "InputError",
    "Reranker",
    "Scenario",
    "analyze_impressions",
    "compare",
    "fit_patience",
    "generate_impressions",
    "impact",
    "lists",
    "load",
    "load_choice",
    "pick",
    "plot",
    "replay",
    "report",
    "scores",
    "sessions",
    "simulate",
    "sweep",
]
