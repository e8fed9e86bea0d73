"""The share link: the data set, the settings and the View. Settings have the names of the command line's flags."""

from dataclasses import replace

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from explore_core.config import migration
from explore_core.config.scenario import SETTINGS, Scenario
from explore_core.errors import InputError
from pages.shell.state import Tab, normalize_source
from pages.shell.view import PARSERS, View, serialize_value

_SETTING_NAMES = (*SETTINGS, "mean_steps")  # `mean_steps` computes `scale` from `shape`, so it is applied last.
_VERSION_1_SETTINGS = frozenset(
    {"strategy", "alpha", "weight", "scale", "shape", "diversity", "k", "distance", "features", "model", "pickiness"}
    | {"split", "protocol", "seed"}
)
"""The settings that have a value in every link of version 1, which has no `version` parameter."""


def _build_query(tab: Tab) -> dict[str, str]:
    """Return the link's query parameters. Defaults are omitted, because the version determines them."""
    explicit_settings = tab.requested.explicit_settings
    settings = {name: explicit_settings[name] for name in SETTINGS if name in explicit_settings}
    view_options = {name: value for name, value in vars(tab.view).items() if value != getattr(View, name)}
    parameters = {"version": migration.FORMAT_VERSION, "data": tab.source} | settings | view_options
    return {name: serialize_value(value) for name, value in parameters.items()}


def _detect_version(query: dict[str, str]) -> str | int:
    """Return the format version of a link. One that is hand-written means what the same flags mean today."""
    return query.get("version", 1 if query.keys() >= _VERSION_1_SETTINGS else migration.FORMAT_VERSION)


def _apply_query(tab: Tab, query: dict[str, str]) -> None:
    """Replace the state of `tab` with that of a link. An invalid parameter is skipped, with an error message."""
    settings = {name: query[name] for name in _SETTING_NAMES if name in query}
    try:
        settings = migration.migrate_settings(settings, _detect_version(query))
    except InputError as error:
        tab.errors.append(f"This link was ignored. {error}")
        return
    tab.source, tab.requested, tab.view = normalize_source(query.get("data", tab.source)), Scenario(), View()
    for name, text in (settings | {name: query[name] for name in PARSERS if name in query}).items():
        try:
            if name in PARSERS:
                tab.view = replace(tab.view, **{name: PARSERS[name](name, text)})
            else:
                tab.requested = tab.requested.replace(**{name: text})
        except InputError as error:
            tab.errors.append(f"A setting in this link was ignored: {error}")


def read_link(tab: Tab) -> None:
    """Apply the URL to `tab` on its first run, and on Back and Forward. On any other rerun the URL may be stale."""
    context, query = get_script_run_ctx(), st.query_params.to_dict()
    if tab.link is None or (context and context.is_history_navigation):
        if query.keys() & {"version", "data", *_SETTING_NAMES, *PARSERS}:
            _apply_query(tab, query)
        tab.link, tab.playing = query, False


def write_link(tab: Tab) -> None:
    """Write the state of `tab` to the URL if it differs, which adds an entry to the browser's history."""
    query = _build_query(tab)
    if query != tab.link or query != st.query_params.to_dict():
        st.query_params.from_dict(query)
        tab.link = query
