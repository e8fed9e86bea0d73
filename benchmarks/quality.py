"""Prints the measured tables of the docs that are not about speed: python -m benchmarks.quality"""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from benchmarks.common import create_parser, print_table
from benchmarks.decision import print_decision
from benchmarks.lookahead import SESSIONS, print_lookahead
from benchmarks.transfer import print_transfer
from explore_core.analysis.estimates import compute_mean, estimate_mean
from explore_core.analysis.outcomes import compute_outcome
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.data.dataset import Dataset
from explore_core.data.loading import load
from explore_core.models import dgrec
from explore_core.models.factors import Factors


class PlainNetwork(Study):
    """Its DGRec is trained without the three parts that make it diverse."""

    def train_dgrec(self, scenario: Scenario) -> Factors:
        distances = partial(self.compute_distances, scenario)
        rows = self.get_experiment(scenario).train
        return dgrec.train_model(
            rows, len(self.data.users), self.data.categories, distances, scenario.seed, diverse=False
        )


def print_dgrec(args: Namespace) -> None:
    def compute_rows(name: str, data: Dataset) -> Iterator[list[str]]:
        scenario = Scenario(strategy="dgrec", trials=round(SESSIONS / len(data.users)))
        for label, study in (("Without its three parts", PlainNetwork(data)), ("DGRec", Study(data))):
            estimates = [
                estimate_mean(compute_outcome(study, scenario)[key]) for key in ("recall_first", "div_c", "steps")
            ]
            yield [
                name,
                label,
                *(f"{estimate.mean:.3f} ± {estimate.high - estimate.mean:.3f}" for estimate in estimates),
            ]

    cases = {"Bundled": load(), "MovieLens-1M": load(args.ml_1m)}
    header = ["Data", "Network", "Recall of the first list", "Coverage", "Steps"]
    print_table(header, (row for name, data in cases.items() for row in compute_rows(name, data)))


def print_sampling(args: Namespace) -> None:
    study = Study(load(args.ml_1m))

    def compute_row(**settings: object) -> list[str]:
        cells = [" ".join(f"`--{name} {value}`" for name, value in settings.items()) or "Whole"]
        for policy in ({"strategy": "relevance"}, {"weight": 0.5}, {"weight": 0.7}):
            values = compute_outcome(study, study.create_scenario(trials=1, **policy, **settings))
            cells.append(f"{compute_mean(values['recall']):.3f} / {compute_mean(values['div_c']):.3f}")
        return cells

    rows = [compute_row(), compute_row(users=2000), *(compute_row(candidates=count) for count in (1000, 100))]
    print_table(["Recall / coverage", "Relevance only", "EXPLORE-C at 0.5", "EXPLORE-C at 0.7"], rows)


if __name__ == "__main__":
    parts = {
        "decision": print_decision,
        "transfer": print_transfer,
        "lookahead": print_lookahead,
        "dgrec": print_dgrec,
        "sampling": print_sampling,
    }
    options = create_parser(__doc__, list(parts)).parse_args()
    for part in options.only:
        parts[part](options)
