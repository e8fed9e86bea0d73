"""The report in a real browser: on three screen sizes, under touch, without scripts, and printed."""

import re
import shlex
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

import explore_core as ex
from explore_core.data import synthetic
from tests.driver import TIMEOUT_MS

TITLE = "Why we should MOVE the team's home page to a broader mix of stories — before Q4!"
IS_REDRAWN_JS = """[...document.querySelectorAll(".live")].every(
  chart => Math.abs(chart.querySelector("svg").getAttribute("width") - chart.clientWidth) < 2)"""
FIND_OVERLAPS_JS = """() => {
  const box = element => element.getBoundingClientRect(), all = selector => [...document.querySelectorAll(selector)];
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const labels = all("#frontier .annotation rect.bg"), points = all("#frontier .scatterlayer .point");
  const texts = all("figure text").filter(text => text.textContent);
  return {
    labels: labels.length,
    covering: labels.filter(label => points.some(point => meet(box(label), box(point)))).length,
    cut: texts.filter(text => box(text).right > box(text.closest("figure")).right + 1).map(text => text.textContent),
    wide: document.documentElement.scrollWidth > innerWidth,
  };
}"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """With 80 letters in every title, a caveat, and long sessions."""
    directory, tables = tmp_path_factory.mktemp("report"), synthetic.generate_tables(120, 300)
    tables["items"]["title"] = [f"{number} {TITLE}"[:80] for number in range(300)]
    clicks = tables["interactions"][["user", "item"]]
    data = ex.load(clicks.assign(user=clicks["user"].astype(str).str.pad(64, fillchar="f")), items=tables["items"])
    with pytest.warns(ex.Caveat):
        document = ex.report(data, "mmr", TITLE, weight=0.72, mean_steps=12, trials=2)
    document.save(directory / "report.html")
    return directory / "report.html"


def open_report(browser, report, **options):
    page = browser.new_page(**options)
    page.set_default_timeout(TIMEOUT_MS)
    page.goto(report.as_uri())
    return page


@pytest.fixture(scope="module")
def page(browser, report):
    page, errors = browser.new_page(viewport={"width": 700, "height": 720}), []
    page.set_default_timeout(TIMEOUT_MS)
    page.on("pageerror", errors.append)
    page.on("request", lambda request: request.url.startswith("http") and errors.append(request.url))
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-drawn]")
    yield page
    page.close()
    assert not errors


@pytest.mark.parametrize("width", [1280, 1024, 390])
def test_report_elements_do_not_overlap(page, width):
    page.set_viewport_size({"width": width, "height": 720})
    page.wait_for_function(IS_REDRAWN_JS)
    assert page.evaluate(FIND_OVERLAPS_JS) == {"labels": 3, "covering": 0, "cut": [], "wide": False}


def test_exported_image_names_policies_and_data(page):
    with page.expect_download() as download:
        page.locator("#steps").get_by_text("SVG").click()
    image = download.value.path().read_text()
    assert all(
        text in image for text in ("Bars: EXPLORE-C (weight 0.72", "MMR (weight 0.8)", "γ 2 (12 expected steps)")
    )


def test_print_has_two_pages_and_a_copyable_command(page, report):
    command, pdf_path = page.locator("#command").inner_text(), report.with_suffix(".pdf")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper, path=pdf_path))) == 2
    if not shutil.which("pdftotext"):
        pytest.skip("Reading the print needs pdftotext.")
    text = subprocess.check_output(["pdftotext", "-nopgbrk", pdf_path, "-"], text=True)
    copied = shlex.split(text[text.index("explore report") :].replace("\\\n", ""))
    assert copied == shlex.split(command.replace("\\\n", "")) and f"--title={TITLE}" in copied
    assert "How long sessions last" in text


def test_print_with_a_test_result_has_two_pages(browser, tmp_path):
    data, choice = ex.load("synthetic:120"), tmp_path / "choice.json"
    ex.pick(data, 0.2, "explore-c", trials=2).save(choice)
    rows = ex.generate_impressions(data, choice)
    rows.loc[(rows["user"].str.len() == 1) & (rows["session"] == 1), "arm"] = "control"  # This adds a caveat.
    ex.report(ex.load("synthetic:120", impressions=rows), title=TITLE, choice=choice).save(tmp_path / "report.html")
    page = open_report(browser, tmp_path / "report.html")
    page.wait_for_selector("body[data-drawn]")
    expect(page.locator("#test-result")).to_contain_text("seen in several arms")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 2
    page.close()


def test_opening_is_on_a_phones_first_screen(page):
    page.set_viewport_size({"width": 390, "height": 720})
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#sentence")).to_be_in_viewport(ratio=1)
    expect(page.locator(".fallback").filter(visible=True)).to_have_count(0)


def test_swipe_over_a_chart_scrolls_the_page(browser, report):
    page = open_report(browser, report, viewport={"width": 390, "height": 720}, has_touch=True, is_mobile=True)
    page.wait_for_selector("body[data-drawn]")
    chart, session = page.locator("#frontier .live"), page.context.new_cdp_session(page)
    chart.evaluate("chart => chart.scrollIntoView()")
    start, axis_range = page.evaluate("scrollY"), chart.evaluate("chart => chart.layout.yaxis.range")
    for step, kind in enumerate(["touchStart", *["touchMove"] * 10]):
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": 350 - 20 * step}]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("start => scrollY > start + 100", arg=start)
    assert chart.evaluate("chart => chart.layout.yaxis.range") == axis_range
    page.close()


def test_charts_are_explained_without_scripts(browser, report):
    page = open_report(browser, report, java_script_enabled=False)
    notices = page.locator("figure").all_inner_texts()
    assert len(notices) == 4 and all("needs JavaScript" in notice and "PNG" not in notice for notice in notices)
    assert page.locator("div.fallback tr").filter(visible=True).count() == 1 + 6
    page.close()
