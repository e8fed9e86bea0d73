"""The `explore` command."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from explore_core.cli import launch
from explore_core.cli.arguments import parse_arguments
from explore_core.cli.terminal import exit_on_interrupt, print_text, show_progress_bar
from explore_core.config.scenario import Scenario
from explore_core.config.settings import Setting
from explore_core.config.strategy_file import STRATEGY_PARAMETERS, register_strategy_file
from explore_core.errors import Caveat, InputError
from explore_core.process import configure_process

# These import pandas, which help, invalid flags and the start of the dashboard's server must not wait for.
lazy from explore_core.cli.commands import HANDLERS
lazy from explore_core.cli.job import start_job

EXIT_BAD_INPUT = 2
_PORT = Setting("Port", "", int, 1, 65535)
_SERVER_ARGUMENTS = {"command", "port", "address", "strategy_file"}
"""The arguments of the dashboard that need no data set to be loaded before the server starts."""


@contextmanager
def _prepare_command(args: Namespace) -> Iterator[None]:
    """Register the strategy files, validate the settings, and show the progress of the enclosed work."""
    # Whatever a custom strategy prints goes to stderr, so that stdout holds only the result.
    with redirect_stdout(sys.stderr):
        for path in args.strategy_file:
            if helpers := register_strategy_file(path).helpers:
                parameters = ", ".join(STRATEGY_PARAMETERS)
                print_text(f"Not strategies, since they do not take {parameters}: {', '.join(helpers)}.", sys.stderr)
        Scenario(**args.settings)
        # Each command prints the caveats with its result.
        with show_progress_bar(), warnings.catch_warnings(action="ignore", category=Caveat):
            yield


def _run_dashboard(args: Namespace) -> None:
    port, initial_state = args.port and _PORT.parse_value("port", args.port), None
    with _prepare_command(args):
        if any(value for name, value in vars(args).items() if name not in _SERVER_ARGUMENTS):
            job = start_job(args)
            initial_state = launch.InitialState(job.data, job.scenario, job.choice_file)
    launch.serve_dashboard(initial_state, port, args.address)


def _run_command(args: Namespace) -> None:
    with _prepare_command(args):
        output = HANDLERS[args.command](args)
    print_text(output, sys.stdout)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's arguments, and return the exit status."""
    configure_process()
    try:
        with exit_on_interrupt():
            args = parse_arguments(argv)
            if args.command == "dashboard":
                _run_dashboard(args)
            else:
                _run_command(args)
    except InputError as error:
        print_text(f"explore: {error}", sys.stderr)
        return EXIT_BAD_INPUT
    return 0
