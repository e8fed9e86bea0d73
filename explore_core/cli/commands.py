"""One handler per command. Each takes the parsed arguments, writes its file, and returns the text to print."""

from argparse import Namespace
from collections.abc import Callable

from explore_core import api
from explore_core.analysis.ceiling import compute_ceiling
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.outcomes import get_accuracy_metric
from explore_core.analysis.sweep import compute_gains
from explore_core.cli.data_command import run_data
from explore_core.cli.impression_commands import run_analyze, run_example_log
from explore_core.cli.job import (
    fill_missing_metrics,
    format_caveats,
    format_csv,
    format_json,
    format_text,
    join_paragraphs,
    nest_metrics,
    start_job,
    write_output,
)
from explore_core.cli.pick_command import run_pick
from explore_core.config.control import resolve_control_policy
from explore_core.config.scenario import Scenario
from explore_core.reporting import comparison, wording


def _describe_user(scenario: Scenario) -> str:
    return f"Kind of user: {wording.describe_user(scenario.reading, scenario.interest)}."


def run_simulation(args: Namespace) -> str:
    """Handle `explore run`."""
    job = start_job(args)
    treatment, control = job.scenario.policy, resolve_control_policy(job.scenario, args.against)
    summary = api.simulate(job.data, args.against, **args.settings)
    user_count = summary["users"].max()
    excluded_count = user_count - summary["users"].get("recall", user_count)
    if args.json:
        metrics = fill_missing_metrics(summary.to_dict("index"))
        result = {"against": control.to_dict(), "metrics": metrics, "users_without_recall": excluded_count}
        return format_json(job, result)
    control_label = control.format_label(treatment)
    exclusion = f"{excluded_count:,} users have no liked held-out item, and are left out of Recall."
    return format_text(
        job,
        _describe_user(job.scenario),
        wording.format_summary_table(summary, control_label),
        exclusion if excluded_count else "",
        lead=wording.describe_summary(summary, job.scenario, control_label, treatment.format_label(control)),
    )


def run_sweep(args: Namespace) -> str:
    """Handle `explore sweep`."""
    job = start_job(args)
    scenario, points = job.scenario, api.sweep(job.data, args.strategies, args.scheduler, **args.settings)
    confirmation = write_output(args.out, format_csv(job, points)) if args.out else ""
    gains = compute_gains(job.study, scenario, points)
    if args.json:
        ceiling = compute_ceiling(job.study, scenario)
        return format_json(job, {"ceiling": ceiling, "gains": gains.to_dict("index"), "points": nest_metrics(points)})
    accuracy = METRICS[get_accuracy_metric(scenario, points)].label
    table = points[["strategy"]].assign(
        weight=[f"{weight:g}".replace("nan", "") for weight in points["weight"]],
        **wording.format_metric_columns(points),
        frontier=points["pareto"].map({True: "*", False: ""}),
    )
    note = f"± is half the 95% interval; * marks the frontier of {accuracy} and {scenario.diversity}."
    gains = gains.map(lambda gain: wording.format_number(scenario.measure.key, gain, "+")).rename_axis("strategy")
    gains.columns = [f"{scenario.diversity} gained at {share:.0%} of {accuracy}" for share in gains]
    return format_text(job, _describe_user(scenario), table, note, gains.reset_index(), confirmation)


def run_compare(args: Namespace) -> str:
    """Handle `explore compare`."""
    job = start_job(args)
    rows, confirmation = api.compare(job.data, args.strategies, **args.settings), ""
    if args.out and args.out.lower().endswith(".tex"):
        source = wording.describe_source(job.data, job.scenario)
        confirmation = write_output(args.out, comparison.format_latex(rows, source))
    elif args.out:
        confirmation = write_output(args.out, format_csv(job, rows))
    if args.json:
        return format_json(job, {"rows": nest_metrics(rows)})
    tables = []
    for name, block in rows.groupby("table", sort=False):
        tables += [comparison.TABLE_TITLES[name], comparison.format_comparison(block)]
    note = "± is half the 95% interval; * marks a best whose paired lead over every other row of its block is clear."
    return format_text(job, _describe_user(job.scenario), *tables, note, confirmation, show_mean_steps=False)


def run_report(args: Namespace) -> str:
    """Handle `explore report`."""
    args.out = args.out or "report.html"
    job = start_job(args)
    names = ("against", "title", "strategies", "panel", "choice", "control_arm", "max_recall_loss")
    report = api.report(job.data, **{name: getattr(args, name) for name in names}, **args.settings)
    confirmation = write_output(args.out, report.html)
    return join_paragraphs(
        f"{report.title}. {report.lead}", report.details, format_caveats(report.caveats), confirmation
    )


HANDLERS: dict[str, Callable[[Namespace], str]] = {
    "run": run_simulation,
    "sweep": run_sweep,
    "compare": run_compare,
    "data": run_data,
    "pick": run_pick,
    "report": run_report,
    "analyze": run_analyze,
    "example-log": run_example_log,
}
"""By the command's name in `arguments.COMMANDS`."""
