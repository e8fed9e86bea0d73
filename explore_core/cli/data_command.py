"""`explore data`: what was read, dropped and assumed."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from explore_core import api
from explore_core.cli.job import start_job
from explore_core.data.dataset import Dataset
from explore_core.errors import InputError
from explore_core.reporting import calibration_text, exports, wording

MAX_CATEGORIES_LISTED = 40
_COUNTED_TABLES = ("users", "items", "interactions", "scores", "heldout")


def _fit_log_patience(dataset: Dataset) -> tuple[dict[str, Any] | None, str]:
    """Return the Weibull fit to the log's sessions as a JSON value, None if there is no fit, and as text."""
    try:
        fit = api.fit_patience(dataset)
    except InputError as error:
        rule = "" if dataset.session_lengths is None else f"{dataset.session_rule} "
        return None, f"No patience from this log. {rule}{error}"
    flags = f"--scale {fit.scale:g} --shape {fit.shape:g}"
    return (
        fit.to_dict(),
        f"Patience from this log: {flags} ({fit.mean_steps:.3g} expected steps, from {fit.sessions:,} sessions). "
        f"{dataset.session_rule} {calibration_text.WEIBULL_FIT_NOTE}",
    )


def run_data(args: Namespace) -> str:
    """Handle `explore data`."""
    job = start_job(args)
    dataset, scenario = job.data, job.scenario
    sizes, scaling = dataset.count_category_items(), wording.describe_scaling(dataset, scenario)
    patience, patience_text = _fit_log_patience(dataset)
    if args.json:
        return exports.to_json(
            {
                "name": dataset.name,
                "digest": dataset.digest,
                **{name: 0 if (rows := getattr(dataset, name)) is None else len(rows) for name in _COUNTED_TABLES},
                "categories": len(sizes),
                "notes": [asdict(note) for note in dataset.notes],
                "caveats": dataset.caveats,
                "category_sizes": dict(sizes.to_numpy()),
                "interest": scaling,
                "patience": patience,
            }
        )
    lines = [f"{dataset.name}: {dataset.size}. Digest {dataset.digest}.", ""]
    for note in dataset.notes:
        lines.append(f"{note.kind:<8}{'' if note.count is None else format(note.count, ','):>11}  {note.text}")
        lines += [f"{'':23}{example}" for example in note.examples]
    if len(sizes):
        largest = [f"{name} {count:,}" for name, count in sizes[:MAX_CATEGORIES_LISTED].to_numpy()]
        if len(sizes) > MAX_CATEGORIES_LISTED:
            largest.append("…")
        lines += ["", f"Items per category: {', '.join(largest)}"]
    lines += ["", f"{dataset.describe_split(scenario.split)} {scaling}".strip(), "", patience_text]
    return "\n".join(line.replace("\n", " ") for line in lines)
