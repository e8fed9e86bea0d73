"""Atomic replacement of a file."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_OWNER_ONLY, _DEFAULT_MODE = 0o600, 0o666


@contextmanager
def open_atomic(path: str | os.PathLike[str], private: bool = False) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` when the block ends without an exception.

    Only the owner can read the temporary file, so a killed process leaves nothing that others can read.

    Args:
        path: The file to write. A symbolic link is followed.
        private: Whether only the owner may read the result. Otherwise an existing file keeps its mode, and a new
            one follows the umask.

    Raises:
        OSError: If writing fails or the existing file is read-only. `path` is then unchanged.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))
    exists = target.exists()
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(target))
    temporary = target.with_name(f".explore-{uuid.uuid4().hex}")
    # Creating the file with the default mode reveals the umask, which no thread-safe call returns.
    temporary.touch(_OWNER_ONLY if private or exists else _DEFAULT_MODE, exist_ok=False)
    try:
        final_mode = (target if exists and not private else temporary).stat().st_mode
        temporary.chmod(_OWNER_ONLY)
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.chmod(final_mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
