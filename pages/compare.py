"""The Compare page: every strategy in the paper's experiment."""

from functools import partial

import streamlit as st

from explore_core.analysis.compare import MEAN_STEPS, compare_strategies
from explore_core.analysis.outcomes import get_accuracy_metric
from explore_core.analysis.overview import get_runnable_strategies
from explore_core.config.scenario import SETTINGS
from explore_core.reporting import charts, comparison
from explore_core.reporting.exports import to_csv
from explore_core.reporting.provenance import add_source_columns
from explore_core.reporting.wording import describe_source
from pages.shell import controls, feedback, state
from pages.shell.widgets import draw_chart, draw_download, draw_table, escape_markdown

TABLE_NOTES = {
    "strategies": "± is half the 95% interval. ★ marks a best only where its paired lead over every other row is real.",
    "ablation": "At weight 0 EXPLORE ignores relevance. ★ compares the two rows of one strategy.",
}
CHART_HEIGHT = 360
tab = state.get_tab()
study, scenario = feedback.prepare_study(any_strategy=True)
source, mean_steps = describe_source(study.data, scenario), int(tab.view.table)

st.header("Every strategy, side by side", anchor=False)
warnings = feedback.show_caveats(study, scenario)
toolbar = st.container(horizontal=True, vertical_alignment="center")
with toolbar:
    levels = {str(steps): f"{steps} steps" for steps in MEAN_STEPS}
    st.markdown("Patience for", width="content")
    controls.draw_segments(
        "table", "Patience", tab.view.table, tab.create_setter("table"), levels, label_visibility="collapsed"
    )
    controls.draw_toggle(
        "paper",
        "The paper's protocol",
        scenario.protocol == "paper",
        lambda is_paper: tab.update_settings(protocol="paper" if is_paper else "standard"),
        help=SETTINGS["protocol"].help + " It uses mf and 20 trials, unless you chose others under More settings.",
        disabled=study.data.scores is not None,
    )
    if any(strategy.needs == "training" for strategy in study.resolve_strategies("all")):
        feedback.offer_training(study, scenario, "Train and add DGRec")
strategies = feedback.drop_failing_strategies(
    get_runnable_strategies(study, scenario), lambda strategy: compare_strategies(study, scenario, [strategy]), warnings
)
rows = compare_strategies(study, scenario, strategies, alpha_steps=mean_steps)
with toolbar:
    draw_download("CSV", partial(to_csv, add_source_columns(rows, study.data.name, scenario)), "compare.csv")
    draw_download("LaTeX", partial(comparison.format_latex, rows, source), "compare.tex")

selected_rows = rows[rows["mean_steps"] == mean_steps]
for name, note in TABLE_NOTES.items():
    st.subheader(comparison.TABLE_TITLES[name], anchor=False)
    table = comparison.format_comparison(selected_rows[selected_rows["table"] == name], "{} ★")
    draw_table(table.drop(columns="Expected steps"))
    st.caption(f"{escape_markdown(source)}; {mean_steps} expected steps. A step is one consumed item. {note}")

alpha_rows = selected_rows[selected_rows["table"] == "alpha"]
metrics = (scenario.measure.key, get_accuracy_metric(scenario, rows))
for column, metric in zip(st.columns(2, gap="large"), metrics, strict=True):
    with column:
        draw_chart(charts.build_sensitivity_chart(study, scenario, alpha_rows, metric), CHART_HEIGHT)
