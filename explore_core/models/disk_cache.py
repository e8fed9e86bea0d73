"""Arrays that are kept in the per-user cache. A damaged, stale or read-only cache costs only the work to make them."""

import contextlib
import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from explore_core.atomic import open_atomic
from explore_core.cache import get_cache_directory
from explore_core.engine.compiler import hash_files

_DAMAGE_ERRORS = (OSError, ValueError, LookupError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_CODE_VERSION = (hash_files(Path(__file__).parents[1].rglob("*.py")), np.__version__, scipy.__version__)


def compute_stamp(key: tuple[object, ...]) -> str:
    """Return a digest of the inputs in `key` and of the code, so that arrays go stale when either changes."""
    return hashlib.sha256(repr((key, _CODE_VERSION)).encode()).hexdigest()[:16]


def get_path(name: str) -> Path:
    """Return the file in the user cache that holds the arrays saved under `name`."""
    return get_cache_directory() / f"{name}.npz"


def load_arrays(name: str, key: tuple[object, ...]) -> dict[str, np.ndarray]:
    """Return the arrays saved under `name`, or none if they are damaged or were saved with another `key`."""
    with contextlib.suppress(*_DAMAGE_ERRORS), zipfile.ZipFile(get_path(name)) as file:

        def read_member(member: str) -> np.ndarray:
            """Read `member` to its end, since NumPy would trust a damaged header and stop before the checksum."""
            return np.load(io.BytesIO(file.read(member)), allow_pickle=False)

        *members, last = file.namelist()
        if last == "stamp.npy" and read_member(last) == compute_stamp(key):
            return {member.removesuffix(".npy"): read_member(member) for member in members}
    return {}


def save_arrays(name: str, key: tuple[object, ...], arrays: Mapping[str, Any]) -> None:
    """Save `arrays` under `name` for the owner alone, stamped with `key`. An unwritable cache is ignored."""
    with contextlib.suppress(OSError):
        get_path(name).parent.mkdir(parents=True, exist_ok=True)
        with open_atomic(get_path(name), private=True) as file:
            np.savez(file, **arrays, stamp=compute_stamp(key))
