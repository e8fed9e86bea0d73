"""Against a server on loopback."""

import dataclasses
import hashlib
import http.server
import shutil
import threading

import pytest

from explore_core import InputError, load, progress
from explore_core.data import downloads
from explore_core.data.templates import TEMPLATES
from tests.helpers import write_file


@pytest.fixture
def site(tmp_path, monkeypatch):
    write_file(tmp_path, "set/ratings.csv", TEMPLATES["interactions"])
    with open(shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set"), "rb") as file:
        content = file.read()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            refused = "python-requests" in self.headers["User-Agent"]
            self.send_response(403 if refused else server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Content-Length", str(len(server.content)))
            self.end_headers()
            self.wfile.write(server.content[: server.cut])

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.content, server.cut, server.statuses = 0, content, None, []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    here = {"url": f"http://127.0.0.1:{server.server_port}/coat.zip", "sha256": hashlib.sha256(content).hexdigest()}
    monkeypatch.setitem(downloads.DOWNLOADS, "coat", dataclasses.replace(downloads.DOWNLOADS["coat"], **here))
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # pooch waits between attempts.
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def test_download_happens_once_and_reports_progress(site):
    load("synthetic:20")
    assert site.requests == 0
    seen = []
    with progress.use_listener(lambda done, text: seen.append((done, text))):
        assert len(load("coat").interactions) == len(load("coat").interactions) == 9
    assert site.requests == 1 and (1, "Downloading Coat") in seen


def test_offline_error_names_the_url_and_the_cache_path(site, tmp_path):
    site.shutdown()
    site.server_close()
    path = tmp_path / "cache/downloads/coat.zip"
    with pytest.raises(InputError, match=f"Fetch {downloads.DOWNLOADS['coat'].url} and put it at {path}"):
        load("coat")
    path.write_bytes(site.content)
    assert load("coat").name == "Coat"


def test_transient_http_error_is_retried(site):
    site.statuses = [503, 429]
    assert len(load("coat").interactions) == 9 and site.requests == 3


@pytest.mark.parametrize("status", [403, 404, 502])
def test_persistent_http_error_reports_its_status(site, status):
    site.statuses = [status] * 5
    with pytest.raises(InputError, match=f"HTTP {status}"):
        load("coat")
    assert site.requests == 3


def test_a_wrong_checksum_is_refused(site):
    site.content += b"x"
    with pytest.raises(InputError, match="checksum"):
        load("coat")
    assert not downloads.is_downloaded("coat")


def test_truncated_download_and_corrupt_cache_are_fetched_again(site, tmp_path, monkeypatch):
    site.cut = 50
    with pytest.raises(InputError, match="failed"):
        load("coat")
    site.cut = None
    write_file(tmp_path, "cache/downloads/tmpleftover", site.content[:50])  # what a kill leaves
    assert not downloads.is_downloaded("coat")
    digest = load("coat").digest
    write_file(tmp_path, "cache/downloads/coat.zip", "damaged")
    assert load("coat").digest == digest
    monkeypatch.setenv("EXPLORE_CACHE", str(write_file(tmp_path, "a file", "") / "unwritable"))
    with pytest.raises(InputError, match="EXPLORE_CACHE"):
        load("coat")
