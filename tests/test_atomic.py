import os
import stat
import subprocess
import sys

import pytest

from explore_core.atomic import open_atomic
from tests.helpers import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no POSIX modes.")

KILLED_WRITE = """
import os, signal, sys
from explore_core.atomic import open_atomic
os.umask(0o022)
with open_atomic(sys.argv[1]) as file:
    file.write(b"secret")
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("exists", [False, True])
def test_killed_write_leaves_only_an_owner_readable_file(tmp_path, exists):
    target = tmp_path / "report.html"
    if exists:
        target.write_text("old")
    subprocess.run([sys.executable, "-c", KILLED_WRITE, target], cwd=ROOT, check=False)
    (temporary,) = set(tmp_path.iterdir()) - {target}
    assert (temporary.read_text(), stat.S_IMODE(temporary.stat().st_mode)) == ("secret", 0o600)
    assert target.read_text() == "old" if exists else not target.exists()


@pytest.mark.parametrize(("private", "expected_mode"), [(False, 0o640), (True, 0o600)])
def test_new_file_follows_umask_unless_private(tmp_path, private, expected_mode):
    previous_umask = os.umask(0o027)
    try:
        with open_atomic(tmp_path / "file", private) as file:
            file.write(b"content")
    finally:
        os.umask(previous_umask)
    assert stat.S_IMODE((tmp_path / "file").stat().st_mode) == expected_mode
