"""The three workflows from start to finish, in Chromium."""

import re
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.client import connect_client
from explore_core import Reranker, load, replay, simulate
from explore_core.data import synthetic
from tests.driver import (
    download_file,
    find_button,
    find_control,
    find_slider,
    open_page,
    open_view,
    read_alerts,
    read_link,
    read_tiles,
    select_option,
    select_segment,
    upload_file,
    wait_until_idle,
)
from tests.helpers import MARKUP_STRINGS, create_markup_tables, write_file

pytestmark = pytest.mark.filterwarnings("ignore::explore_core.Caveat")


def test_uploads_survive_errors_and_stay_private(open_dashboard, tmp_path, server):
    tables = synthetic.generate_tables(120, 300)
    tables["interactions"]["note"] = "x" * 400  # large enough for the web framework to want a file on disk
    paths = {
        kind: write_file(tmp_path, f"{kind}.csv", table.to_csv(sep=";", index=False)) for kind, table in tables.items()
    }
    assert paths["interactions"].stat().st_size > 2**20
    page, modified_time = open_dashboard("/data?version=2&trials=2"), server.directory.stat().st_mtime_ns
    files_before = set(server.directory.rglob("*"))  # Another test may have stored a DGRec model.
    for kind in ("interactions", "items"):
        upload_file(page, kind, paths[kind])
    size, url = load(tables["interactions"], items=tables["items"]).size, page.url
    expect(page.get_by_text(size)).to_be_visible()
    assert server.directory.stat().st_mtime_ns == modified_time and set(server.directory.rglob("*")) == files_before

    page.reload()  # then the same rows under other names, in the other order
    assert "missing" in read_alerts(wait_until_idle(page))
    upload_file(page, "items", write_file(tmp_path, "catalogue.csv", tables["items"].to_csv(index=False)))
    renamed = tables["interactions"].rename(columns={"user": "who"})
    upload_file(page, "interactions", write_file(tmp_path, "log.csv", renamed.to_csv(index=False)))
    assert "no user column" in read_alerts(page)
    find_button(page, "log.csv").click()
    select_option(page, "interactions-user", "who")
    expect(page).to_have_url(url)
    select_option(wait_until_idle(page), "interactions-time", "(none)")
    assert wait_until_idle(page).url != url
    select_option(page, "interactions-time", "time")
    wait_until_idle(page).keyboard.press("Escape")
    assert page.url == url

    upload_file(page, "items", write_file(tmp_path, "wrong.csv", "item,categories\nnone,a\nsuch,b\n"))
    assert "wrong.csv" in read_alerts(page) and page.url == url
    page.locator(".st-key-remove-items button").click()
    expect(page.locator(".st-key-columns-items")).to_contain_text("catalogue.csv")
    expect(page.get_by_text(size)).to_be_visible()
    find_slider(wait_until_idle(page), "weight").press("ArrowRight")
    assert not read_alerts(wait_until_idle(page)) and read_link(page)["data"].startswith("own:")

    with connect_client(server.url, urlsplit(page.url).query) as other:
        assert "missing" in other.find_elements("alert")[0].body and not other.find_elements("metric")
    find_button(page, "Discard my data").click()
    expect(page.get_by_text("In use: MovieLens sample")).to_be_visible()
    assert not wait_until_idle(page).locator(".st-key-columns-items").count()


def test_tuning_workflow(open_dashboard, tmp_path):
    start = "/tune?version=2&data=synthetic:300&trials=2&searched=xquad;explore-c"
    page = open_dashboard(f"{start}&view=patience&max_recall_loss=0.2")
    rng = np.random.default_rng(0)
    lengths = pd.DataFrame({"steps": rng.poisson(3, 20_000), "seen": (9 * rng.weibull(1.5, 20_000)).astype(int)})
    upload_file(page, "lengths", write_file(tmp_path, "lengths.csv", lengths.to_csv(index=False)))
    select_option(page, "length", "seen")
    open_view(open_view(wait_until_idle(page), "Pinned"), "Calibrate")  # the corrected column stays corrected
    find_button(page, "Use this patience").click()
    # The scale is above 9, since boredom ends sessions too.
    expect(page).to_have_url(re.compile(r"scale=(9\.[6-9]|10\.).*shape=1\.[34]"))

    verdict = read_alerts(open_view(page, "Decision"))
    assert re.search(r"raises category coverage by \d+% to \d+%, depending on how people read", verdict)
    saved = write_file(tmp_path, "ours.json", download_file(page, find_button(page, "choice.json")).read_bytes())
    label = Reranker.load(saved).scenario.label
    assert label in verdict
    find_button(page, "Pin this setting").click()
    find_button(wait_until_idle(page), "Use this setting").click()
    rows = open_view(wait_until_idle(page), "Pinned").locator("table.plain").inner_text()
    assert f"Now: {label}" in rows and "EXPLORE-C (weight 0.5, α 0.5)" in rows

    other = open_dashboard(start)
    assert read_alerts(other) != verdict
    upload_file(other, "saved", saved)
    assert read_alerts(other) == f"As saved in ours.json: {verdict}"
    assert find_control(other, "max_recall_loss").get_by_test_id("stSliderThumbValue").inner_text() == "20%"
    assert download_file(other, find_button(other, "choice.json")).read_bytes() == saved.read_bytes()
    assert re.search(r"raises[^,]*,", verdict)[0] in read_alerts(open_dashboard(other.url))


def test_teaching_workflow_at_1280x720(open_dashboard, small):
    page = open_dashboard("/how_it_works?version=2&data=synthetic:120&model=mf&trials=2", size=(1280, 720))
    steps = simulate(small, weight=0, model="mf", trials=2).loc["steps"]
    change = steps["difference"] / steps["baseline"]
    is_insignificant = steps["difference_low"] <= 0 <= steps["difference_high"]
    phrase = "about as long" if is_insignificant else f"{abs(change):.0%} {'shorter' if change < 0 else 'longer'}"
    expect(page.get_by_text(f"users leave. Sessions are {phrase},")).to_be_visible()
    find_button(page, "Set this up").click()
    expect(page).to_have_url(re.compile("strategy=relevance"))
    select_option(wait_until_idle(page), "strategy", "EXPLORE-D")
    open_page(wait_until_idle(page), "Replay")
    user, trial = (find_control(page, name).locator("input").input_value() for name in ("user", "trial"))
    lists = replay(small, user, int(trial), strategy="explore-d", model="mf", trials=2)
    for step in (1, 2):
        consumed = lists["title"][lists["consumed"] & (lists["step"] == step)].item()
        expect(wait_until_idle(page).locator("table.list").nth(1).locator("tr.consumed")).to_contain_text(consumed)
        find_button(page, "Next").click()
    expect(page.locator(".st-key-chart-candidates-right")).to_contain_text("EXPLORE-D's list")
    find_button(wait_until_idle(page), "Play").click()
    expect(page).to_have_url(re.compile("step=4"))
    find_slider(page, "step").press("End")
    expect(page.get_by_text(re.compile("Left (weary|bored)"))).to_have_count(2)
    assert page.locator(".chip.old").count() > 0


def test_presenting_workflow(open_dashboard, browser, tmp_path):
    page, tables = open_dashboard("/data?version=2&trials=4&strategy=dum"), create_markup_tables()
    tables["interactions"]["user"] = tables["interactions"]["user"].map("customer-{:032}".format)
    for kind, table in tables.items():
        upload_file(page, kind, write_file(tmp_path, f"{kind}.csv", table.to_csv(index=False)))
    for title, selector in (("Data", ".st-key-chart-categories"), ("Replay", '[data-testid="stMain"]')):
        open_page(page, title)
        for text in MARKUP_STRINGS[:3]:
            expect(page.locator(selector)).to_contain_text(text)
        assert not page.get_by_test_id("stMain").locator("img").count()
    assert find_control(page, "user").locator("input").evaluate("box => box.scrollWidth <= box.clientWidth")

    find_button(page, "Pin this setting").click()
    select_option(wait_until_idle(page), "strategy", "MMR")
    select_option(open_page(wait_until_idle(page), "Present"), "against", "DUM")
    find_control(wait_until_idle(page), "title").locator("input").fill(MARKUP_STRINGS[0])
    download = download_file(page, find_button(page, "Download the report"))  # with no Enter, and no delay
    report = write_file(tmp_path, "report.html", download.read_bytes())
    expect(wait_until_idle(page).frame_locator("iframe").locator("h1")).to_have_text(MARKUP_STRINGS[0])

    offline = browser.new_page(offline=True)
    offline.goto(report.as_uri())
    data = load(tables["interactions"], items=tables["items"])
    before, after = (simulate(data, strategy=name, trials=4)["mean"]["div_c"] for name in ("dum", "mmr"))
    assert offline.locator("h1").text_content() == read_link(page)["title"] == MARKUP_STRINGS[0]
    expect(offline.locator("body")).to_contain_text("Compared with DUM, MMR")
    expect(offline.locator("body")).to_contain_text(f"{before:.3f} → {after:.3f}")
    assert not offline.locator("img:not(figure > img)").count()  # Those in a figure are the charts for print.
    offline.close()

    assert read_tiles(open_page(page, "Frontier"))[1] == f"{after:.3f}"
    page.locator(".st-key-chart-steps").hover()
    camera = page.locator('.st-key-chart-steps .modebar-btn[data-title*="Download"]')
    assert download_file(page, camera).read_bytes()[:24].endswith((1920).to_bytes(4) + (1080).to_bytes(4))
    page.get_by_text("More settings").click()
    select_segment(page, "images", "SVG")
    wait_until_idle(page).locator(".st-key-chart-steps").hover()
    assert "How long sessions last" in download_file(page, camera).read_text()
