"""The figure of the paper's experiment: every strategy's metrics at each level of patience."""

from collections.abc import Mapping, Sequence

import pandas as pd
from plotly.subplots import make_subplots

from explore_core.analysis.compare import MEAN_STEPS
from explore_core.analysis.metrics import METRICS
from explore_core.config.strategies import BASELINE, get_strategy
from explore_core.errors import InputError
from explore_core.reporting.figures.style import FAINT, GREY, PERCENT_AXIS, Figure, create_markers, escape_text

_SYMBOLS = dict(zip(MEAN_STEPS, ("circle", "square-open", "diamond-open"), strict=True))


def draw_comparison(tables: Mapping[str, pd.DataFrame], notes: Sequence[str] = ()) -> Figure:
    """Draw a pane for each data set and metric, with a row for each strategy.

    Args:
        tables: Maps each data set's label to rows of `compare_strategies`, of which the table "strategies" is drawn.
            The values are changes from relevance only if every block has that strategy and another, and otherwise
            the metrics themselves.
        notes: Lines below the title.

    Raises:
        InputError: If a data set has no row of that table.
    """
    blocks = {label: rows[rows["table"] == "strategies"].groupby("mean_steps") for label, rows in tables.items()}
    if not all(map(len, blocks.values())):
        raise InputError("plot draws the rows of compare whose table is 'strategies'; got none of them.")
    available = set.intersection(*(set(rows.columns) for rows in tables.values()))
    accuracy = "recall" if "recall" in available else "relevance"
    metrics = [metric for metric in ("div_d", "div_c", "steps", accuracy) if metric in available]
    is_relative = all(set(block["strategy"]) > {BASELINE.name} for group in blocks.values() for _, block in group)
    figure = make_subplots(len(tables), len(metrics), shared_yaxes=True, horizontal_spacing=0.03, vertical_spacing=0.12)
    for row, (label, group) in enumerate(blocks.items(), 1):
        for steps, block in group:
            values = block.set_index("strategy")[metrics]
            if is_relative:
                values = (values / values.loc[BASELINE.name] - 1).drop(BASELINE.name)
            strategies = [get_strategy(name) for name in values.index]
            labels = [escape_text(strategy.label) for strategy in strategies]
            marker = {"color": [strategy.colour for strategy in strategies], "symbol": _SYMBOLS[steps], "size": 9}
            for column, metric in enumerate(metrics, 1):
                trace = create_markers(values[metric], labels, f"{steps} steps", marker, showlegend=False)
                figure.add_trace(trace, row, column)
                figure.update_xaxes(title=METRICS[metric].label, row=row, col=column)
        figure.update_yaxes(title=escape_text(label), row=row, col=1)
    for steps, symbol in _SYMBOLS.items():
        marker = {"color": GREY, "symbol": symbol, "size": 9}
        figure.add_trace(create_markers([None], [None], f"{steps} expected steps", marker))
    figure.update_xaxes(PERCENT_AXIS if is_relative else {}, zerolinecolor=GREY, gridcolor=FAINT)
    figure.update_yaxes(autorange="reversed", type="category", dtick=1, gridcolor=FAINT)
    title = "Each strategy's change from relevance only" if is_relative else "Each strategy's metrics"
    subtitle = "<br>".join(map(escape_text, ["Right is better; each strategy has its default weight.", *notes]))
    return figure.update_layout(
        template="plotly_white",
        title={"text": title, "subtitle": {"text": subtitle}, "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 12}},
        legend={"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom"},
        margin={"t": 66 + 17 * len(notes), "r": 20, "b": 50},
    )
