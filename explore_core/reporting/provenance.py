"""What an exported table or image was computed from: the data, the kind of user and the Weibull parameters.

A table carries these as columns. An image's notes are derived from its table, so the two cannot disagree.
"""

from itertools import chain, product
from typing import Any

import pandas as pd

from explore_core.config.readings import READINGS
from explore_core.config.scenario import SETTINGS, Population, Scenario, User
from explore_core.config.weibull import compute_expected_steps, solve_scale

_SETTING_COLUMNS = ("protocol", "reading", "interest", "position_bias", "scale", "shape", "feed")


def add_source_columns(table: pd.DataFrame, data_name: str, scenario: Scenario) -> pd.DataFrame:
    """Return `table` with last columns for the data set's name and the scenario's protocol and user model.

    Columns that `table` has already are kept. If it has `mean_steps`, each row gets the `scale` that gives that mean.
    """
    columns: dict[str, Any] = {"data": data_name} | {name: getattr(scenario, name) for name in _SETTING_COLUMNS}
    if "mean_steps" in table:
        shapes = table["shape"] if "shape" in table else [scenario.shape] * len(table)
        columns["scale"] = [solve_scale(*pair) for pair in zip(table["mean_steps"], shapes, strict=True)]
    return table.assign(**{name: value for name, value in columns.items() if name not in table})


def describe_data(data_name: str, protocol: str = Population.protocol, feed: str = User.feed) -> str:
    """Return the data set's name, with the protocol and the feed unless they are the defaults."""
    parts = [data_name]
    if protocol != Population.protocol:
        parts.append(f"{SETTINGS['protocol'].get_label(protocol).lower()} protocol")
    if feed != User.feed:
        parts.append(f"{feed} feed")
    return ", ".join(parts)


def describe_user_kind(reading: str, interest: str, position_bias: float) -> str:
    """Return a kind of user in a few words, such as `user takes any item`."""
    parts = [f"user {READINGS[reading].label.partition(' (')[0].lower()}"]
    if READINGS[reading].decay and position_bias != User.position_bias:
        parts.append(f"position bias {position_bias:.3g}")
    if interest != User.interest:
        parts.append("measured interest")
    return ", ".join(parts)


def describe_weibull(scale: float, shape: float) -> str:
    """Return the Weibull parameters, such as `patience λ 6.21, γ 2 (5 expected steps)`."""
    return f"patience λ {scale:.3g}, γ {shape:.3g} ({compute_expected_steps(scale, shape):.3g} expected steps)"


def _get_distinct_rows(table: pd.DataFrame, *columns: str) -> list[tuple[Any, ...]]:
    """Return the distinct values of `columns`, or none if one is missing. A cell may hold a list of values."""
    if not set(columns) <= set(table):
        return []
    rows = zip(*(table[column].tolist() for column in columns), strict=True)
    expanded = (product(*(cell if isinstance(cell, list | tuple) else [cell] for cell in row)) for row in rows)
    return list(dict.fromkeys(chain.from_iterable(expanded)))


def describe_source_columns(table: pd.DataFrame) -> list[str]:
    """Return a line for the data and one for the user model, as far as `table` has their columns.

    A Weibull parameter that differs between rows is left out, because the figure's axes show it.
    """
    data_sets = _get_distinct_rows(table, "data", "protocol", "feed") or _get_distinct_rows(table, "data")
    lines, phrases = [f"Data: {describe_data(*values)}" for values in data_sets], []
    if kinds := _get_distinct_rows(table, "reading", "interest", "position_bias"):
        phrases.append(describe_user_kind(*kinds[0]) if len(kinds) == 1 else f"{len(kinds)} kinds of user")
    if len(weibull_parameters := _get_distinct_rows(table, "scale", "shape")) == 1:
        phrases.append(describe_weibull(*weibull_parameters[0]))
    elif len(shapes := _get_distinct_rows(table, "shape")) == 1:
        phrases.append(f"γ {shapes[0][0]:.3g}")
    return [*lines, f"Model: {'; '.join(phrases)}"] if phrases else lines
