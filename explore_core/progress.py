"""Progress reports of long work. Whoever started the work listens, and may raise to cancel it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[float, str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_stage: ContextVar[tuple[float, float, str]] = ContextVar("stage", default=(0.0, 1.0, ""))
"""The share of the whole at which the current stage starts, the share that it spans, and its name."""


@contextmanager
def use_listener(listener: Listener) -> Iterator[None]:
    """Send the progress of the enclosed work to `listener(completed share, text)`."""
    with _listener.set(listener):
        yield


def report(text: str, share: float = 0.0) -> None:
    """Report that `share` of the current stage is complete, with `text` saying what is being done."""
    if listener := _listener.get():
        start, span, name = _stage.get()
        listener(start + span * min(share, 1.0), ": ".join(filter(None, (name, text))))


@contextmanager
def enter_stage(text: str, index: int, count: int) -> Iterator[None]:
    """Count the enclosed work as stage `index` of `count` equal ones. The outermost `text` names the reports."""
    start, span, outer_name = _stage.get()
    name = outer_name or (text and f"{text} ({index + 1} of {count})")
    with _stage.set((start + index * span / count, span / count, name)):
        yield
