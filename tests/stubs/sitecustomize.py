"""Stubs Streamlit's IP address look-ups in the servers that tests start, so that none contacts another host."""

import sys

from streamlit import net_util


def record_external_ip_lookup():
    """Write a line to the server's log, on which `driver.start_server` fails."""
    print("Streamlit looked up the external IP address.", file=sys.stderr, flush=True)


net_util.get_external_ip = record_external_ip_lookup
net_util.get_internal_ip = lambda: "127.0.0.1"
