"""A command's input files, and the check of its output path."""

import os
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from explore_core.cli.arguments import COMMANDS
from explore_core.data.dataset import Dataset
from explore_core.data.files import list_directory
from explore_core.data.loading import load
from explore_core.data.overrides import Overrides
from explore_core.errors import InputError

DATASET_FLAGS = ("data", "items", "scores", "heldout", "embeddings")
SOURCE_FLAGS = (*DATASET_FLAGS, "impressions")
PARSING_FLAGS = tuple(field.name for field in fields(Overrides))
"""These and SOURCE_FLAGS are keywords of `load`."""
_OUTPUT_ONLY_SUFFIXES = (".html", ".htm", ".tex")


def load_dataset(args: Namespace) -> Dataset:
    """Load the data set that the flags in `args` name."""
    return load(**{name: getattr(args, name) for name in (*SOURCE_FLAGS, *PARSING_FLAGS)})


def _list_inputs(args: Namespace) -> Iterator[Path]:
    """Yield every file that the command may read. In a directory, that is each file that could be a table."""
    for source in filter(None, (*(getattr(args, name) for name in SOURCE_FLAGS), *args.strategy_file, args.choice)):
        path = Path(source).expanduser()
        if os.path.isdir(path):
            yield from (
                path / file.path
                for file in list_directory(path)
                if not file.name.lower().endswith(_OUTPUT_ONLY_SUFFIXES)
            )
        elif os.path.exists(path):
            yield path


def check_output_path(args: Namespace, path: str) -> None:
    """Check the output `path` of the command in `args`, before any work is done.

    Raises:
        InputError: If its suffix is unsupported, its directory is missing, or it is a directory or an input.
    """
    out, suffixes = Path(path).expanduser(), COMMANDS[args.command].suffixes
    if out.suffix.lower() not in suffixes:
        raise InputError(f"'explore {args.command}' writes {' or '.join(suffixes)} files, so it cannot write {path}.")
    if not os.path.isdir(out.parent):
        raise InputError(f"There is no directory {out.parent} to write to.")
    if os.path.isdir(out):
        raise InputError(f"{path} is a directory, so it cannot be written.")
    if os.path.exists(out) and any(map(out.samefile, _list_inputs(args))):
        raise InputError(f"{path} is an input, or lies in a directory of inputs, so it will not be overwritten.")
