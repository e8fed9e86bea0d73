"""The dashboard: `streamlit run app.py`, or `explore`."""

import sys
from importlib.resources import files
from pathlib import Path

import streamlit as st
from starlette.formparsers import MultiPartParser
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

ROOT_DIRECTORY = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT_DIRECTORY))
from explore_core.process import configure_process  # noqa: E402
from pages.shell import head_start  # noqa: E402

configure_process()
MultiPartParser.spool_max_size = sys.maxsize  # By default an upload above 1 MB is spooled to disk.


def serve_plotly_script(request: Request) -> Response:
    """Serve the installed plotly.min.js, so that no CDN is needed. Compressing it would take 0.3 s for each tab."""
    script = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    headers = {"Cache-Control": "max-age=3600", "Content-Encoding": "identity"}
    return Response(script, media_type="text/javascript", headers=headers)


app = st.App(
    ROOT_DIRECTORY / "pages" / "shell" / "main.py",
    lifespan=head_start.lifespan,
    routes=[Route("/{base:path}plotly.min.js", serve_plotly_script)],
)
