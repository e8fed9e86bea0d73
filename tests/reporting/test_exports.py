import resource
import signal

import pandas as pd
import pytest

from explore_core import InputError
from explore_core.reporting.exports import to_csv, write_file


def test_formulas_stay_text_in_csv():
    table = pd.DataFrame({"title": ["=1+1", "@x", "-2+3", "-5", ["+a", "b"]], "gain": -0.5})
    rows = to_csv(table).decode("utf-8-sig").split()[1:]
    assert rows == ["'=1+1,-0.5", "'@x,-0.5", "'-2+3,-0.5", "-5,-0.5", "'+a|b,-0.5"]


def test_repeated_and_missing_text_is_escaped_cell_by_cell():
    table = pd.DataFrame({"title": ["=1", "a", None, "=1", "'=1"], "row": range(5)})
    assert to_csv(table).decode("utf-8-sig").split()[1:] == ["'=1,0", "a,1", ",2", "'=1,3", "'=1,4"]


def test_failed_write_keeps_previous_content(tmp_path):
    path, limits = tmp_path / "choice.json", resource.getrlimit(resource.RLIMIT_FSIZE)
    write_file(path, "old")
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot be written: File too large"):
            write_file(path, "new" * 1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_write_preserves_symlink_and_mode(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    write_file(link, "né")
    assert link.is_symlink() and file.read_bytes() == "né".encode() and file.stat().st_mode & 0o777 == 0o600
