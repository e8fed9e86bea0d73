"""`explore pick`: the best policy within a budget of accuracy."""

from argparse import Namespace

from explore_core import api
from explore_core.analysis.panel import get_lowest_bound, get_worst_changes
from explore_core.analysis.selection import recommend_trial_count
from explore_core.cli.job import fill_missing_metrics, format_json, format_text, start_job, write_output
from explore_core.config.scenario import DEFAULT_RECALL_LOSS
from explore_core.errors import InputError
from explore_core.reporting import choice_file, decision_text


def run_pick(args: Namespace) -> str:
    """Handle `explore pick`."""
    job = start_job(args)
    max_loss = DEFAULT_RECALL_LOSS if args.max_recall_loss is None else args.max_recall_loss
    result = api.pick(job.data, max_loss, args.strategies, args.panel, args.against, args.control_arm, **args.settings)
    verdict, metric, confirmation = ". ".join(decision_text.describe_verdict(result)), job.scenario.measure.key, []
    if args.out:
        try:
            confirmation = [
                write_output(args.out, choice_file.serialize_choice(job.data, result)),
                choice_file.format_snippet(result.choice, args.out),
            ]
        except InputError as error:
            # The message includes the verdict, so that a failed write does not lose the search.
            raise InputError(f"{error}\nThe result was: {verdict}") from None
    trial_count = recommend_trial_count(job.study, job.scenario)
    advice = decision_text.describe_few_sessions(trial_count, "--trials") if trial_count else ""
    if not args.json:
        tables = decision_text.format_panel_table(result.panel, metric), decision_text.format_finalists_table(result)
        return format_text(job, *tables, decision_text.describe_method(result), advice, *confirmation, lead=verdict)
    gains = {"metric": metric, "least_gain": result.panel["gain"].min(), "most_gain": result.panel["gain"].max()}
    costs = {f"worst_{key}_change": worst for key, worst in get_worst_changes(result.panel).items()}
    for coverage in ("div_c", "fractional_coverage"):
        if (column := f"{coverage}_gain") in result.panel:
            gains |= {f"least_{column}": result.panel[column].min(), f"most_{column}": result.panel[column].max()}
    costs["lowest_bound"] = get_lowest_bound(result.panel)
    details = {
        "max_recall_loss": result.max_recall_loss,
        "against": result.against.to_dict(),
        "measured": result.measured,
        "recommended_trials": trial_count,
        "choice": result.choice.to_dict(),
        "tied": [setting.to_dict() for setting in result.tied],
        "metrics": fill_missing_metrics(result.summary.to_dict("index")),
        **{name: getattr(result, name).to_dict("records") for name in ("panel", "finalists", "finalists_panel")},
    }
    return format_json(job, details, lead={"summary": verdict, "range": gains | costs, "verdict": result.verdict})
