"""A command's data set and scenario, and the text, JSON and CSV that describe what it simulated."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from explore_core import __version__
from explore_core.analysis.caveats import collect_caveats
from explore_core.analysis.impressions.calibration import calibrate_on_data, narrow_panel
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.panel import parse_panel_filter
from explore_core.analysis.study import Study, get_study
from explore_core.cli import files
from explore_core.cli.saved_choice import apply_choice
from explore_core.cli.terminal import print_text
from explore_core.config.scenario import Scenario
from explore_core.data.dataset import Dataset
from explore_core.errors import InputError
from explore_core.reporting import exports, wording
from explore_core.reporting.calibration_text import describe_calibration_gaps
from explore_core.reporting.choice_file import ChoiceFile
from explore_core.reporting.provenance import add_source_columns

_NULLABLE_METRICS = ("recall", "ndcg", "recall_first", "div_d", "div_c", "steps")
"""In JSON, these metrics are null rather than absent if they are unavailable."""
_COLUMN_SUFFIXES = {"mean": "", "low": "_low", "high": "_high", "best": "_best"}


class Job(NamedTuple):
    """The validated inputs of a command."""

    data: Dataset
    study: Study
    scenario: Scenario
    choice_file: ChoiceFile | None
    """The file that `--choice` names."""


def start_job(args: Namespace) -> Job:
    """Complete `args` from `--choice`, check the output path, load the data and validate the settings against it.

    A pick, and a report without a choice, also adopt the settings that the data's impression log determines.
    """
    explicit_settings = args.settings
    choice_file = apply_choice(args) if args.choice is not None else None
    if args.out is not None:
        files.check_output_path(args, args.out)
    data = _load_saved_dataset(args) if args.expected_digest else files.load_dataset(args)
    study = get_study(data)
    if args.command == "pick" or (args.command == "report" and not choice_file):
        _apply_calibration(args, study, explicit_settings)
    return Job(data, study, study.create_scenario(**args.settings), choice_file)


def _apply_calibration(args: Namespace, study: Study, explicit_settings: dict[str, Any]) -> None:
    """Update the settings and the panel in `args` from the log. It overrides a choice, but not `explicit_settings`."""
    if calibration := calibrate_on_data(study, study.create_scenario(**args.settings), args.control_arm):
        settings = calibration.select_settings(explicit_settings)
        args.settings, args.panel = args.settings | settings, narrow_panel(parse_panel_filter(args.panel), settings)
        if gaps := describe_calibration_gaps(calibration, explicit_settings):
            print_text(format_caveats(gaps), sys.stderr)


def _load_saved_dataset(args: Namespace) -> Dataset:
    """Load the data that a choice file names, with a notice if it has changed since the choice was made."""
    try:
        data = files.load_dataset(args)
    except InputError as error:
        remedy = "Name it with --data, --items, --scores or --heldout."
        raise InputError(f"The data of {args.choice} cannot be loaded. {error} {remedy}") from None
    if data.digest != args.expected_digest:
        print_text(format_caveats([f"{data.name} has changed since {args.choice} was saved."]), sys.stderr)
    return data


def write_output(path: str, content: str | bytes) -> str:
    """Write `content` to `path`, and return the sentence that reports it."""
    exports.write_file(path, content)
    return f"Wrote {path}."


def fill_missing_metrics(estimates: dict[str, Any]) -> dict[str, Any]:
    """Return `estimates` by metric, with None for each documented metric that it lacks."""
    return dict.fromkeys(_NULLABLE_METRICS) | estimates


def nest_metrics(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows of `table`, with columns such as `recall_low` moved to `["metrics"]["recall"]["low"]`."""
    rows = []
    for row in table.to_dict("records"):
        metrics = {
            metric: {
                key: row.pop(metric + suffix) for key, suffix in _COLUMN_SUFFIXES.items() if metric + suffix in row
            }
            for metric in METRICS
            if metric in row
        }
        rows.append(row | {"metrics": fill_missing_metrics(metrics)})
    return rows


def format_json(job: Job, result: dict[str, Any], lead: dict[str, Any] | None = None) -> str:
    """Return a JSON object with the keys of `lead`, those that describe the simulation, and those of `result`."""
    sample, trials = job.study.get_experiment(job.scenario).sample, job.study.get_trial_count(job.scenario)
    sampling = {"users": len(sample), "of": sample.population_size, "candidates": sample.cut, "note": sample.note}
    simulation = {
        "caveats": collect_caveats(job.study, job.scenario),
        "version": __version__,
        "data": {"name": job.data.name, "digest": job.data.digest},
        "settings": job.scenario.to_dict() | {"trials": trials, "mean_steps": job.scenario.mean_steps},
        "sessions": trials * len(sample),
        "sampling": sampling if sample.note else None,
    }
    return exports.to_json((lead or {}) | simulation | result)


def format_csv(job: Job, table: pd.DataFrame) -> bytes:
    """Return `table` as CSV, with the columns that name its source."""
    return exports.to_csv(add_source_columns(table, job.data.name, job.scenario))


def format_caveats(caveats: Iterable[str]) -> str:
    """Return a line for each of `caveats`."""
    return "\n".join(f"Mind: {caveat}" for caveat in caveats)


def join_paragraphs(*parts: str | pd.DataFrame) -> str:
    """Return the non-empty strings and tables in `parts`, separated by blank lines."""
    return "\n\n".join(part if isinstance(part, str) else part.to_string(index=False) for part in parts if len(part))


def format_text(job: Job, *parts: str | pd.DataFrame, lead: str = "", show_mean_steps: bool = True) -> str:
    """Return `lead`, the caveats, a line that describes the simulation, and `parts`."""
    experiment = job.study.get_experiment(job.scenario)
    user_count = len(experiment.sample)
    size = f"{job.study.get_trial_count(job.scenario) * user_count:,} sessions of {user_count:,} users"
    if show_mean_steps:
        size += f", {job.scenario.mean_steps:.3g} expected steps"
    source = f"{wording.describe_source(job.data, job.scenario)}: {size}. {experiment.sample.note}".strip()
    if not experiment.has_heldout:
        source += "\nRecall is not available without liked held-out items; mean relevance stands in for it."
    return join_paragraphs(lead, format_caveats(collect_caveats(job.study, job.scenario)), source, *parts)
