"""Recognises directories and archives by their file names. The paper's data sets get the paper's preprocessing."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from explore_core import progress
from explore_core.data import cells, columns, grids
from explore_core.data.diagnostics import Note, convert_errors
from explore_core.data.files import File, convert_to_utf8, group_parts
from explore_core.data.grids import Grid
from explore_core.data.overrides import parse_overrides
from explore_core.data.tables import NAME_PATTERNS, classify_sheets, is_documentation, read_table, select_sheet
from explore_core.errors import InputError

NETFLIX_USER_COUNT, YAHOO_SONG_COUNT, MIN_USER_RATINGS = 5000, 3000, 20
_TABLE_SUFFIX = r"(\.(csv|tsv|txt|dat|parquet|xlsx|jsonl?|npy|npz))?(\.zip|\.gz)?"


@dataclass
class Bundle:
    """The sources of one data set by kind of table, and further fields of its Dataset."""

    sources: dict[str, Any]
    fields: dict[str, Any] = field(default_factory=dict)
    name: str = ""


@dataclass
class _Directory:
    name: str
    files: list[File]

    def find_files(self, pattern: str) -> list[File]:
        """Return the least deeply nested files whose lower-case name matches `pattern`."""
        matches = [file for file in self.files if re.fullmatch(pattern, file.name.lower())]
        depth = min((file.path.count("/") for file in matches), default=0)
        return [file for file in matches if file.path.count("/") == depth]

    def __getitem__(self, name: str) -> File:
        for file in self.find_files(re.escape(name.lower())):
            return file
        raise InputError(f"{self.name} lacks the file {name}.")

    def read_columns(self, name: str, names_by_role: dict[str, str], header: int | None = None) -> pd.DataFrame:
        """Return the named columns of a file as text, by role. Only the time may be absent."""
        kind = "interactions" if "user" in names_by_role else "items"
        table = read_table(self[name], kind, parse_overrides(columns=names_by_role, header=header))
        indices = {role: columns.find_column(table.names, column) for role, column in names_by_role.items()}
        for role in [role for role, index in indices.items() if index is None and role != "time"]:
            raise ValueError(f"{name} has no column {names_by_role[role]}")
        return pd.DataFrame({r: cells.to_text(table.cells[i]).to_pandas() for r, i in indices.items() if i is not None})


def bundle_files(name: str, files: list[File]) -> Bundle:
    """Return the tables among the `files` of the directory or archive `name`. Raises InputError if there are none."""
    directory = _Directory(name, files)
    for pattern, label, read_layout in _PUBLISHED_LAYOUTS:
        if directory.find_files(pattern):
            with convert_errors(f"{name} has the file names of {label}, but not its format", ValueError, LookupError):
                return replace(read_layout(directory), name=name)
    unused: list[Any] = [file for file in files if not is_documentation(file)]
    sources: dict[str, Any] = {}
    for kind, pattern in NAME_PATTERNS.items():
        used = directory.find_files(f"({pattern}){_TABLE_SUFFIX}")
        if len(used) > 1:
            raise InputError(f"{name} holds several files of {kind}: {', '.join(f.path for f in used[:4])}. Keep one.")
        part_pattern = rf"(^|/)({pattern})(\.parquet)?/(.*/)?(part|_|[\da-f]{{32}}|\d)[^/]*$"
        part_files = [file for file in files if re.search(part_pattern, file.path.lower())]
        if used:
            sources[kind] = used[0]
        elif parts := group_parts(kind, part_files):
            sources[kind], used = parts, part_files
        used_paths = {file.path for file in used}
        unused = [file for file in unused if file.path not in used_paths]
    if sources.keys() == {"impressions"}:  # Alone, a log supplies the interactions.
        sources = {"interactions": sources["impressions"]}
    if sources:
        return Bundle(sources, _note_unused("Files", [file.name for file in unused]), name)
    if only_table := unused[0] if len(unused) == 1 else group_parts(name, unused):
        return Bundle({"interactions": only_table}, name=name)
    raise InputError(
        f"{name} holds no known data set and no file named interactions, ratings or scores. "
        f"It holds: {', '.join(file.name for file in unused[:6]) or 'nothing'}."
    )


def bundle_sheets(name: str, sheets: dict[str, Grid]) -> Bundle:
    """Return the tables among the `sheets` of the workbook `name`."""
    kinds = classify_sheets(sheets).keys() if len(sheets) > 1 else set()
    kinds = kinds if kinds & {"interactions", "scores"} else {"interactions"}
    sources = {kind: select_sheet(kind, name, sheets) for kind in NAME_PATTERNS if kind in kinds}
    used = {grid.name for grid in sources.values()}
    return Bundle(sources, _note_unused("Sheets", [sheet for sheet in sheets if sheets[sheet].name not in used]), name)


def _note_unused(noun: str, names: list[str]) -> dict[str, Any]:
    return {"notes": (Note("dropped", f"{noun} not used", len(names), tuple(names[:3])),)} if names else {}


def _read_movielens_100k(files: _Directory) -> Bundle:
    return Bundle({"interactions": files["u.data"], "items": files["u.item"]})


def _read_coat(files: _Directory) -> Bundle:
    ratings, flags = (
        np.loadtxt(io.BytesIO(files[f"{n}.ascii"].read_bytes()), ndmin=2) for n in ("train", "item_features")
    )
    feature_names = convert_to_utf8("The feature map", files["item_features_map.txt"].read_bytes())[0].decode().split()
    features = [[name for name, flag in zip(feature_names, row, strict=True) if flag] for row in flags]
    titles = [
        " ".join(name.split(":")[-1] for name in names if not name.startswith("onfrontpage")) + f" #{item}"
        for item, names in enumerate(features)
    ]
    user, item = ratings.nonzero()
    interactions = pd.DataFrame({"user": user, "item": item, "rating": ratings[user, item]})
    items = pd.DataFrame({"item": range(len(flags)), "title": titles, "categories": features})
    return Bundle({"interactions": interactions, "items": items}, {"mf_rank": 1})


def _read_kuairec(files: _Directory) -> Bundle:
    names_by_role = {"user": "user_id", "item": "video_id", "rating": "watch_ratio", "time": "timestamp"}
    watched = files.read_columns("small_matrix.csv", names_by_role)
    ratio = cells.parse_numbers(pa.chunked_array([pa.array(watched["rating"])]), "The watch ratio")
    watched["rating"] = np.round(1 + 2 * ratio.clip(0, 2))
    note = Note("assumed", "As in the paper, a watch ratio of 0 to 2 is a rounded rating of 1 to 5")
    sources = {"interactions": watched, "items": files["item_categories.csv"]}
    return Bundle(sources, {"features": "interactions", "notes": (note,)})


def _sample_ids(ids: pd.Series, count: int) -> pd.Series:
    ids = ids.drop_duplicates().sort_values()
    return ids.sample(min(count, len(ids)), random_state=0)


def _keep_active_users(name: str, ratings: pd.DataFrame, items: pd.DataFrame, text: str) -> Bundle:
    ratings = ratings[ratings.groupby("user")["user"].transform("size") >= MIN_USER_RATINGS]
    if ratings.empty:
        raise InputError(f"No user of {name} has the {MIN_USER_RATINGS} ratings that the paper's preprocessing needs.")
    note = Note("assumed", f"As in the paper: {text}, then users with {MIN_USER_RATINGS} ratings or more")
    return Bundle({"interactions": ratings, "items": items}, {"mf_rank": 5, "notes": (note,)})


def _read_netflix_part(file: File) -> pd.DataFrame:
    """Parse a file in which a line such as `17:` starts each film's rows."""
    progress.report(f"Reading {file.name}")
    content, _ = convert_to_utf8(file.name, file.read_bytes(), "utf-8")
    rows = grids.read_delimited(file.name, content).cells.rename_columns(["user", "rating", "time"])
    starts = pc.ends_with(rows["user"], ":")
    film = pc.fill_null_forward(pc.if_else(starts, pc.utf8_rtrim(rows["user"], ":"), None))
    rows = rows.add_column(1, "item", film).filter(pc.invert(starts))
    rows = rows.set_column(3, "time", rows["time"].cast(pa.date32()))
    return pd.DataFrame({name: rows[name].cast(pa.int32()).to_numpy() for name in rows.column_names})


def _read_netflix(files: _Directory) -> Bundle:
    if parts := files.find_files(r"combined_data_\d\.txt"):
        ratings = pd.concat([_read_netflix_part(part) for part in parts], ignore_index=True)
    else:
        names_by_role = {"user": "User_ID", "item": "Movie_ID", "rating": "Rating"}
        ratings = files.read_columns("Netflix_Dataset_Rating.csv", names_by_role).astype(np.int32)
    items = files.read_columns("netflix_genres.csv", {"item": "movieId", "categories": "genres"}).astype({"item": int})
    items = items[items["categories"] != ""]
    if files.find_files("netflix_dataset_movie.csv"):
        titles = files.read_columns("Netflix_Dataset_Movie.csv", {"item": "Movie_ID", "title": "Name"})
        items = items.merge(titles.astype({"item": int}), how="left")
    ratings = ratings[ratings["item"].isin(items["item"])]
    ratings = ratings[ratings["user"].isin(_sample_ids(ratings["user"], NETFLIX_USER_COUNT))]
    text = f"films with genres, a sample of {NETFLIX_USER_COUNT:,} users"
    return _keep_active_users(files.name, ratings, items, text)


def _read_yahoo(files: _Directory) -> Bundle:
    items = files.read_columns("song-attributes.txt", {"item": "column 1", "genre": "column 4"}, header=0)
    genres = files.read_columns("genre-hierarchy.txt", {"genre": "column 1", "categories": "column 4"}, header=0)
    items = items.merge(genres, how="left").drop(columns="genre").astype({"item": int})
    items = items[items["item"].isin(_sample_ids(items["item"], YAHOO_SONG_COUNT))]
    items["categories"] = [[name] for name in items["categories"].fillna("")]
    # The real file has 70 million rows, so it is filtered while it is parsed.
    names = ["user", "item", "rating"]
    first = min(files.find_files(r"train[-_]\d+\.txt") or [files["train_0.txt"]], key=lambda file: file.name)
    chunks = pd.read_csv(io.BytesIO(first.read_bytes()), sep="\t", names=names, dtype=int, chunksize=2**21)
    ratings = pd.concat(chunk[chunk["item"].isin(items["item"])] for chunk in chunks)
    return _keep_active_users(files.name, ratings, items, f"a sample of {YAHOO_SONG_COUNT:,} songs")


_PUBLISHED_LAYOUTS: tuple[tuple[str, str, Callable[[_Directory], Bundle]], ...] = (
    (r"u\.data", "MovieLens-100K", _read_movielens_100k),
    (r"train\.ascii", "Coat", _read_coat),
    (r"small_matrix\.csv", "KuaiRec", _read_kuairec),
    (r"netflix_dataset_rating\.csv|combined_data_\d\.txt", "Netflix", _read_netflix),
    (r"song-attributes\.txt", "Yahoo R2", _read_yahoo),
)
