"""The Tune page in a real browser."""

import json

from playwright.sync_api import expect

from tests.driver import download_file, find_button, find_control, find_slider, read_alerts, wait_until_idle

START = "/tune?version=2&data=synthetic:300&trials=2&panel=first"


def test_download_during_a_search_holds_that_searchs_result(open_dashboard):
    page = open_dashboard(f"{START}&max_recall_loss=0.1&seed=5")
    for _ in range(3):
        find_slider(page, "max_recall_loss").press("ArrowRight")
    expect(find_control(page, "max_recall_loss")).to_contain_text("13%")
    page.wait_for_url("**max_recall_loss=0.13**")
    saved = json.loads(download_file(page, find_button(page, "choice.json")).read_bytes())
    assert saved["criteria"]["max_recall_loss"] == 0.13
    assert saved["pick"]["finalists"]["setting"][0] in read_alerts(wait_until_idle(page))


def test_selected_values_and_a_zero_budget_are_legible_at_1280(open_dashboard):
    page = open_dashboard(f"{START};whole&max_recall_loss=0&searched=mmr;xquad;explore-c", size=(1280, 720))
    for name, label in (("searched", "MMR"), ("searched", "EXPLORE-C"), ("panel", "Takes the first they like")):
        value = find_control(page, name).get_by_text(label, exact=True)
        expect(value).to_be_in_viewport(ratio=1)
        assert value.evaluate("element => element.scrollWidth <= element.clientWidth")
    assert "Keep relevance-only" in read_alerts(page)
    assert page.locator(".st-key-chart-finalists .nsewdrag").bounding_box()["height"] > 80
