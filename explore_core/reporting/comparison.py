"""The tables of `compare_strategies` as text and as LaTeX."""

import pandas as pd

from explore_core.reporting.wording import format_metric_columns

TABLE_TITLES = {
    "strategies": "Every strategy at its usual weight",
    "ablation": "EXPLORE with and without relevance",
    "alpha": "EXPLORE as α moves",
}


def format_comparison(rows: pd.DataFrame, best: str = "* {}") -> pd.DataFrame:
    """Return `rows` as text: each mean with half its interval, and a clear best formatted by the pattern `best`."""
    text = rows[["mean_steps", "setting"]].set_axis(["Expected steps", "Strategy"], axis=1)
    return text.assign(**format_metric_columns(rows, best))


def format_latex(rows: pd.DataFrame, source: str) -> str:
    """Return the tables in `rows` as LaTeX for the booktabs package. The captions name `source`."""
    tables = []
    for table, block in rows.groupby("table", sort=False):
        caption = f"{TABLE_TITLES[table]} ({source}). Means with 95% intervals; bold marks a clear best."
        text = format_comparison(block, r"\textbf{{{}}}").style.hide().format(escape="latex", subset="Strategy")
        alignment = "rl".ljust(len(text.columns), "r")
        tables.append(
            text.to_latex(
                column_format=alignment, hrules=True, position_float="centering", caption=_escape_latex(caption)
            )
        )
    return "\n".join(tables).replace("α", r"$\alpha$").replace("±", r"$\pm$")


def _escape_latex(text: str) -> str:
    """Escape `text` as pandas escapes a cell."""
    return pd.DataFrame([text]).style.hide().hide(axis="columns").format(escape="latex").to_string().strip()
