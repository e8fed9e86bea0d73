"""Starting the server: the command line's data and strategies, and the hosts that it accepts."""

import sys

import psutil
import pytest
from websockets.exceptions import InvalidStatus

from benchmarks.client import connect_client
from explore_core.cli import launch
from tests import driver
from tests.helpers import ROOT, write_file


def test_strategy_file_is_available_on_the_pages(tmp_path):
    path = write_file(tmp_path, "own.py", "def top(scores, history, k, weight):\n    return list(scores.index[:k])\n")
    with (
        driver.start_server("--strategy-file", str(path), "--data", "synthetic:30", "--trials", "1") as (url, _),
        connect_client(url, "version=2&trials=1&strategy=relevance") as client,
    ):
        baseline_tiles = [tile.body for tile in client.find_elements("metric")]
        client.set_control("strategy", string_value="top")
        assert client.link["strategy"] == "top" and len(baseline_tiles) == 3
        assert [tile.body for tile in client.find_elements("metric")] == baseline_tiles


def is_host_accepted(url, host):
    """Return whether the server at `url` opens a session for a request that names it `host`."""
    try:
        with connect_client(url, "data=own:missing", host) as client:
            return bool(client.elements)
    except InvalidStatus:
        return False


def test_explore_listens_only_on_loopback(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_explore_accepts_only_loopback_host_headers(server):
    accepted = [is_host_accepted(server.url, host) for host in ("localhost", "127.0.0.1", "other.test")]
    assert accepted == [True, True, False]


def test_streamlit_run_accepts_only_loopback_host_headers():
    command = (sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"))
    with driver.start_server(command=command, port_flag="--server.port") as (url, _):
        assert [is_host_accepted(url, host) for host in ("localhost", "other.test")] == [True, False]


def test_wildcard_address_accepts_any_host_header_without_an_external_ip_lookup():
    """`driver.start_server` fails if the look-up was called."""
    script = "from explore_core import cli; cli.launch.get_network_address = lambda: '127.0.0.1'; cli.main()"
    with driver.start_server("--address", "0.0.0.0", command=(sys.executable, "-c", script)) as (url, _):
        assert is_host_accepted(url, "lecturer.test")


@pytest.mark.parametrize(
    ("address", "is_open"),
    [("127.0.0.2", False), ("::1", False), ("localhost", False), ("192.0.2.7", True), ("lab.test", True)],
)
def test_only_a_network_address_lifts_the_host_check(address, is_open):
    flags = launch.build_address_flags(address)
    assert ("--server.allowedHosts=*" in flags) == is_open
    assert (f"--server.allowedHosts={address}" in flags) != is_open
