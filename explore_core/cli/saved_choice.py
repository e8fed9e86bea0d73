"""`--choice FILE`: a saved choice supplies every argument that the command line omits."""

from argparse import Namespace

from explore_core.cli.arguments import COMMANDS, parse_data_arguments
from explore_core.cli.files import DATASET_FLAGS, PARSING_FLAGS, SOURCE_FLAGS
from explore_core.config.strategies import Strategy, is_placeholder
from explore_core.errors import InputError
from explore_core.reporting.choice_file import ChoiceFile, read_choice_file


def apply_choice(args: Namespace) -> ChoiceFile:
    """Read the file `args.choice`, and set the omitted data flags, settings and criteria in `args` from it.

    The saved data flags apply only if `args` names no data source, since they describe those very files.
    `args.expected_digest` is then the digest of the data on which the choice was made.

    Raises:
        InputError: If the file is invalid, or the command needs an own function that no `--strategy-file` defines.
    """
    file = read_choice_file(args.choice)
    choice, flags = file.choice, COMMANDS[args.command].flags
    if not any(getattr(args, name) for name in DATASET_FLAGS):
        saved = parse_data_arguments(choice.data_arguments, file.name)
        if args.impressions is None and args.command not in ("pick", "dashboard"):
            _remove_log_arguments(saved)
        for name in (*SOURCE_FLAGS, *PARSING_FLAGS):
            given, stored = getattr(args, name), getattr(saved, name)
            setattr(args, name, stored | given if isinstance(given, dict) else given or stored)
        args.expected_digest = choice.data_digest
    args.settings = choice.scenario.replace(**args.settings).to_dict()
    criteria = choice.criteria
    if "against" in flags and args.against is None and criteria.against:
        _check_available(criteria.against.strategy, file.name, "--against")
        args.against = criteria.against.to_dict()
    if args.panel is None:
        args.panel = ",".join(criteria.panel) or None
    if args.max_recall_loss is None:
        args.max_recall_loss = criteria.max_recall_loss
    # In the other commands, --strategies selects what is drawn or tabulated rather than what is searched.
    if args.command == "pick" and args.strategies is None:
        for strategy in criteria.strategies:
            _check_available(strategy, file.name, "--strategies")
        args.strategies = list(criteria.strategies) or None
    return file


def _remove_log_arguments(saved: Namespace) -> None:
    """Remove the log that the choice was calibrated on, which must not be taken for the log of its test."""
    saved.impressions = None
    for name in PARSING_FLAGS:
        if isinstance(options := getattr(saved, name), dict):
            setattr(saved, name, {key: options[key] for key in options if key.partition(".")[0] != "impressions"})


def _check_available(strategy: Strategy, file_name: str, flag: str) -> None:
    if is_placeholder(strategy):
        raise InputError(
            f"{file_name} names the own function '{strategy.name}', and a choice file holds no code. Pass its file "
            f"with --strategy-file, or pass {flag}."
        )
