"""The shell command that reproduces a report."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from explore_core.analysis.selection import Criteria
from explore_core.config.scenario import Scenario
from explore_core.config.strategies import BASELINE, Strategy
from explore_core.config.strategy_file import SOURCE_FILES
from explore_core.data.dataset import Dataset

MAX_LINE_BYTES = 118
"""This many bytes of UTF-8 fit on a printed line, because no character is wider than its number of bytes."""
PLACEHOLDER_FILE = "strategies.py"
"""Stands for the file of a function that has none, as in a notebook."""
_PATH_FLAGS = (
    "--data",
    "--items",
    "--scores",
    "--heldout",
    "--embeddings",
    "--impressions",
    "--choice",
    "--strategy-file",
)


def _remove_directories(arguments: Sequence[str]) -> list[str]:
    """Reduce each path in `arguments` to its last component, because a report is passed on to other people.

    A name that an earlier, different path already has is put under a numbered directory, to keep the files apart.
    """
    shortened, paths_by_name = list(arguments), dict[str, list[Path]]()
    for index, flag in enumerate(arguments[:-1]):
        if flag in _PATH_FLAGS:
            path = Path(arguments[index + 1])
            paths = paths_by_name.setdefault(path.name, [])
            if path not in paths:
                paths.append(path)
            number, name = paths.index(path) + 1, path.name or "."
            shortened[index + 1] = name if number == 1 else f"{number}/{name}"
    return shortened


def build_arguments(
    data: Dataset,
    scenario: Scenario,
    criteria: Criteria,
    title: str,
    strategies: Sequence[Strategy],
    log_arguments: Sequence[str],
) -> list[str]:
    """Return the arguments of the `explore report` command, to be run in a directory that holds the input files.

    Every setting is explicit, so that later changes to the defaults do not affect the result.

    Args:
        data: The data set.
        scenario: The proposed policy, with all other settings.
        criteria: The control policy, the panel and the budget.
        title: The title that the user gave, or "".
        strategies: The strategies on the frontier.
        log_arguments: The arguments that name an impression log or a choice file besides the data.
    """
    against = criteria.get_baseline(scenario)
    custom = [strategy for strategy in (scenario.policy.strategy, against.strategy, *strategies) if strategy.function]
    inputs = [*data.arguments, *log_arguments]
    for path in dict.fromkeys(SOURCE_FILES.get(strategy, PLACEHOLDER_FILE) for strategy in custom):
        inputs += ["--strategy-file", path]
    is_default_control = against.strategy == BASELINE and against.k == scenario.policy.k
    options = scenario.to_dict() | {"panel": ",".join(criteria.panel) or None}
    if "--choice" in log_arguments:  # The file would supply an omitted flag, so an empty value selects the default.
        options = {name: "" if value is None else value for name, value in options.items()}
    options |= {
        "against": None if is_default_control else against.to_text(),
        "max_recall_loss": criteria.max_recall_loss,
        "title": title or None,
        "strategies": ",".join(strategy.name for strategy in strategies),
        "out": "report.html",
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value is not None]
    return ["explore", "report", *_remove_directories(inputs), *flags]


def _fits_line(text: str) -> bool:
    return len(text.encode(errors="replace")) <= MAX_LINE_BYTES


def _split_argument(argument: str) -> Iterator[str]:
    """Yield `argument` in shell-quoted pieces, each of which fits on a line."""
    piece = ""
    for character in argument:
        if not _fits_line(shlex.quote(piece + character)):
            yield shlex.quote(piece)
            piece = ""
        piece += character
    yield shlex.quote(piece)


def format_command(arguments: Iterable[str]) -> str:
    """Return `arguments` for a POSIX shell, in lines that end in a backslash, so that a copy from a PDF still runs."""
    lines = [""]
    for argument in arguments:
        first, *rest = _split_argument(argument)
        if _fits_line(lines[-1] + first):
            lines[-1] += first
        else:
            lines.append(first)
        lines += rest
        lines[-1] += " "
    return "\\\n".join(lines).rstrip()
