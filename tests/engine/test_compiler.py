"""The kernel cache is used, and is never stale or harmful."""

import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, write_file

KERNEL = """
from explore_core.engine.compiler import Kernel
from explore_core.engine.random_keys import draw_uniform

@Kernel
def probe(key: int) -> bool:
    return draw_uniform(key, 0) < 1
"""
RUN = "from explore_core.engine.probe import probe;print(int(probe(1)), len(probe.load_dispatcher().stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    shutil.copytree(ROOT / "explore_core", tmp_path / "explore_core", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "explore_core/engine/probe.py").write_text(KERNEL)
    return tmp_path


def run_probe(package, prefix=(), **environment):
    """Return the probe's result, and whether it was loaded from the cache."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "PYTHONPATH")}
    command = [*prefix, sys.executable, "-B", "-c", RUN]
    return tuple(
        map(int, subprocess.check_output(command, cwd=package, env=inherited | environment, text=True).split())
    )


def test_editing_a_helper_invalidates_the_cache(package):
    assert [run_probe(package), run_probe(package)] == [(1, 0), (1, 1)]
    helper = package / "explore_core/engine/random_keys.py"
    before = helper.stat()
    helper.write_text(helper.read_text().replace("2.0**-53", "2.0**+53"))
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))  # An installer may keep both the size and the time.
    assert run_probe(package) == (0, 0)


@pytest.mark.parametrize("extension", ["nbi", "nbc", "sum"])
def test_damaged_cache_is_rebuilt(tmp_path, monkeypatch, extension):
    monkeypatch.syspath_prepend(write_file(tmp_path, f"probe_{extension}.py", KERNEL).parent)
    module = importlib.import_module(f"probe_{extension}")

    def reload_probe():
        probe = importlib.reload(module).probe
        return probe(1), len(probe.load_dispatcher().stats.cache_hits)

    (file,) = Path(module.probe.load_dispatcher().stats.cache_path).glob(f"*.{extension}")
    file.write_bytes(file.read_bytes()[:10] + b"\xff" * 500)
    assert [reload_probe(), reload_probe()] == [(1, 0), (1, 1)]


def test_kernel_runs_without_a_writable_cache(package):
    blocked = package / "explore_core/engine/__pycache__"
    blocked.write_text("a file, so that not even root can write below it")
    assert run_probe(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (1, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="The recipe is for a Linux container.")
def test_documented_recipe_loads_kernels_in_a_read_only_image(package, tmp_path_factory):
    built, writable = package / "kernels", tmp_path_factory.mktemp("writable") / "kernels"
    run_probe(package, NUMBA_CACHE_DIR=str(built))
    (start,) = re.findall(r"(?m)^CMD (.*) exec ", (ROOT / "docs/serving.md").read_text())
    start = start.replace("/opt/kernels", str(built)).replace("/tmp/kernels", str(writable))
    # Root ignores file permissions unless it gives up that capability.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    image = {"NUMBA_CACHE_DIR": str(built), "HOME": str(package), "XDG_CACHE_HOME": str(package)}
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    try:
        assert run_probe(package, unprivileged, **image) == (1, 0), "Numba ignores a read-only cache"
        assert run_probe(package, [*unprivileged, "sh", "-c", f'{start} exec "$@"', "sh"], **image) == (1, 1)
    finally:
        subprocess.run(["chmod", "-R", "u+w", package], check=True)


def test_engine_uses_only_public_numba_api():
    source = "".join(file.read_text() for file in (ROOT / "explore_core").rglob("*.py"))
    assert re.findall(r"llvmlite|numba\.(?:core|cpython)|intrinsic|_nrt", source) == []
