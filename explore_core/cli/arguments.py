"""The commands and their flags. The settings' ranges, defaults and help come from the Scenario."""

import argparse
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, NoReturn

from explore_core import __version__
from explore_core.config.scenario import (
    DEFAULT_RECALL_LOSS,
    MAX_RECALL_LOSS,
    MEAN_STEPS,
    POLICY_SETTINGS,
    SETTINGS,
    Scenario,
)
from explore_core.errors import InputError


class Command(NamedTuple):
    """A subcommand: its help text, and the names of its flags besides the data and scenario flags."""

    help: str
    flags: tuple[str, ...]
    suffixes: tuple[str, ...] = ()
    """The file suffixes that its `--out` accepts. Without any, it has no `--out`."""


COMMANDS = {
    "dashboard": Command("serve the dashboard (the default)", ("port", "address")),
    "run": Command("simulate one scenario", ("against", "json")),
    "sweep": Command("every strategy over its weight", ("strategies", "scheduler", "json"), (".csv",)),
    "compare": Command(
        "the paper's tables; add --protocol paper for its experiment", ("strategies", "json"), (".csv", ".tex")
    ),
    "data": Command("what was read, dropped and assumed, and the log's patience", ("json",)),
    "pick": Command(
        "the best setting within a budget of Recall, NDCG and steps",
        ("max-recall-loss", "against", "strategies", "panel", "control-arm", "json"),
        (".json",),
    ),
    "report": Command(
        "write a self-contained HTML report",
        ("max-recall-loss", "against", "title", "strategies", "panel", "control-arm"),
        (".html", ".htm"),
    ),
    "analyze": Command(
        "what an impression log shows of its users and its A/B test; --choice checks the forecast",
        ("control-arm", "json"),
    ),
    "example-log": Command("write a simulated impression log; with --choice, that of its A/B test", (), (".csv",)),
}


def _define_flag(metavar: str | tuple[str, ...], help: str, **options: Any) -> dict[str, Any]:
    # argparse reads a percent sign in a help text as a format specifier.
    return {"metavar": metavar, "help": help.replace("%", "%%"), **options}


_DATA_FLAGS = {
    "data": _define_flag(
        "NAME|PATH",
        "movielens-sample (default), synthetic[:USERS], a directory, a zip or a file of interactions; or "
        "ml-100k, ml-1m, ml-25m, coat or kuairec, which are downloaded once",
    ),
    "items": _define_flag("FILE", "item, categories and optionally title"),
    "scores": _define_flag("FILE", "your model's scores: user, item, score"),
    "heldout": _define_flag("FILE", "interactions that your model has not seen"),
    "embeddings": _define_flag("FILE", "a vector for each item"),
    "impressions": _define_flag("FILE", "a log of the lists shown: user, session, list, position, item, clicked"),
    "score-range": _define_flag(("LO", "HI"), "the range of the scores, if they are predicted ratings", nargs=2),
    "columns": _define_flag("user=NAME,...", "columns that are not recognised", action="append"),
    "header": _define_flag("[TABLE=]N", "the row that names the columns, or 0 for none", action="append"),
    "encoding": _define_flag("[TABLE=]NAME", "of text files, such as cp1252", action="append"),
    "category-separator": _define_flag("TEXT", "what stands between an item's categories, or 'none'"),
    "liked-from": _define_flag("RATING", "the lowest rating that counts as liked"),
    "keep-rows": _define_flag("[TABLE.]COLUMN=A|B", "use only the rows with these values", action="append"),
    "drop-rows": _define_flag("[TABLE.]COLUMN=A|B", "leave out the rows with these values", action="append"),
    "best-score": _define_flag("highest|lowest", "'lowest' if the scores are distances or ranks"),
    "vector-format": _define_flag("bits|offset|numbers", "what embeddings of bytes encode"),
    "strategy-file": _define_flag(
        "FILE.py", "offer its functions (scores, history, k, weight) as strategies", action="append"
    ),
}
_COMMAND_FLAGS = {
    "json": {"action": "store_true", "help": "print JSON instead of text"},
    "strategies": _define_flag("A,B", "only these; 'all' also trains DGRec, except in a pick"),
    "scheduler": _define_flag("ADDRESS", "run on this Dask cluster"),
    "max-recall-loss": _define_flag("SHARE", f"{MAX_RECALL_LOSS.help} Default: {DEFAULT_RECALL_LOSS}."),
    "panel": _define_flag(
        "WORDS",
        f"only these kinds of user, from {', '.join([*SETTINGS['reading'].choices, *SETTINGS['interest'].choices])}; "
        "'matched-length' and 'matched' fit them to the session lengths, and the clicks, of the given user",
    ),
    "control-arm": _define_flag("NAME", "the log's arm that ran your current policy; default: 'control', or the first"),
    "against": _define_flag(
        "strategy=mmr,...", f"compare with this, not with relevance only: {', '.join(POLICY_SETTINGS)}"
    ),
    "title": _define_flag("TEXT", "the report's heading; by default one that the numbers bear out"),
    "port": _define_flag("N", "default: 8501, or the next that is free"),
    "address": _define_flag("IP", "default: 127.0.0.1; 0.0.0.0 lets anyone on your network in"),
}
_SETTINGS = SETTINGS | {"mean_steps": MEAN_STEPS}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        """Suppress defaults, since a subparser's would overwrite the flags that precede the command."""
        super().__init__(argument_default=argparse.SUPPRESS, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def parse_pairs(flag: str, texts: Iterable[str], unnamed: str | None = None) -> dict[str, str]:
    """Parse each of `texts`, such as `a=1,b=2`, into one mapping. A part without `=` continues the previous value.

    Args:
        flag: The flag's name, for the error message.
        texts: The value of each occurrence of the flag.
        unnamed: The name for a first part without `=`.

    Raises:
        InputError: If a first part has no `=` and `unnamed` is None.
    """
    pairs: dict[str, str] = {}
    for text in texts:
        name = None
        for part in text.split(","):
            if "=" in part:
                name, value = part.split("=", 1)
                pairs[name] = value
            elif name is not None:
                pairs[name] += f",{part}"
            elif unnamed is not None:
                name, pairs[unnamed] = unnamed, part
            else:
                raise InputError(f"{flag} takes NAME=VALUE, several separated by commas; got '{part}'.")
    return {name.strip(): value.strip() for name, value in pairs.items()}


def _add_data_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("data")
    for flag, options in _DATA_FLAGS.items():
        group.add_argument(f"--{flag}", **options)


def _add_shared_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--choice",
        metavar="FILE",
        help="start from a saved choice's data, settings and budget; other flags override it",
    )
    _add_data_flags(parser)
    group, defaults = parser.add_argument_group("scenario"), Scenario().to_dict()
    for name, setting in _SETTINGS.items():
        text = f"{setting.help} {setting.describe_values(defaults.get(name))}"
        group.add_argument(f"--{name.replace('_', '-')}", **_define_flag("NAME" if setting.choices else "N", text))


def _add_command_flags(parser: argparse.ArgumentParser, command: Command) -> None:
    for flag in command.flags:
        parser.add_argument(f"--{flag}", **_COMMAND_FLAGS[flag])
    if command.suffixes:
        parser.add_argument("--out", metavar="FILE", help=f"write a {' or '.join(command.suffixes)} file")


@cache
def _build_parser() -> _Parser:
    parser = _Parser(
        prog="explore",
        usage="explore [COMMAND] [options]",
        description="Simulated users on the trade-off between relevance and diversity.",
        epilog="'explore COMMAND --help' has a command's own flags.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    _add_command_flags(parser, COMMANDS["dashboard"])
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND", prog="explore")
    for name, command in COMMANDS.items():
        usage = f"explore {name} [options]"
        subparser = commands.add_parser(name, help=command.help, description=command.help, usage=usage)
        _add_command_flags(subparser, command)
        _add_shared_flags(subparser)
    _add_shared_flags(parser)
    return parser


def _complete_arguments(given: argparse.Namespace) -> argparse.Namespace:
    """Return `given` with None for each omitted flag, and with the repeatable data flags parsed."""
    names = (*_DATA_FLAGS, *_COMMAND_FLAGS, "out", "choice", "expected-digest")
    args = argparse.Namespace(**{name.replace("-", "_"): None for name in names} | vars(given))
    args.strategy_file = args.strategy_file or []
    args.columns = parse_pairs("--columns", args.columns or ())
    args.keep_rows = parse_pairs("--keep-rows", args.keep_rows or ())
    args.drop_rows = parse_pairs("--drop-rows", args.drop_rows or ())
    args.header = parse_pairs("--header", args.header or (), unnamed="")
    args.encoding = parse_pairs("--encoding", args.encoding or (), unnamed="")
    return args


def parse_data_arguments(arguments: Sequence[str], file_name: str) -> argparse.Namespace:
    """Parse the data flags that the choice file `file_name` stores, or raise InputError if they hold anything else."""
    parser = _Parser(prog="explore", add_help=False)
    _add_data_flags(parser)
    try:
        return _complete_arguments(parser.parse_args(arguments))
    except InputError as error:
        raise InputError(f"{file_name}: `data.arguments` is invalid: {error}") from None


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parse the command line `argv`.

    Returns:
        A Namespace with `command`, the explicit scenario `settings`, and an attribute for each other flag. An omitted
        flag is None, or empty if it is repeatable.

    Raises:
        InputError: If a flag is unknown, malformed or not one of the command's.
    """
    given, unknown = _build_parser().parse_known_args(argv)
    args = _complete_arguments(given)
    args.command = args.command or "dashboard"
    unknown += [f"--{flag}" for flag in COMMANDS["dashboard"].flags if flag in given and args.command != "dashboard"]
    if unknown:
        raise InputError(f"'explore {args.command}' does not take {unknown[0]}. See 'explore {args.command} --help'.")
    args.settings = {name: getattr(args, name) for name in _SETTINGS if name in args}
    args.against = parse_pairs("--against", [args.against], unnamed="strategy") if args.against else None
    return args
