"""Whole commands, from the start of Python to their exit, with kernels already compiled."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

ROOT = Path(__file__).parent.parent
ROWS, USERS, ITEMS, CATEGORIES = 1_000_000, 20_000, 10_000, 200
"""The size of the smaller log. The larger has ten times the rows, users and items."""
MEASURE_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""The command runs under this small parent, because a child's peak memory starts from its parent's."""


class Cost(NamedTuple):
    seconds: float
    gibibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gibibytes:.1f} GiB"


def measure_python(*arguments: object, checkout: Path = ROOT, **environment: str) -> Cost:
    """Return the Cost of a Python process with these `arguments`, which imports the package from `checkout`."""
    command = [sys.executable, "-S", "-c", MEASURE_SCRIPT, sys.executable, "-P", *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.run(
        command, env=os.environ | environment | {"PYTHONPATH": str(checkout)}, capture_output=True, text=True
    )
    if process.returncode:
        raise SystemExit(process.stderr)
    return Cost(time.perf_counter() - start, int(process.stdout) / (2**30 if sys.platform == "darwin" else 2**20))


measure_command = partial(measure_python, "-m", "explore_core")


def _compare_checkouts(before: Path, *arguments: object) -> float:
    """Return the median of a command's time here over its time in the checkout `before`. The two take turns."""
    return median(
        measure_command(*arguments).seconds / measure_command(*arguments, checkout=before).seconds for _ in range(5)
    )


def write_long_tailed_log(directory: Path, factor: int) -> Path:
    """A shuffled log, in which the nth user or item has a share of about 1 / n^0.8. Ids are text of 12 letters."""
    rng = np.random.default_rng(0)

    def generate_ids(count: int) -> list[str]:
        return [f"{number:012x}" for number in rng.choice(16**12, count, replace=False)]

    def sample_column(names: list[str]) -> pd.Categorical:
        share = np.arange(10, len(names) + 10) ** -0.8
        return pd.Categorical.from_codes(rng.choice(len(names), factor * ROWS, p=share / share.sum()), names)

    items = generate_ids(factor * ITEMS)
    log = pd.DataFrame({"user": sample_column(generate_ids(factor * USERS)), "item": sample_column(items)})
    log["rating"], log["time"] = rng.integers(1, 6, len(log)), rng.integers(1_600_000_000, 1_700_000_000, len(log))
    topics = (CATEGORIES * rng.random((len(items), 2)) ** 2).astype(int)
    catalogue = pd.DataFrame({"item": items, "categories": [f"topic {a}|topic {b}" for a, b in topics]})
    directory.mkdir()
    for name, table in {"ratings": log, "items": catalogue}.items():
        pyarrow.csv.write_csv(
            pa.table(table), directory / f"{name}.csv", pyarrow.csv.WriteOptions(quoting_style="none")
        )
    return directory


def measure_rows(args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    data = {"bundled data": [], "MovieLens-1M": ["--data", args.ml_1m]}
    with tempfile.TemporaryDirectory() as temporary_directory:
        tiny = ["--data", "synthetic:60"]
        # The first runs fill the compilation cache, and are not reported.
        measure_command("report", *tiny, "--out", f"{temporary_directory}/report.html")
        measure_command("sweep", *tiny)
        if args.before:
            measure_command("sweep", *tiny, checkout=args.before)
            measure_command("run", *tiny, "--interest", "measured", checkout=args.before)
        for command, *options in (
            ["run"],
            ["sweep"],
            ["pick"],
            ["report", "--out", f"{temporary_directory}/report.html"],
        ):
            costs = {name: measure_command(command, *options, *flags) for name, flags in data.items()}
            yield f"`explore {command}`", "; ".join(f"{name}: {cost}" for name, cost in costs.items())
            if command in ("sweep", "pick") and args.before:
                ratios = (f"{name}: {_compare_checkouts(args.before, command, *data[name]):.2f}x" for name in data)
                yield "Its time over the earlier version's", "; ".join(ratios)
        cost = measure_command("run", "--strategy", "dgrec", EXPLORE_CACHE=temporary_directory)
        yield "Training DGRec and running it, bundled data", str(cost)
        small, large = (
            measure_command("run", "--data", write_long_tailed_log(Path(temporary_directory, str(n)), n))
            for n in (1, 10)
        )
        yield f"From CSV to a first result: {ROWS:,} rows, {USERS:,} users, {ITEMS:,} items, long-tailed", str(small)
        yield "Ten times the rows, users and items", f"{large}: {large.seconds / small.seconds:.1f}x the time"
        if args.before:
            ratio = _compare_checkouts(args.before, "run", "--data", Path(temporary_directory, "10"))
            yield "Its time over the earlier version's", f"{ratio:.2f}x"
