"""Damaged and inflating files, loaded under a cap on memory.

`python -m tests.data.fuzz 5000 7` loads 5,000 mutations from seed 7, and prints any that end in other than a Dataset or
an InputError.
"""

import gzip
import io
import random
import resource
import sys
import traceback
import warnings
import zipfile

import numpy as np
import pandas as pd

from explore_core import InputError, load
from explore_core.data.diagnostics import AmbiguityError
from tests.data.saving import capture_bytes, make_file, make_items, make_ratings, make_scores, make_workbook, make_zip

CAP = 2 * 2**30
TOKENS = [
    *',;|\t\n\r" \'[]{}:.-+0e\\', "::", "#N/A", "inf", "nan", "1e999", "9" * 30, "é", "\ufeff", "年",
    "2024-02-30", "1/2/24", "total", "\x1f",
    "user", "item", "rating", "time", "score", "session", "null", "true", "\\ud800", "XFD99999", "\n\n",
    "None", "-1", "clicked", "position", "event_type", "genre 2", "user_id", "distance", "ł", "[[", "255",
]  # fmt: skip


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def generate_samples():
    """The argument of `load`, a file name and sound content."""
    log = make_ratings(6, 10, 4).assign(time=pd.date_range("2024-01-13", periods=24, freq="7min").astype(str))
    items = make_items(10).assign(title="A, b", categories=[["x", "y"], ["z"]] * 5)
    wide = make_scores(4, 3).assign(item=log["item"][:12]).groupby("user", as_index=False).agg(list)
    vectors = np.random.default_rng(0).random((10, 3)).round(2)
    packed = items[["item"]].assign(vector=vectors.tolist())
    tables = [("data", log), ("data", log[:2]), ("heldout", log[:5]), ("items", items), ("scores", wide)]
    tables += [
        ("scores", wide.explode(["item", "score"])),
        ("embeddings", packed),
        ("items", items.explode("categories")),
    ]
    tables += [("embeddings", pd.DataFrame(vectors, items["item"]).add_prefix("e").reset_index())]
    shown = log.assign(list=log.index // 2, position=log.index % 2, clicked=log.index % 3 // 2, arm="a", session=1)
    tables += [
        ("impressions", shown),
        ("impressions", shown.drop(columns=["item", "session"]).assign(topic="x|y")),
        ("data", shown),
        ("data", log[["user", "item"]].assign(event="click", account_id=log["user"])),
        ("items", make_items(10).assign(**{"category 2": "a, b\nc"}, feature="genre")),
        ("items", items.assign(details=[{"size": {"cm": 1}}] * 10).set_index(pd.RangeIndex(10, name="row"))),
        ("scores", pd.concat([make_scores(4, 8)[::-1], *[make_scores(4, 1).assign(item=0, score=0)] * 3])),
        ("embeddings", pd.DataFrame(np.random.default_rng(0).integers(256, size=(10, 32))).add_prefix("e")),
    ]
    for argument, table in tables:
        for how in ({}, {"header": False}, {"sep": ";", "decimal": ","}):
            yield argument, "t.csv", table.to_csv(index=False, **how).encode()
        yield argument, "t.jsonl", table.to_json(orient="records", lines=True).encode()
        yield argument, "t.parquet", table.to_parquet(compression=None)
    yield "data", "t.xlsx", make_workbook(ratings=log, items=items)
    yield "data", "t.zip", make_zip(**{"ratings.csv": log.to_csv(), "items.csv": items.to_csv()})
    yield (
        "data",
        "t.zip",
        make_zip(
            **{"combined_data_1.txt": "1:\n" + "7,3,2005-09-06\n" * 20, "netflix_genres.csv": "movieId,genres\n1,a\n"}
        ),
    )
    yield "items", "t.zip", make_zip(**{f"genre=a%20{n}/0.parquet": items[n::2][["item"]].to_parquet() for n in (0, 1)})
    yield "data", "t.gz", gzip.compress(log.to_csv().encode(), mtime=0)
    yield "embeddings", "t.npz", capture_bytes(np.savez, ids=items["item"], vectors=vectors)
    yield (
        "embeddings",
        "t.npy",
        capture_bytes(np.save, np.array(list(zip(items["item"], vectors, strict=True)), "U2,3f4")),
    )


def mutate_bytes(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.7:
        archive = zipfile.ZipFile(io.BytesIO(content))
        members = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(list(members))
        return make_zip(**members | {name: mutate_bytes(members[name], rng)})
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, span = rng.randrange(len(content) + 1), rng.choice([0, 1, 1, 3, 20])
        if content.startswith((b"PAR1", b"PK")) or rng.random() < 0.1:
            content[at : at + 1] = rng.randbytes(1)
        else:
            content[at : at + span] = rng.choice([b"", content[at : at + span] * 9, *[rng.choice(TOKENS).encode()] * 4])
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content)


def get_outcome(argument, source):
    """Return the refusal, or "read". Up to five questions are answered, each with another of its options."""
    arguments = {"data": make_ratings(6, 10, 4), argument: source}
    for attempt in range(5):
        try:
            data = load(**arguments)
            assert data.digest and data.session_rule
            return "read"
        except InputError as error:
            message = str(error)
            if not isinstance(error, AmbiguityError) or not error.options:
                break
            for name, value in error.options[(len(message) + attempt) % len(error.options)].arguments.items():
                arguments[name] = arguments.get(name, {}) | value if isinstance(value, dict) else value
    return message


def main(count, seed):
    cap_memory()
    warnings.simplefilter("error", RuntimeWarning)
    sound, failures = list(generate_samples()), 0
    for trial in range(count):
        rng = random.Random(f"{seed} {trial}")
        argument, name, content = rng.choice(sound)
        content = mutate_bytes(content, rng)
        try:
            get_outcome(argument, make_file(content, name))
        except KeyboardInterrupt:
            raise
        except BaseException:  # a panic in Rust is no Exception
            failures += 1
            print(trial, argument, name, content[:200], traceback.format_exc(), sep="\n", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
