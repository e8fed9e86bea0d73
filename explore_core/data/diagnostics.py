"""What the reader tells its user: notes on what it did, questions about ambiguous input, and libraries' errors."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from explore_core.errors import InputError


@dataclass(frozen=True)
class Note:
    """Something that was read, dropped, merged or assumed."""

    kind: Literal["read", "dropped", "merged", "assumed"]
    text: str
    count: int | None = None
    examples: tuple[str, ...] = ()
    caveat: bool = False
    """Whether it is a guess that could change a conclusion."""


class Option(NamedTuple):
    """One reading: a label that shows sample values, and the keyword arguments of `load` that select it."""

    label: str
    arguments: Mapping[str, Any]


class AmbiguityError(InputError):
    """A `question` about the table of `kind`. The message lists the flag and the keyword of each of its `options`."""

    def __init__(self, kind: str, question: str, options: Sequence[Option]) -> None:
        self.kind, self.question, self.options = kind, question, options
        lines = [f"{question} Add one of these to the command, or to the call:" if options else question]
        for label, arguments in options:
            keywords = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
            lines += [f"  {label}", f"      {shlex.join(format_flags(arguments))}", f"      {keywords}"]
        super().__init__("\n".join(lines))


@contextmanager
def convert_errors(problem: str, *error_types: type[Exception]) -> Iterator[None]:
    """Convert a library's exception of `error_types` into an InputError that states `problem` and the cause."""
    try:
        yield
    except InputError:
        raise
    except error_types as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(f"{problem} ({cause[:120].rstrip('.')}).") from None


def format_flags(arguments: Mapping[str, Any]) -> list[str]:
    """Return the command-line words for keyword `arguments` of `load`. A value of None is omitted."""
    words = []
    for name, value in arguments.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, Mapping):
            for key, entry in value.items():
                words += [flag, f"{key}={entry}" if key else str(entry)]
        elif isinstance(value, tuple):
            words += [flag, *map(str, value)]
        elif value is not None:
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return words
