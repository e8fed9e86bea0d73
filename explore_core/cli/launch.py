"""The start of the dashboard's server, with the data and settings from the command line."""

import os
import runpy
import socket
import sys
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from explore_core.config.scenario import Scenario

# The server must start before pandas is loaded, and `dataclass` would resolve a lazy import.
if TYPE_CHECKING:
    from explore_core.data.dataset import Dataset
    from explore_core.reporting.choice_file import ChoiceFile


@dataclass(frozen=True)
class InitialState:
    """The data set, scenario and opened choice that each new tab starts with."""

    data: Dataset
    scenario: Scenario
    choice_file: ChoiceFile | None = None


initial_state: InitialState | None = None
"""Set before the server starts. It is the only way for a file on the server to reach a page."""


def get_network_address() -> str:
    """Return this machine's IPv4 address on its default route, or its host name if it has no route."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(("192.0.2.1", 9))  # Connecting a UDP socket selects a route and sends no packet.
        except OSError:
            return socket.gethostname()
        return probe.getsockname()[0]


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return address.lower().rstrip(".") == "localhost"


def build_address_flags(address: str) -> list[str]:
    """Return the flags of `streamlit run` that serve on `address`, an IP address or a host name.

    A loopback address accepts only loopback Host headers. Any other accepts every Host header, because the names
    under which a network knows this machine are unknown here. Streamlit's environment variables take precedence.
    """
    flags = [f"--server.address={address}"]
    if "STREAMLIT_SERVER_ALLOWED_HOSTS" not in os.environ:
        hosts = ("localhost", "127.0.0.1", "::1", address) if _is_loopback(address) else ("*",)
        flags += [f"--server.allowedHosts={host}" for host in hosts]
    if address in ("0.0.0.0", "::") and "STREAMLIT_BROWSER_SERVER_ADDRESS" not in os.environ:
        # Without this setting, a headless Streamlit asks a web service for the external IP address, to print it.
        flags.append(f"--browser.serverAddress={get_network_address()}")
    return flags


def serve_dashboard(state: InitialState | None, port: int | None, address: str | None) -> None:
    """Run Streamlit in this process until it exits. Arguments that are None keep their defaults."""
    global initial_state
    initial_state = state
    package = Path(__file__).parents[1]
    app = package / "dashboard" / "app.py" if (package / "dashboard").is_dir() else package.parent / "app.py"
    sys.argv = ["streamlit", "run", str(app)]
    if port:
        sys.argv.append(f"--server.port={port}")
    if address:
        sys.argv += build_address_flags(address)
    runpy.run_module("streamlit", run_name="__main__")
