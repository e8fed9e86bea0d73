"""In Chromium, under rapid input: the controls, the results, the link and the downloads agree."""

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from explore_core import load, simulate
from tests import driver
from tests.driver import (
    download_file,
    enter_value,
    find_button,
    find_control,
    find_slider,
    open_page,
    read_link,
    read_tiles,
    select_option,
    wait_until_idle,
)

DATA, TRIALS = "synthetic:100", 1
FRONTIER = ".st-key-chart-frontier:not([data-retained])"
SMALL_QUERY = f"?version=2&data={DATA}&trials={TRIALS}"


@pytest.fixture(scope="module")
def expected_tiles():
    data = load(DATA)

    def compute_tiles(**settings):
        means = simulate(data, **{"trials": TRIALS} | settings)["mean"]
        return [f"{means['recall']:.3f}", f"{means['div_c']:.3f}", f"{means['steps']:.2f}"]

    return compute_tiles


def read_slider(page, name):
    return find_control(page, name).get_by_test_id("stSliderThumbValue").inner_text()


def read_input(page, name):
    return find_control(page, name).locator("input").input_value()


def press_repeatedly(page, name, key, press_count, delay_ms):
    find_slider(page, name).focus()
    for _ in range(press_count):
        page.keyboard.press(key)
        page.wait_for_timeout(delay_ms)
    wait_until_idle(page)


def test_weibull_controls_stay_consistent_under_rapid_input(open_dashboard, expected_tiles):
    page = open_dashboard(f"/{SMALL_QUERY}")
    press_repeatedly(page, "shape", "ArrowLeft", 10, delay_ms=60)
    assert (read_slider(page, "shape"), read_slider(page, "scale")) == ("1.00", "6.2")
    assert "scale" not in read_link(page) and read_tiles(page) == expected_tiles(shape=1)
    press_repeatedly(page, "scale", "ArrowRight", 12, delay_ms=90)
    assert read_slider(page, "scale") == read_link(page)["scale"] == "7.4" and read_tiles(page) == expected_tiles(
        shape=1, scale=7.4
    )

    enter_value(page, "mean_steps", 50)  # a λ beyond the slider's usual range
    assert read_slider(wait_until_idle(page), "scale") == "50.5"
    thumb = find_control(page, "scale").get_by_test_id("stSliderThumbValue").bounding_box()
    page.mouse.move(thumb["x"] + thumb["width"] - 4, thumb["y"] + thumb["height"] + 8)
    page.mouse.down()
    page.mouse.move(thumb["x"] - 90, thumb["y"] + thumb["height"] + 8, steps=3)
    page.mouse.up()
    scale = read_slider(wait_until_idle(page), "scale")
    assert (
        15 < float(scale) < 35
        and read_link(page)["scale"] == scale
        and read_tiles(page) == expected_tiles(shape=1, scale=scale)
    )
    assert float(read_input(page, "mean_steps")) == pytest.approx(float(scale) - 0.5, abs=0.06)


def test_history_navigation_and_frontier_clicks_update_the_state(open_dashboard, expected_tiles, server):
    page, requests = open_dashboard(f"/{SMALL_QUERY}&added=lookahead-c"), []
    page.on("request", lambda request: requests.append(request.url))
    for name in ("MMR", "DUM", "DPP", "xQuAD"):
        select_option(page, "strategy", name)
        wait_until_idle(page)
    for _ in range(3):
        page.evaluate("history.back()")
        page.wait_for_timeout(100)
    assert read_input(wait_until_idle(page), "strategy") == "MMR" and read_link(page)["strategy"] == "mmr"
    assert read_tiles(page) == expected_tiles(strategy="mmr")
    page.go_forward()
    assert read_input(wait_until_idle(page), "strategy") == "DUM" and read_tiles(page) == expected_tiles(strategy="dum")

    points = pd.read_csv(download_file(page, page.locator(".st-key-get-frontier-csv button")))
    weights = points["weight"][points["strategy"] == "lookahead-c"].tolist()
    marks = page.locator('.st-key-chart-frontier .scatterlayer .point[style*="rgb(213, 94, 0)"]')
    for delay_ms, order in ((30, (0, 2)), (350, (3, 1))):  # the second click lands before the rerun ends, or about then
        for box in [marks.nth(index).bounding_box() for index in order]:
            page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            page.wait_for_timeout(delay_ms)
        weight = weights[order[-1]]
        assert float(read_slider(wait_until_idle(page), "weight")) == float(read_link(page)["weight"]) == weight
        assert read_tiles(page) == expected_tiles(strategy="lookahead-c", weight=weight)

    link = read_link(page)
    assert read_link(open_page(page, "Replay")) == link
    page.go_back()  # a change of page is one step of the history
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollHeight <= main.clientHeight")
    assert requests and all(url.startswith((server.url, "blob:", "data:")) for url in requests)


FIND_CLIPPED_JS = """() => {
  const main = document.querySelector('[data-testid="stMain"]'), edge = main.getBoundingClientRect().right;
  const texts = `h2, h3, button p, [data-testid="stCaptionContainer"],
    [data-testid="stMetric"] *, [data-testid="stWidgetLabel"] *`;
  return [...main.querySelectorAll(`${texts}, button, input, iframe, .js-plotly-plot`)].filter(element => {
    const box = element.getBoundingClientRect();
    const cut = element.clientWidth && element.scrollWidth > element.clientWidth + 1;
    return box.width > 2 && (box.right > edge + 1 || (cut && element.matches(texts)));
  }).map(element => element.innerText || element.outerHTML.slice(0, 80));
}"""


def test_no_page_is_clipped_at_phone_or_projector_widths(open_dashboard):
    page, clipped = open_dashboard(f"/{SMALL_QUERY}&searched=xquad;mmr&pins=strategy=mmr", size=(1280, 800)), {}
    page.add_style_tag(content='@media (width < 640px) { [data-testid="stSidebar"] { display: none } }')  # closed there

    def record_clipping(name):
        for width in (1024, 390, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            for _ in range(50):  # the layout takes a moment to follow
                page.wait_for_timeout(60)
                if not (found := page.evaluate(FIND_CLIPPED_JS)):
                    break
            clipped.update({(name, width): found} if found else {})

    for title in ("Frontier", "Replay", "How it works", "Compare", "Present", "Data", "Tune"):
        open_page(page, title)
        record_clipping(title)
    for title in ("Who gains", "Calibrate", "Pinned"):
        driver.open_view(page, title)
        record_clipping(title)
    assert not clipped


def test_simulation_is_cancelled_by_a_rerun_or_a_closed_tab(open_dashboard, server):
    """The scenario takes many minutes. Old results stay meanwhile, marked as stale."""
    server, page = psutil.Process(server.process.pid), open_dashboard(f"/{SMALL_QUERY}&strategy=dpp&pickiness=0&k=50")
    before, top = read_tiles(page), page.locator(FRONTIER).bounding_box()
    page.get_by_text("More settings").click()
    for cancel_simulation in (lambda: enter_value(page, "trials", TRIALS), lambda: page.goto("about:blank")):
        enter_value(wait_until_idle(page), "trials", 10_000)
        expect(page.get_by_test_id("stProgress")).to_be_visible()
        assert read_tiles(page) == before and page.locator(FRONTIER).bounding_box() == top
        expect(page.locator(FRONTIER)).to_have_attribute("data-stale", "true")
        cancel_simulation()
        assert any(server.cpu_percent(0.3) < 5 for _ in range(20))


def test_training_survives_a_change_of_a_control_and_can_be_cancelled(open_dashboard):
    page = open_dashboard("/?data=synthetic:3000&users=20&trials=1&strategy=dgrec")
    find_button(page, "Train DGRec").click()
    progress = page.locator(".st-key-training")
    expect(progress).to_contain_text("Training DGRec")
    select_option(page, "strategy", "MMR")
    expect(page.get_by_test_id("stMetricValue")).to_have_count(3)
    find_button(page, "Cancel").click()
    expect(progress).to_have_count(0)
    select_option(page, "strategy", "DGRec")
    expect(find_button(page, "Train DGRec")).to_be_enabled()

    page = open_dashboard("/?data=synthetic:40&trials=1&strategy=dgrec")
    find_button(page, "Train DGRec").click()
    find_slider(page, "scale").press("ArrowRight")
    expect(page.get_by_test_id("stMetricValue")).to_have_count(3)
