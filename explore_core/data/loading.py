"""The entry points of the package, which take a name, paths, uploads or DataFrames."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from explore_core.data import categories, downloads, files, layouts, selection, synthetic, workbooks
from explore_core.data.assemble import assemble_dataset
from explore_core.data.dataset import Dataset
from explore_core.data.diagnostics import AmbiguityError, Note, format_flags
from explore_core.data.embeddings import is_tabular, read_vectors
from explore_core.data.files import File, ParquetParts
from explore_core.data.grids import Grid
from explore_core.data.impressions import ImpressionLog, read_impressions
from explore_core.data.layouts import Bundle
from explore_core.data.normalization import Vectors
from explore_core.data.overrides import Overrides, parse_overrides
from explore_core.data.tables import Table, read_table
from explore_core.errors import InputError

type Source = str | os.PathLike[str] | pd.DataFrame | File | ParquetParts | Grid | Table
SAMPLE = "movielens-sample"
_UPLOAD_TYPES = (File, ParquetParts, Grid, Table, Bundle)


class DatasetName(str):
    """A data set's name that is never taken for a path, whatever lies in the working directory."""


@dataclass(frozen=True)
class Preview:
    """How one table is read, for a page on which that can be corrected. `header` and `encoding` are as in Table."""

    samples: Mapping[str, str] = field(default_factory=dict)
    """The first values of each column, by its name."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The column name of each role that has one."""
    header: int | None = None
    encoding: str | None = None
    error: str = ""
    """Why the table cannot be read at all, at least with the stated header and encoding."""


def load(
    data: Source | Bundle | None = None,
    *,
    items: Source | None = None,
    scores: Source | None = None,
    heldout: Source | None = None,
    embeddings: Any = None,
    impressions: Source | None = None,
    score_range: Sequence[float] | None = None,
    columns: Mapping[str, str] | None = None,
    header: int | str | Mapping[str, int | str] | None = None,
    encoding: str | Mapping[str, str] | None = None,
    category_separator: str | None = None,
    liked_from: float | str | None = None,
    keep_rows: Mapping[str, Any] | None = None,
    drop_rows: Mapping[str, Any] | None = None,
    best_score: str | None = None,
    vector_format: str | None = None,
) -> Dataset:
    """Load and validate a data set; with no arguments, the bundled MovieLens sample. A table is a path or a DataFrame.

    Args:
        data: A table of interactions (user, item, and optionally rating and time), a directory or archive of tables,
            or the name of a data set, which is downloaded if it is not in the cache.
        items: A table of item, categories and optionally title.
        scores: A table of user, item and score, from your own model.
        heldout: A table of interactions that your model has not seen.
        embeddings: A table, a NumPy file, a mapping from id to vector, or (ids, array).
        impressions: A table with a row for each item of each displayed list.
        score_range: The lowest and highest possible score, if the scores are predicted ratings.
        columns: Column names by role, as in {"user": "who", "items.title": "headline"}; "" means no column.
        header: The row of names, from 1, or 0 for none. A mapping states it by table, with "" for all others.
        encoding: The encoding of text files, for all tables or by table, like `header`.
        category_separator: The text between categories; several as "| or ,"; or "none".
        liked_from: The lowest rating that counts as liked.
        keep_rows: The values to keep, by column, as in {"interactions.event": ["click", "purchase"]}.
        drop_rows: The values whose rows are dropped, in the same form.
        best_score: "lowest" for distances or ranks, or "highest". A saved choice passes it on to `Reranker`.
        vector_format: What embeddings of bytes encode: "bits", "offset" (128 is zero) or "numbers".

    Returns:
        A Dataset, whose `notes` say what was read, dropped, merged and assumed.

    Raises:
        InputError: The input is invalid or ambiguous. If it is ambiguous, the message lists the arguments to add.
    """
    overrides = parse_overrides(
        score_range=score_range, columns=columns, header=header, encoding=encoding, liked_from=liked_from,
        category_separator=category_separator, keep_rows=keep_rows, drop_rows=drop_rows, best_score=best_score,
        vector_format=vector_format,
    )  # fmt: skip
    given = {"items": items, "scores": scores, "heldout": heldout, "embeddings": embeddings, "impressions": impressions}
    given = {kind: source for kind, source in given.items() if source is not None}
    has_only_scores = data is None and scores is not None
    bundle = Bundle({}, name=Path(_format_source("scores", scores)).name) if has_only_scores else open_bundle(data)
    arguments = [] if data is None else ["--data", _format_source("interactions", data)]
    arguments += [word for kind, source in given.items() for word in (f"--{kind}", _format_source(kind, source))]
    return assemble_dataset(
        bundle.name,
        _resolve_tables(bundle.sources | given, overrides),
        overrides,
        arguments=(*arguments, *format_flags(vars(overrides))),
        private=any(isinstance(source, _UPLOAD_TYPES) for source in (data, *given.values())),
        **bundle.fields,
    )


def load_impressions(source: Source, items: Source | None = None, **options: Any) -> ImpressionLog:
    """Load the impression log `source` on its own. `items`, `options` and the errors are as in `load`."""
    sources = {"impressions": source} | ({} if items is None else {"items": items})
    tables = _resolve_tables(sources, parse_overrides(**options))
    if items is None:
        return read_impressions(tables["impressions"], categories.NO_ITEMS)
    log = read_impressions(tables["impressions"], categories.read_items(tables["items"]))
    return replace(log, notes=(*log.notes, *tables["items"].notes))


def load_items(source: Source) -> categories.Items:
    """Load an items table on its own, for `Reranker`. Raises InputError if it is invalid or ambiguous."""
    try:
        return categories.read_items(_resolve_tables({"items": source}, Overrides())["items"])
    except AmbiguityError as error:  # Reranker has none of the arguments that the options name.
        raise InputError(f"{error.question} Give only the columns 'item' and 'categories', as lists.") from None


def load_embeddings(source: Source) -> Vectors:
    """Load a table or NumPy file of embeddings on its own, for `Reranker`. Raises InputError like `load_items`."""
    try:
        return read_vectors(_resolve_tables({"embeddings": source}, Overrides())["embeddings"], Overrides(), None, [])
    except AmbiguityError as error:
        raise InputError(f"{error.question} Give a pair (ids, array of floats) instead.") from None


def load_table(source: Source, kind: str, **options: Any) -> Table:
    """Read one table of `kind` without resolving its roles. `options` are keyword arguments of `load`."""
    return read_table(_open_source(source), kind, parse_overrides(**options))


def preview_table(source: Source, kind: str, **options: Any) -> Preview:
    """Return the columns of a table and their roles under the `options` of `load`, even if `load` refuses it."""
    try:
        if kind == "embeddings" and not is_tabular(_open_source(source)):
            return Preview()
        table = load_table(source, kind, **options)
        assigned = selection.assign_roles(table, parse_overrides(**options))
    except InputError as error:
        return Preview(error=str(error))
    roles = {role: table.names[indices[0]] for role, indices in assigned.items()}
    samples = {name: table.format_sample(index) for index, name in enumerate(table.names)}
    return Preview(samples, roles, table.header, table.encoding)


def open_bundle(data: Source | Bundle | None) -> Bundle:
    """Return the sources of the tables that the argument `data` of `load` brings."""
    if isinstance(data, Bundle):
        return data
    if data is None or isinstance(data, DatasetName) or (isinstance(data, str) and not os.path.exists(data)):
        name, _, size = (SAMPLE if data is None else data).strip().lower().partition(":")
        if name == SAMPLE:
            directory = Path(__file__).with_name("sample")
            sources = {kind: files.open_path(directory / f"{kind}.parquet") for kind in ("interactions", "items")}
            terms = Note("read", "MovieLens, by GroupLens (Harper and Konstan 2015): for non-commercial research use")
            return Bundle(sources, {"notes": (terms,)}, "MovieLens sample")
        if name == "synthetic":
            user_count = synthetic.SIZE.parse_value("The synthetic size", size or synthetic.DEFAULT_USERS)
            item_count = min(max(2 * user_count, 300), 20_000)
            return Bundle(synthetic.generate_tables(user_count, item_count), name="Synthetic news")
        if name in downloads.DOWNLOADS:
            return replace(open_bundle(downloads.fetch_archive(name)), name=downloads.DOWNLOADS[name].label)
        raise InputError(
            f"There is no file, directory or data set '{data}'. The data sets are {SAMPLE}, synthetic, "
            f"{', '.join(downloads.DOWNLOADS)}; for others, such as Netflix and Yahoo R2, give the path of your copy."
        )
    if isinstance(data, str | os.PathLike) and (directory := Path(data).expanduser()).is_dir():
        return layouts.bundle_files(directory.resolve().name, files.list_directory(directory))
    source = _open_source(data)
    if isinstance(source, File) and source.name.lower().endswith((".zip", ".xlsx", ".xlsm")):
        content = source.read_bytes()
        if (members := files.list_archive(source.name, content)) is not None:
            if workbooks.is_workbook(members):
                return layouts.bundle_sheets(source.name, workbooks.read_sheets(source.name, content, members))
            return layouts.bundle_files(source.name, members)
    return Bundle({"interactions": source}, name=source.name if isinstance(source, _UPLOAD_TYPES) else "Your data")


def _resolve_tables(sources: Mapping[str, Any], overrides: Overrides) -> dict[str, Any]:
    """Return a resolved Table for each of `sources`, by kind. Embeddings that are no table are only opened."""
    opened = {kind: _open_source(source) for kind, source in sources.items()}
    kinds = [kind for kind in opened if kind != "embeddings" or is_tabular(opened[kind])]
    tables = {kind: read_table(opened[kind], kind, overrides) for kind in kinds}
    selection.check_stated_columns(overrides, tables)
    return opened | {kind: selection.resolve_table(table, overrides) for kind, table in tables.items()}


def _open_source(source: Any) -> Any:
    """Return a path as a File, or as ParquetParts if it is a directory of them, and any other source unchanged."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source).expanduser()
    parts = files.group_parts(path.resolve().name, files.list_directory(path)) if path.is_dir() else None
    return parts or files.open_path(path)


def _format_source(kind: str, source: Any) -> str:
    if isinstance(source, _UPLOAD_TYPES):
        return source.name
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"{kind}.csv"
