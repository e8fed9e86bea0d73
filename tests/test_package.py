import shutil
import subprocess
import sys
import zipfile

from playwright.sync_api import expect

from explore_core.engine.compiler import ENGINE_DIGEST, hash_files
from tests import driver
from tests.helpers import ROOT


def test_wheel_serves_dashboard_from_any_directory(browser, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        assert {name.split("/")[0] for name in archive.namelist() if "dist-info" not in name} == {"explore_core"}
    assert (tmp_path / "site/explore_core/data/sample/NOTICE.md").is_file()
    engine, source_engine = tmp_path / "site/explore_core/engine", ROOT / "explore_core/engine"
    assert hash_files(engine.rglob("*.py")) == ENGINE_DIGEST
    shutil.rmtree(engine)
    engine.symlink_to(source_engine)  # the same source, with its kernels already compiled
    environment = {"PYTHONPATH": str(tmp_path / "site"), "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""}
    with driver.start_server("--users", "60", "--trials", "1", **environment) as (url, _):
        page = driver.open_tab(browser, f"{url}/present")
        expect(page.frame_locator("iframe").locator("#sentence")).to_be_visible()
        page.context.close()
    assert list((tmp_path / "site/explore_core/dashboard").rglob("*.pyc")), "it was not the wheel's copy that ran"
