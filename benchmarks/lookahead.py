"""Lookahead's gain against the best other strategy's, when it is told the reading."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product

from benchmarks.common import print_table
from benchmarks.curves import best_gain
from explore_core.analysis.search import ALPHAS
from explore_core.analysis.selection import get_pickable_strategies
from explore_core.analysis.study import Study
from explore_core.config.readings import READINGS
from explore_core.config.scenario import SETTINGS, Scenario
from explore_core.data.loading import load

SESSIONS, SHARE = 12_000, 0.95
COLUMNS = list(product(SETTINGS["interest"].choices, SETTINGS["diversity"].choices))


def _format_cell(study: Study, scenario: Scenario) -> str:
    lookahead_gain, rivals = 0.0, {}
    for strategy in get_pickable_strategies(study):
        if strategy.uses_plan and strategy.aim != scenario.measure.diversity:
            continue
        variants = [
            scenario.replace(strategy=strategy, alpha=alpha)
            for alpha in (ALPHAS if strategy.uses_copula else ALPHAS[:1])
        ]
        gain = max(best_gain(study, variant, [scenario.user], SHARE) for variant in variants)
        if strategy.uses_plan:
            lookahead_gain = gain
        else:
            rivals[strategy.label] = gain
    best = max(rivals, key=rivals.__getitem__)
    return f"**{lookahead_gain / rivals[best]:.2f}x** ({lookahead_gain:.1%}; {best} {rivals[best]:.1%})"


def _compute_rows(name: str, study: Study) -> Iterator[list[str]]:
    for reading in READINGS:
        scenario = study.create_scenario(reading=reading, trials=round(SESSIONS / len(study.data.users)))
        cases = [scenario.replace(interest=interest, diversity=diversity) for interest, diversity in COLUMNS]
        yield [f"{name}, `{reading}`", *(_format_cell(study, case) for case in cases)]


def print_lookahead(args: Namespace) -> None:
    columns = [f"{diversity.capitalize()}, `{interest}`" for interest, diversity in COLUMNS]
    sources = {"MovieLens-1M": args.ml_1m, "Coat": args.coat}
    rows = (row for name, source in sources.items() for row in _compute_rows(name, Study(load(source))))
    print_table(["Data and reading", *columns], rows)
