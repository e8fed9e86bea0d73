import os
import sys

import pytest
from hypothesis import settings

from explore_core import load
from explore_core.process import configure_process
from tests import driver
from tests.helpers import REFERENCE

configure_process()  # Its setting of the garbage collector shortens compilation.
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

FIRST_PATHS = ("tests/serving/test_properties.py", "tests/data/", "tests/pages/test_browser", "tests/pages/")


def pytest_collection_modifyitems(items):
    """One worker compiles the kernels while the other runs tests that need none. The long files follow.

    A file stays on one worker, as do all tests of the shared server, so that no fixture is set up twice.
    """
    items.sort(key=lambda item: [not item.nodeid.startswith(path) for path in FIRST_PATHS])
    for item in items:
        item.add_marker(pytest.mark.xdist_group("server" if "server" in item.fixturenames else str(item.path)))


@pytest.fixture(autouse=True)
def isolate_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def short_training(monkeypatch):
    """For tests in which DGRec's accuracy does not matter."""
    monkeypatch.setattr("explore_core.models.dgrec.MAX_EPOCHS", 2)


@pytest.fixture(scope="session")
def sample():
    return load()


@pytest.fixture(scope="session")
def small():
    return load("synthetic:120")


@pytest.fixture(scope="session")
def reference():
    return load(scores=REFERENCE / "scores.csv", items=REFERENCE / "items.csv", score_range=(1, 5))


@pytest.fixture(scope="session")
def browser():
    if not driver.find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH, nor named by CHROMIUM.")
    with driver.launch_chromium() as instance:
        yield instance


MAIN_MODULE = sys.modules["__main__"]


@pytest.fixture(autouse=True)
def original_main_module():
    """Streamlit's AppTest leaves the page as `__main__`, which every spawned process would then run."""
    sys.modules["__main__"] = MAIN_MODULE
