"""A real server and a real Chromium, for the browser tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect, sync_playwright

TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_MS", 120_000))
expect.set_options(timeout=TIMEOUT_MS)
VIEWPORT_SIZE = (1440, 900)
# A slider sends a key press after 200 ms. Idle time is counted in polls, so that a busy browser gets more of it.
_IS_IDLE_JS = """counts => {
  const idle = document.querySelector('[data-testid="stApp"][data-test-script-state="notRunning"]');
  const blank = [...document.querySelectorAll(".chart:empty")].some(chart => chart.clientWidth);
  counts.idle = idle && !blank ? (counts.idle ?? 0) + 1 : 0;
  counts.busy ||= !idle;
  return counts.idle > (counts.busy ? 4 : 12);
}"""
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
STUBS_DIRECTORY = Path(__file__).with_name("stubs")
Server = namedtuple("Server", "url process directory")


def find_chromium():
    """Return the path of a browser. The headless shell is preferred, because it uses the least processor time."""
    preferred = os.environ.get("CHROMIUM", "chromium-headless-shell")
    names = (preferred, "chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch_chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@contextmanager
def start_server(*arguments, command=(sys.executable, "-m", "explore_core"), port_flag="--port", **environment):
    """Run `explore` with `arguments` and `environment` in an empty directory, and yield its URL and its process.

    Fails on exit if the server logged a traceback or called the stubbed look-up of its external IP address.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | environment
    search_path = [str(STUBS_DIRECTORY), environment.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    with tempfile.TemporaryDirectory() as directory, tempfile.NamedTemporaryFile("a") as log:
        process = subprocess.Popen(
            [*command, *arguments, port_flag, str(port)], cwd=directory, env=environment, stdout=log, stderr=log
        )
        try:
            for _ in range(4000):
                with socket.socket() as probe:
                    if process.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.03)
            if process.poll() is None:
                yield f"http://127.0.0.1:{port}", process
        finally:
            process.kill()
            process.wait()
            output = Path(log.name).read_text()  # A child of the server may still move the offset of `log`.
            if "Traceback" in output:
                print(output)
        assert "Traceback" not in output and "external IP" not in output and "URL" in output, output


def open_tab(browser, url):
    return open_url(browser.new_context().new_page(), url)


def open_url(page, url, size=VIEWPORT_SIZE):
    """Load `url` and wait until it is idle. The server starts a new session; the browser keeps its compiled scripts."""
    page.set_default_timeout(TIMEOUT_MS)
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.goto(url)
    expect(page.get_by_text("Pin this setting").first).to_be_attached()
    return wait_until_idle(page)


def wait_until_idle(page):
    """Return `page` once no rerun follows and its charts are drawn. Fails if the page shows an exception."""
    page.wait_for_function(_IS_IDLE_JS, arg=page.evaluate_handle("({})"), polling=25)
    assert not page.get_by_test_id("stException").count(), page.get_by_test_id("stException").first.inner_text()
    return page


def open_page(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
    return wait_until_idle(page)


def find_control(page, name):
    """Locate the control `name`. A replaced widget stays in the DOM for a while, with `data-retained`."""
    return page.locator(f'[class*="st-key-{name}--"]:not([data-retained])')


def select_option(page, name, option):
    find_control(page, name).locator("input").click()
    find_control(page, name).locator("input").fill(option)
    page.get_by_role("option", name=option, exact=True).click()


def select_segment(page, name, option):
    find_control(page, name).get_by_text(option, exact=True).click()


def open_view(page, title):
    """Switch to a view of the Tune page."""
    select_segment(page, "view", title)
    return wait_until_idle(page)


def find_slider(page, name):
    return find_control(page, name).get_by_role("slider")


def enter_value(page, name, value):
    find_control(page, name).locator("input").fill(str(value))
    find_control(page, name).locator("input").press("Enter")


def read_tiles(page):
    return page.get_by_test_id("stMetricValue").all_inner_texts()


def download_file(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def find_button(page, name):
    return page.get_by_role("button", name=name).filter(visible=True).first


def upload_file(page, name, path):
    """Upload `path`, and wait until the server has read it and reset the uploader."""
    box = find_control(page, f"upload-{name}")
    previous_class = box.get_attribute("class")
    box.locator("input[type=file]").set_input_files(path)
    expect(box).not_to_have_attribute("class", previous_class)
    return wait_until_idle(page)


def read_link(page):
    return dict(parse_qsl(urlsplit(page.url).query, keep_blank_values=True))


def read_alerts(page):
    return " ".join(page.get_by_test_id("stAlert").all_inner_texts())
