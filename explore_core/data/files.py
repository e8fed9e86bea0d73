"""Paths, directories, archives and uploads as named bytes, within the limits. Nothing is unpacked to disk."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import chardet

from explore_core.data import limits
from explore_core.data.diagnostics import convert_errors
from explore_core.errors import InputError

_READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)
_MAX_DIRECTORY_DEPTH = 5
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp874", "cp932", "cp949", "gb18030", "big5"),
    *(f"cp{page}" for page in range(1250, 1259)),
)
_CP1252_MARGIN = 0.0125
"""The confidence by which another encoding must exceed Windows-1252. docs/data.md has the measurement."""


@dataclass(frozen=True)
class File:
    path: str
    size: int
    read_raw: Callable[[], bytes]
    in_archive: bool = False

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def read_bytes(self) -> bytes:
        """Return the content, decompressed if it is gzip. Raises InputError if it is too large or damaged."""
        limits.check_count(self.name, "bytes", self.size, limits.MAX_FILE_BYTES)
        limits.check_unpacked_size(self.name, self.size)
        with convert_errors(f"{self.name} cannot be read", *_READ_ERRORS):
            content = self.read_raw()
            if not content.startswith(b"\x1f\x8b"):
                return content
            with gzip.open(io.BytesIO(content)) as stream:  # gzip's size field wraps, so a first pass measures it.
                size = stream.seek(limits.MAX_UNPACKED_BYTES + 1)
                limits.check_unpacked_size(self.name, size)
                stream.seek(0)
                return stream.read(size + 1)


@dataclass(frozen=True)
class ParquetParts:
    """One table as a directory of Parquet files, as Spark and Dask write it."""

    name: str
    files: tuple[File, ...]


def group_parts(name: str, files: list[File]) -> ParquetParts | None:
    """Return `files` as one table if all are Parquet, apart from markers such as _SUCCESS; otherwise None."""
    if any("_delta_log/" in file.path for file in files):
        raise InputError(f"{name} is a Delta table, whose files include deleted rows. Export it as plain Parquet.")
    parts = tuple(file for file in files if not file.name.startswith("_"))
    return ParquetParts(name, parts) if parts and all(p.name.lower().endswith(".parquet") for p in parts) else None


def wrap_bytes(name: str, content: bytes) -> File:
    """Return a File for `content` that is already in memory, such as an upload."""
    return File(name, len(content), lambda: content)


def open_path(path: Path, directory: Path | None = None) -> File:
    """Return a File for `path`, named relative to `directory`. Raises InputError if there is no such file."""
    if not path.is_file():
        raise InputError(f"{path} is a directory, not a file." if path.is_dir() else f"There is no file {path}.")
    return File(path.relative_to(directory or path.parent).as_posix(), path.stat().st_size, path.read_bytes)


def list_directory(directory: Path) -> list[File]:
    """Return the visible files in `directory` and its subdirectories, the shallowest first."""
    paths = (path for depth in range(_MAX_DIRECTORY_DEPTH) for path in sorted(directory.glob("*/" * depth + "*")))
    return _drop_hidden([open_path(path, directory) for path in paths if path.is_file()])


def list_archive(name: str, content: bytes) -> list[File] | None:
    """Return the visible files in the zip `content`, or None if it is no zip."""
    if not content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None
    with convert_errors(f"{name} is a damaged or incomplete zip or xlsx file", *_READ_ERRORS):
        archive = zipfile.ZipFile(io.BytesIO(content))
    members = [member for member in archive.infolist() if not member.is_dir()]
    return _drop_hidden([File(m.filename, m.file_size, partial(_read_member, archive, m), True) for m in members])


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others may exceed the stated size.
        raise ValueError("it is packed by an unusual method; zip it again with the default one")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _drop_hidden(files: list[File]) -> list[File]:
    return [file for file in files if not re.search(r"(^|/)(\.|__MACOSX|~\$)", file.path)]


def convert_to_utf8(name: str, content: bytes, encoding: str | None = None) -> tuple[bytes, str]:
    """Return `content` as UTF-8, and its encoding, which is detected unless `encoding` states it."""
    if not encoding:
        # Lines of ASCII would dilute the evidence. If there are no others, that is quick to see.
        sample = b"" if content.isascii() and 0 not in content else re.sub(rb"(?m)^[\x01-\x7f]*(\n|\Z)", b"", content)
        results = chardet.detect_all(
            sample, ignore_threshold=True, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS, compat_names=False
        )
        best = max(results, key=lambda r: r["confidence"] + (_CP1252_MARGIN if r["encoding"] == "cp1252" else 0))
        if not (encoding := best["encoding"]):
            raise InputError(f"{name} is not a table in text, Parquet or xlsx. If it is text, state its encoding.")
    try:
        if encoding == "utf-8" and content.isascii():  # This avoids two copies of the largest files.
            return content, encoding
        return content.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except UnicodeError:
        raise InputError(f"{name} is not text in {encoding}. State its encoding, or save it as UTF-8.") from None
