"""Response times of twenty browserless clients on one server, against those of a single client."""

import random
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import psutil

from benchmarks.browser import CHECKOUT
from benchmarks.client import Client, connect_client
from tests import driver

CLIENT_COUNT, SINGLE_CLIENT_CHANGE_COUNT, MEMORY_SAMPLE_COUNT = 20, 100, 10
THINK_TIME_SECONDS = (4, 12)
STRATEGIES = {"explore-c": "EXPLORE-C", "explore-d": "EXPLORE-D", "mmr": "MMR", "dpp": "DPP", "xquad": "xQuAD"}


def _build_query(client_index: int) -> str:
    """Return a link with one of five list lengths, so that clients share some results but not all."""
    return f"version=2&k={8 + client_index % 5}"


def _change_random_control(client: Client, rng: random.Random) -> float:
    """Change one control, check that the page is complete and has this client's settings, and return the seconds."""
    name, previous_link = rng.choice(["weight", "weight", "strategy", "scale"]), client.link
    if name == "strategy":
        value: Any = rng.choice([other for other in STRATEGIES if other != previous_link.get(name, "explore-c")])
        seconds = client.set_control(name, string_value=STRATEGIES[value])
    else:
        stops = np.arange(101) / 100 if name == "weight" else np.arange(30, 121) / 10
        value = rng.choice([stop for stop in stops.tolist() if stop != float(previous_link.get(name, 0.5))])
        seconds = client.set_control(name, double_array_value={"data": [value]})
    assert client.link == previous_link | {name: str(value)}, (previous_link, client.link)
    chart_count = sum("-chart-" in component.id for component in client.find_elements("bidi_component"))
    assert len(client.find_elements("metric")) == chart_count == 3
    assert not client.find_elements("exception") and not client.find_elements("alert")
    return seconds


def _run_single_client(url: str) -> list[float]:
    """Return the response times of one client that does not pause."""
    rng = random.Random(CLIENT_COUNT)
    with connect_client(url, _build_query(2)) as client:
        return [_change_random_control(client, rng) for _ in range(SINGLE_CLIENT_CHANGE_COUNT)]


def _run_student(url: str, client_index: int, deadline: float) -> list[float]:
    """Return the response times of a client that pauses between changes until `deadline`."""
    rng, times = random.Random(client_index), list[float]()
    time.sleep(rng.uniform(0, THINK_TIME_SECONDS[1]))
    with connect_client(url, _build_query(client_index)) as client:
        while time.monotonic() + (pause := rng.uniform(*THINK_TIME_SECONDS)) < deadline:
            time.sleep(pause)
            times.append(_change_random_control(client, rng))
    return times


def _format_percentiles(times: list[float]) -> str:
    return f"{', '.join(f'{seconds:.2f}' for seconds in np.percentile(times, [50, 95, 100]))} s"


def measure_rows(args: Namespace) -> Iterator[tuple[str, str]]:
    """Yield each measurement's description and result, from a run of `args.minutes`."""
    duration = 60 * args.minutes
    with driver.start_server(PYTHONPATH=CHECKOUT) as (url, _), connect_client(url):
        pass  # The first page compiles every kernel that the changes need.
    with driver.start_server(PYTHONPATH=CHECKOUT) as (url, _):
        single_times = _run_single_client(url)
    with driver.start_server(PYTHONPATH=CHECKOUT) as (url, process), ThreadPoolExecutor(CLIENT_COUNT) as executor:
        server, memory = psutil.Process(process.pid), []
        with connect_client(url):
            server.cpu_percent()
        deadline = time.monotonic() + duration
        futures = [executor.submit(_run_student, url, index, deadline) for index in range(CLIENT_COUNT)]
        for _ in range(MEMORY_SAMPLE_COUNT):
            time.sleep(duration / MEMORY_SAMPLE_COUNT)
            memory.append(f"{server.memory_info().rss / 2**20:.0f}")
        busy_cores = server.cpu_percent() / 100
        times = [seconds for future in futures for seconds in future.result()]
    ratio = np.percentile(times, 95) / np.percentile(single_times, 95)
    yield f"The 95th percentile of a move in a class of {CLIENT_COUNT}, over a lone tab's", f"{ratio:.1f}x"
    yield f"The class's {len(times):,} moves: median, 95th percentile, worst", _format_percentiles(times)
    yield f"The lone tab's {len(single_times)} moves", _format_percentiles(single_times)
    yield "The cores that the class keeps busy", f"{busy_cores:.1f}"
    yield f"The server's memory, every {duration / MEMORY_SAMPLE_COUNT:g} s", f"{', '.join(memory)} MiB"
