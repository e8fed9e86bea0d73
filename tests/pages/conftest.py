import pytest
import streamlit as st

from tests import driver


@pytest.fixture(autouse=True)
def skip_component_scan(monkeypatch):
    """Each AppTest would read the metadata of every installed package, to find components that the pages do not use."""
    monkeypatch.setattr("importlib.metadata.distributions", lambda: ())


@pytest.fixture
def read_download(monkeypatch):
    """Returns what the latest download button for a file name would send. AppTest has no access to that."""
    contents, draw_button = {}, st.download_button

    def record_content(label, content, name, **options):
        contents[name] = content
        return draw_button(label, content, name, **options)

    monkeypatch.setattr(st, "download_button", record_content)
    return lambda name: contents[name]() if callable(contents[name]) else contents[name]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all browser tests."""
    directory = tmp_path_factory.mktemp("server")
    with driver.start_server(EXPLORE_CACHE=str(directory / "cache"), TMPDIR=str(directory)) as (url, process):
        yield driver.Server(url, process, directory)


@pytest.fixture(scope="session")
def browser_page(browser):
    return browser.new_context().new_page()


@pytest.fixture
def open_dashboard(browser_page, server):
    """Opens a path or URL in a new session. Tests share one browser page, because a new one takes seconds to load."""
    return lambda path, **options: driver.open_url(browser_page, server.url + path.removeprefix(server.url), **options)
