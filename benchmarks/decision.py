"""Whether a pick's budget and gain hold on other splits of the data, and how it compares with plain rivals."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations, product

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.curves import best_gain
from explore_core.analysis.panel import build_panel, get_worst_changes
from explore_core.analysis.selection import Criteria, Pick, assess_setting, pick_policy
from explore_core.analysis.study import Study
from explore_core.config.scenario import DEFAULT_RECALL_LOSS, SETTINGS, Scenario
from explore_core.data.loading import load
from explore_core.reporting.wording import format_percent

BUNDLED_SEEDS, ML_1M_SEEDS = range(101, 109), range(101, 106)
"""The search was developed on seeds below 10."""
FEEDS = tuple(SETTINGS["feed"].choices)
RIVALS: list[dict[str, object]] = [{"strategy": name} for name in ("mmr", "dpp", "msd", "ssd", "dum", "calibrated")]
RIVALS += [{"strategy": "category-cap", "max_per_category": cap} for cap in (3, 5, 7)]
RIVALS += [{"strategy": name, "floor": 0} for name in ("explore-c", "explore-d")]
HEADER = (
    "Data", "Feed", "Picked", "Worst coverage gain", "Worst fractional gain", "Over budget on other splits",
    "Optimism", "Best plain rival",
)  # fmt: skip


def _describe_best_rival(study: Study, scenario: Scenario) -> str:
    """Return the largest worst gain of any rival whose budget holds for the means alone, which favours the rivals."""
    users, share = build_panel(study, scenario), 1 - DEFAULT_RECALL_LOSS
    gain, name = max((best_gain(study, scenario.replace(**rival), users, share), rival["strategy"]) for rival in RIVALS)
    return f"{format_percent(gain)}, `{name}`"


def _format_spread(values: Sequence[float]) -> str:
    return f"{format_percent(float(np.mean(values)))} ({format_percent(min(values))} to {format_percent(max(values))})"


def _summarize_picks(picks: dict[int, Pick], panels: dict[tuple[int, int], pd.DataFrame]) -> list[str]:
    """Return a row's cells, from the `picks` by seed and their `panels` by (the pick's seed, another seed)."""
    strategy_counts = Counter(pick.choice.policy.strategy.label for pick in picks.values())
    exceeded = [min(get_worst_changes(panel).values()) < -DEFAULT_RECALL_LOSS for panel in panels.values()]
    optimism = [picks[seed].panel["gain"].min() - panel["gain"].min() for (seed, _), panel in panels.items()]
    return [
        ", ".join(f"{label} ({count})" for label, count in strategy_counts.most_common()),
        _format_spread([pick.panel["gain"].min() for pick in picks.values()]),
        _format_spread([pick.panel["fractional_coverage_gain"].min() for pick in picks.values()]),
        f"{sum(exceeded)} of {len(exceeded)}",
        f"{100 * np.mean(optimism):+.1f} points",
    ]


def _compute_rows(name: str, study: Study, seeds: Sequence[int]) -> Iterator[list[str]]:
    # The seed is the outer loop throughout, because a Study keeps only a few splits.
    picks: dict[str, dict[int, Pick]] = {feed: {} for feed in FEEDS}
    for seed, feed in product(seeds, FEEDS):
        picks[feed][seed] = pick_policy(study, Scenario(seed=seed, feed=feed), Criteria())
    panels: dict[str, dict[tuple[int, int], pd.DataFrame]] = {feed: {} for feed in FEEDS}
    for (other_seed, seed), feed in product(permutations(seeds, 2), FEEDS):
        choice = picks[feed][seed].choice.replace(seed=other_seed)
        panels[feed][seed, other_seed] = assess_setting(study, choice, Criteria()).panel
    for feed in FEEDS:
        rival = _describe_best_rival(study, Scenario(seed=seeds[-1], feed=feed))
        yield [name, feed, *_summarize_picks(picks[feed], panels[feed]), rival]


def print_decision(args: Namespace) -> None:
    """Print a row for each data set and feed."""
    cases = (("Bundled", None, BUNDLED_SEEDS), ("MovieLens-1M", args.ml_1m, ML_1M_SEEDS))
    print_table(
        HEADER, (row for name, source, seeds in cases for row in _compute_rows(name, Study(load(source)), seeds))
    )
