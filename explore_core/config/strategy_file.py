"""Custom strategies from a Python file. Only the command line can name one, because loading it executes it."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from explore_core.config.strategies import Strategy, create_custom_strategy, register_strategy
from explore_core.errors import InputError

STRATEGY_PARAMETERS = ("scores", "history", "k", "weight")
_MODULE_NAME = "explore_strategies"

SOURCE_FILES: dict[Strategy, str] = {}
"""The path of the file that defined each registered custom strategy, as the user gave it."""


class StrategyFile(NamedTuple):
    """The public functions of a strategy file."""

    strategies: list[Strategy]
    helpers: list[str]
    """The names of the functions that do not accept STRATEGY_PARAMETERS."""


def _execute_file(path: str) -> dict[str, Any]:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no strategy file {path}.")
    # The file may import modules from its own directory.
    sys.path.append(str(file.resolve().parent))
    try:
        return runpy.run_path(str(file), run_name=_MODULE_NAME)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        location = f" at line {lines[-1]}" if lines else ""
        raise InputError(f"{path} failed{location} with {type(error).__name__}: {error}") from error


def _has_strategy_signature(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(*STRATEGY_PARAMETERS)
    except TypeError:
        return False
    return True


def register_strategy_file(path: str) -> StrategyFile:
    """Execute the file at `path`, and register each public function that it defines with STRATEGY_PARAMETERS.

    Raises:
        InputError: If the file is missing, raises an exception or defines no such function.
    """
    public = {
        name: value
        for name, value in _execute_file(path).items()
        if inspect.isfunction(value) and value.__module__ == _MODULE_NAME and not name.startswith("_")
    }
    helpers = [name for name, function in public.items() if not _has_strategy_signature(function)]
    strategies = [create_custom_strategy(function, name) for name, function in public.items() if name not in helpers]
    if not strategies:
        raise InputError(
            f"{path} defines no strategy: that is a function such as my_strategy({', '.join(STRATEGY_PARAMETERS)})."
        )
    for strategy in strategies:
        register_strategy(strategy)
        SOURCE_FILES[strategy] = path
    return StrategyFile(strategies, helpers)
