"""The files that a tab has uploaded. They replace its data only once they load together."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from explore_core.data.dataset import Dataset
from explore_core.data.files import File
from explore_core.data.impressions import ImpressionLog
from explore_core.data.layouts import Bundle
from explore_core.data.loading import Preview, load, load_impressions, open_bundle, preview_table
from explore_core.errors import InputError

_MAX_UNDO_STEPS = 5
_PREVIEW_OPTIONS = ("columns", "header", "encoding")

type Options = Mapping[str, Any]
"""Keyword arguments of `load`. Values stay text, as on a command line, and "" leaves one to the reader."""


@dataclass(frozen=True, eq=False)
class Upload:
    """One table, with the options that were stated for it. They are discarded with it."""

    kind: str
    source: Any
    bundle: Bundle
    """The file that contained it, which may hold several tables."""
    slot: str
    """The kind of table of the upload box that received `bundle`."""
    options: Options = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.bundle.name if isinstance(self.source, pd.DataFrame) else self.source.name

    @cached_property
    def preview(self) -> Preview:
        return preview_table(self.source, self.kind, **{name: self.options.get(name) for name in _PREVIEW_OPTIONS})


type Uploads = Mapping[str, Upload]
"""Keyed by the kind of table. An edit creates a new mapping."""


@dataclass
class Draft:
    uploads: Uploads = field(default_factory=dict)
    """What the Data page shows."""
    loaded: Uploads = field(default_factory=dict)
    """The uploads behind `data` and `impressions`. They stay in use while `uploads` do not load."""
    history: deque[Uploads] = field(default_factory=lambda: deque(maxlen=_MAX_UNDO_STEPS))
    data: Dataset | None = None
    impressions: ImpressionLog | None = None
    """The uploaded log, which does not need `data`."""
    error: InputError | None = None
    _attempted: Uploads | None = None

    def add_file(self, slot: str, file: File) -> None:
        """Put `file` in the box `slot`. Every table of the file that was there before is removed."""
        bundle = open_bundle(file) if slot == "interactions" else Bundle({slot: file})
        kept = {kind: upload for kind, upload in self.uploads.items() if upload.slot != slot}
        self._commit_uploads(
            kept | {kind: Upload(kind, source, bundle, slot) for kind, source in bundle.sources.items()}
        )

    def remove_table(self, kind: str) -> None:
        """Remove the table of `kind`. If it never loaded, restore those that its file was to replace."""
        if not (removed := self.uploads.get(kind)):
            return
        if any(upload.bundle is removed.bundle for upload in self.loaded.values()):
            self._commit_uploads({other: upload for other, upload in self.uploads.items() if other != kind})
            return
        kept = {other: upload for other, upload in self.uploads.items() if upload.bundle is not removed.bundle}
        replaced_kinds = {other for other, upload in self.loaded.items() if upload.slot == removed.slot}
        replaced_kinds |= self.loaded.keys() & removed.bundle.sources.keys()
        self._commit_uploads({other: self.loaded[other] for other in replaced_kinds} | kept)

    def set_options(self, kind: str, options: Options) -> None:
        """Add `options` to those of the table of `kind`."""
        if not (upload := self.uploads.get(kind)):
            return
        previous = dict(upload.options)
        if options.keys() & {"header", "encoding"}:  # These change the names of the columns.
            previous |= {"columns": {}, "keep_rows": {}, "drop_rows": {}}
        chosen = set(options.get("columns", {}).values()) - {""}  # A column has only one role.
        previous["columns"] = {key: name for key, name in previous.get("columns", {}).items() if name not in chosen}
        self._commit_uploads({**self.uploads, kind: replace(upload, options=_merge_options(previous, options))})

    def reset_options(self, kind: str) -> None:
        """Discard everything that was stated for the table of `kind`."""
        if upload := self.uploads.get(kind):
            self._commit_uploads({**self.uploads, kind: replace(upload, options={})})

    def undo_edit(self) -> None:
        """Return to the files in use if the uploads do not load, and otherwise to the state before the last edit."""
        if self.error and self.loaded:
            while self.history and self.history.pop() != self.loaded:
                pass
            self.uploads = self.loaded
        elif self.history:
            self.uploads = self.history.pop()

    def discard_all(self) -> None:
        """Release every uploaded file, including those kept for undo."""
        self.uploads = {}
        self.history.clear()

    def load(self) -> None:
        """Load the uploads once for each edit, or set `error`. A load that a rerun interrupts starts again."""
        uploads = self.uploads
        if uploads is self._attempted:
            return
        self.error = None
        try:
            if uploads != self.loaded:
                (self.data, self.impressions), self.loaded = _load_uploads(uploads), uploads
        except InputError as error:
            self.error = error.with_traceback(None)  # The traceback's frames would keep the parsed tables in memory.
        self._attempted = uploads

    def _commit_uploads(self, uploads: Uploads) -> None:
        self.history.append(self.uploads)
        self.uploads = uploads


def _merge_options(*sources: Options) -> dict[str, Any]:
    """Merge `sources` from left to right. Mappings are merged by key, and other values are replaced."""
    merged: dict[str, Any] = {}
    for options in sources:
        for name, value in options.items():
            merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    return merged


def _load_uploads(uploads: Uploads) -> tuple[Dataset | None, ImpressionLog | None]:
    has_dataset = bool(uploads.keys() & {"interactions", "scores"})
    if not has_dataset:
        uploads = {kind: upload for kind, upload in uploads.items() if kind in ("impressions", "items")}
    options = _merge_options(
        *({name: v for name, v in upload.options.items() if v != ""} for upload in uploads.values())
    )
    if not all(options.get("score_range", ())):
        del options["score_range"]
    sources = {kind: upload.source for kind, upload in uploads.items()}
    if not has_dataset:
        log = sources.pop("impressions", None)
        return None, None if log is None else load_impressions(log, **sources, **options)
    bundle = None
    if "interactions" in uploads:
        bundle = uploads["interactions"].bundle
        bundle = replace(
            bundle, sources={k: sources.pop(k) for k, upload in uploads.items() if upload.bundle is bundle}
        )
    data = load(bundle, **sources, **options)
    return data, data.impressions
