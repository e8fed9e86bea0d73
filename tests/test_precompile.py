"""The second process that compiles during the dashboard's first launch."""

import pytest

from explore_core import parallel, precompile
from explore_core.engine.simulation import run_sessions
from tests.helpers import write_file


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "THREAD_COUNT", 2)


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    """Only this process sees the cache as empty, which spares the other one the compilation."""
    monkeypatch.setattr(run_sessions, "get_checksum_file", lambda: tmp_path / "missing.sum")


def test_no_process_starts_once_the_simulator_is_cached():
    run_sessions.load_dispatcher()
    assert precompile.start_compiler() is None


@pytest.mark.usefixtures("empty_cache")
def test_process_loads_the_kernels_and_nothing_from_the_working_directory(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(write_file(tmp_path, "numba.py", "raise SystemExit(3)").parent)
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    assert precompile.start_compiler().wait() == 0
    output = capfd.readouterr().out
    assert all(name in output for name in ("run_sessions", "measure_diversity", "select_mmr"))


@pytest.mark.usefixtures("empty_cache")
def test_no_process_starts_on_one_core(monkeypatch):
    monkeypatch.setattr(parallel, "THREAD_COUNT", 1)
    assert precompile.start_compiler() is None
