"""The report: one self-contained HTML file that states a decision and its evidence."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from explore_core import __version__
from explore_core.analysis.caveats import collect_caveats
from explore_core.analysis.impact import compute_arm_sizes, compute_impact
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.overview import PolicyComparison, compare_policies
from explore_core.analysis.panel import build_panel, evaluate_panel
from explore_core.analysis.replay import replay_session
from explore_core.analysis.rivals import find_rival, find_strategies_above
from explore_core.analysis.selection import Criteria
from explore_core.analysis.study import Study
from explore_core.config.scenario import Scenario
from explore_core.config.strategies import Strategy
from explore_core.reporting import charts, command, decision_text, exports, impression_text, report_text, wording
from explore_core.reporting.figures.style import get_plotly_script
from explore_core.reporting.log_evidence import LogEvidence
from explore_core.reporting.rendering import render_template

_ENDINGS = {"weary": "ran out of patience", "bored": "found nothing of interest", "exhausted": "ran out of items"}


@dataclass(frozen=True)
class Report:
    """A report, which a notebook displays.

    Attributes:
        title: The heading.
        lead: The three opening sentences: what to test, its gain and cost, and the size or outcome of the test.
        details: The paragraph after them: the ranges over the kinds of user, and the change in the catalogue.
        caveats: The warnings about the data and the scores.
        html: The whole document.
    """

    title: str
    lead: str
    details: str
    caveats: list[str]
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the HTML to `path`, or raise InputError if that fails."""
        exports.write_file(path, self.html)

    def _repr_html_(self) -> str:
        return render_template("framed.html", report=self)


class _ConsumedItem(NamedTuple):
    title: str
    new_categories: list[str]
    seen_categories: list[str]


class _Session(NamedTuple):
    items: list[_ConsumedItem]
    category_count: int
    ending: str


def _replay_typical_session(study: Study, scenario: Scenario, comparison: PolicyComparison) -> _Session:
    session, seen, items = replay_session(study, scenario, comparison.user, comparison.trial), set[str](), []
    for item in session.pool["item"].to_numpy()[session.get_consumed()]:
        names = study.data.get_categories(item)
        new, repeated = [name for name in names if name not in seen], [name for name in names if name in seen]
        items.append(_ConsumedItem(study.data.titles[item], new, repeated))
        seen.update(names)
    return _Session(items, len(seen), _ENDINGS[session.reason])


def build_report(
    study: Study,
    scenario: Scenario,
    criteria: Criteria,
    title: str | None,
    strategies: Sequence[Strategy] | None,
    evidence: LogEvidence,
) -> Report:
    """Build the report. Figures that are not ranges are for the kind of user who gains least, not the scenario's.

    Args:
        study: The data and its caches.
        scenario: The proposed policy, with all other settings.
        criteria: The control policy, the panel and the budget. Its `strategies` are ignored.
        title: The heading, or None for one that is derived from the results.
        strategies: The strategies on the frontier, or None for the featured ones and those of both policies.
        evidence: What was measured in an impression log, and the result of the policy's A/B test.
    """
    against, title = criteria.get_baseline(scenario), " ".join((title or "").split())
    strategies = strategies or charts.get_default_strategies(study, scenario, against)
    experiment = study.get_experiment(scenario)
    arguments = command.build_arguments(study.data, scenario, criteria, title, strategies, evidence.arguments)
    treatment_label, control_label = scenario.policy.format_label(against), against.format_label(scenario.policy)

    users = build_panel(study, scenario, criteria.panel)
    # The arm sizes come first, because `evaluate_panel` can then reuse their simulations.
    arm_sizes = compute_arm_sizes(study, scenario, against, users)
    panel_table = evaluate_panel(study, scenario, against, users)
    least_gaining_user = users[panel_table["gain"].to_numpy().argmin()]
    treatment, control = (side.with_user(least_gaining_user) for side in (scenario, scenario.with_policy(against)))
    comparison = compare_policies(study, treatment, control.policy)
    impact = compute_impact(study, treatment, control.policy)
    report_charts = [
        charts.build_panel_table_chart(panel_table, study.data, scenario, against),
        charts.build_frontier_chart(study, treatment, control.policy, strategies),
        charts.build_steps_chart(study, treatment, control.policy),
        charts.build_growth_chart(study, treatment, control.policy),
    ]
    strategies_above = find_strategies_above(study, treatment, strategies)

    opening = [
        report_text.describe_proposal(panel_table, treatment_label, control_label, criteria.max_recall_loss),
        report_text.describe_effect(panel_table, impact.diversity, impact.accuracy, len(study.data.category_names)),
        report_text.describe_required_users(arm_sizes, impact.diversity),
    ]
    if evidence.test and evidence.test.checks:
        opening[-1] = impression_text.describe_test_outcome(evidence.test.checks)
    ranges = decision_text.describe_panel(panel_table, scenario, control_label, treatment_label)
    details = f"{ranges} {wording.describe_catalogue_change(impact, 'For the kind described below, the')}"
    title, caveats = title or report_text.choose_title(panel_table, impact), collect_caveats(study, scenario)
    html = render_template(
        "report.html",
        title=title,
        opening=opening,
        details=details,
        caveats=caveats,
        data=study.data,
        scenario=treatment,
        experiment=experiment,
        session_count=study.get_trial_count(scenario) * len(experiment.sample),
        treatment_label=treatment_label,
        control_label=control_label,
        panel_table=decision_text.format_panel_table(panel_table, impact.diversity),
        summary=comparison.summary,
        impact=impact,
        arm_sizes=arm_sizes,
        assumptions=decision_text.describe_assumptions(evidence.measured),
        is_patience_measured="patience" in evidence.measured,
        test=evidence.test,
        rival=find_rival(study, scenario, against, users, panel_table, strategies_above),
        before=_replay_typical_session(study, control, comparison),
        after=_replay_typical_session(study, treatment, comparison),
        plans=scenario.policy.strategy.uses_plan or against.strategy.uses_plan,
        charts={chart.name: chart for chart in report_charts},
        figures={chart.name: json.loads(chart.figure.to_json(validate=False)) for chart in report_charts},
        export_layouts={chart.name: chart.build_export_layout() for chart in report_charts},
        command=command.format_command(arguments),
        plotly=get_plotly_script(),
        version=__version__,
        wording=wording,
        report_text=report_text,
        impression_text=impression_text,
        metrics=METRICS,
    )
    return Report(title, " ".join(opening), details, caveats, html)
