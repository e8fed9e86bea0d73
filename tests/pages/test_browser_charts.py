"""In Chromium: clicks on the frontier, exported images, and the first page's layout."""

from itertools import combinations

import pytest

from tests.driver import download_file, open_url, read_link, wait_until_idle

QUERY = "?version=2&data=synthetic:100&trials=2"
FRONTIER = ".st-key-chart-frontier:not([data-retained])"
GET_POINTS_JS = """points => points.map(point => {
  const box = point.getBoundingClientRect();
  return {x: box.x + box.width / 2, y: box.y + box.height / 2, strategy: point.__data__.data[0]};
})"""


@pytest.fixture(scope="class")
def page(browser_page, server):
    return open_url(browser_page, f"{server.url}/{QUERY}", size=(1280, 720))


def get_points(page):
    return page.locator(f"{FRONTIER} .scatterlayer .point").evaluate_all(GET_POINTS_JS)


def get_x_range(page):
    return page.locator(f"{FRONTIER} .chart").evaluate("chart => chart.layout.xaxis.range")


class TestFirstPage:
    """These tests share one load of the page, so each starts from the setting that the previous one adopted."""

    def test_first_page_fits_1280x720(self, page):
        for name in ("frontier", "growth"):
            box = page.locator(f".st-key-caption-{name}").bounding_box()
            assert box["y"] + box["height"] <= 720, name

    def test_click_adopts_the_hovered_point_where_markers_overlap(self, page):
        pairs = [
            pair
            for pair in combinations(get_points(page), 2)
            if {point["strategy"] for point in pair} == {"mmr", "dpp"}
        ]
        pairs.sort(key=lambda pair: abs(pair[0]["x"] - pair[1]["x"]) + abs(pair[0]["y"] - pair[1]["y"]))
        adopted = set()
        for pair in pairs[1:4]:  # The nearest pair is at weight 1, under the baseline's marker.
            page.mouse.move(0, 0)
            page.mouse.move(pair[0]["x"], pair[0]["y"])
            label = page.locator(f"{FRONTIER} .hovertext tspan.line").first.text_content()
            page.mouse.down()
            page.mouse.up()
            link = read_link(wait_until_idle(page))
            assert label.lower() == f"{link['strategy']}, weight {float(link['weight']):g}"
            adopted.add(label)
        assert len(adopted) > 1

    def test_double_click_resets_the_zoom_and_adopts_nothing(self, page):
        url, full_range = page.url, get_x_range(page)
        point = get_points(page)[4]

        def zoom_to_point():
            page.mouse.move(point["x"] - 15, point["y"] - 15)
            page.mouse.down()
            page.mouse.move(point["x"] + 15, point["y"] + 15, steps=3)
            page.mouse.up()
            page.wait_for_timeout(500)  # The next press must not count as a second click.
            assert get_x_range(page) != full_range
            box = page.locator(f"{FRONTIER} .nsewdrag").bounding_box()
            return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

        page.mouse.dblclick(*zoom_to_point())
        page.wait_for_timeout(600)
        assert wait_until_idle(page).url == url and get_x_range(page) == full_range
        page.mouse.click(*zoom_to_point())
        page.wait_for_url(lambda new_url: new_url != url)
        assert read_link(page)["strategy"] == point["strategy"]


def test_exported_image_names_its_source_and_has_a_legible_legend(open_dashboard, browser):
    page = open_dashboard(f"/{QUERY}&images=svg&added=msd;ssd;calibrated")
    page.locator(FRONTIER).hover()
    svg = download_file(page, page.locator(f'{FRONTIER} .modebar-btn[data-title*="Download"]')).read_text()
    assert "Source Sans" not in svg
    assert [
        svg.count(f">{text}") for text in ("Data: Synthetic news", "Model: user takes any item; patience λ 6.21")
    ] == [1, 1]
    with browser.new_page() as viewer:  # It lacks the dashboard's web font, as any other program does.
        viewer.set_content(svg)
        image = viewer.locator("svg").first.bounding_box()
        boxes = [entry.bounding_box() for entry in viewer.locator(".legendtext, .legendlines:has(path)").all()]
    assert len(boxes) > 15 and all(box["x"] + box["width"] <= image["x"] + image["width"] for box in boxes)
    for left, right in combinations(boxes, 2):
        is_same_row = abs(left["y"] + left["height"] / 2 - right["y"] - right["height"] / 2) < 10
        assert not is_same_row or left["x"] + left["width"] <= right["x"] or right["x"] + right["width"] <= left["x"]
