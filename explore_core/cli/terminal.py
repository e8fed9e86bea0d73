"""The command line's use of the terminal: printing, the progress bar and Ctrl-C."""

import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

lazy from tqdm import tqdm

from explore_core import progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """Let SIGINT end the process at once, unless the caller has installed a handler of its own.

    Python's handler would first wait for compiled code and for worker threads. Writes are atomic, so exiting at any
    point damages no file.
    """
    has_default_handler = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not has_default_handler or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def show_progress_bar() -> Iterator[None]:
    """Show the enclosed work's progress on stderr after one second. A log is updated less often than a terminal."""
    is_terminal = sys.stderr.isatty()
    timing = {"delay": 1, "mininterval": 0.1 if is_terminal else 3, "miniters": 0}
    tqdm.set_lock(threading.RLock())  # Its default lock spans processes, and starts one to keep track of it.
    with tqdm(total=1, leave=not is_terminal, bar_format="{percentage:3.0f}% |{bar:20}| {desc}", **timing) as bar:

        def update_bar(fraction: float, text: str) -> None:
            bar.set_description_str(_CONTROL_CHARACTERS.sub(" ", text), refresh=False)
            bar.update(fraction - bar.n)

        with progress.use_listener(update_bar):
            yield
        update_bar(1, "Done")


def print_text(text: str, stream: TextIO) -> None:
    """Print `text`, with control characters and characters that the encoding of `stream` lacks replaced."""
    encoding = stream.encoding or "utf-8"
    printable = _CONTROL_CHARACTERS.sub(" ", text).encode(encoding, "replace").decode(encoding)
    try:
        print(printable, file=stream, flush=True)
    except BrokenPipeError:
        # A reader such as `head` has closed the pipe. Redirecting it keeps the flush at exit from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
