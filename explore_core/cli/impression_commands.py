"""`explore analyze` and `explore example-log`."""

from argparse import Namespace

from explore_core.analysis.impressions.calibration import calibrate_on_log, narrow_panel
from explore_core.cli.files import DATASET_FLAGS, PARSING_FLAGS
from explore_core.cli.job import join_paragraphs, start_job, write_output
from explore_core.errors import InputError
from explore_core.impression_api import analyze_impressions, generate_impressions
from explore_core.reporting import calibration_text, exports


def run_analyze(args: Namespace) -> str:
    """Handle `explore analyze`. It simulates, to calibrate, only if `args` names a data set besides the log."""
    if args.impressions is None:
        raise InputError("'explore analyze' needs --impressions FILE. 'explore example-log' writes one to try.")
    if not any(getattr(args, name) for name in DATASET_FLAGS if name != "items"):
        options = {name: getattr(args, name) for name in PARSING_FLAGS}
        summary = analyze_impressions(args.impressions, args.items, args.control_arm, args.choice, **options)
        return exports.to_json(summary.to_dict() | {"calibration": None}) if args.json else repr(summary)
    job = start_job(args)
    summary = analyze_impressions(job.data, control_arm=args.control_arm, choice=args.choice)
    calibration = calibrate_on_log(job.study, job.scenario, summary.production)
    panel = narrow_panel((), calibration.settings)
    if args.json:
        result = {"settings": calibration.settings, "intervals": calibration.intervals, "panel": panel}
        return exports.to_json(summary.to_dict() | {"calibration": result})
    return join_paragraphs(
        *summary.list_paragraphs(),
        f"With these settings, the simulation on {job.data.name} reproduces the log. 'explore pick --impressions' "
        f"adopts them.",
        calibration_text.format_calibration_table(calibration),
        *calibration_text.describe_calibration_gaps(calibration),
    )


def run_example_log(args: Namespace) -> str:
    """Handle `explore example-log`."""
    args.out = args.out or "example-log.csv"
    job = start_job(args)
    rows = generate_impressions(job.data, args.choice, **args.settings)
    subject = f"an A/B test of {job.scenario.label}" if args.choice else "ranking by relevance only"
    confirmation = write_output(args.out, exports.to_csv(rows))
    return f"{confirmation} It holds {len(rows):,} simulated impressions of {subject}, on {job.data.name}."
