"""The parameter descriptions that the public functions share, so that each function's `help` is complete."""

import textwrap
from collections.abc import Callable

from explore_core.config.scenario import MEAN_STEPS, SETTINGS, Scenario

_LINE_WIDTH = 110
_PARAMETERS = {
    "data": "A data set from `load`.",
    "against": "The control policy: a strategy's name, a function(scores, history, k, weight), or a dict of policy "
    'settings such as {"strategy": "mmr", "weight": 0.7}. By default it is relevance only.',
    "strategies": 'A list of names and functions, a string such as "mmr,dpp", or "all", which also trains DGRec.',
    "panel": 'The kinds of user to cover, as a list or a string such as "first,position". It takes values of the '
    "settings `reading` and `interest`, and `matched-length` or `matched`, which fit all kinds to the session "
    "lengths, or also the clicks, of the given user. By default the panel has every kind.",
    "control_arm": "The arm of the impression log that ran the policy in production. By default it is the one named "
    '"control" or "baseline", or else the first in alphabetical order.',
    "user": "The id of a simulated user.",
}


def _describe_parameter(name: str, description: str, indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(
        f"{name}: {description}", _LINE_WIDTH, initial_indent=margin, subsequent_indent=margin + "    "
    )


def _describe_settings() -> str:
    defaults = Scenario().to_dict()
    lines = [_describe_parameter("**settings", "Any of these keywords.", 4)]
    for name, setting in (SETTINGS | {"mean_steps": MEAN_STEPS}).items():
        description = f"{setting.help} {setting.describe_values(defaults.get(name))}"
        lines.append(_describe_parameter(name, description, 8))
    return "\n".join(lines)


_DESCRIPTIONS = {name: _describe_parameter(name, text, 4) for name, text in _PARAMETERS.items()}
_DESCRIPTIONS["settings"] = _describe_settings()


def expand_docstring[F: Callable[..., object]](function: F) -> F:
    """Replace each line such as `{against}` in the docstring of `function` with that parameter's description."""
    for name, description in _DESCRIPTIONS.items():
        # The docstring is None under `python -OO`.
        function.__doc__ = (function.__doc__ or "").replace(f"    {{{name}}}", description)
    return function
