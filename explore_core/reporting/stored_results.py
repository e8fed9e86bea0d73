"""The parts of a choice file that serving ignores: the criteria, and the numbers of a pick or an assessment."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from explore_core.analysis.estimates import INTERVAL_SUFFIXES
from explore_core.analysis.impressions.behavior import ASSUMPTIONS
from explore_core.analysis.metrics import METRICS
from explore_core.analysis.panel import PANEL_SETTINGS, get_worst_changes, parse_panel_filter
from explore_core.analysis.selection import Assessment, Criteria, Pick
from explore_core.config.scenario import MAX_RECALL_LOSS, POLICY_SETTINGS, SETTINGS, Scenario, User
from explore_core.config.strategies import Strategy, get_strategy
from explore_core.errors import InputError
from explore_core.serving.choice_schema import check_list, check_type

MAX_TABLE_VALUE, MAX_TABLE_LENGTH = 1e15, 1000
"""No stored table has a number of larger magnitude, or more rows or columns."""
VERDICTS = ("winner", "tie", "keep")


def _get_interval_columns(*names: str) -> set[str]:
    return {name + suffix for name in names for suffix in INTERVAL_SUFFIXES}


_PANEL_COLUMNS = {*PANEL_SETTINGS, "before", "after"} | _get_interval_columns("gain")
_REQUIRED_COLUMNS = {
    "panel": _PANEL_COLUMNS,
    "summary": {"metric", "mean", "low", "high", "baseline", "users"} | _get_interval_columns("difference"),
    "finalists": {"strategy", "setting", "least_gain", "most_gain"} | _get_interval_columns("gain", "recall_change"),
    "finalists_panel": _PANEL_COLUMNS | {"strategy", "setting"},
}
"""For each table of a Pick, the columns that every format version has."""
_TEXT_COLUMNS: dict[str, Collection[str] | None] = {"metric": METRICS, "strategy": None, "setting": None} | {
    setting: SETTINGS[setting].choices for setting in PANEL_SETTINGS
}
"""For each column of text, its allowed values, or None if any text is allowed."""


def serialize_results(result: Assessment | None) -> dict[str, Any]:
    """Return the fields `criteria`, `pick` and `assessment` of a choice file. Those that do not apply are None."""
    fields: dict[str, Any] = dict.fromkeys(("criteria", "pick", "assessment"))
    if result is None:
        return fields
    criteria = result.criteria
    fields["criteria"] = {
        "max_recall_loss": criteria.max_recall_loss,
        "against": criteria.against.to_dict() if criteria.against else None,
        "panel": list(criteria.panel),
        "strategies": [strategy.name for strategy in criteria.strategies],
    }
    if not isinstance(result, Pick):
        return fields | {"assessment": {"measured": list(result.measured), "panel": _serialize_table(result.panel)}}
    fields["pick"] = {
        "verdict": result.verdict,
        "max_recall_loss": criteria.max_recall_loss,
        "measured": list(result.measured),
        "searched": [strategy.name for strategy in result.searched],
        "tied": [rival.policy.to_dict() for rival in result.tied],
        "panel": _serialize_table(result.panel),
        "summary": _serialize_table(result.summary.reset_index()),
        "finalists": _serialize_table(result.finalists),
        "finalists_panel": _serialize_table(result.finalists_panel),
    }
    return fields


def _serialize_table(table: pd.DataFrame) -> dict[Any, Any]:
    return table.astype(object).where(table.notna(), None).to_dict("list")


def parse_results(document: Mapping[str, Any], scenario: Scenario) -> Assessment | None:
    """Return the Pick or the Assessment in a choice file's parsed JSON, or None if it holds a bare `scenario`.

    Raises:
        InputError: If a field is missing or invalid. The message names the field.
    """
    if document.get("pick") is not None:
        return _parse_pick(document, scenario)
    if document.get("assessment") is None:
        return None
    stored = _get_field(document, "assessment", dict)
    panel, measured = _parse_table(stored, "assessment.panel"), _parse_measured(stored, "assessment.measured")
    _check_panel(panel, "assessment.panel")
    criteria = _parse_criteria(document, scenario)
    return Assessment(
        choice=scenario, criteria=criteria, users=_get_users(panel, scenario), panel=panel, measured=measured
    )


def _get_field[T](parent: Mapping[str, Any], path: str, expected_type: type[T]) -> T:
    """Return the value in `parent` under the last part of the dotted `path`."""
    return check_type(parent.get(path.rpartition(".")[2]), path, expected_type)


def _get_list(parent: Mapping[str, Any], path: str, *element_types: type) -> list[Any]:
    values = _get_field(parent, path, list)
    if len(values) > MAX_TABLE_LENGTH:
        raise InputError(f"`{path}` must have at most {MAX_TABLE_LENGTH} values; got {len(values)}.")
    return check_list(values, path, *element_types)


def _parse_policy(settings: Mapping[str, Any], path: str, scenario: Scenario) -> Scenario:
    if unknown := settings.keys() - set(POLICY_SETTINGS):
        raise InputError(f"`{path}` may hold only a policy's settings; got `{min(unknown)}`.")
    return scenario.replace(**{**settings, "strategy": get_strategy(_get_field(settings, f"{path}.strategy", str))})


def _parse_criteria(document: Mapping[str, Any], scenario: Scenario) -> Criteria:
    stored, against = _get_field(document, "criteria", dict), None
    if stored.get("against") is not None:
        against = _parse_policy(_get_field(stored, "criteria.against", dict), "criteria.against", scenario).policy
    return Criteria(
        max_recall_loss=MAX_RECALL_LOSS.parse_value("`criteria.max_recall_loss`", stored.get("max_recall_loss")),
        against=against,
        panel=parse_panel_filter(_get_list(stored, "criteria.panel", str)),
        strategies=tuple(map(get_strategy, _get_list(stored, "criteria.strategies", str))),
    )


def _infer_criteria(stored: Mapping[str, Any], panel: pd.DataFrame, searched: tuple[Strategy, ...]) -> Criteria:
    """Return the criteria of a version 2 pick, which did not store them, and was always against relevance-only."""
    names: list[str] = []
    for setting in PANEL_SETTINGS:
        if panel[setting].nunique() < len(SETTINGS[setting].choices):
            names += list(panel[setting].unique())
    max_recall_loss = MAX_RECALL_LOSS.parse_value("`pick.max_recall_loss`", stored.get("max_recall_loss"))
    return Criteria(max_recall_loss, panel=tuple(names), strategies=searched)


def _parse_pick(document: Mapping[str, Any], scenario: Scenario) -> Pick:
    stored = _get_field(document, "pick", dict)
    tables = {name: _parse_table(stored, f"pick.{name}") for name in _REQUIRED_COLUMNS}
    panel, summary = tables["panel"], tables["summary"].set_index("metric")
    _check_panel(panel, "pick.panel")
    if missing := set(panel) - set(tables["finalists_panel"]):
        raise InputError(f"`pick.finalists_panel` lacks the column `{min(missing)}`.")
    _check_panel(tables["finalists_panel"], "pick.finalists_panel")
    if not summary.index.is_unique:
        raise InputError("`pick.summary.metric` must name each metric once.")
    verdict: Any = _get_field(stored, "pick.verdict", str)
    if verdict not in VERDICTS:
        raise InputError(f"`pick.verdict` must be one of {', '.join(VERDICTS)}; got {verdict!r}.")
    searched = tuple(dict.fromkeys(map(get_strategy, _get_list(stored, "pick.searched", str))))
    has_criteria = "criteria" in document
    return Pick(
        verdict=verdict,
        choice=scenario,
        criteria=_parse_criteria(document, scenario) if has_criteria else _infer_criteria(stored, panel, searched),
        users=_get_users(panel, scenario),
        panel=panel,
        measured=_parse_measured(stored, "pick.measured"),
        tied=tuple(_parse_policy(rival, "pick.tied", scenario) for rival in _get_list(stored, "pick.tied", dict)),
        searched=searched,
        summary=summary,
        finalists=tables["finalists"],
        finalists_panel=tables["finalists_panel"],
    )


def _parse_measured(stored: Mapping[str, Any], path: str) -> tuple[str, ...]:
    """Return the assumptions that were measured in an impression log. Version 2 has no such field."""
    names = _get_list(stored, path, str) if "measured" in stored else []
    if unknown := set(names) - ASSUMPTIONS.keys():
        raise InputError(f"`{path}` must hold only {', '.join(ASSUMPTIONS)}; got {min(unknown)!r}.")
    return tuple(dict.fromkeys(names))


def _get_users(panel: pd.DataFrame, scenario: Scenario) -> tuple[User, ...]:
    rows = panel[list(PANEL_SETTINGS)].itertuples()
    return tuple(replace(scenario.user, interest=row.interest, reading=row.reading) for row in rows)


def _check_panel(panel: pd.DataFrame, path: str) -> None:
    """Check the columns of a panel that depend on the data: the budgeted changes, and both coverage gains."""
    changes = [f"{metric}_change" for metric in get_worst_changes(panel)] or ["recall_change"]
    gains = ["div_c_gain"] if "fractional_coverage_gain" in panel else []
    if missing := _get_interval_columns(*changes, *gains) - set(panel):
        raise InputError(f"`{path}` lacks the column `{min(missing)}`.")


def _parse_table(parent: Mapping[str, Any], path: str) -> pd.DataFrame:
    stored = _get_field(parent, path, dict)
    if missing := _REQUIRED_COLUMNS[path.rpartition(".")[2]] - stored.keys():
        raise InputError(f"`{path}` lacks the column `{min(missing)}`.")
    if len(stored) > MAX_TABLE_LENGTH:
        raise InputError(f"`{path}` must have at most {MAX_TABLE_LENGTH} columns; got {len(stored)}.")
    columns = {name: _parse_column(stored, name, f"{path}.{name}") for name in stored}
    lengths = sorted({len(column) for column in columns.values()})
    if len(lengths) > 1 or lengths == [0]:
        raise InputError(f"The columns of `{path}` must have one length above 0; got {lengths}.")
    return pd.DataFrame(columns)


def _parse_column(stored: Mapping[str, Any], name: str, path: str) -> pd.Series:
    if name in _TEXT_COLUMNS:
        texts, allowed = _get_list(stored, path, str), _TEXT_COLUMNS[name]
        if allowed is not None and (unknown := set(texts) - set(allowed)):
            raise InputError(f"`{path}` must hold only {', '.join(allowed)}; got {min(unknown)!r}.")
        return pd.Series(texts)
    values = _get_list(stored, path, float, int, type(None))
    for value in values:
        if value is not None and abs(value) > MAX_TABLE_VALUE:
            raise InputError(f"`{path}` must hold numbers of magnitude up to {MAX_TABLE_VALUE:g}; got {value}.")
    is_integer = all(type(value) is int for value in values)
    return pd.Series(np.array(values, int if is_integer else float))
