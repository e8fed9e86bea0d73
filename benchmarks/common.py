"""What the benchmarks share."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence


def create_parser(description: str | None, parts: Sequence[str] = ()) -> argparse.ArgumentParser:
    """Return a parser with flags for the data sets, and `--only` to select among `parts`."""
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("--ml-1m", default="ml-1m", help="MovieLens-1M's zip; by default it is downloaded")
    flags.add_argument("--coat", default="coat", help="Coat's zip; by default it is downloaded")
    if parts:
        flags.add_argument("--only", nargs="+", choices=parts, default=parts)
    return flags


def measure_seconds(work: Callable[[], object]) -> float:
    """Return the wall-clock time of calling `work`."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing each row as soon as `rows` yields it."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
