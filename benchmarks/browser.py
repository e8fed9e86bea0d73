"""The dashboard in Chromium, which shares the machine's cores with the server. Each figure is a median."""

import tempfile
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil

from explore_core.config.scenario import Policy
from pages.shell.setting_controls import ALPHA_STOPS
from tests import driver

Rows = Iterator[tuple[str, str]]

CHECKOUT = str(Path(__file__).resolve().parent.parent)
ROUND_COUNT, SEED_COUNT, LAUNCH_COUNT = 9, 5, 5
IDLE_SECONDS, IDLE_PERCENT = 2, 10
PENDING_CELL_TEXT = "…"
STRATEGIES = ("MMR", "DPP", "Lookahead-C", "EXPLORE-D", "xQuAD")

# Records the times of the last input event and of the last change to the tiles, the panel's range and each chart.
_OBSERVE_REDRAWS_JS = """() => {
  for (const kind of ["keydown", "pointerup"]) {
    addEventListener(kind, () => Object.assign(window, { moved: performance.now(), drawn: {} }), true);
  }
  const parts = { tiles: '[data-testid="stMetric"]', range: '.st-key-tile-1 [data-testid="stCaptionContainer"]' };
  for (const name of ["steps", "growth", "frontier"]) parts[name] = `.st-key-chart-${name} .main-svg`;
  new MutationObserver(changes => {
    for (const [name, selector] of Object.entries(parts)) {
      const within = ({ target }) => (target.closest ? target : target.parentElement)?.closest(selector);
      if (changes.some(within)) window.drawn[name] = performance.now() - window.moved;
    }
  }).observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
  window.drawn = {};
}"""


class Response(NamedTuple):
    """The seconds from the input event to the last redrawing."""

    session_charts: float
    """Of the tiles and both session charts."""
    whole_page: float
    """Of those, the frontier and the range."""


Responses = dict[str, list[Response]]


def _measure_response(page: Any, move: Callable[[], object]) -> Response:
    """Call `move`, wait until the page is idle, and return the times to its last redraws."""
    move()
    page.wait_for_function("window.drawn.frontier", polling=250)
    drawn = driver.wait_until_idle(page).evaluate("window.drawn")
    session_charts = max(drawn["growth"], drawn.get("steps", 0), drawn.get("tiles", 0))  # Every move changes `growth`.
    return Response(session_charts / 1000, max(drawn.values()) / 1000)


def _create_key_press(page: Any, name: str, key: str = "ArrowRight") -> Callable[[], object]:
    return partial(driver.find_slider(page, name).press, key)


def _format_ratio(times: list[float], reference: list[float]) -> str:
    return f"{median(times) / median(reference):.2f}x ({median(times):.2f} against {median(reference):.2f} s)"


def _compare_responses(moves: list[Response], reference: list[Response], session_charts: bool = False) -> str:
    return _format_ratio(
        [move.session_charts if session_charts else move.whole_page for move in moves],
        [move.whole_page for move in reference],
    )


@contextmanager
def _open_first_page(browser: Any, *arguments: str, link: str = "", **environment: str) -> Iterator[Any]:
    with driver.start_server(*arguments, **environment) as (url, process):
        page, server = driver.open_tab(browser, url + link), psutil.Process(process.pid)
        while server.cpu_percent(IDLE_SECONDS) > IDLE_PERCENT:  # The head start would slow the first moves.
            pass
        page.evaluate(_OBSERVE_REDRAWS_JS)
        yield page
        page.context.close()


def _measure_weibull_changes(page: Any, data_label: str) -> Rows:
    """Every move goes to a scenario that the server has not seen."""
    times: Responses = defaultdict(list)
    for round_index in range(ROUND_COUNT):
        times["weight"].append(_measure_response(page, _create_key_press(page, "weight")))
        times["λ"].append(_measure_response(page, _create_key_press(page, "scale")))
        times["γ"].append(_measure_response(page, _create_key_press(page, "shape", "ArrowLeft")))
        times["expected steps"].append(
            _measure_response(page, partial(driver.enter_value, page, "mean_steps", 4.5 + round_index / 2))
        )
    for name in ("λ", "γ", "expected steps"):
        yield (
            f"A move of {name}, over a move of the weight; {data_label}",
            _compare_responses(times[name], times["weight"]),
        )


def _measure_policy_changes(page: Any) -> Rows:
    """The rerun with nothing to compute goes back to a weight that was just shown, and so redraws as much."""
    times: Responses = defaultdict(list)
    for _ in range(ROUND_COUNT):
        times["the weight"].append(_measure_response(page, _create_key_press(page, "weight")))
        times["nothing"].append(_measure_response(page, _create_key_press(page, "weight", "ArrowLeft")))
        _measure_response(page, _create_key_press(page, "weight"))
        for name in STRATEGIES:
            times[f"the strategy to {name}"].append(
                _measure_response(page, partial(driver.select_option, page, "strategy", name))
            )
        _measure_response(page, partial(driver.select_option, page, "strategy", "EXPLORE-C"))
    times["the strategy"] = [move for name in STRATEGIES for move in times[f"the strategy to {name}"]]
    weight_moves = []  # They alternate with a move to every other α, because the machine's speed changes in a run.
    above_count = sum(alpha > Policy.alpha for alpha in ALPHA_STOPS)
    for key in ("ArrowRight",) * above_count + ("Home",) + ("ArrowRight",) * (len(ALPHA_STOPS) - above_count - 2):
        weight_moves.append(_measure_response(page, _create_key_press(page, "weight")))
        times["α"].append(_measure_response(page, _create_key_press(page, "alpha", key)))
    yield "A move of α, over a move of the weight", _compare_responses(times["α"], weight_moves)
    cached = times.pop("nothing")
    for name, moves in times.items():
        yield f"A move of {name}, over a rerun with nothing to compute", _compare_responses(moves, cached)


def _measure_other_changes(page: Any) -> Rows:
    """Each round has a new seed, so that no move finds its results cached. The page must show distance."""
    choose, enter = partial(driver.select_option, page), partial(driver.enter_value, page)
    changes: dict[str, tuple[Any, ...]] = {
        "reading": (choose, "Takes the first they like", "Takes any item (the paper)"),
        "interest": (choose, "What held-out data shows", "What the scores say (the paper)"),
        "k": (enter, 11, 10),
        "distance": (choose, "Cosine", "Jaccard"),
        "pickiness": (enter, 1.25, 1),
    }
    times: Responses = defaultdict(list)
    page.get_by_text("More settings").click()
    for seed in range(1, SEED_COUNT + 1):
        times["seed"].append(_measure_response(driver.wait_until_idle(page), partial(enter, "seed", seed)))
        times["weight"].append(_measure_response(page, _create_key_press(page, "weight")))
        for name, (change, new_value, old_value) in changes.items():
            times[name].append(_measure_response(page, partial(change, name, new_value)))
            _measure_response(page, partial(change, name, old_value))
    for name in (*changes, "seed"):
        what = f"A move of {name}, to the tiles and both session charts, over a move of the weight"
        yield what, _compare_responses(times[name], times["weight"], session_charts=True)


def _measure_launch(browser: Any, checkout: str, cache_directory: str) -> dict[str, float]:
    """Launch, open Tune, and open its maps. Only what both versions' pages have in common is used."""

    def wait_for_charts(*charts: str) -> None:
        for chart in charts:
            page.locator(f".st-key-chart-{chart} :is(.point, .js-line, .hm)").first.wait_for(state="attached")

    def click_when_idle(target: Any) -> float:
        driver.wait_until_idle(page)
        click_time = time.perf_counter()
        target.first.click()
        return click_time

    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(300_000)
    environment = {"PYTHONPATH": checkout, "NUMBA_CACHE_DIR": cache_directory, "EXPLORE_CACHE": cache_directory}
    start = time.perf_counter()
    with driver.start_server(**environment) as (url, _):
        page.goto(url)
        wait_for_charts("steps", "growth")
        times = {"first": time.perf_counter() - start}
        wait_for_charts("frontier")
        page.get_by_text("Click a point to adopt it").wait_for()  # A partial frontier has another caption.
        times["all"] = time.perf_counter() - start
        start = click_when_idle(page.get_by_test_id("stTopNavLink").filter(has_text="Tune"))
        wait_for_charts("finalists")
        times["pick"] = time.perf_counter() - start
        start = click_when_idle(page.get_by_text("Maps", exact=True))
        cells = page.locator(".st-key-chart-patience-map .heatmap-label")
        cells.filter(has_not_text=PENDING_CELL_TEXT).first.wait_for(state="attached")
        times["first cell"] = time.perf_counter() - start
        cells.filter(has_text=PENDING_CELL_TEXT).first.wait_for(state="detached")
        wait_for_charts("explore-grid")
        times["maps"] = time.perf_counter() - start
        page.close()
    return times


def _compare_launches(browser: Any, checkouts: list[str], cache_directory: str) -> Rows:
    """Launch the checkouts alternately. The first launch of each has empty caches, and fills them."""
    first, *later = (
        [_measure_launch(browser, checkout, cache_directory) for checkout in checkouts] for _ in range(1 + LAUNCH_COUNT)
    )
    for what, key, launches in (
        ("Launch to both session charts, the very first time", "first", [first]),
        ("Launch to the frontier, the very first time", "all", [first]),
        ("Launch to both session charts, afterwards", "first", later),
        ("Launch to the frontier, afterwards", "all", later),
        ("Tune's pick", "pick", later),
        ("Tune's maps, to the first cell", "first cell", later),
        ("Tune's maps", "maps", later),
    ):
        current, *previous = (
            [launch[key] for launch in checkout_launches] for checkout_launches in zip(*launches, strict=True)
        )
        yield (
            (f"{what}, over the earlier version's", _format_ratio(current, *previous))
            if previous
            else (what, f"{median(current):.2f} s")
        )


def _compare_moves(open_page: Callable[..., Any], checkouts: list[str]) -> Rows:
    """Time the same moves in two checkouts, to the tiles and both session charts."""
    all_times: list[Responses] = []
    for checkout in checkouts:
        times: Responses = defaultdict(list)
        all_times.append(times)
        with open_page(link="?version=2", PYTHONPATH=checkout) as page:
            for round_index in range(ROUND_COUNT):
                select_next = partial(driver.select_option, page, "strategy", STRATEGIES[round_index % len(STRATEGIES)])
                times["the weight"].append(_measure_response(page, _create_key_press(page, "weight")))
                times["λ"].append(_measure_response(page, _create_key_press(page, "scale")))
                times["the strategy"].append(_measure_response(page, select_next))
    for name in all_times[0]:
        current, previous = ([move.session_charts for move in times[name]] for times in all_times)
        yield f"A move of {name}, to the session charts, over the earlier version's", _format_ratio(current, previous)


def measure_rows(args: Namespace) -> Rows:
    checkouts = [CHECKOUT, str(Path(args.before).resolve())] if args.before else [CHECKOUT]
    ml_1m = str(Path(args.ml_1m).resolve()) if Path(args.ml_1m).exists() else args.ml_1m
    with driver.launch_chromium() as browser, tempfile.TemporaryDirectory() as cache_directory:
        yield from _compare_launches(browser, checkouts, cache_directory)
        first_page = partial(
            _open_first_page,
            browser,
            PYTHONPATH=CHECKOUT,
            NUMBA_CACHE_DIR=cache_directory,
            EXPLORE_CACHE=cache_directory,
        )
        if args.before:
            yield from _compare_moves(first_page, checkouts)
        for link, measure in (
            ("", _measure_policy_changes),
            ("", partial(_measure_weibull_changes, data_label="bundled data")),
            (
                "&added=lookahead-c",
                partial(_measure_weibull_changes, data_label="bundled data, with Lookahead-C added"),
            ),
            ("&strategy=explore-d&diversity=distance", _measure_other_changes),
        ):
            with first_page(link=f"?version=2{link}") as page:
                yield from measure(page)
        with first_page("--data", ml_1m) as page:
            yield from _measure_weibull_changes(page, "MovieLens-1M")
